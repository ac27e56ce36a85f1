"""`record` without a GPU: the program runs untouched, and every failure is named."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from support.sshd import wait_until

ARGUMENTS = [
    b"",
    b"two words",
    b"'\"",
    b"[1,2]",
    b"[]",
    "é☃".encode(),
    b"\xff",
    b"--",
    b"-o",
    b"$HOME",
]
ADDED = {"LD_PRELOAD", "NVTX_INJECTION64_PATH", "WARPTAPE_COLLECTOR"}


@pytest.fixture
def program(build):
    return build / "tests" / "bin" / "stand_in_program"


def trace(warptape, *command, **options):
    return warptape("record", "-o", "run.wtape", "--level", "trace", "--", *command, **options)


def test_arguments_arrive_exactly(warptape):
    result = trace(warptape, "printf", r"%s\0", *ARGUMENTS, status=125, text=False)
    assert result.stdout.split(b"\0")[:-1] == ARGUMENTS


def test_the_three_streams_pass_every_byte_and_stay_apart(warptape):
    data = bytes(range(256)) * 1000
    result = trace(
        warptape, "sh", "-c", "tee /dev/stderr; exit 7", input=data, text=False, status=7
    )
    assert result.stdout == data
    assert result.stderr.startswith(data)


def test_a_terminal_stays_a_terminal(warptape):
    ours, theirs = os.openpty()
    with os.fdopen(ours), os.fdopen(theirs) as terminal:
        trace(warptape, "sh", "-c", "test -t 0 && exit 4", stdin=terminal, status=4)


def test_folder_and_environment_are_the_callers_apart_from_three_variables(warptape, tmp_path):
    environment = {"PATH": os.environ["PATH"], "ODD": "a=b\nc é", "EMPTY": ""}
    listing = trace(warptape, "env", "-0", env=environment, status=125).stdout
    seen = dict(entry.split("=", 1) for entry in listing.split("\0")[:-1])
    assert {name: seen[name] for name in seen.keys() - ADDED} == environment
    assert warptape("record", "--", "pwd", status=125).stdout == f"{tmp_path}\n"


def test_env_and_cwd_reach_the_program_and_the_tape_stays_here(warptape, tmp_path):
    (tmp_path / "a b").mkdir()
    options = ["-o", "run.wtape", "--cwd", "a b", "--env", "X=[1,2] =", "--env", "Y="]
    result = warptape("record", *options, "--", "sh", "-c", 'echo "$PWD|$X|${Y-unset}"', status=125)
    assert result.stdout == f"{tmp_path}/a b|[1,2] =|\n"
    assert (tmp_path / "run.wtape").exists()


def test_the_programs_signals_start_as_they_would_without_us(warptape):
    command = ["grep", "^Sig[BI]", "/proc/self/status"]
    plain = subprocess.check_output(command, text=True).split()
    recorded = trace(warptape, *command, status=125).stdout.split()
    # Above the first 31 lie the C library's own.
    assert [int(m, 16) % 2**31 for m in recorded[1::2]] == [int(m, 16) % 2**31 for m in plain[1::2]]


@pytest.mark.parametrize(("script", "status"), [("exit 3", 3), ("kill -SEGV $$", 139)])
def test_the_status_is_the_programs(warptape, script, status):
    trace(warptape, "sh", "-c", script, status=status)
    ending = warptape.json("info", "run.wtape")["ending"]
    assert ending.get("exit_status") == status or ending.get("signal") == status - 128


def test_a_signal_to_the_recorder_reaches_the_program(warptape, tmp_path):
    command = warptape.command("record", "-o", "run.wtape", "--", "sh", "-c", "echo; exec sleep 60")
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.terminate()
    assert recorder.returncode == 128 + signal.SIGTERM
    assert warptape.json("info", "run.wtape")["complete"]


def test_a_recorder_that_is_killed_before_any_gpu_work_leaves_a_tape(warptape, tmp_path):
    command = warptape.command("record", "-o", "run.wtape", "--", "sh", "-c", "echo; read line")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as recorder:
        recorder.stdout.readline()
        recorder.kill()
    assert not warptape.json("info", "run.wtape")["complete"]


def test_the_status_is_the_programs_even_where_nobody_reads_our_messages(warptape):
    unread, ours = os.pipe()
    os.close(unread)
    with os.fdopen(ours, "w") as errors:
        trace(warptape, "sh", "-c", "exit 3", capture_output=False, stderr=errors, status=3)


def test_a_job_leaves_only_its_ranks_tapes(warptape, program, tmp_path):
    trace(warptape, "env", "WORLD_SIZE=2", "RANK=1", program)
    assert [path.name for path in tmp_path.iterdir()] == ["run.rank1.wtape"]


def test_a_run_without_gpu_work_never_passes(warptape):
    result = trace(warptape, "true", status=125)
    assert result.stderr.count("\n") == 1
    assert "gave no GPU any work" in result.stderr
    warptape("diff", "run.wtape", "run.wtape", status=3)


def test_the_agent_is_inert_in_a_process_that_uses_no_gpu(warptape):
    probe = "import os; print(len(os.listdir('/proc/self/task')), os.listdir('/proc/self/fd'))"
    command = [sys.executable, "-c", probe]
    assert trace(warptape, *command, status=125).stdout == subprocess.check_output(
        command, text=True
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--", "./absent"], 127, "cannot run ./absent: there is no such file"),
        (["--", "no-such-program"], 127, "not on the PATH"),
        (["--", "./old.wtape"], 126, "not executable"),
        (["--", "/tmp"], 126, "not executable"),
        ([], 125, "name the program after '--'"),
        (["--level", "most", "--", "true"], 125, "--level"),
        (["--launch-skip", "-1", "--", "true"], 125, "not a whole number"),
        (["--kernel-name", "regex:(", "--", "true"], 125, "not a pattern"),
        (["--break", "a\nshell true", "--", "true"], 125, "FILE:LINE"),
        (["--kernel-name", "", "--", "true"], 125, "it is empty"),
        (["--env", "NAME", "--", "true"], 125, "NAME=value"),
        (["--cwd", "absent", "--", "true"], 125, "cannot enter absent"),
        (["--env", "PATH=", "--env", "CUDA_HOME=/", "--live", "--", "/bin/true"], 125, "cuda-gdb"),
    ],
)
def test_a_mistake_gets_one_message_and_loses_no_tape(
    warptape, tmp_path, arguments, status, message
):
    (tmp_path / "old.wtape").write_text("precious")
    result = warptape("record", "--force", "-o", "old.wtape", *arguments, status=status)
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert (tmp_path / "old.wtape").read_text() == "precious"


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("old.wtape", "--force"),
        ("absent/%r.wtape", "cannot create"),
        ("/dev/full", "No space left"),
    ],
)
def test_a_tape_that_cannot_be_written_is_named(warptape, tmp_path, output, message):
    (tmp_path / "old.wtape").write_text("precious")
    assert message in warptape("record", "-o", output, "--", "true", status=125).stderr
    assert (tmp_path / "old.wtape").read_text() == "precious"


def test_every_route_to_the_driver_is_recorded_and_reaches_it_once(warptape, program):
    assert trace(warptape, program, 2).stdout == "11 launches, refusal 1, next 1\n"
    operations = warptape.json("list", "run.wtape", "--operations")["operations"]
    assert [(o["kernel"], bool(o["error"])) for o in operations] == [
        *[("kernel(int)", False)] * 10,
        ("kernel(int)", True),
    ]


def test_the_bundle_works_from_a_folder_whose_name_would_split_ld_preload(warptape, build, program):
    for name in ("bin/warptape", "lib/libwarptape-agent.so"):
        copy = warptape.folder / "a b:c" / name
        copy.parent.mkdir(parents=True)
        copy.write_bytes((build / name).read_bytes())
        copy.chmod(0o755)
    warptape.path = warptape.folder / "a b:c" / "bin" / "warptape"
    trace(warptape, program)
    assert warptape.json("info", "run.wtape")["launches"] == 5


def test_a_killed_program_loses_no_launch(warptape, program):
    trace(warptape, program, 1000, "kill", status=137)
    info = warptape.json("info", "run.wtape")
    assert (info["complete"], info["launches"]) == (True, 5000)


def test_a_forked_child_finds_the_agent_inert(warptape, program, tmp_path):
    trace(warptape, program, 1, "fork")
    assert warptape.json("info", "run.wtape")["launches"] == 5
    assert len(list(tmp_path.iterdir())) == 1


def test_each_process_under_a_shell_gets_its_own_tape(warptape, program, tmp_path):
    trace(warptape, "sh", "-c", '"$0" 1; "$0" 2; WORLD_SIZE=4 RANK=3 "$0" 3', program)
    (second,) = tmp_path.glob("run.[0-9]*.wtape")
    tapes = ["run.wtape", second, "run.rank3.wtape"]
    assert [warptape.json("info", tape)["launches"] for tape in tapes] == [5, 10, 15]


def test_the_program_outlives_a_killed_recorder_and_the_tape_opens(warptape, program, tmp_path):
    command = warptape.command(
        "record", "-o", "run.wtape", "--level", "trace", "--", program, 1, "wait"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as recorder:

        def arrived():
            return '"launches": 5' in warptape("info", "run.wtape", "--json", status=None).stdout

        wait_until(arrived, "the launches reach the tape")
        recorder.kill()
        assert recorder.communicate("\n", timeout=60)[0] == "100006 launches, refusal 1, next 1\n"
    assert not warptape.json("info", "run.wtape")["complete"]


@pytest.mark.plain
def test_a_full_disk_ends_the_recording_and_not_the_program(warptape, program):
    def limit():
        # Above the report pipe, which is a file to the kernel too.
        resource.setrlimit(resource.RLIMIT_FSIZE, (4200 << 10, 4200 << 10))

    result = trace(warptape, program, 600_000, status=125, preexec_fn=limit)
    assert result.stdout == "3000001 launches, refusal 1, next 1\n"
    assert result.stderr.count("cannot write run.wtape") == 1
    assert 0 < warptape.json("info", "run.wtape")["launches"] < 3_000_000


def test_only_the_listed_variables_go_on_the_tape(warptape):
    variables = {"CUDA_VISIBLE_DEVICES": "3", "CUDA_SECRET": "hunter2", "TOKEN": "hunter2"}
    trace(warptape, "true", env=os.environ | variables, status=125)
    shown = warptape("info", "run.wtape", "--json").stdout
    assert "CUDA_VISIBLE_DEVICES" in shown
    assert "hunter2" not in shown


def test_a_plan_says_what_flags_do_and_flags_come_first(warptape, program, tmp_path):
    (tmp_path / "plan.toml").write_bytes(b'\xef\xbb\xbf[record]\r\nlevel = "Trace"\r\n')
    warptape("record", "-o", "a.wtape", "--plan", "plan.toml", "--", program)
    assert warptape.json("info", "a.wtape")["level"] == "trace"
    warptape(
        "record",
        "-o",
        "b.wtape",
        "--plan",
        "plan.toml",
        "--level",
        "full",
        "--",
        "true",
        status=125,
    )
    assert warptape.json("info", "b.wtape")["level"] == "full"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("launch_cont = 3", "launch_count"),
        ('level = "most"', "most"),
        ('launch_skip = "3"', "launch_skip"),
    ],
)
def test_a_mistake_in_a_plan_gives_its_line(warptape, tmp_path, line, message):
    (tmp_path / "plan.toml").write_text(f"[record]\n\n{line}\n")
    result = warptape("record", "--plan", "plan.toml", "--", "true", status=125)
    assert "plan.toml:3" in result.stderr
    assert message in result.stderr
