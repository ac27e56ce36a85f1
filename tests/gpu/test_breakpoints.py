import numpy as np
import pytest

from support.recordings import assert_whole, record_case, run_plainly, stops

BREAK = ["--live", "--break", "heat.cu:42"]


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


def test_a_breakpoint_stop_holds_the_thread_its_block_and_global_memory(warptape, heat):
    warptape("record", "-o", "run.wtape", *BREAK, "--", *heat())
    info = warptape.json("info", "run.wtape")
    assert info["timings"] == {"cupti": 0, "agent": info["launches"]}
    assert [gap for gap in info["gaps"] if gap["subject"] != "code"] == []
    kinds = [stop["kind"] for stop in stops(warptape, "run.wtape")]
    assert kinds[:8] == ["launch", *["breakpoint", "launch"] * 3, "launch"]

    for stop in (1, 3, 5):
        shown = warptape.json("show", "run.wtape", "--stop", stop)
        assert (shown["file"].split("/")[-1], shown["line"]) == ("heat.cu", 42)
        x, y = (16 * shown["block"][i] + shown["thread"][i] for i in (0, 1))
        variables = shown["variables"]
        assert [int(variables[name]) for name in ("x", "y", "size")] == [x, y, 512]
        assert shown["registers"]

        before = plate(warptape, "run.wtape", stop, "arg1").reshape(512, 512)
        assert (before == plate(warptape, "run.wtape", stop - 1, "arg0").reshape(512, 512)).all()
        assert np.float32(variables["here"]) == before[y, x]
        tile = warptape.json(
            "show", "run.wtape", "--stop", stop, "shared", "--as", "f32", "--count", 324
        )
        inner = np.float32(tile["values"]).reshape(18, 18)[1:17, 1:17]
        assert (inner == before[y - y % 16 :, x - x % 16 :][:16, :16]).all()


def test_global_memory_at_a_breakpoint_has_what_the_kernel_has_stored_so_far(warptape, cases):
    record_case(warptape, cases, "halfway", "--break", "store_second")
    shown = [
        warptape.json("show", "run.wtape", "--stop", stop["stop"], "arg0", "--count", 2)["values"]
        for stop in stops(warptape, "run.wtape")[1:3]
    ]
    assert shown == [[7, 0], [7, 8]]


def test_a_function_in_a_graph_is_a_location_too(warptape, cases):
    record_case(warptape, cases, "captured_graph", "--break", "stir")
    halts = stops(warptape, "run.wtape", "breakpoint")
    assert [halt["kernel"].split("(")[0] for halt in halts] == ["stir"] * 3


def test_a_breakpoint_that_is_never_hit_says_why(warptape, heat):
    result = warptape("record", "--break", "no such.cu:3", "--", *heat(), status=125)
    assert result.stdout == run_plainly(*heat()).stdout
    assert "no such.cu:3 was never hit: no kernel that ran has code there" in result.stderr


def test_a_fault_under_the_debugger_gets_a_stop_and_ends_the_program(warptape, cases):
    result = record_case(warptape, cases, "illegal_address", "--live", status=137)
    assert "Warp Illegal Address" in result.stderr
    (fault,) = stops(warptape, "run.wtape", "fault")
    assert fault["kernel"].startswith("stray(")
