"""A night whose disk fills up says so, approves nothing in part, and leaves no half report."""

import json
from xml.etree import ElementTree

from support.namespace import FULL, PAGE


def test_a_full_report_folder_holds_no_index_and_stops_nothing_else(suite, small):
    suite.warptape = small
    suite.write(heat="")
    suite("--approve", "--report", "disk/out")
    suite.program("heat", "bug")
    options = ["--json", "--force", "--report", "disk/out", "--junit", "junit.xml"]
    small.leave(0)
    result = suite.run(*options, status=2)
    assert FULL in result.stderr
    assert "disk/out" in result.stderr
    assert json.loads(result.stdout)["cases"][0]["verdict"] == "regression"
    assert ElementTree.parse(suite.folder / "junit.xml").getroot().get("failures") == "1"
    # Neither the last night's, nor a part of tonight's.
    assert not [name for name in small.files() if not name.endswith(".txt")]


def test_a_full_archive_gives_no_false_verdict_and_keeps_its_baseline(suite, small):
    suite.warptape = small
    suite.write('archive = "disk/A"', heat="")
    baseline = suite("--approve")["heat"]["entry"]
    suite.program("heat", "bug")
    # The made-up program does not mind a full disk as a real one would: it writes the tape itself.
    for pages in (0, 1, 2, 3, 12, 16, 24):
        small.leave(pages * PAGE)
        result = suite.run("--json", status=2)
        assert FULL in result.stdout + result.stderr
        report = json.loads(result.stdout)
        assert report["cases"][0]["verdict"] != "same"
        assert report["report"] is None or small.files()[
            report["report"].split("/disk/")[1]
        ].endswith(b"</html>\n")
        small("archive", "verify", "disk/A")
        assert not list(small.disk.glob("A/_drafts/*"))
    small.leave(None)
    heat = suite(status=1)["heat"]
    assert (heat["verdict"], heat["baseline"]) == ("regression", baseline)


def test_a_tape_that_does_not_fit_is_not_approved_and_leaves_room_for_others(
    suite, small, sshd, link
):
    suite.warptape = small
    suite.write('archive = "disk/A"\n[[target]]\nhost = "far"\njobs = 1', large="", tiny="")
    suite.program("large", "2")
    small.leave(1 << 20)
    cases = suite("--approve", status=2)
    assert (cases["large"]["verdict"], cases["tiny"]["verdict"]) == ("untested", "approved")
    assert FULL in cases["large"]["lines"][0]
    # The next night takes the run that could not be fetched off the target.
    small.leave(None)
    assert suite.verdicts(status=3) == {"large": "no-baseline", "tiny": "same"}
    assert sshd.runs() == []
