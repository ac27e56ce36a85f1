"""Sorts C++ files into groups that can be read as one translation unit.

Most of the time that a compiler or clang-tidy spends on one of our files goes into headers, and a
group pays for them once. Groups of fixed size were rejected: the names that a file keeps to itself
would then have to be unique in the tree. Here it joins only files that see no others like them.

Run from the root of the tree with some files, it prints each group on a line, with tabs between.
"""

import functools
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

# Larger groups gain little, and leave cores idle.
MOST_LINES = 6000

NOT_CODE = re.compile(
    r'R"(\w*)\(.*?\)\1"|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|(?<!\w)\'(?:\\.|[^\'\\\n])+\'', re.S
)
OUR_HEADER = re.compile(r'^#include "(.+\.(?:cu)?h)"', re.M)
# These change what the text after them means, or make a program of their own.
STANDS_ALONE = re.compile(
    r"^(#define|#undef|#pragma|#include <windows\.h>|using namespace (?!std::chrono_literals)"
    r'|enum (?!class)|int main\(|extern "C" int LLVMFuzzer)',
    re.M,
)
PRIVATE = re.compile(
    r"^namespace \{$.*?^\}  // namespace$|^(?:static|const|constexpr|using) [^\n]*", re.M | re.S
)
HARMLESS = re.compile(r"^(using [\w:]+;|using namespace .*|namespace .*|\w*TEST\w*\(.*)$", re.M)
TEMPLATE_ARGUMENTS = re.compile(r"<[^<>\n]*>")
# clang-format starts a declaration in the first column, and its members and continuations after it.
DECLARATION = re.compile(
    r"^(?:\[\[.*?\]\] *|template *)*"
    r"(?:(?:struct|class|union|enum class|using|concept) ([\w:]+)"
    r"|(?=\w).*?([\w:]+)(?:\(| =|\{|;|\[))",
    re.M,
)


def names_in(text: str) -> set[str]:
    """Those that it declares at the level of a namespace."""
    code = HARMLESS.sub("", NOT_CODE.sub(" ", text))
    while TEMPLATE_ARGUMENTS.search(code):
        code = TEMPLATE_ARGUMENTS.sub("", code)
    return {kind or other for kind, other in DECLARATION.findall(code)} - {"static_assert"}


@functools.cache
def visible_names(path: Path) -> frozenset[str]:
    text = path.read_text(encoding="utf-8")
    headers = [Path(name) for name in OUR_HEADER.findall(text) if Path(name).is_file()]
    return frozenset(names_in(text).union(*map(visible_names, headers)))


@dataclass
class Group:
    files: list[Path] = field(default_factory=list)
    private: set[str] = field(default_factory=set)
    visible: set[str] = field(default_factory=set)
    lines: int = 0

    def takes(self, other: "Group") -> bool:
        clash = self.private & other.visible or self.visible & other.private
        return not clash and self.lines + other.lines <= MOST_LINES


def alone(path: Path) -> Group:
    text = path.read_text(encoding="utf-8")
    lines = MOST_LINES if STANDS_ALONE.search(text) else text.count("\n") + 1
    private = names_in("\n".join(PRIVATE.findall(text)))
    return Group([path], private, set(visible_names(path)), lines)


def groups(files: Iterable[Path]) -> list[list[Path]]:
    found: list[Group] = []
    for new in map(alone, sorted(files)):
        if group := next((group for group in found if group.takes(new)), None):
            group.files += new.files
            group.private |= new.private
            group.visible |= new.visible
            group.lines += new.lines
        else:
            found.append(new)
    return [group.files for group in found]


if __name__ == "__main__":
    for paths in groups(map(Path, sys.argv[1:])):
        print("\t".join(map(str, paths)))
