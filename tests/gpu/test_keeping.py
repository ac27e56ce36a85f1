"""A long run leaves a small tape that holds its end, and says what it costs."""

import subprocess

import pytest

from support.recordings import assert_holds_what_was_read_back, record_case, stops


def gaps(warptape):
    return "\n".join(gap["reason"] for gap in warptape.json("info", "run.wtape")["gaps"])


def test_keep_last_holds_the_last_launches_and_their_bytes(warptape, cases):
    record_case(warptape, cases, "many_launches", "--keep-last", 5)
    assert len(stops(warptape, "run.wtape", "launch")) == 5
    assert "195 launches" in gaps(warptape)
    assert_holds_what_was_read_back(warptape)
    warptape("verify", "run.wtape")
    assert (warptape.folder / "run.wtape").stat().st_size < 10 << 20


@pytest.mark.parametrize("option", ["--keep-last=2", "--max-size=1M"])
def test_the_state_before_a_late_fault_is_kept(warptape, cases, option):
    record_case(warptape, cases, "late_fault", option, status=3)
    assert_holds_what_was_read_back(warptape)
    warptape("verify", "run.wtape")


def test_past_the_size_limit_every_stop_stays_and_most_bytes_go(warptape, cases):
    result = record_case(warptape, cases, "many_launches", "--max-size", "4M")
    assert result.stderr.count("--max-size") == 1
    assert len(stops(warptape, "run.wtape", "launch")) == 200
    assert "size limit" in gaps(warptape)
    assert_holds_what_was_read_back(warptape)
    assert (warptape.folder / "run.wtape").stat().st_size < 100 << 20


@pytest.mark.parametrize(
    ("case", "launch", "kernel", "how"),
    [
        ("late_nan", 301, "decay(float*, int)", "."),
        ("late_nan_in_a_library", 602, "closed_decay", " (inferred)."),
    ],
)
def test_until_nan_ends_the_tape_at_that_launch(warptape, cases, case, launch, kernel, how):
    result = record_case(warptape, cases, case, "--until-nan", status=125)
    place = f"element 70001 of arg0, as f32{how}"
    assert f"launch {launch} of the run, {kernel}, wrote a NaN to {place}" in result.stderr
    kept = stops(warptape, "run.wtape")
    assert (len(kept), kept[-1]["kernel"]) == (16, kernel)
    for stop, is_nan in ((13, False), (15, True)):
        where = ["--stop", stop, "arg0", "--as", "f32", "--offset", 70001, "--count", 1]
        assert ("nan" in warptape("show", "run.wtape", *where).stdout.lower()) == is_nan
    warptape("verify", "run.wtape")


def test_without_a_nan_or_a_hang_the_status_is_the_programs(warptape, cases):
    result = record_case(warptape, cases, "many_launches", "--until-nan", "--hang-after", 60)
    assert "NaN" not in result.stderr
    assert_holds_what_was_read_back(warptape)


def test_a_hang_ends_the_program_and_names_the_kernel(warptape, cases):
    options = ["--keep-last", 3, "--hang-after", 1]
    result = record_case(warptape, cases, "late_hang", *options, status=125)
    assert "wait_for_zero(unsigned int volatile*) hangs" in result.stderr
    assert warptape.json("info", "run.wtape")["ending"]["hang"]
    assert_holds_what_was_read_back(warptape)


def test_a_costly_recording_says_so_while_it_runs(warptape, cases):
    command = warptape.command("record", "-o", "/dev/null", "--", cases, "costly")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as recorder:
        notice = recorder.stderr.readline()
        rest = recorder.communicate()[1]
    assert "of the GPU's time" in notice
    assert "To cut it: --" in notice
    assert "To cut it" not in rest
    assert recorder.returncode == 0
