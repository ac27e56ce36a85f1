"""A disk that fills up, here or on the target, is named and loses nothing."""

import itertools
import random
import re

from support.kills import check_tape
from support.namespace import FULL, PAGE

MIB = 1 << 20


def test_a_full_disk_here_keeps_the_run_on_the_target_until_there_is_room(
    remote, sshd, small, build
):
    remote.warptape = small
    remote.tape = "disk/run.wtape"
    (small.disk / "run.wtape").write_text("precious")
    data = random.Random(1).randbytes(MIB)
    (sshd.home / "result").write_bytes(data)
    program = ["--upload", "--", build / "tests/bin/made_up_program", "1"]
    resume = []
    # At once; in the tape; in the result.
    for room in (0, MIB // 2, MIB):
        small.leave(room)
        result = remote.record("--force", "--fetch", "result", *resume, *program, status=125)
        assert result.stderr.count(FULL) == 1
        resume = ["--resume", re.search(r"--resume (\w+)", result.stderr)[1]]
        assert [name for name in small.files() if ".part/" not in name] == ["run.wtape"]
        assert small.files()["run.wtape"] == b"precious"
    small.leave(None)
    remote.record("--force", "--fetch", "result", *resume, *program, status=125)
    assert sorted(small.files()) == ["result", "run.wtape"]
    assert small.files()["result"] == data
    assert small.json("verify", "disk/run.wtape")["stops"] == 4
    assert sshd.runs() == []


def test_a_resumed_tape_keeps_the_name_that_it_was_recorded_under(remote, small):
    remote.warptape = small
    remote.tape = "disk/run.wtape"
    small.leave(0)
    run = re.search(r"--resume (\w+)", remote("true", status=125).stderr)[1]
    small.leave(None)
    remote.tape = "disk/named-after-a-later-time.wtape"
    remote.record("--resume", run)
    assert list(small.files()) == ["run.wtape"]


def test_a_full_disk_there_is_reported_at_each_step(remote, sshd, warptape):
    def attempt(script, *flags, status=125):
        return remote(script, "--force", "--spool", *flags, status=status).stderr

    remote.tape.write_text("precious")
    [message] = attempt("true", "/var/too-small").splitlines()
    assert message.endswith(f"on {sshd.host}: cannot keep files in /var/too-small: {FULL}")
    attempt("true", sshd.small_disk, status=remote.DONE)
    remote.tape.write_text("precious")
    (sshd.home / "large").write_bytes(bytes(2 * MIB))
    sshd.leave_room(MIB)
    [message] = attempt("true", sshd.small_disk, "--data", sshd.home / "large").splitlines()
    assert message.endswith(f"large: {FULL}")
    assert remote.tape.read_text() == "precious"
    errors = attempt("tr '\\0' . < large >&2; exit 0", sshd.small_disk)
    assert "warptape: some output is lost: on the target, cannot write" in errors[-1000:]

    # Page by page: the status, the tape, the output, the result.
    remote.tape.unlink()
    for room in itertools.count(0, PAGE):
        sshd.leave_room(room)
        flags = ["--spool", sshd.small_disk, "--fetch", "sum"]
        result = remote("echo out; echo 42 > sum", *flags, status=None)
        if FULL not in result.stderr:
            break
        assert result.returncode in (125, remote.DONE)
        for name in set(remote.files()) & {"run.wtape"}:
            check_tape(warptape, name)
        for path in warptape.folder.iterdir():
            assert path == remote.tape or path.read_text() == "42\n"
            path.unlink()
    assert room >= 3 * PAGE
    assert (result.returncode, result.stdout) == (remote.DONE, "out\n")
    assert remote.files() == ["run.wtape", "sum"]
    assert remote.tape_is_whole()
