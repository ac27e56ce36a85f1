"""diff's numbers, plans and outputs, on arrays that NumPy can judge too."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest


@pytest.fixture
def pair(tmp_path):
    def save(a, b):
        np.save(tmp_path / "a.npy", a)
        np.save(tmp_path / "b.npy", b)
        return "a.npy", "b.npy"

    return save


@pytest.fixture
def nudged(pair):
    return pair(np.array([1, 2, 3], "f4"), np.array([1, 2.001, 3], "f4"))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_count_first_and_worst_agree_with_numpy(warptape, pair, dtype):
    random = np.random.default_rng(3)
    a = random.standard_normal(300_001).astype(dtype)
    b = (a * (1 + 0.01 * random.standard_normal(a.size))).astype(dtype)
    pair(a, b)
    warptape("import", "a.npy", "-o", "a.wtape")
    report = warptape.json("diff", "a.wtape", "b.npy", "--rtol", 2**-6, status=1)
    [found] = report["first_divergence"]["buffers"]
    error = np.abs(a.astype("f8") - b)
    beyond = error > 2**-6 * np.abs(a.astype("f8"))
    assert (found["count"], found["first_index"]) == (beyond.sum(), beyond.argmax())
    assert found["worst"]["index"] == (error * beyond).argmax()
    assert found["error"]["absolute"] == error.max()


def test_each_suggested_tolerance_passes_and_is_nearly_the_smallest(warptape, nudged):
    text = warptape("diff", *nudged, status=1).stdout
    suggestions = re.findall(r"(--ulps|--rtol|--atol) (\S+)", text)
    assert len(suggestions) == 3
    for option, value in suggestions:
        warptape("diff", *nudged, option, value)
        smaller = int(value) - 1 if option == "--ulps" else float(value) * 0.85
        warptape("diff", *nudged, option, smaller, status=1)


def test_only_a_tolerance_lets_zeros_and_nans_of_other_bits_pass(warptape, pair):
    files = pair(np.array([0.0, np.nan]), np.array([-0.0, -np.nan]))
    report = warptape.json("diff", *files, status=1)
    assert report["first_divergence"]["buffers"][0]["count"] == 2
    assert warptape.json("diff", *files, "--ulps", 1)["verdict"] == "same"


def test_a_shape_gives_the_worst_element_its_coordinates(warptape, pair):
    a = np.zeros((300, 200), "c8")
    b = a.copy()
    b[:, 199] = 1j
    b[17, 199] = 2j
    text = warptape("diff", *pair(a, b), status=1).stdout
    assert "c64[300,200]: 300 elements differ, every 200th from 199 to 59999" in text
    assert "[17,199]  {re=0, im=0} → {re=0, im=2}" in text


def test_a_plans_struct_type_skips_padding_and_spares_integers(warptape, pair, tmp_path):
    layout = np.dtype([("id", "i1"), ("x", "f8"), ("y", "f8")], align=True)
    a = np.ones(9000, layout)
    b = a.copy()
    b["y"] += 1e-9
    b["id"][2731] = 2
    b.view("u1")[1::24] = 0xEE
    (tmp_path / "plan.toml").write_text(
        "[record]\nlevel = 'full'\n[compare]\natol = 5\n"
        "[[compare.rule]]\nbuffer = '*'\ntype = '{id:i8,x:f64,y:f64}'\n"
    )
    files = pair(a.view("u1"), b.view("u1"))
    report = warptape.json("diff", *files, "--plan", "plan.toml", status=1)
    [found] = report["first_divergence"]["buffers"]
    assert (found["count"], found["first_index"]) == (1, 2731)


def test_an_option_overrides_the_plan(warptape, nudged, tmp_path):
    (tmp_path / "plan.toml").write_text("[compare]\nrtol = 0.1\n")
    warptape("diff", *nudged, "--plan", "plan.toml")
    warptape("diff", *nudged, "--plan", "plan.toml", "--rtol", 0, status=1)


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        ("[compare]\nrtoll = 1", "plan.toml:2: 'rtoll' is not a key here. The nearest is 'rtol'."),
        ("[compar]", "plan.toml:1: 'compar' is not a key here. The nearest is 'compare'."),
        ("[compare]\n\natol = '1'", "plan.toml:3: 'atol' must be a number"),
        ("[compare]\natol = -1", "plan.toml:2: 'atol' must be a number from 0 up"),
        ("[compare]\nulps = 1.5", "plan.toml:2: 'ulps' must be a whole number"),
        ("[compare.rule]\nkernel = 'k'", "plan.toml:1: 'rule' must be tables"),
        ("[[compare.rule]]\nignore = true", "plan.toml:1: a rule needs a 'kernel'"),
        ("[[compare.rule]]\nkernel = 'k'\ntype = 'real'", "plan.toml:3: 'real' is not a type"),
        ("[compare]\natol = = 1", "plan.toml:2: "),
    ],
)
def test_a_bad_plan_is_refused_at_its_line(warptape, nudged, tmp_path, plan, complaint):
    (tmp_path / "plan.toml").write_text(plan)
    assert complaint in warptape("diff", *nudged, "--plan", "plan.toml", status=2).stderr


@pytest.mark.parametrize(
    "other", [np.zeros(7, "f4"), np.zeros((2, 3), "i4"), np.zeros((3, 2), "f4")]
)
def test_arrays_that_do_not_fit_are_trouble(warptape, pair, other):
    files = pair(np.zeros((2, 3), "f4"), other)
    assert "a.npy has f32[2,3], but b.npy has" in warptape("diff", *files, status=2).stderr


def test_empty_arrays_settle_nothing(warptape, pair):
    warptape("diff", *pair(np.zeros(0), np.zeros(0)), status=3)


@pytest.mark.parametrize("value", ["-1", "nan", "1e-3x", ""])
def test_a_bad_tolerance_is_trouble(warptape, nudged, value):
    assert "--rtol" in warptape("diff", *nudged, "--rtol", value, status=2).stderr


def test_a_job_is_compared_rank_by_rank_and_written_as_junit(warptape, nudged, tmp_path):
    for job in ["x", "y<&"]:
        (tmp_path / job).mkdir()
        for rank in [1, 2, 10]:
            source = nudged[job != "x" and rank == 10]
            warptape("import", source, "-o", f"{job}/{job[0]}.{rank}.wtape")
    report = warptape.json("diff", "x", "y<&", "--junit", "out.xml", status=1)
    assert [rank["verdict"] for rank in report["ranks"]] == ["same", "same", "different"]
    assert (report["rank"], report["verdict"]) == (2, "different")
    suite = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert "2 → 2.001" in suite.findtext("testcase/failure")
    assert "--force" in warptape("diff", "x", "y<&", "--junit", "out.xml", status=2).stderr

    (tmp_path / "x" / "x.2.wtape").unlink()
    assert "x holds 2 tapes" in warptape("diff", "x", "y<&", status=2).stderr
