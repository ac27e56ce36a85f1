"""What `replay` and `export --reproducer` do before they need a GPU."""

import os
import subprocess

import pytest

from support.recordings import stops


@pytest.fixture
def heat(warptape, tapes):
    """The good heat tape, and the arguments that choose its first `relax`."""
    tape = tapes / "heat-good.wtape"
    launch = next(s for s in stops(warptape, tape, "launch") if "relax" in s["kernel"])
    return [tape, "--stop", launch["stop"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stop", "two"], "N or N..M"),
        (["--stop", "4..2"], "ends before it starts"),
        (["--stop", "9999"], "has no stop 9999"),
        (["--stop", "1..2", "--poison"], "single stop"),
        (["--stop", "1", "--repeat", "1"], "at least 2"),
        (["--stop", "1", "--repeat", "5", "--memcheck"], "only one of"),
        (["--stop", "1", "--debug", "-o", "kept.wtape"], "-o keeps"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(warptape, tapes, options, message):
    assert message in warptape("replay", tapes / "heat-good.wtape", *options, status=2).stderr


def test_without_a_gpu_a_replay_is_refused_and_leaves_nothing(warptape, heat, tmp_path):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "TMPDIR": str(tmp_path)}
    refusal = warptape("replay", *heat, "-o", "kept.wtape", env=environment, status=2).stderr
    assert "no usable GPU" in refusal
    assert list(tmp_path.iterdir()) == []


def test_a_replay_never_overwrites_the_tape_that_it_replays(warptape, heat, tmp_path):
    original = heat[0].read_bytes()
    (tmp_path / "run.wtape").write_bytes(original)
    warptape("replay", "run.wtape", *heat[1:], "-o", "./run.wtape", "--force", status=2)
    assert (tmp_path / "run.wtape").read_bytes() == original


def test_the_diff_offers_the_replay_that_would_prove_its_cause(warptape, heat, tapes):
    report = warptape("diff", heat[0], tapes / "heat-bad.wtape", status=1).stdout
    assert f"--stop {heat[2]} --code-from" in report


def test_a_reproducer_builds_without_warptape(warptape, heat, tmp_path, pytestconfig):
    warptape("export", *heat, "--reproducer", "-o", "bug report é")
    folder = tmp_path / "bug report é"
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 1 << 20
    tools = pytestconfig.rootpath / ".env"
    compiler = f"-DCMAKE_CXX_COMPILER={tools}/bin/x86_64-conda-linux-gnu-g++"
    for command in (["-B", "build", "-G", "Ninja", compiler], ["--build", "build"]):
        subprocess.run(["cmake", *command], cwd=folder, check=True)
    assert (folder / "build" / "reproducer").exists()


def test_a_reproducer_takes_no_folder_that_is_in_use(warptape, heat, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "main.cc").write_text("mine")
    assert "--force" in warptape("export", *heat, "--reproducer", "-o", "taken", status=2).stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "main.cc"]


# A driver with one GPU, of compute capability MAJOR.0, that never gives the address asked for.
UNWILLING_DRIVER = """
extern "C" {
int cuInit() { return 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet() { return 0; }
int cuDeviceGetUuid_v2() { return 0; }
int cuDeviceGetAttribute(int* value, int which) { return *value = which == 75 ? MAJOR : 0, 0; }
int cuMemAddressReserve(long* address) { return *address = 1L << 40, 0; }
}
"""


def with_unwilling_driver(warptape, pytestconfig, major):
    compiler = pytestconfig.rootpath / ".env/bin/x86_64-conda-linux-gnu-g++"
    driver = warptape.folder / "libcuda.so.1"
    command = [compiler, "-shared", "-fPIC", f"-DMAJOR={major}", "-xc++", "-", "-o", driver]
    subprocess.run(command, input=UNWILLING_DRIVER, text=True, check=True)
    return os.environ | {"LD_LIBRARY_PATH": str(warptape.folder)}


@pytest.mark.plain  # LeakSanitizer cannot work under a debugger.
def test_under_the_debugger_a_taken_address_starts_the_replay_again(warptape, heat, pytestconfig):
    environment = with_unwilling_driver(warptape, pytestconfig, 9)
    session = warptape("replay", *heat, "--debug", env=environment, input="quit\n").stdout
    assert session.count("exited with code 0113") == 8
    assert "executing new program" not in session
    assert "addresses are taken" in session


@pytest.mark.parametrize(("major", "reason"), [(8, "another architecture, sm_80"), (9, "taken")])
def test_another_architecture_or_a_taken_address_is_refused(
    warptape, heat, pytestconfig, major, reason
):
    environment = with_unwilling_driver(warptape, pytestconfig, major)
    assert reason in warptape("replay", *heat, env=environment, status=2).stderr
