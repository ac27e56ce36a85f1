import re
import shutil
import sys

import numpy as np
import pytest

from support.recordings import assert_whole, record_case, run_plainly, stops

BREAK = ["--break", "heat.cu:42"]


@pytest.fixture
def heat(build):
    return lambda name="good": [build / "samples" / f"heat-{name}", 512]


def plate(warptape, tape, stop, buffer):
    warptape("export", tape, "--stop", stop, buffer, "-o", "plate.npy", "--force")
    return np.load(warptape.folder / "plate.npy")


def test_two_builds_recorded_over_ssh_diverge_at_the_planted_kernel(warptape, sshd, heat):
    for tape, name in (("good", "good"), ("again", "good"), ("bad", "bad")):
        where = ["--target", sshd.host, "--upload", "-o", f"{tape}.wtape"]
        result = warptape("record", *where, *BREAK, "--", *heat(name), env=sshd.environment)
        assert result.stdout == run_plainly(*heat(name)).stdout
        assert len(stops(warptape, f"{tape}.wtape", "breakpoint")) == 3
    warptape("diff", "good.wtape", "again.wtape")
    divergence = warptape.json("diff", "good.wtape", "bad.wtape", status=1)["first_divergence"]
    assert divergence["kernel"] == "relax(float*, float const*, int)"
    assert divergence["cause"] == "code"
    (buffer,) = divergence["buffers"]
    expected = {"name": "arg0", "type": "f32", "count": 8, "first_index": 511}
    assert {key: buffer[key] for key in expected} == expected


def test_without_breakpoints_cupti_times_and_audits_every_launch(warptape, heat):
    warptape("record", "-o", "run.wtape", "--", *heat())
    assert assert_whole(warptape, "run.wtape")["timings"]["cupti"] == 12


@pytest.mark.parametrize("mode", [[], ["--live"]], ids=["replay", "live"])
def test_a_breakpoint_stop_holds_the_thread_its_block_and_global_memory(warptape, heat, mode):
    warptape("record", "-o", "run.wtape", *mode, *BREAK, "--", *heat())
    info = warptape.json("info", "run.wtape")
    assert info["timings"] == ({"cupti": 0, "agent": 10} if mode else {"cupti": 12, "agent": 0})
    assert [gap for gap in info["gaps"] if gap["subject"] != "code"] == []
    warptape("verify", "run.wtape")
    launches = stops(warptape, "run.wtape", "launch")
    halts = stops(warptape, "run.wtape", "breakpoint")
    assert [halt["operation"] for halt in halts] == [1, 2, 3]

    for stop, earlier in zip((halt["stop"] for halt in halts), launches, strict=False):
        shown = warptape.json("show", "run.wtape", "--stop", stop)
        assert (shown["file"].split("/")[-1], shown["line"]) == ("heat.cu", 42)
        x, y = (16 * shown["block"][i] + shown["thread"][i] for i in (0, 1))
        variables = shown["variables"]
        assert [int(variables[name]) for name in ("x", "y", "size")] == [x, y, 512]
        assert shown["frames"][0]["inexact"]["cell"] == "extrapolated"
        assert shown["registers"]
        assert shown["origin"] == ("live" if mode else "matching-replay")

        before = plate(warptape, "run.wtape", stop, "arg1").reshape(512, 512)
        assert (
            before == plate(warptape, "run.wtape", earlier["stop"], "arg0").reshape(512, 512)
        ).all()
        assert np.float32(variables["here"]) == before[y, x]
        tile = warptape.json(
            "show", "run.wtape", "--stop", stop, "shared", "--as", "f32", "--count", 324
        )
        inner = np.float32(tile["values"]).reshape(18, 18)[1:17, 1:17]
        assert (inner == before[y - y % 16 :, x - x % 16 :][:16, :16]).all()


def test_variables_are_the_same_in_a_replay_live_and_in_cuda_gdb_by_hand(warptape, heat, tmp_path):
    condition = "blockIdx.x == 1 && blockIdx.y == 0 && threadIdx.x == 3 && threadIdx.y == 7"
    plan = f'[[break]]\nat = "heat.cu:42"\ncondition = "{condition}"\nlaunch_count = 1\n'
    (tmp_path / "plan.toml").write_text(plan)
    program = [heat()[0], 64]
    typed = ["set breakpoint pending on", "tbreak relax", "run"]
    typed += [f"break heat.cu:42 if {condition}", "continue", "info locals"]
    script = [f"--eval-command={command}" for command in typed]
    printed = run_plainly(shutil.which("cuda-gdb"), "--nx", "--batch", *script, "--args", *program)
    by_hand = dict(re.findall(r"^(\w+) = ([-.\d]+)$", printed.stdout, re.MULTILINE))
    assert {"x": "19", "y": "7", "around": "3"}.items() <= by_hand.items()
    for mode in ([], ["--live"]):
        warptape(
            "record", "-o", "run.wtape", "--force", "--plan", "plan.toml", *mode, "--", *program
        )
        (halt,) = stops(warptape, "run.wtape", "breakpoint")
        shown = warptape.json("show", "run.wtape", "--stop", halt["stop"])
        assert by_hand.items() <= shown["variables"].items()


@pytest.mark.parametrize("mode", [[], ["--live"]], ids=["replay", "live"])
def test_global_memory_at_a_breakpoint_has_what_the_kernel_has_stored_so_far(warptape, cases, mode):
    record_case(warptape, cases, "halfway", *mode, "--break", "store_second")
    shown = [
        warptape.json("show", "run.wtape", "--stop", stop["stop"], "arg0", "--count", 2)["values"]
        for kind in ("breakpoint", "launch")
        for stop in stops(warptape, "run.wtape", kind)
    ]
    assert shown == [[7, 0], [7, 8]]


@pytest.mark.parametrize("name", ["managed", "mapped", "virtual_memory"])
def test_memory_that_ipc_cannot_reach_is_read_by_the_debugger(warptape, cases, name):
    record_case(warptape, cases, name, "--live", "--break", "stir+0")
    # At its first instruction, a kernel has changed nothing.
    for halt in stops(warptape, "run.wtape", "breakpoint"):
        assert halt["changed_chunks"] == 0
        assert warptape.json("show", "run.wtape", "--stop", halt["stop"])["unread"] == []


def test_a_replay_that_comes_out_otherwise_is_marked(warptape, record_halts):
    record_halts("clock", "--break", "stamp")
    assert warptape.json("show", "run.wtape", "--stop", -1)["origin"] == "differing-replay"


def test_a_triton_kernel_takes_breakpoints(warptape, python_sample):
    where = ["-o", "run.wtape", "--break", "triton_kernel.py:10"]
    warptape("record", *where, "--", *python_sample("frameworks.py"), "triton")
    halt = warptape.json("show", "run.wtape", "--stop", -1)
    assert (halt["kernel"], halt["line"], halt["origin"]) == ("add_one", 10, "matching-replay")
    assert halt["registers"]


def test_a_function_in_a_graph_is_a_location_too(warptape, cases):
    record_case(warptape, cases, "captured_graph", "--break", "stir")
    halts = stops(warptape, "run.wtape", "breakpoint")
    assert [halt["kernel"].split("(")[0] for halt in halts] == ["stir"] * 3


def test_replay_takes_a_breakpoint_in_one_recorded_launch(warptape, heat):
    warptape("record", "-o", "run.wtape", "--", *heat())
    halt = warptape.json("replay", "run.wtape", "--stop", 5, *BREAK)
    assert (halt["verdict"], halt["line"], halt["variables"]["size"]) == ("same", 42, "512")
    result = warptape("replay", "run.wtape", "--stop", 0, *BREAK, status=2)
    assert "its code is in relax, which was never launched" in result.stderr


# Idles for longer than the debugger is left alone, and counts the signal that is used on it.
IDLER = """
import ctypes, signal, time
seen = []
signal.signal(signal.SIGWINCH, lambda *_: seen.append(1))
cuda, context, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4))
time.sleep(4)
print(len(seen))
signal.raise_signal(signal.SIGWINCH)
print(len(seen))
"""


def test_a_live_program_gets_its_own_signals_and_none_of_the_recorders(warptape):
    result = warptape("record", "-o", "run.wtape", "--live", "--", sys.executable, "-c", IDLER)
    assert result.stdout.split() == ["0", "1"]
