"""A mistake in a suite is reported with its line, before anything runs."""

import re

import pytest

GOOD = '[[build]]\nname = "b"\ncommand = "touch ran"\n[[case]]\nname = "a"\nrun = ["./a"]\n'


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("timout = 5", "The nearest is 'timeout'"),
        ("timeout = -1", "above 0"),
        ("timeout = nan", "above 0"),
        ('timeout = "1h"', "must be a number"),
        ('timing = "yes"', '"report"'),
        ("timeout =", "value"),
        ('record.level = "most"', "most"),
        ('record.level = "trace"', "no memory to compare"),
        ("record.launch_count = 0", "takes no launch"),
        ("compare.rtol = -1", "from 0 up"),
        ('plan = "absent.toml"', "there is no file"),
        ('builds = ["c"]', "none of the builds"),
        ("targets = []", "is empty"),
        ("ranks = 2", "needs Slurm"),
        ('files = ["../secret"]', "below the root"),
        ('sbatch = ["-p", "gpu"]', "is no option"),
        ("env.A = 1", "must be a string"),
        ('env.A = "\\u0000"', "NUL"),
        ('[[case]]\nrun = ["x"]\nname = "A"', "another case is named"),
        ('[[case]]\nname = "c"\nrun = "./c 512"', "array of strings"),
        ('[[case]]\nname = "c"\nrun = []', "needs a program"),
        ("[[case]]", "needs a 'name'"),
        ('[[target]]\nname = "t"\njobs = 0', "from 1 to"),
        ('[[target]]\nname = "t"\nsbatch = ["--x"]', "slurm:login1"),
        ('[[target]]\nname = "t"\n[[case]]\nname = "c"\nrun = ["../c"]', "cannot be sent"),
    ],
)
def test_a_mistake_names_its_line(warptape, more, cause):
    text = GOOD + more
    (warptape.folder / "suite.toml").write_text(text)
    [message] = warptape("nightly", "suite.toml", status=2).stderr.splitlines()
    assert f"suite.toml:{len(text.splitlines())}: " in message
    assert cause in message
    assert [path.name for path in warptape.folder.iterdir()] == ["suite.toml"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--case", "other"], "leaves nothing to run"),
        (["--junit", "suite.toml"], "--force"),
        (["--report", "."], "--force"),
        (["--night", "last"], "needs --approve"),
        (["--archive", "."], "only an empty folder"),
    ],
)
def test_a_mistake_in_the_options_runs_nothing(warptape, options, cause):
    (warptape.folder / "suite.toml").write_text(GOOD)
    assert cause in warptape("nightly", "suite.toml", *options, status=2).stderr
    assert not (warptape.folder / "ran").exists()


def test_the_manuals_files_are_valid(warptape, pytestconfig):
    pages = (pytestconfig.rootpath / "docs").glob("*.md")
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    (warptape.folder / "warptape").mkdir()
    kinds = set()
    for example in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL):
        # A suite makes nightly read the other two kinds as well.
        kind = "suite" if "[[case]]" in example else "targets" if "host =" in example else "plan"
        files = {"suite": f'plan = "plan.toml"\n{GOOD}[[target]]\nhost = "lab"', kind: example}
        kinds.add(kind)
        for name in ("suite", "plan", "warptape/targets"):
            (warptape.folder / f"{name}.toml").write_text(files.get(name.split("/")[-1], ""))
        # This is refused only once all have been read, and nothing runs.
        environment = {"XDG_CONFIG_HOME": str(warptape.folder)}
        result = warptape("nightly", "suite.toml", "--case", "none", status=2, env=environment)
        assert "leaves nothing to run" in result.stderr
    assert kinds == {"suite", "plan", "targets"}


@pytest.mark.parametrize("service", ["cron", "GitHub Actions", "GitLab CI"])
def test_the_manuals_scheduled_commands_work(suite, warptape, pytestconfig, service):
    manual = (pytestconfig.rootpath / "docs" / "nightly.md").read_text(encoding="utf-8")
    example = manual.split(f"### {service}\n")[1].split("```")[1]
    example = example.replace("/srv/warptape", "tapes").replace("~/tapes", "tapes")
    suite.write(heat="")
    suite("--approve", "--archive", "tapes")
    commands = re.findall(r"warptape ((?:nightly|archive) .*)", example)
    assert commands
    for command in commands:
        warptape(*command.replace("$APPROVE", "").split())
    for path in re.findall(r"(?:path|junit): (\S+)", example):
        assert (suite.folder / path).exists()
