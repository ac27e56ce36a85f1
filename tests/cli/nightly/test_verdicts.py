"""What `nightly` says of each kind of run, on this machine."""

import json
import os
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.sshd import wait_until

FINGERPRINT = 'record.level = "fingerprint"'


def test_a_first_night_has_no_baseline_until_it_is_approved(suite):
    suite.write(heat="")
    assert "no baseline" in suite.run(status=3).stdout
    first = suite(status=3)["heat"]
    assert suite("--approve", "--night", "last")["heat"]["entry"] == first["entry"]
    second = suite()["heat"]
    assert (second["verdict"], second["baseline"]) == ("same", first["entry"])


def test_approving_moves_the_baseline_of_the_chosen_cases_that_ran_well(suite):
    suite.write(heat="", scan="", broken="")
    suite("--approve")
    for name, behaviour in {"heat": "bug", "scan": "bug", "broken": "fault"}.items():
        suite.program(name, behaviour)
    approved = suite("--approve", "--case", "h*", "--case", "broken", status=1)
    assert "Builds diverge" in approved["heat"]["lines"][1]
    assert suite.verdicts("--approve", "--night", "last", "--case", "broken", status=2) == {
        "broken": "untested"
    }
    suite.program("broken")
    assert suite.verdicts(status=1) == {"heat": "same", "scan": "regression", "broken": "same"}


def test_each_case_gets_its_own_verdict_and_only_the_same_passes(suite, warptape):
    behaviours = {
        "same": "",
        "regression": "bug",
        "flaky": "flaky",
        "both": "bug flaky-later",
        "fault": "fault",
        "hang": "hang",
    }
    others = {"killed": "", "stuck": "timeout = 0.2", "missing": "", "idle": ""}
    suite.write(**dict.fromkeys(behaviours | others, ""))
    suite("--approve")
    suite.write(**dict.fromkeys(behaviours, "") | others)
    for name, behaviour in behaviours.items():
        suite.program(name, behaviour)
    suite.script("killed", "echo '<last words>'; kill -SEGV $$")
    suite.script("stuck", "sleep 100")
    suite.script("idle", "true")
    (suite.folder / "missing").unlink()

    cases = suite("--report", "out", status=1)
    assert {name: case["verdict"] for name, case in cases.items()} == {
        "same": "same",
        "regression": "regression",
        "flaky": "flaky",
        "both": "regression",
        "fault": "crashed",
        "hang": "hung",
        "killed": "crashed",
        "stuck": "timed-out",
        "missing": "untested",
        "idle": "untested",
    }
    assert cases["regression"]["kernel"] == cases["flaky"]["kernel"] == "relax(int*)"
    assert cases["regression"]["diff"]["first_divergence"]["cause"] == "code"
    assert cases["fault"]["kernel"] == "total(int*)"
    # The tapes prove it.
    pair = [f"{suite.archive}/{cases['regression'][key]}/run" for key in ("baseline", "entry")]
    warptape("diff", *pair, status=1)
    warptape("archive", "verify", suite.archive)

    junit = ElementTree.parse(suite.folder / "out/junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures"), junit.get("errors")) == ("10", "7", "2")
    assert "<last words>" in junit.find("testcase[@name='killed']/failure").text
    assert not list(suite.archive.glob("_drafts/*"))


def test_the_index_has_each_diff_and_the_history_and_keeps_names_as_text(suite):
    suite.write(heat="", other="")
    text = (suite.folder / "suite.toml").read_text()
    (suite.folder / "suite.toml").write_text(text.replace('"other"', '"<b>a/b</b>"'))
    suite("--approve")
    first = suite.last["night"]
    suite.program("heat", "bug")
    suite(status=1)
    index = Path(suite.last["report"])
    page = index.read_text()
    assert f'title="{first}: approved" href="../{first}/index.html#heat-' in page
    assert "relax(int*)" in page
    assert "<b>" not in page
    [diff] = index.parent.glob("*.diff.html")
    assert f'href="{diff.name}"' in page
    assert "relax" in diff.read_text()


def test_a_plans_tolerances_apply_and_the_case_overrides_the_suite(suite):
    (suite.folder / "plan.toml").write_text('[[compare.rule]]\nkernel = "relax"\nignore = true')
    strict = '[[case.compare.rule]]\nkernel = "relax"\nignore = false'
    suite.write('plan = "plan.toml"', lenient="", strict=strict)
    suite("--approve")
    for name in ("lenient", "strict"):
        suite.program(name, "bug")
    assert suite.verdicts(status=1) == {"lenient": "same", "strict": "regression"}


def test_a_case_can_turn_off_what_the_suite_turns_on(suite):
    suite.write("record.until_nan = true", watched="", plain="record.until_nan = false")
    for name in ("watched", "plain"):
        suite.program(name, before=f"cat /proc/$PPID/cmdline > {name}.command")
    suite("--approve")
    assert "--until-nan" in (suite.folder / "watched.command").read_text()
    assert "--until-nan" not in (suite.folder / "plain.command").read_text()


def test_a_damaged_approval_does_not_pass_for_another_nights(suite, warptape):
    suite.write(heat="")
    other = suite(status=3)["heat"]["entry"]
    approved = suite("--approve")["heat"]["entry"]
    [approval] = suite.archive.rglob("*.approved")
    approval.write_text(approval.read_text().replace(approved, other, 1))
    assert "is damaged" in suite(status=2)["heat"]["lines"][0]
    warptape("archive", "verify", suite.archive, status=2)


def test_the_last_night_of_each_case_is_approved(suite):
    suite.write(heat="", scan="")
    first = suite(status=3)
    second = suite("--case", "scan", status=3)
    approved = suite("--approve", "--night", "last")
    assert approved["heat"]["entry"] == first["heat"]["entry"]
    assert approved["scan"]["entry"] == second["scan"]["entry"]


def test_fingerprints_that_differ_have_both_builds_captured_at_the_candidate(suite, warptape):
    log = suite.folder / "commands"
    note = f"tr '\\0' ' ' < /proc/$PPID/cmdline >> {log}; echo >> {log}"
    suite.write(FINGERPRINT, heat="", shaky="", steady="")
    suite.program("heat", before=note)
    suite("--approve")
    suite.program("heat", "bug", before=note)
    suite.program("shaky", "flaky")
    cases = suite(status=1)
    assert [cases[name]["verdict"] for name in ("heat", "shaky", "steady")] == [
        "regression",
        "flaky",
        "same",
    ]
    first = cases["heat"]["diff"]["first_divergence"]
    assert (first["cause"], first["buffers"][0]["first_index"]) == ("code", 7)
    assert log.read_text().count("--kernel-name relax --launch-skip 1 --launch-count 1") == 2
    assert warptape.json("info", f"{suite.archive}/{cases['heat']['entry']}/capture")["complete"]


def test_a_baseline_whose_kernels_were_not_kept_is_not_blamed(suite):
    suite.write(FINGERPRINT, heat="")
    suite.program("heat", f"$(cat {suite.folder}/library)")
    (suite.folder / "library").write_text("")
    suite("--approve")
    (suite.folder / "library").write_text("bug")
    heat = suite(status=3)["heat"]
    assert heat["verdict"] == "unsettled"
    assert "other code than the baseline" in "".join(heat["lines"])


def test_a_kernel_that_is_slower_twice_is_reported_from_runs_without_snapshots(suite):
    suite.write(timing="report", told="", failed='timing = "fail"', once="", steady="")
    suite("--approve")
    for name in ("told", "failed"):
        suite.program(name, "slow")
    suite.program("once", "$([ $(wc -l < runs) = 2 ] && echo slow)", before="echo >> runs")
    cases = suite(status=1)
    assert {name: case["verdict"] for name, case in cases.items() if case["slower"]} == {
        "told": "same",
        "failed": "slower",
    }
    assert cases["told"]["slower"] == [
        {"kernel": "relax(int*)", "before_ns": 50_000, "now_ns": 70_000}
    ]
    assert (suite.folder / "runs").read_text() == "\n" * 3


def test_cases_run_side_by_side_for_each_build(suite):
    # Each waits until all four have begun.
    meet = "touch begun/$$; until [ $(ls begun | wc -l) -ge 4 ]; do sleep 0.01; done"
    suite.program("source", before=meet)
    (suite.folder / "begun").mkdir()
    builds = "".join(
        f'[[build]]\nname = "{name}"\nfolder = "{name}"\ncommand = "{command}"\n'
        for name, command in [
            ("one", "install -D source one/heat"),
            ("two", "install -D source two/heat"),
            ("broken", "echo no compiler; exit 9"),
        ]
    )
    run = 'run = ["{build}/heat"]\ntimeout = 30'
    suite.write(builds, small=run, large=run)
    suite("--approve", status=2)
    verdicts = [(case["build"], case["verdict"]) for case in suite.last["cases"]]
    assert sorted(verdicts) == sorted(
        2 * [("one", "approved"), ("two", "approved"), ("broken", "untested")]
    )
    assert "no compiler" in "".join(suite.last["cases"][0]["lines"])


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("exec ./made-up", 0),
        ("exec ./made-up bug", 1),
        ("exec ./made-up fault", 1),
        ("kill -ABRT $$", 1),
        ("sleep 100", 1),
        ("exec ./absent", 125),
        ("true", 125),
    ],
)
def test_bisect_gives_gits_statuses_and_keeps_nothing(suite, script, status):
    suite.write(heat="")
    suite("--approve")
    before = sorted(suite.archive.rglob("*"))
    suite.write(heat="timeout = 0.2" if "sleep" in script else "")
    suite.script("heat", script)
    suite("--bisect", status=status)
    assert sorted(suite.archive.rglob("*")) == before


def test_bisect_skips_what_has_no_baseline_no_build_or_no_sense(suite):
    suite.write(heat="")
    suite.run("--bisect", status=125)
    suite(status=3)
    suite("--bisect", status=125)
    suite.run("--bisect", "--no-such-option", status=125)
    suite.write('[[build]]\nname = "b"\ncommand = "false"', heat="")
    suite("--bisect", status=125)
    suite.write("nonsense", heat="")
    suite.run("--bisect", status=125)


def test_git_bisect_finds_the_commit_past_one_that_does_not_build(suite, warptape):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *arguments]
        return subprocess.check_output(command, cwd=suite.folder, text=True)

    suite.write('[[build]]\nname = "b"\ncommand = "sh -n heat"', heat="")
    suite("--approve")
    git("init", "-q")
    for number, behaviour in enumerate(["", "", "(", "", "bug", "bug"]):
        suite.program("heat", behaviour, before=f"# {number}")
        git("add", "heat")
        git("commit", "-qm", f"change {number}")
    git("bisect", "start", "HEAD", "HEAD~5")
    git("bisect", "run", warptape.path, "nightly", "suite.toml", "--bisect")
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "change 4\n"
    assert "git bisect skip" in git("bisect", "log")


def test_an_interrupted_night_stops_its_programs_and_still_reports(suite):
    suite.write(first="", second="")
    suite.script("first", "touch begun; sleep 100")
    with suite.start("nightly", "suite.toml", "--json", "--jobs", 1, "--approve") as process:
        wait_until((suite.folder / "begun").exists, "the first case runs")
        os.killpg(process.pid, signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 128 + signal.SIGINT
    assert [case["verdict"] for case in report["cases"]] == ["cancelled", "cancelled"]


def test_pruning_keeps_the_baselines_night_whole(suite, warptape):
    suite.write(timing="report", heat="")
    baseline = suite("--approve")["heat"]["entry"]
    middle = suite()["heat"]["entry"]
    last = suite()["heat"]["entry"]
    pruned = warptape.json("archive", "prune", suite.archive, "--keep-last", 1)
    assert (pruned["removed"], pruned["kept_baselines"]) == ([middle], [baseline])
    assert pruned["reports"] == 2
    names = [tape["name"] for tape in warptape.json("archive", "list", suite.archive)["tapes"]]
    assert names == [f"{entry}/{tape}" for entry in (baseline, last) for tape in ("run", "timing")]
    assert suite.verdicts() == {"heat": "same"}
