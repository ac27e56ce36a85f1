"""The options for long runs, as far as they can be seen without a GPU."""

import shutil

import pytest

from support.sshd import sshd  # noqa: F401


@pytest.fixture
def record(warptape, build):
    program = build / "tests" / "bin" / "stand_in_program"

    def run(*options, then="", status=0):
        options = ["-o", "run.wtape", "--level", "trace", *options]
        warptape("record", *options, "--", program, 100, then, status=status)
        warptape("verify", "run.wtape")
        return warptape.json("info", "run.wtape")

    return run


def test_the_last_launches_outlive_a_killed_program(record, tmp_path):
    info = record("--keep-last", 7, then="kill", status=137)
    assert info["launches"] == 7
    assert any("493 launches" in gap["reason"] for gap in info["gaps"])
    assert [path.name for path in tmp_path.iterdir()] == ["run.wtape"]


def test_a_plan_says_what_to_keep(record, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text('[record]\nkeep_last = 3\nmax_size = "1.5GiB"\n')
    assert record("--plan", plan)["launches"] == 3


def test_a_target_gets_them(warptape, build, sshd):  # noqa: F811
    program = shutil.copy(build / "tests" / "bin" / "stand_in_program", sshd.home)
    shutil.copy(build / "tests" / "recorder" / "stand-in" / "libcuda.so.1", sshd.home)
    remote = ["record", "--target", sshd.host, "--force", "-o", "run.wtape"]
    remote += ["--env", f"LD_LIBRARY_PATH={sshd.home}"]
    options = ["--level=trace", "--keep-last=4", "--max-size=10 G"]
    warptape(*remote, *options, "--", program, 9, "kill", env=sshd.environment, status=137)
    assert warptape.json("info", "run.wtape")["launches"] == 4
    options = ["--until-nan", "--hang-after=0.5"]
    warptape(*remote, *options, "--", "sh", "-c", "exit 7", env=sshd.environment, status=7)


@pytest.mark.parametrize(
    ("line", "option"), [("until_nan = true", "--until-nan"), ("hang_after = 30", "--hang-after")]
)
def test_a_level_that_cannot_serve_an_option_is_refused(warptape, tmp_path, line, option):
    (tmp_path / "plan.toml").write_text(f'[record]\nlevel = "trace"\n{line}\n')
    result = warptape("record", "--plan", "plan.toml", "--", "true", status=125)
    assert f"{option} " in result.stderr
    assert "needs --level" in result.stderr


@pytest.mark.parametrize("size", ["4096", "500M", "500mb", "2GiB", "0.5T", "10 G"])
def test_sizes_are_taken_as_people_write_them(record, size):
    assert record("--max-size", size)["complete"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        *((f"--max-size={bad}", "not a size") for bad in ("0", "-1G", "M", "5X", "1.2.3", "9iB")),
        *((f"--hang-after={bad}", "seconds above 0") for bad in ("0", "-1", "nan", "5s")),
        ("--keep-last=0", "at least 1"),
        ("--keep-last=-2", "not a whole number"),
    ],
)
def test_a_bad_value_is_named(warptape, option, message):
    assert message in warptape("record", option, "--", "true", status=125).stderr
