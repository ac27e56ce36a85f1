"""Options that take fewer stops. In the case `ranges`, launch i stirs with seed i."""

import shutil

import pytest

from support.recordings import (
    assert_holds_what_was_read_back,
    assert_whole,
    record_case,
    stops,
    words,
)


def first_word_after(launch):
    return 0 if launch < 0 else first_word_after(launch - 1) * 3 + launch


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        (["--launch-skip", 2, "--launch-count", 3], [2, 3, 4]),
        (["--kernel-name", "stir", "--launch-skip", 6], [6, 7]),
        (["--kernel-name", "regex:^st.r$", "--launch-count", 1], [0]),
        (["--nvtx-include", "outer/"], [3, 4, 5]),
        (["--nvtx-include", "outer/inner/"], [4]),
        (["--nvtx-include", "outer/", "--nvtx-exclude", "inner/"], [3, 5]),
        (["--nvtx-include", "whole", "--launch-count", 2], [0, 1]),
    ],
)
def test_only_chosen_launches_get_stops_and_their_state_is_true(warptape, cases, options, chosen):
    record_case(warptape, cases, "ranges", *options)
    assert assert_whole(warptape, "run.wtape")["launches"] == 9
    launches = [stop for stop in stops(warptape, "run.wtape") if stop["kernel"]]
    firsts = [words(warptape, "run.wtape", stop["stop"], 1)[0] for stop in launches]
    assert firsts == [first_word_after(launch) for launch in chosen]


def test_a_choice_that_matches_nothing_never_passes(warptape, cases):
    result = record_case(warptape, cases, "ranges", "--kernel-name", "stri", status=125)
    assert "no launch matched --kernel-name=stri" in result.stderr


def test_a_graphs_nodes_are_chosen_like_any_launch(warptape, cases):
    record_case(warptape, cases, "built_graph", "--launch-skip", 3, "--launch-count", 1)
    (stop,) = stops(warptape, "run.wtape", "launch")
    assert words(warptape, "run.wtape", stop["stop"], 6) == [4, 1, 2, 3, 4, 0]


@pytest.mark.parametrize("name", ["captured_graph", "globals", "virtual_memory", "arrays"])
def test_scope_reachable_ends_with_the_same_memory(warptape, cases, name):
    record_case(warptape, cases, name, "--scope", "reachable")
    assert_whole(warptape, "run.wtape")
    assert_holds_what_was_read_back(warptape)


def test_a_change_out_of_reach_is_given_to_the_span_and_not_to_one_launch(warptape, cases):
    record_case(warptape, cases, "pointer_table", "--scope", "reachable")
    assert_holds_what_was_read_back(warptape)
    launches = stops(warptape, "run.wtape", "launch")
    assert [(bool(s["kernel"]), s["changed_chunks"]) for s in launches] == [
        (True, 1),
        (True, 0),
        (True, 0),
        (False, 1),
    ]


@pytest.mark.skipif(not shutil.which("mpirun"), reason="there is no mpirun")
@pytest.mark.parametrize(
    ("output", "tapes"),
    [("job.wtape", ["job.rank0.wtape", "job.rank1.wtape"]), ("%r.wtape", ["0.wtape", "1.wtape"])],
)
def test_each_rank_of_a_job_gets_a_tape(warptape, cases, tmp_path, output, tapes):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2]
    warptape("record", "-o", output, "--", *mpirun, cases, "cooperative")
    assert sorted(path.name for path in tmp_path.iterdir()) == tapes
    for tape in tapes:
        assert assert_whole(warptape, tape)["launches"] == 1
