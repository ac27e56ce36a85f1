"""`diff` and `check` on fresh recordings."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.pairs import EXPECTED, SOURCES, assert_as_expected
from support.recordings import run_plainly


def side_by_side(function, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(function, items))


def test_every_pair_gives_what_is_expected(warptape, tmp_path):
    run_plainly(SOURCES / "record.sh", warptape.path, tmp_path)

    def failure(name):
        try:
            assert_as_expected(warptape.path, tmp_path, name)
        except AssertionError as error:
            return f"{name}: {error}\n"
        return ""

    failures = "".join(side_by_side(failure, EXPECTED))
    assert not failures, failures


def test_pytorch_repeats_itself_and_one_changed_element_is_traced(warptape, python_sample):
    pytest.importorskip("torch")
    environment = os.environ | {"CUBLAS_WORKSPACE_CONFIG": ":16:8"}

    def record(name):
        command = [*python_sample("layers.py"), *(["--plant"] if name == "planted" else [])]
        warptape("record", "-o", f"{name}.wtape", "--", *command, env=environment)

    side_by_side(record, ["good", "again", "planted"])
    assert warptape.json("diff", "good.wtape", "again.wtape")["paired"] > 50
    assert warptape.json("check", "good.wtape")["verdict"] == "clean"

    report = warptape.json("diff", "good.wtape", "planted.wtape", status=1)
    first = report["first_divergence"]
    assert (first["cause"], first["ranges"]) == ("arguments", ["step 1", "gain"])
    assert "MulFunctor" in first["kernel"]
    (buffer,) = first["buffers"]
    assert (buffer["type"], buffer["count"]) == ("f32", 1)
    assert buffer["first"]["b"] == pytest.approx(1.5 * buffer["first"]["a"])
    assert report["spread"]["reaches_host"]
    assert report["other_divergences"] == []


def test_the_command_that_a_fingerprint_diff_prints_captures_the_candidate(warptape, build):
    def record(name):
        program = build / "samples" / f"heat-{name}"
        warptape("record", "-o", f"{name}.wtape", "--level", "fingerprint", "--", program, 512)

    side_by_side(record, ["good", "bad"])
    candidate = warptape.json("diff", "good.wtape", "bad.wtape", status=3)["candidates"][-1]
    assert candidate["kernel"].startswith("relax(")
    side_by_side(lambda key: warptape(*shlex.split(candidate[key])[1:]), ["record_a", "record_b"])
    first = warptape.json("diff", "a-full.wtape", "b-full.wtape", status=1)["first_divergence"]
    assert (first["kernel"], first["launch"]) == (candidate["kernel"], candidate["launch"])
    assert (first["cause"], first["buffers"][0]["first_index"]) == ("code", 511)


def test_a_job_is_paired_by_its_ranks_and_not_its_file_names(warptape, build, tmp_path):
    def record(job):
        path, rank, name = job
        (tmp_path / path).parent.mkdir(exist_ok=True)
        environment = os.environ | {"RANK": str(rank), "WORLD_SIZE": "8"}
        warptape("record", "-o", path, "--", build / "samples" / name, 64, env=environment)

    side_by_side(
        record,
        [
            ("x/first.wtape", 1, "heat-good"),
            ("x/second.wtape", 4, "heat-bad"),
            ("y/first.wtape", 4, "heat-bad"),
            ("y/second.wtape", 1, "heat-good"),
        ],
    )
    assert [rank["rank"] for rank in warptape.json("diff", "x", "y")["ranks"]] == [1, 4]
    for job in "xy":
        (tmp_path / job / "first.wtape").unlink()
    assert "x has no tape to pair with rank 1" in warptape("diff", "x", "y", status=2).stderr
