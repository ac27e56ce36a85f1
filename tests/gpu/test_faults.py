"""Faults, crashes, hangs and attaching: the cause is on the tape, with no option."""

import subprocess
import time

import pytest

from support import halts
from support.recordings import stops, words

FAR = 4 << 32


def fatal(warptape):
    return warptape.json("info", "run.wtape")["fatal"]


@pytest.mark.parametrize(
    ("name", "debug", "kernel", "mark", "access"),
    [
        ("illegal", True, "gather", "gather", "read"),
        ("graph", False, "gather", "gather", "read"),
        ("last-store", False, "scatter", "scatter", "write"),
    ],
)
def test_an_illegal_address_gives_the_thread_the_line_and_the_buffer(
    warptape, record_halts, name, debug, kernel, mark, access
):
    result = record_halts(name, debug=debug, status=3)
    assert result.stdout == "cudaErrorIllegalAddress 0\n"
    assert halts.at(mark) in result.stderr
    fault = fatal(warptape)
    halts.assert_blames_the_culprit(fault, kernel, mark)
    assert (fault["access"], fault["access_size"]) == (access, 4)
    assert fault["fault_buffer"]["relation"] == "after"
    assert FAR - 4096 < fault["fault_buffer"]["distance"] < FAR
    assert fault.get("graph_node") == (1 if name == "graph" else None)
    assert len(stops(warptape, "run.wtape", "fault")) == 1
    warptape("verify", "run.wtape")
    if not debug:
        return
    assert warptape.json("show", "run.wtape", "--stop", -1)["variables"]["index"] == str(1 << 32)
    # The culprit had added 1 to its element, and got no further.
    assert words(warptape, "run.wtape", -2, 1, "0", offset=165) == [165]
    assert words(warptape, "run.wtape", -1, 1, "0", offset=165) == [166]


def test_an_address_in_a_freed_buffer_says_where_it_was_freed(warptape, record_halts):
    record_halts("freed", debug=True, status=3)
    fault = fatal(warptape)
    halts.assert_blames(fault, "gather", "gather")
    place = fault["fault_buffer"]
    assert (place["relation"], place["buffer"], place["argument"]) == ("freed", 2, "arg1")
    assert "main" in [frame["function"] for frame in place["freed_at"]]


@pytest.mark.parametrize(
    ("name", "debug", "kernel"),
    [
        ("misaligned", False, "unpack"),
        ("assert", False, "check_range"),
        ("assert", True, "check_range"),
        ("trap", False, "give_up"),
    ],
)
def test_other_faults_give_the_thread_and_the_line(warptape, record_halts, name, debug, kernel):
    record_halts(name, debug=debug, status=3)
    fault = fatal(warptape)
    halts.assert_blames_the_culprit(fault, kernel, name)
    if name == "assert":
        assert fault["message"] == "Assertion `value != kCulprit` failed."
    if name == "misaligned":
        assert fault["fault_buffer"]["relation"] == "inside"
        assert fault["fault_buffer"]["distance"] == 4 * 165 + 1


def test_a_fault_under_the_debugger_ends_the_program_and_still_gets_its_lane(
    warptape, record_halts
):
    result = record_halts("illegal", "--live", status=137)
    assert "Warp Illegal Address" in result.stderr
    halts.assert_blames_the_culprit(fatal(warptape), "gather", "gather")
    assert fatal(warptape)["origin"] == "live"


def test_below_full_a_fault_gives_its_kernel_and_says_what_is_missing(warptape, record_halts):
    record_halts("illegal", "--level", "fingerprint", status=3)
    assert fatal(warptape)["kernel"].startswith("gather(")
    assert "needs --level full" in warptape("info", "run.wtape").stdout


def test_a_breakpoint_in_the_launch_that_fails_comes_from_a_replay_that_fails_too(
    warptape, record_halts
):
    record_halts("illegal", "--break", "gather", status=3)
    halt = warptape.json("show", "run.wtape", "--stop", -2)
    assert (halt["kind"], halt["origin"]) == ("breakpoint", "matching-replay")


def test_a_host_crash_gives_its_line_and_the_last_kernel(warptape, record_halts):
    record_halts("crash", status=139)
    info = warptape.json("info", "run.wtape")
    assert (info["complete"], info["ending"], info["fatal"]["kind"]) == (
        True,
        {"signal": 11},
        "crash",
    )
    halts.assert_blames(info["fatal"], "count_up", "crash")
    assert words(warptape, "run.wtape", -1, 3) == [0, 1, 2]


@pytest.mark.parametrize(("debug", "options"), [(False, []), (True, ["--live"])])
def test_a_hang_groups_the_warps_by_where_they_wait(warptape, record_halts, debug, options):
    result = record_halts("hang", "--hang-after", 4, *options, debug=debug, status=125)
    assert "12 in 4 blocks wait at a barrier" in result.stderr
    hang = fatal(warptape)
    assert (hang["kind"], hang["origin"]) == ("hang", "attached")
    halts.assert_blames(hang, "deadlock", "spin")
    halts.assert_groups_the_deadlock(hang)
    assert words(warptape, "run.wtape", -1, 3) == [0, 1, 2]


def test_in_a_job_that_hangs_every_process_gets_a_stop(warptape, build):
    program = build / "samples" / "halts"
    script = "sleep 60 2>&- | RANK=1 WORLD_SIZE=2 $0 serve & RANK=0 WORLD_SIZE=2 $0 hang; wait"
    options = ["-o", "run.wtape", "--hang-after", 4]
    quiet = {"capture_output": False, "stdout": subprocess.DEVNULL}
    warptape("record", *options, "--", "sh", "-c", script, program, status=125, **quiet)
    assert warptape.json("info", "run.rank0.wtape")["fatal"]["warp_groups"]
    idle = warptape.json("info", "run.rank1.wtape")["fatal"]
    assert idle["location"] == "another process of the job hangs"
    (stack, *_) = warptape.json("show", "run.rank1.wtape", "--stop", -1)["host_stacks"]
    assert "main" in [frame["function"] for frame in stack]


def test_attach_catches_a_launch_and_lets_the_program_go_on(warptape, build):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([build / "samples" / "halts-debug", "serve"], **pipes) as program:
        assert program.stdout.readline() == "serving\n"
        warptape("record", "-o", "run.wtape", "--attach", program.pid)
        assert program.communicate("", timeout=20)[0] == "cudaSuccess 255\n"
    halt = warptape.json("show", "run.wtape", "--stop", 0)
    assert (halt["kernel"], halt["origin"]) == ("count_up(int*)", "attached")
    assert "data" in halt["frames"][-1]["variables"]


def test_attach_shows_where_a_program_hangs(warptape, build):
    with subprocess.Popen([build / "samples" / "halts", "hang"]) as program:
        try:
            # It may not have got as far as its last launch yet.
            for _ in range(10):
                time.sleep(2)
                command = ["-o", "run.wtape", "--force", "--attach", program.pid]
                warptape("record", *command, status=None)
                halt = warptape.json("show", "run.wtape", "--stop", 0)
                if halt["kernel"] and halt["kernel"].startswith("deadlock"):
                    break
            assert program.poll() is None
        finally:
            program.kill()
    halts.assert_groups_the_deadlock(halt)
    assert "LDG" in warptape("show", "run.wtape", "--stop", 0, "--code").stdout
