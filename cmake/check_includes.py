"""Checks that includes run one way between the top folders. Paths are relative to the root."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each part may include besides itself. tests/ and cmake/ may include anything.
MAY_INCLUDE = {
    "formats": (),
    "inspect": ("formats/",),
    "recorder": ("formats/",),
    "replay": ("formats/", "recorder/snapshot/", "recorder/driver"),
    "cli": ("formats/", "inspect/", "recorder/", "replay/"),
    "samples": (),
}
OUR_FOLDERS = {*MAY_INCLUDE, "tests"}
# These must build on a machine without CUDA.
CUDA_FREE = {"formats", "inspect"}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
CUDA_HEADER = re.compile(r"(cuda|cupti|nvtx)")


def objection(part: str, header: str) -> str | None:
    steps = header.split("/")
    if ".." in steps:
        return "name it from the root of the tree"
    if part in CUDA_FREE and CUDA_HEADER.match(header):
        return f"{part}/ must build without CUDA"
    if steps[0] in OUR_FOLDERS and not header.startswith((f"{part}/", *MAY_INCLUDE[part])):
        return f"{part}/ must not depend on it"
    return None


def violations(path: Path) -> Iterator[str]:
    part = path.parts[0]
    if part in ("cmake", "tests"):
        return
    if part not in MAY_INCLUDE:
        yield f"{path}: it lies outside every known part of the tree"
        return
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        if (match := INCLUDE.match(line)) and (why := objection(part, match[1])):
            yield f"{path}:{number}: includes {match[1]}: {why}"


if __name__ == "__main__":
    found = [violation for name in sys.argv[1:] for violation in violations(Path(name))]
    sys.exit("\n".join(found) or 0)
