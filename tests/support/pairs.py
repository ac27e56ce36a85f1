"""Holds a folder of recorded pairs to samples/pairs/expected.toml."""

import tomllib
from pathlib import Path

from support.product import Warptape

SOURCES = Path(__file__).resolve().parents[2] / "samples" / "pairs"
EXPECTED = tomllib.loads((SOURCES / "expected.toml").read_text(encoding="utf-8"))


def part_like(found, expected, key=None):
    """What `expected` speaks of in `found`, so that a failed comparison shows only that."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: part_like(found.get(name), value, name) for name, value in expected.items()}
    if isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        return list(map(part_like, found, expected))
    return found[: len(expected)] if key == "kernel" and found else found


def pick(value, path):
    """Follows keys and indices. A key applies to each item of a list."""
    if not path:
        return value
    step, *rest = path
    if step.isdigit():
        return pick(value[int(step)], rest)
    if isinstance(value, list):
        return [pick(item, path) for item in value]
    return pick(value[step], rest)


def assert_as_expected(program, folder, name):
    warptape = Warptape(program, folder)
    expected = EXPECTED[name]
    a, b = f"{name}.a.wtape", f"{name}.b.wtape"
    first = expected.get("first")
    command = ["diff", a, b, *expected.get("options", [])]
    report = warptape.json(*command, status=1 if first else 0)
    assert part_like(report["first_divergence"], first) == first
    assert report["other_divergences"] == []
    assert report["doubts"] == []
    text = warptape(*command, status=None, encoding="utf-8").stdout
    for phrase in expected.get("says", []):
        assert phrase in text
    if "same_with" in expected:
        warptape("diff", a, b, *expected["same_with"])
    if "unlike" in expected:
        words, path = expected["unlike"]
        verb, *rest = words.split()
        in_a, in_b = (pick(warptape.json(verb, tape, *rest), path.split(".")) for tape in (a, b))
        assert in_a != in_b

    assert warptape.json("check", a)["verdict"] == "clean"
    findings = expected.get("findings", [])
    found = warptape.json("check", b, status=1 if findings else 0)["findings"]
    assert part_like(found, findings) == findings
