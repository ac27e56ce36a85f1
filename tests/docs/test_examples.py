"""Runs the examples of README.md and docs/. docs/development.md gives the rules."""

import difflib
import os
import re
import shlex
import shutil
import subprocess

import pytest

from support.manual import ROOT, blocks, prose

RUN = {"sh", "console"}
NOT_RUN = {"cmake", "cpp", "crontab", "json", "python", "text", "toml", "yaml"}
SCRIPT = """
set -e -o pipefail
exec 2>&1
warptape() {
  local status=0
  if [[ $1 == view ]]; then
    # It serves until it is stopped.
    coproc { exec warptape "$@" 2>&1; }
    local server=$COPROC_PID
    grep --max-count=1 http:// <&"${COPROC[0]}" && kill "$server"
  else
    command warptape "$@" || status=$?
    # These two are verdicts.
    ((status == 1 || status == 3)) || return $status
  fi
}
"""
# What differs from one recording to the next: addresses, dates and durations.
VARYING = re.compile(r"0x[\da-f]{8,}|\d{4}-\d\d-\d\d[ T][\d:]+| *\b[\d.]+ (ns|µs|ms|s)\b")
COMMAND = re.compile(r"(?:^|\$ |run:? |local/bin/|- )warptape ([a-z].*)", re.M)
LEFT_OUT = "..."


def steady(text):
    return VARYING.sub("?", text)


def excerpt(shown, real):
    """The parts of `real` that stand where the lines of `shown` do."""
    parts = [part.splitlines() for part in re.split(r"^\.\.\.\n", shown, flags=re.M)]
    if len(parts) == 1:
        return real
    lines = real.splitlines()
    first, *middle, last = parts
    found, start = lines[: len(first)], len(first)
    for part in middle:

        def likeness(at, part=part):
            texts = (steady("\n".join(each)) for each in (part, lines[at : at + len(part)]))
            return difflib.SequenceMatcher(None, *texts, autojunk=False).ratio()

        best = max(range(start, len(lines)), key=likeness, default=start)
        start = best + len(part)
        found += [LEFT_OUT, *lines[best:start]]
    found += [LEFT_OUT, *lines[max(start, len(lines) - len(last)) :]]
    return "".join(f"{line}\n" for line in found)


@pytest.fixture
def shell(executable, tapes, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    for name, sample in {"run": "heat-good", "good": "heat-good", "bad": "heat-bad"}.items():
        shutil.copy(tapes / f"{sample}.wtape", tmp_path / f"{name}.wtape")
    environment = os.environ | {"PATH": f"{executable.parent}:{os.environ['PATH']}"}

    def run(script):
        result = subprocess.run(
            ["bash", "-c", SCRIPT + script],
            **{"cwd": tmp_path, "env": environment, "timeout": 120, "encoding": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            check=False,
        )
        assert result.returncode == 0, f"{script}\n{result.stdout}"
        return result.stdout

    return run


def with_real_output(text, shell):
    """Runs a page's examples in order, and gives the page as it should be."""
    page, done = "", 0
    for block in blocks(text):
        if block.excuse or block.language not in RUN:
            continue
        if block.language == "sh":
            shell(block.body)
            continue
        before, *steps = re.split(r"^\$ (.*)\n", block.body, flags=re.M)
        assert not before, "a console block starts with '$ '"
        page += text[done : block.offset]
        done = block.offset + len(block.body)
        for command, shown in zip(steps[::2], steps[1::2], strict=True):
            real = excerpt(shown, shell(command))
            page += f"$ {command}\n{shown if steady(shown) == steady(real) else real}"
    return page + text[done:]


def test_the_examples_run_and_print_what_the_page_shows(page, shell, pytestconfig):
    text = page.read_text(encoding="utf-8")
    real = with_real_output(text, shell)
    if pytestconfig.getoption("refresh"):
        page.write_text(real, encoding="utf-8")
    else:
        assert text.splitlines() == real.splitlines(), "'./dev docs' rewrites the output"


def test_no_example_slips_by_unrun(page):
    text = page.read_text(encoding="utf-8")
    assert not re.search("^ *```", prose(text), re.M), "a block starts in the first column"
    for block in blocks(text):
        assert block.language in RUN | NOT_RUN, block.body
        if block.language == "text" and not block.excuse:
            assert not re.search(r"^(\$|warptape) ", block.body, re.M), "make it sh or console"


def test_every_example_has_real_commands_and_options(page, commands):
    """Those that cannot run, too."""
    for block in blocks(page.read_text(encoding="utf-8")):
        for line in COMMAND.findall(block.body):
            words = shlex.split(line.partition(" -- ")[0], comments=True)
            command = tuple(words[:2]) if tuple(words[:2]) in commands else (words[0],)
            assert command in commands, line
            options = {word.partition("=")[0] for word in words if word.startswith("--")}
            assert options <= commands[command], line


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("b\n", "a\nb 1\nc\nd\n"),
        ("a\n...\n", "a\n...\n"),
        ("b 1\n...\n", "a\n...\n"),
        ("...\nb 2\nc\n...\n", "...\nb 1\nc\n...\n"),
        ("a\n...\nx\n", "a\n...\nd\n"),
    ],
)
def test_stale_output_is_noticed(shell, shown, expected):
    page = "```console\n$ printf '%s\\n' a 'b 1' c d\n{}```\n"
    assert with_real_output(page.format(shown), shell) == page.format(expected)


def test_a_failing_example_is_noticed(shell):
    with pytest.raises(AssertionError, match=r"cannot open missing\.wtape"):
        with_real_output("```sh\nwarptape info missing.wtape\ntrue\n```\n", shell)
