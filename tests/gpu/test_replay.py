"""A launch replays bit for bit, or is refused with the reason."""

import os
import subprocess
import sys

import pytest

from support.recordings import DETERMINISTIC, exported, record_case, stops


def launch_of(warptape, kernel, tape="run.wtape"):
    return next(s["stop"] for s in stops(warptape, tape, "launch") if kernel in s["kernel"])


def recorded(warptape, cases, name, kernel, *options):
    """Records a case, and gives the arguments that replay its first launch of that kernel."""
    record_case(warptape, cases, name, *options)
    return ["replay", "run.wtape", "--stop", launch_of(warptape, kernel)]


def built_reproducer(warptape, *launch):
    warptape("export", *launch, "--reproducer", "-o", "bug report")
    folder = warptape.folder / "bug report"
    for command in (["cmake", "-B", "build"], ["cmake", "--build", "build", "-j2"]):
        subprocess.run(command, cwd=folder, check=True)
    return folder


@pytest.fixture
def heat(warptape, build):
    for name in ("good", "bad"):
        warptape("record", "-o", f"{name}.wtape", "--", build / "samples" / f"heat-{name}", 512)
    return launch_of(warptape, "relax", "good.wtape")


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_every_launch_replays_alone_and_the_whole_run_in_one(warptape, cases, name):
    record_case(warptape, cases, name)
    if launches := warptape.json("info", "run.wtape")["launches"]:
        each = warptape.json("replay", "run.wtape", "--stop", "0..-1", "--each")
        assert each["exact"] == launches
    if name == "contexts":  # One context's write to another's memory has no stop of its own.
        assert "not recorded" in warptape("replay", "run.wtape", "--stop", "0..-1", status=2).stderr
        return
    whole = warptape.json("replay", "run.wtape", "--stop", "0..-1")
    assert whole["paired"] == len(stops(warptape, "run.wtape")) - (name == "refused_launch")


def test_a_replay_needs_no_program_and_its_tape_stands_alone(warptape, heat, tmp_path):
    warptape("replay", "good.wtape", "--stop", heat, "-o", "again%p.wtape")
    wanted = exported(warptape, "good.wtape", "arg0", 1 << 20, heat)
    (tmp_path / "good.wtape").unlink()
    warptape("verify", "again%p.wtape")
    assert exported(warptape, "again%p.wtape", "arg0", 1 << 20) == wanted


@pytest.mark.parametrize("source", ["tape", "cubin", "executable"])
def test_the_bad_builds_code_gives_the_bad_builds_result(warptape, build, heat, source):
    warptape("export", "bad.wtape", "--stop", heat, "-o", "bad.cubin")
    other = {"tape": "bad.wtape", "cubin": "bad.cubin", "executable": build / "samples/heat-bad"}
    replay = ["replay", "good.wtape", "--stop", heat, "--code-from", other[source]]
    first = warptape.json(*replay, "-o", "mixed.wtape", status=1)["first_divergence"]
    assert (first["stop_a"], first["cause"]) == (heat, "code")
    bad = exported(warptape, "bad.wtape", "arg0", 1 << 20, heat)
    assert exported(warptape, "mixed.wtape", "arg0", 1 << 20) == bad


def test_other_code_with_other_parameters_or_without_the_kernel_is_refused(
    warptape, cases, heat, tmp_path
):
    (tmp_path / "other.cu").write_text("__global__ void relax(float*, const float*, long) {}")
    subprocess.run(["nvcc", "-cubin", "-arch=native", "other.cu"], cwd=tmp_path, check=True)
    replay = ["replay", "good.wtape", "--stop", heat, "--code-from"]
    assert "parameter layouts differ" in warptape(*replay, "other.cubin", status=2).stderr
    assert "no kernel of that name" in warptape(*replay, cases, status=2).stderr


@pytest.mark.parametrize(
    ("name", "kernel", "stability", "status"),
    [
        ("float_atomics", "wave", "bit-stable", 0),
        ("float_atomics", "sum_atomically", "rounding", 0),
        ("missing_barrier", "reverse_tiles", "wide", 1),
        ("pointers_to_globals", "add_through", "bit-stable", 0),
    ],
)
def test_repeats_tell_rounding_from_a_race(warptape, cases, name, kernel, stability, status):
    replay = recorded(warptape, cases, name, kernel)
    result = warptape.json(*replay, "--repeat", 40, status=status)
    assert (result["stability"], result["runs"]) == (stability, 40)
    assert result["recorded"] != "outside"
    assert bool(result["spread"]) == (stability != "bit-stable")


def test_poison_finds_the_padding_that_nothing_wrote(warptape, cases):
    result = warptape.json(
        *recorded(warptape, cases, "reads_padding", "sum_row"), "--poison", status=1
    )
    assert [buffer["name"] for buffer in result["buffers"]] == ["arg0"]
    (suspect,) = result["suspects"]
    assert "arg1 leads to 96 bytes" in suspect


def test_poison_accepts_zeros_that_were_written_over_zeros(warptape, cases):
    warptape(*recorded(warptape, cases, "clears_padding", "sum_row"), "--poison")


@pytest.mark.parametrize("options", [("--keep-last", 1), ("--launch-skip", 1)])
def test_a_late_tape_replays_but_cannot_settle_poison(warptape, cases, options):
    replay = recorded(warptape, cases, "reads_padding", "sum_row", *options)
    warptape(*replay)
    assert "Not settled" in warptape(*replay, "--poison", status=3).stdout


def test_memcheck_sees_an_overrun_that_stays_within_its_page(warptape, cases):
    replay = recorded(warptape, cases, "small_overrun", "wave")
    (finding,) = warptape.json(*replay, "--memcheck", status=1)["findings"]
    assert finding["thread"] == [1000, 0, 0]
    assert finding["relation"] == "0 bytes past the end of buffer 0 (arg0)"
    assert finding["places"][0]["file"].endswith("unsteady.cu")


def test_racecheck_names_both_lines_and_passes_a_correct_kernel(warptape, cases):
    replay = recorded(warptape, cases, "missing_barrier", "reverse_tiles")
    first = warptape.json(*replay, "--racecheck", status=1)["findings"][0]
    lines = {place["access"]: place["line"] for place in first["places"]}
    assert lines["Read"] == lines["Write"] + 1
    warptape("replay", "run.wtape", "--stop", 0, "--memcheck", "--racecheck")


def test_the_debugger_opens_at_the_kernels_entry(warptape, heat):
    commands = "info cuda kernels\nprint blockDim.x * 1000 + 1\nkill\nquit\n"
    session = warptape("replay", "good.wtape", "--stop", heat, "--debug", input=commands).stdout
    assert "entry function breakpoint, relax" in session
    assert "001\n" in session


def test_a_faulting_launch_faults_again(warptape, cases):
    record_case(warptape, cases, "illegal_address", status=3)
    fault = stops(warptape, "run.wtape", "fault")[0]["stop"]
    assert "ILLEGAL_ADDRESS" in warptape("replay", "run.wtape", "--stop", fault).stdout


def test_what_needs_the_device_heap_is_refused_and_its_neighbour_is_not(warptape, cases):
    record_case(warptape, cases, "device_heap")
    result = warptape.json("replay", "run.wtape", "--stop", "0..-1", "--each", status=3)
    assert (result["exact"], result["refused"]) == (1, 2)
    assert all("device heap" in other["text"] for other in result["others"])


def test_a_replay_that_hangs_ends_at_the_timeout(warptape, cases):
    replay = recorded(warptape, cases, "waits_for_host", "await")
    assert "not ended after 2 s" in warptape(*replay, "--timeout", 2, status=2).stderr


@pytest.mark.parametrize(
    ("name", "kernel", "reason"),
    [
        ("kernels_that_wait", "handshake", "at the same time"),
        ("conditional_graph", "count_to", "graph's condition"),
    ],
)
def test_a_launch_that_did_not_stand_alone_is_refused(warptape, cases, name, kernel, reason):
    assert reason in warptape(*recorded(warptape, cases, name, kernel), status=2).stderr


@pytest.mark.exclusive
def test_too_little_memory_is_refused(warptape, build):
    workloads = build / "tests" / "gpu" / "workloads"
    warptape("record", "-o", "run.wtape", "--", workloads, "repeated", 4096)
    hog = "import ctypes as c; d = c.CDLL('libcuda.so.1'); p = c.c_void_p(); n = c.c_size_t()\n"
    hog += "d.cuInit(0); d.cuDevicePrimaryCtxRetain(c.byref(p), 0); d.cuCtxSetCurrent(p)\n"
    hog += "d.cuMemGetInfo_v2(c.byref(n), c.byref(p))\n"
    hog += (
        "print(d.cuMemAlloc_v2(c.byref(p), c.c_size_t(n.value - (2 << 30))), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hog], **pipes) as other:
        assert other.stdout.readline() == b"0\n"
        refusal = warptape("replay", "run.wtape", "--stop", 0, status=2).stderr
        other.kill()
    assert "too little memory" in refusal


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("textures", "sample"),
        ("arrays", "filter"),
        ("pointers_to_globals", "add_through"),
        ("cluster_with_tensor_map", "store_tiles"),
    ],
)
def test_a_reproducer_builds_and_checks_itself(warptape, cases, name, kernel):
    _, *launch = recorded(warptape, cases, name, kernel)
    folder = built_reproducer(warptape, *launch)
    reproducer = [folder / "build" / "reproducer"]
    subprocess.run(reproducer, check=True, timeout=20)
    if name == "pointers_to_globals":  # Its memory holds addresses of code, which must stay right.
        return
    data = folder / "memory.bin"
    data.write_bytes(bytes(byte ^ 0x10 for byte in data.read_bytes()))
    assert subprocess.run(reproducer, check=False, timeout=20).returncode == 1


def test_a_reproducer_checks_the_far_end_of_a_large_buffer(warptape, build):
    warptape("record", "-o", "run.wtape", "--", build / "tests" / "gpu" / "workloads", "f32", 100)
    folder = built_reproducer(warptape, "run.wtape", "--stop", -1)
    subprocess.run([folder / "build" / "reproducer"], check=True, timeout=20)
    with (folder / "memory.bin").open("r+b") as data:
        data.seek(-4, os.SEEK_END)
        data.write(b"\xff" * 4)
    result = subprocess.run([folder / "build" / "reproducer"], capture_output=True, check=False)
    assert f"first at byte {(100 << 20) - 4}".encode() in result.stdout


def test_many_buffers_record_and_replay(warptape, build):
    workloads = build / "tests" / "gpu" / "workloads"
    warptape("record", "-o", "run.wtape", "--", workloads, "buffers", 20_000)
    assert [stop["changed_chunks"] for stop in stops(warptape, "run.wtape")] == [1] * 21
    assert warptape.json("replay", "run.wtape", "--stop", "0..-1")["paired"] == 21


def test_a_replay_runs_on_a_target(warptape, sshd, heat):
    replay = ["replay", "good.wtape", "--stop", heat, "--target", sshd.host, "-o", "there.wtape"]
    result = warptape(*replay, "--code-from", "bad.wtape", env=sshd.environment, status=1)
    assert "The replay differs" in result.stdout
    warptape("verify", "there.wtape")


def test_a_pytorch_training_step_replays_launch_by_launch(warptape, python_sample, tmp_path):
    pytest.importorskip("torch")
    train = [*python_sample("train.py"), 2]
    warptape("record", "-o", "run.wtape", "--keep-last", 425, "--", *train, timeout=300)
    result = warptape.json("replay", "run.wtape", "--stop", "0..-1", "--each", status=None)
    (tmp_path / "run.wtape").unlink()
    print(result)
    assert result["launches"] == 425
    assert result["exact"] + result["varies"] >= 0.99 * result["launches"]
