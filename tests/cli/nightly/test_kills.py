"""Any process of a night can be killed at any moment, and no case gets a false verdict."""

import json
import re
import signal

import pytest

from support.kills import check_tape, kill_count
from support.sshd import wait_until
from support.victims import LIVES, Killer

TRUTH = {"steady": "same", "changed": "regression"}


def check_verdicts(role, cases):
    for case in cases:
        text = "\n".join(case["lines"])
        if case["verdict"] == TRUTH[case["case"]]:
            continue
        if role == "program":
            # A signal is the program's own failure, in the first recording or in the second.
            assert case["verdict"] in ("crashed", "flaky"), text
            continue
        # Without its second recording, a regression is only a difference.
        assert case["verdict"] in ("untested", case["case"] == "changed" and "different"), text
        lost = "cannot log in" if role == "ssh" else "has no exit status|signal 9 ended warptape"
        assert re.search(lost, text), text


@pytest.mark.parametrize(
    ("host", "role"),
    [
        (host, role)
        for host in ("far", "local")
        for role in LIVES
        if (host, role) != ("local", "ssh")
    ],
)
def test_a_kill_leaves_the_archive_whole_and_nothing_else(suite, sshd, link, warptape, host, role):
    suite.write(f'[[target]]\nhost = "{host}"', steady="", changed="")
    for name in TRUTH:
        suite.program(name, "gradual")
    suite("--approve")
    suite.program("changed", "gradual bug")
    checked = set(suite.archive.rglob("*.wtape"))

    killer = Killer(sshd.family, role, spread=True)
    while killer.kills < kill_count(2 if role == "ssh" else 1):
        with suite.start("nightly", "suite.toml", "--json") as process:
            killer.strike(process)
            output, errors = process.communicate(timeout=60)
        sshd.family.assert_nothing_left()
        if process.returncode == -signal.SIGKILL:
            warptape("archive", "prune", suite.archive)
            assert suite.verdicts("--case", "steady") == {"steady": "same"}
        else:
            assert process.returncode in (1, 2), errors
            check_verdicts(role, json.loads(output)["cases"])
        assert sshd.runs() == []
        # A night that could not log in cannot know that it has left nothing there.
        assert len(list(suite.archive.glob("_drafts/*"))) == 0 or "cannot log in" in output
        warptape("archive", "verify", suite.archive)
        for tape in set(suite.archive.rglob("*.wtape")) - checked:
            check_tape(warptape, tape)
            checked.add(tape)


def start_sleeper(suite, head):
    suite.write(head, heat="")
    suite.script("heat", f"touch {suite.folder}/begun; sleep 1000")
    process = suite.start("nightly", "suite.toml")
    wait_until((suite.folder / "begun").exists, "the case runs")
    return process


def test_a_killed_nights_programs_on_this_machine_end_with_it(suite, sshd):
    suite.environment = sshd.environment
    with start_sleeper(suite, "") as process:
        process.kill()
    sshd.family.assert_nothing_left()


def test_the_next_night_ends_a_killed_nights_runs_but_not_a_living_ones(suite, sshd, link):
    target = '[[target]]\nhost = "far"'
    with start_sleeper(suite, target) as process:
        [run] = sshd.runs()
        suite.write(f'name = "other"\n{target}', scan="")
        suite("--approve")
        assert sshd.runs() == [run]
        process.kill()
    suite()
    assert sshd.runs() == []
    sshd.family.assert_nothing_left()
    assert not [path for path in suite.archive.glob("_drafts/*") if path.is_file()]
