"""Breakpoints, crashes and attaching, as far as they go without a GPU."""

import os
import shutil
import subprocess

import pytest

from support.kills import Family
from support.sshd import wait_until

OUTPUT = "6 launches, refusal 1, next 1\n"


@pytest.fixture
def program(build):
    return build / "tests" / "bin" / "stand_in_program"


@pytest.fixture
def record(warptape, program):
    def run(*options, arguments=(), **keywords):
        where = ["-o", "run.wtape", "--level", "trace"]
        return warptape("record", *where, *options, "--", program, *arguments, **keywords)

    return run


@pytest.mark.parametrize(
    ("table", "line", "complaint"),
    [
        ("hits = 2", 2, "needs a location"),
        ('at = "heat.cu"', 3, "FILE:LINE"),
        ('at = "heat.cu:0"', 3, "1 or more"),
        ('at = "heat.cu:4x"', 3, "1 or more"),
        ('at = "relax+3"', 3, "multiple of 16"),
        ('at = "*0x7f00"', 3, "FILE:LINE"),
        ('at = "host:entry:relax"', 3, "on the host"),
        ('at = "f"\ncondition = "(x == 1"', 4, "')' is missing"),
        ('at = "f"\ncondition = "x = 1"', 4, "To compare, use =="),
        ('at = "f"\ncondition = "x <<= 1"', 4, "To compare, use =="),
        ('at = "f"\ncondition = "x >= 1 &&"', 4, "ends in an operator"),
        ('at = "f"\ncondition = "x\\nshell true"', 4, "one line"),
        ('at = "f"\nprint = ["a", "i++"]', 4, "change a value"),
        ('at = "f"\nprint = ["a]"]', 4, "closes nothing"),
        ('at = "f"\ncommands = ["continue"]', 4, "move or end the program"),
        ('at = "f"\ncommands = ["while 1"]', 4, "more lines"),
        ('at = "f"\nthreads = "some"', 4, "one, warp, block or all"),
        ('at = "f"\nhits = 0', 4, "from 1"),
        ('at = "f"\nconditon = "x"', 4, "The nearest is 'condition'"),
        ('at = "entry:regex:("', 2, "not a pattern"),
        ('at = "host:main"\nthreads = "all"', 2, "in the host's code"),
    ],
)
def test_a_wrong_table_names_its_line_before_the_run(record, tmp_path, table, line, complaint):
    (tmp_path / "plan.toml").write_text(f"\ufeff# A plan.\n[[break]]\n{table}\n", newline="\r\n")
    result = record("--plan", "plan.toml", status=125)
    assert f"plan.toml:{line}: " in result.stderr
    assert complaint in result.stderr
    assert result.stdout == ""
    assert not (tmp_path / "run.wtape").exists()


def debugged_by(folder, script, timeout=0.3):
    """The options for a live breakpoint, with a shell script in place of cuda-gdb."""
    gdb = folder / "cuda-gdb"
    gdb.write_text(f"#!/bin/sh\n{script}\n")
    gdb.chmod(0o755)
    return ["--env", f"PATH={folder}", "--debugger-timeout", timeout, "--break", "host:main"]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [("", "ended unexpectedly"), ("exec /bin/sleep 600", "did not answer for 0.3 s")],
)
def test_a_cuda_gdb_that_dies_or_stalls_costs_only_the_breakpoints(
    warptape, record, tmp_path, script, complaint
):
    result = record(*debugged_by(tmp_path, script), status=125)
    assert result.stdout == OUTPUT
    assert f"could not attach to the program: cuda-gdb {complaint}" in result.stderr
    info = warptape.json("info", "run.wtape")
    assert info["complete"]
    assert any(complaint in gap["reason"] for gap in info["gaps"])


# What cuda-gdb and the driver make, by a cuda-gdb that then stalls.
LITTER = """
mkdir -p "$TMPDIR/cuda-dbg/$$/session1" "$TMPDIR/$$/session1"
touch "$TMPDIR/$$/session1/NvDebugAgent" started
exec sleep 600"""


def test_cuda_gdb_gets_the_programs_temporary_folder_and_leaves_nothing_in_it(record, tmp_path):
    (tmp_path / "theirs").mkdir()
    options = ["--env", f"TMPDIR={tmp_path}/theirs", *debugged_by(tmp_path, LITTER, 2)]
    record(*options, status=125)
    assert [path.name for path in (tmp_path / "theirs").rglob("*")] == ["cuda-dbg"]


def test_a_killed_recorder_leaves_neither_a_stalled_cuda_gdb_nor_its_files(
    warptape, program, tmp_path
):
    command = warptape.command("record", *debugged_by(tmp_path, LITTER, 600), "--", program)
    with Family() as family:
        started = {"cwd": tmp_path, "env": os.environ | family.variables}
        with subprocess.Popen(command, **started, stdout=subprocess.PIPE, text=True) as recorder:
            wait_until((tmp_path / "started").exists, "cuda-gdb starts")
            recorder.kill()
            assert recorder.stdout.read() == OUTPUT
        family.assert_nothing_left()


# The driver's helper, which is no child of cuda-gdb's and would wait for it for ever.
HELPER = """
mkdir -p "$TMPDIR/$$/session1"
cp /bin/sleep "$TMPDIR/$$/session1/sleep"
setsid "$TMPDIR/$$/session1/sleep" 600 <&- >&- 2>&- &
until [ "/proc/$!/exe" -ef "$TMPDIR/$$/session1/sleep" ]; do sleep 0.01; done
touch helped
"""


@pytest.mark.parametrize("victim", ["cuda-gdb", "recorder"])
def test_the_drivers_helper_does_not_outlive_the_program(warptape, program, tmp_path, victim):
    script = HELPER + ("kill -s KILL $$" if victim == "cuda-gdb" else "exec sleep 600")
    command = warptape.command("record", *debugged_by(tmp_path, script, 600), "--", program)
    with Family() as family:
        with subprocess.Popen(command, cwd=tmp_path, env=os.environ | family.variables) as recorder:
            wait_until((tmp_path / "helped").exists, "the helper starts")
            if victim == "recorder":
                recorder.kill()
        family.assert_nothing_left()


def test_a_program_that_waits_for_its_dead_debugger_is_ended(record, build, tmp_path):
    # A process that has this library is in the debugger's hands.
    library = tmp_path / "libcudadebugger.so.1"
    shutil.copy(build / "tests" / "recorder" / "stand-in" / "libcuda.so.1", library)
    options = ["--env", f"LD_PRELOAD={library}", *debugged_by(tmp_path, "")]
    never_ends, kept_open = os.pipe()
    with os.fdopen(never_ends) as stdin, os.fdopen(kept_open, "w"):
        result = record(*options, arguments=[1, "wait"], stdin=stdin, status=137)
    assert "did not go on without cuda-gdb" in result.stderr


# It reports warptape's signal, sent after three seconds, as late as a stuck GPU would make it.
SLOW_TO_LOOK = """
while read -r line; do
  token=${line%%-*}
  case $line in
    *attach*) echo '*stopped' ;;
    *queue-signal*) touch looked; echo "$token^done" ;;
    *-exec-continue)
      echo "$token^running"
      if [ -e looked ]; then echo '*stopped,reason="exited"'; continue; fi
      sleep 7; echo '*stopped,reason="signal-received",signal-name="SIGWINCH"' ;;
    *) echo "$token"'^done,bkpt={number="1"}' ;;
  esac
done"""


def test_a_hit_that_cuda_gdb_may_have_missed_is_not_called_unreached(warptape, program, tmp_path):
    options = ["-o", "run.wtape", "--level", "trace", *debugged_by(tmp_path, SLOW_TO_LOOK, 60)]
    command = warptape.command("record", *options, "--", program, 1, "wait")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as recorder:
        wait_until((tmp_path / "looked").exists, "cuda-gdb has looked")
        _, errors = recorder.communicate("")
    assert "was never hit: cuda-gdb may have missed a hit" in errors
    gaps = warptape.json("info", "run.wtape")["gaps"]
    assert any(gap["reason"].startswith("cuda-gdb may have missed a hit") for gap in gaps)


def test_a_host_crash_leaves_a_whole_tape_its_signal_and_its_stack(warptape, record):
    result = record(arguments=[1, "crash"], status=139)
    info = warptape.json("info", "run.wtape")
    assert (info["complete"], info["launches"], info["ending"]) == (True, 5, {"signal": 11})
    assert (info["fatal"]["kind"], info["fatal"]["operation"]) == ("crash", 4)
    assert "main" in [frame["function"] for frame in info["fatal"]["frames"]]
    assert "SIGSEGV on the host" in result.stderr


def test_the_end_of_the_output_is_kept_where_it_goes_to_a_file(warptape, tmp_path):
    script = "seq 5000; echo gave up >&2; exit 3"
    with (tmp_path / "out").open("w") as out, (tmp_path / "err").open("a") as err:
        print("from an earlier run", file=err, flush=True)
        streams = {"capture_output": False, "stdout": out, "stderr": err}
        warptape("record", "-o", "run.wtape", "--", "sh", "-c", script, status=3, **streams)
    tail = warptape.json("info", "run.wtape")["output_tail"]
    assert tail == (tmp_path / "out").read_text()[-4096:] + "gave up\n"
    assert "output  gave up" in warptape("info", "run.wtape").stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--attach", 0], "--attach"),
        (["--attach", 2**22 + 1], "No such process"),
        (["--attach", 1, "--break", "f"], "takes no --break"),
        (["--attach", 1, "--", "true"], "not both"),
    ],
)
def test_attach_refuses_what_it_cannot_do(warptape, tmp_path, arguments, complaint):
    assert complaint in warptape("record", *arguments, status=125).stderr
    assert not list(tmp_path.iterdir())


def test_attach_leaves_a_program_without_cuda_alone(warptape, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["cat"], **pipes) as program:
        result = warptape("record", "-o", "run.wtape", "--attach", program.pid, status=125)
        assert program.communicate("still here")[0] == "still here"
    assert "has not loaded the CUDA driver" in result.stderr
    assert not list(tmp_path.iterdir())
