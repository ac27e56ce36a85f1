"""Nothing is lost to a dropped connection or an interrupt."""

import math
import os
import pty
import random
import re
import shutil
import signal

import pytest

from support.sshd import wait_until
from support.victims import role_of

MIB = 1 << 20
# Without a GPU a tape is tiny, so these scripts put a large file beside it, where another CUDA
# process would write its own.
SECOND_TAPE = '"$(echo .cache/warptape/runs/*/tapes)/run.2.wtape"'


@pytest.fixture
def large(sshd):
    data = random.Random(2).randbytes(24 * MIB)
    (sshd.home / "large").write_bytes(data)
    return data


def finish(process):
    output, errors = process.communicate(timeout=120)
    return process.returncode, output, errors.decode()


def run_id(message):
    return re.search(r"--resume (\w+)", message)[1]


def test_a_cut_transfer_goes_on_where_it_stopped(remote, sshd, link, large, tmp_path):
    link.cuts["down"] = [8 * MIB, 16 * MIB]
    result = remote(f"echo once >> started; cp large {SECOND_TAPE}")
    assert (tmp_path / "run.2.wtape").read_bytes() == large
    assert remote.tape_is_whole()
    assert "reconnecting" in result.stderr
    assert sshd.logins() == 3
    assert link.bytes["down"] < len(large) + 6 * MIB
    assert (sshd.home / "started").read_text() == "once\n"
    assert sshd.runs() == []


def test_cuts_neither_drop_nor_repeat_a_byte_of_the_streams(remote, sshd, link, large):
    remote("true")
    link.cuts["up"] = [link.bytes["up"] + 5 * MIB]
    link.cuts["down"] = [15 * MIB]
    assert remote("cat", "--force", input=large, text=False).stdout == large
    assert sshd.logins() == 4


def test_a_cut_upload_is_made_again(remote, sshd, link, large):
    remote("true")
    link.cuts["up"] = [link.bytes["up"] + 5 * MIB]
    remote("cmp large ~/large || exit", "--force", "--data", sshd.home / "large")
    assert sshd.logins() == 3


def test_an_upload_goes_on_though_the_target_never_hears_of_the_cut(remote, sshd, link):
    (remote.warptape.folder / "in").mkdir()
    (remote.warptape.folder / "in/data").write_bytes(random.Random(3).randbytes(4 * MIB))
    link.silent = True
    link.cuts["up"] = [2 * MIB]
    process = remote.start("echo running; cat; find . -name data -size 4096k", "--sync", "in")
    assert process.stdout.readline() == b"running\n"
    process_ids = [each.pid for each in sshd.family.processes() if role_of(each) == "session"]
    assert len(process_ids) == 2
    status, output, _ = finish(process)
    assert (status, output[-6:]) == (remote.DONE, b"/data\n")
    link.silent = False
    link.cut()
    sshd.family.assert_nothing_left()
    assert sshd.runs() == []


def test_a_session_that_hears_of_the_cut_late_leaves_the_next_ones_uploads(remote, sshd, link):
    (remote.warptape.folder / "data").write_bytes(random.Random(3).randbytes(4 * MIB))
    link.silent = True
    link.cuts["up"] = [2 * MIB]
    process = remote.start("wc -c < data", "--data", "data")
    wait_until(lambda: not link.cuts["up"], "the first connection is cut")
    link.bytes_per_second = 4 * MIB
    wait_until(lambda: link.bytes["up"] > 3 * MIB, "the second connection uploads")
    link.tell_server(0)
    link.bytes_per_second = math.inf
    assert finish(process)[:2] == (remote.DONE, b"%d\n" % (4 * MIB))


def test_a_tape_is_shipped_while_it_is_recorded_and_checked_afterwards(remote, large, tmp_path):
    process = remote.start(f"cp large {SECOND_TAPE}; cat; printf changed 1<> {SECOND_TAPE}")
    wait_until(
        lambda: any(p.stat().st_size == len(large) for p in tmp_path.glob("*.part/tapes/*")),
        "the tape arrives while the program runs",
    )
    assert finish(process)[0] == remote.DONE
    assert (tmp_path / "run.2.wtape").read_bytes() == b"changed" + large[7:]


def test_a_run_outlives_a_lost_connection_and_is_collected_later(remote, sshd, link):
    remote.tape.write_text("precious")
    script = "echo before; until [ -e go ]; do sleep 0.01; done; echo after; touch ended"
    process = remote.start(script, "--force", "--reconnect-for", "1")
    process.stdout.readline()
    link.down = True
    link.cut()
    status, _, errors = finish(process)
    assert status == 125
    assert remote.tape.read_text() == "precious"

    (sshd.home / "go").touch()
    wait_until((sshd.home / "ended").exists, "the program ends with nobody connected")
    link.down = False
    assert remote(script, "--force", "--resume", run_id(errors)).stdout == "before\nafter\n"
    assert remote.tape_is_whole()
    assert remote.files() == ["run.wtape"]
    assert sshd.runs() == []


@pytest.mark.parametrize(("run", "cause"), [("0123", "has no run"), ("../..", "is not the id")])
def test_resuming_what_does_not_exist_starts_nothing(remote, sshd, run, cause):
    assert cause in remote("touch ran", "--resume", run, status=125).stderr
    sshd.family.assert_nothing_left()
    assert not (sshd.home / "ran").exists()
    assert sshd.runs() == []


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interrupt_stops_the_program_and_the_tape_still_comes(remote, sshd, send, number):
    # As a terminal's does, SIGINT reaches the program's children too.
    sleep = "sleep 100" if number == signal.SIGINT else "exec sleep 100"
    process = remote.start(f"echo running; {sleep}")
    process.stdout.readline()
    send(process.pid, number)
    assert finish(process)[0] == 128 + number
    assert remote.tape_is_whole()
    assert sshd.logins() == 1
    assert sshd.runs() == []


def test_a_second_interrupt_kills_and_the_cut_tape_replaces_nothing(remote, tmp_path):
    remote.tape.write_text("precious")
    script = "trap 'echo deaf' INT; n=$(seq 1000); echo running; for i in $n; do sleep 0.1; done"
    process = remote.start(script, "--force")
    for line in (b"running\n", b"deaf\n"):
        assert process.stdout.readline() == line
        os.killpg(process.pid, signal.SIGINT)
    status, more_output, errors = finish(process)
    assert (status, more_output) == (128 + signal.SIGKILL, b"")
    assert remote.tape.read_text() == "precious"
    [cut] = tmp_path.glob("run.*.wtape")
    assert str(cut) in errors


def test_the_target_cannot_choose_other_file_names(remote, tmp_path):
    result = remote('echo > "$(echo .cache/warptape/runs/*/tapes)/.profile"', status=125)
    assert "did not ask for" in result.stderr
    assert not list(tmp_path.rglob(".profile"))


def test_the_scratch_file_that_nfs_shows_is_not_sent(remote):
    remote('echo scratch > "$(echo .cache/warptape/runs/*/tapes)/.nfs0001"')
    assert remote.files() == ["run.wtape"]


def test_progress_is_shown_on_a_terminal_only(remote, large):
    assert "%" not in remote("true", "--fetch", "large").stderr
    screen, terminal = pty.openpty()
    process = remote.start("true", "--force", "--fetch", "large", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"100%" not in shown:
        shown += os.read(screen, 4096)
    assert process.wait(timeout=60) == remote.DONE
    assert b"Fetching" in shown
    os.close(screen)


@pytest.fixture
def made_up(build):
    """The rest of a command line whose program makes a tape of 16 MiB."""
    return ["--upload", "--", build / "tests" / "bin" / "made_up_program", "16"]


@pytest.mark.parametrize("source", ["the replaced tape", "another tape", "an archive"])
def test_chunks_that_are_here_are_not_fetched_again(remote, link, warptape, made_up, source):
    remote.record(*made_up, status=125)
    shutil.copy(remote.tape, warptape.folder / "first.wtape")
    options = ["--force"]
    if source != "the replaced tape":
        remote.tape.unlink()
        warptape("archive", "add", "A", "first.wtape")
        options = ["--reuse", "A" if source == "an archive" else "first.wtape"]
    before = link.bytes["down"]
    # 256 of its chunks are here, and 32 are not. One cut falls among the latter.
    link.cuts["down"] = [before + MIB]
    assert "here already" in remote.record(*options, *made_up, "2", status=125).stderr
    assert link.cuts["down"] == []
    assert 2 * MIB < link.bytes["down"] - before < 6 * MIB
    assert warptape.json("verify", remote.tape)["bytes"] > 18 * MIB


def test_a_time_limit_stops_the_program_and_its_children(remote, sshd, sanitized):
    # The recorder must have started by then.
    limit = 2.5 if sanitized else 0.5
    result = remote("sleep 100; true", "--time-limit", limit, status=128 + signal.SIGTERM)
    assert f"time limit of {limit} s" in result.stderr
    sshd.family.assert_nothing_left()
    assert remote.tape_is_whole()
