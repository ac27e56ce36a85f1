"""What the project tells its users: its Markdown pages, and the program's --help."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.installed import run

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(
    r"^(?:<!-- not run: (?P<excuse>.+) -->\n)?```(?P<language>\w*)\n(?P<body>(?:.*\n)*?)```$", re.M
)


@dataclass
class Block:
    language: str
    body: str
    # Why it cannot run here, if the page says so.
    excuse: str | None
    # Where the body starts in the page's text.
    offset: int


def blocks(text):
    found = FENCED.finditer(text)
    return [Block(m["language"], m["body"], m["excuse"], m.start("body")) for m in found]


def prose(text):
    return FENCED.sub("", text)


def commands_and_options(program, words=()):
    """Each command's words and the long options that its help lists."""
    own, _, inner = run(program, *words, "--help").partition("COMMANDS:")
    yield words, set(re.findall(r"^ {2,12}(?:-\w, +)?(--[\w-]+)", own, re.M))
    for name in re.findall(r"^  (\w+)", inner, re.M):
        yield from commands_and_options(program, (*words, name))
