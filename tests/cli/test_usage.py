"""What a newcomer meets: the help, and mistakes on the command line."""

import re

import pytest

from support.manual import commands_and_options


@pytest.mark.parametrize(
    ("line", "message", "see"),
    [
        ("", "name a command: record, info, list, ", ""),
        ("dif a b", "'dif' is not a command. Did you mean 'diff'?", ""),
        ("recrod", "'recrod' is not a command. Did you mean 'record'?", ""),
        ("frobnicate", "'frobnicate' is not a command. See", ""),
        ("--json info a", "warptape has no option --json. See", ""),
        ("archive", "name a command: add, list, extract, verify, prune.", "archive "),
        ("archive lst a", "'lst' is not a command. Did you mean 'list'?", "archive "),
        ("archive prune a --dry", "Did you mean '--dry-run'?", "archive prune "),
        ("info", "TAPE is required.", "info "),
        ("info a b", "'b' is one argument too many.", "info "),
        ("info a --jsno", "info has no option --jsno. Did you mean '--json'?", "info "),
        ("info a -x", "info has no option -x. See", "info "),
        ("diff a b --rtoll=1", "diff has no option --rtoll. Did you mean '--rtol'?", "diff "),
        ("diff a b --html", "--html needs a value.", "diff "),
        ("record ./program -n 3", "Put '--' before the program.", "record "),
        ("record --levle full -- true", "Did you mean '--level'?", "record "),
        ("record --level ful -- true", "ful not in {trace,fingerprint,full}", "record "),
    ],
)
def test_a_mistake_is_named_with_its_remedy(warptape, line, message, see):
    result = warptape(*line.split(), status=125 if see == "record " else 2)
    assert message in result.stderr
    assert result.stderr.endswith(f" See 'warptape {see}--help'.\n")
    assert result.stdout == ""


@pytest.mark.parametrize("words", [[], ["diff"], ["archive", "prune"]])
def test_help_is_also_a_command(warptape, words):
    assert warptape("help", *words).stdout == warptape(*words, "--help").stdout


def test_asking_for_help_runs_no_program(warptape):
    assert "--level" in warptape("help", "record", "--", "touch", "ran").stdout
    assert list(warptape.folder.iterdir()) == []


def test_the_help_names_each_value_and_fits_a_terminal(warptape):
    for words, _ in commands_and_options(warptape.path):
        text = warptape(*words, "--help").stdout
        assert not re.search(r"\bTEXT\b|REQUIRED|Needs:", text), words
        assert max(map(len, text.splitlines())) <= 100, words
