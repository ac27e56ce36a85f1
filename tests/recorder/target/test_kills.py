"""Any process of `record --target` can be killed at any moment."""

import re
import shutil
import signal

import pytest

from support.kills import check_tape, kill_count, whole_frames
from support.sshd import wait_until
from support.victims import LIVES, Killer, role_of

SCRIPT = "echo >> ~/starts; echo running; exec ./made-up gradual 1"
FLAGS = ["--force", "--sync", "project"]


def assert_tidy(remote, sshd):
    sshd.family.assert_nothing_left()
    assert sshd.runs() == []
    assert [path.name for path in sshd.spool.glob("bundles/*.*")] == []
    assert set(remote.files()) <= {"project", "whole.wtape", "run.wtape"}


@pytest.mark.parametrize("role", LIVES)
def test_a_kill_leaves_every_whole_stop_and_nothing_else(remote, sshd, warptape, build, role):
    project = warptape.folder / "project"
    project.mkdir()
    shutil.copy(build / "tests/bin/made_up_program", project / "made-up")
    remote(SCRIPT, *FLAGS, status=125)
    remote.tape.rename(warptape.folder / "whole.wtape")
    starts = sshd.home / "starts"

    killer = Killer(sshd.family, role)
    while killer.kills < kill_count(4 if role == "ssh" else 1):
        starts.write_text("")
        remote.tape.unlink(missing_ok=True)
        (project / "input").write_bytes(killer.chance.randbytes(1 << 20))
        if role in ("ssh", "host") and killer.chance.random() < 0.15:
            sshd.uninstall()
        process = remote.start(SCRIPT, *FLAGS)
        killer.strike(process)
        output, errors = map(bytes.decode, process.communicate(timeout=60))
        for part in list(warptape.folder.glob("warptape-*.part")):
            assert process.returncode == -signal.SIGKILL, errors
            run = re.search(r"-(\w+)\.part", part.name)[1]
            errors += remote(SCRIPT, *FLAGS, "--resume", run, status=125).stderr
        assert_tidy(remote, sshd)
        assert len(starts.read_text()) <= 1
        assert process.returncode in (125, 128 + signal.SIGKILL, -signal.SIGKILL), errors

        info = check_tape(warptape, remote.tape) if remote.tape.exists() else {"stops": 0}
        if info["stops"]:
            assert info["stops"] == whole_frames(remote.tape).count(b"EVTS")
            warptape("diff", "whole.wtape", remote.tape, status=0 if info["complete"] else 3)
        if info["stops"] and info["complete"]:
            assert role == "host" or output == "running\n"
        elif role in ("ssh", "session", "host"):
            # The run goes on without these, so it is whole unless it never began.
            assert not starts.read_text(), errors
            assert role == "host" or re.search("cannot log in|has no exit status", errors)
        elif role != "program":
            assert re.search("has no exit status|signal 9 ended warptape", errors)


@pytest.mark.parametrize(
    ("role", "status", "cause"),
    [("supervisor", 125, "has no exit status"), ("recorder", 137, "signal 9 ended warptape")],
)
def test_a_program_does_not_outlive_those_who_could_stop_it(remote, sshd, role, status, cause):
    process = remote.start("sleep 1000 & echo running; exec sleep 1000")
    process.stdout.readline()
    [victim] = [each for each in sshd.family.processes() if role_of(each) == role]
    victim.kill()
    assert cause in process.communicate(timeout=60)[1].decode()
    assert process.returncode == status
    assert not check_tape(remote.warptape, remote.tape)["complete"]
    assert_tidy(remote, sshd)


def test_what_a_program_leaves_running_on_purpose_stays(remote, sshd):
    remote("sleep 1000 > /dev/null 2>&1 &")
    wait_until(lambda: [each.name for each in sshd.family.processes()] == ["sleep"], "it is alone")
