"""A command whose output does not fit says so, and leaves the disk as it was."""

import numpy as np
import pytest

from support.namespace import FULL, PAGE, small  # noqa: F401

BUFFER = ["export", "heat.wtape", "--stop", 1, "arg0"]
COMMANDS = {
    "out.npy": BUFFER,
    "out.bin": BUFFER,
    "out.csv": BUFFER,
    "out.cubin": ["export", "heat.wtape", "--stop", 1],
    "out.json": ["export", "heat.wtape"],
    "reproducer": ["export", "heat.wtape", "--stop", 3, "--reproducer"],
    "array.wtape": ["import", "array.npy"],
    "extracted.wtape": ["archive", "extract", "A", "heat"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_an_output_that_does_not_fit_leaves_nothing_and_replaces_nothing(small, tapes, name):  # noqa: F811
    (small.folder / "heat.wtape").symlink_to(tapes / "heat-good.wtape")
    np.save(small.folder / "array.npy", np.random.default_rng(1).random(50_000))
    if "archive" in COMMANDS[name]:
        small("archive", "add", "A", "heat.wtape")

    def write(folder, *flags, status):
        (small.disk / folder).mkdir(exist_ok=True)
        return small(*COMMANDS[name], "-o", f"disk/{folder}/{name}", *flags, status=status)

    write("old", status=0)
    before = small.files()
    pages = sum(-(-len(data) // PAGE) for data in before.values())
    for room in {0, pages // 2, pages - 1}:
        small.leave(room * PAGE)
        assert FULL in write("new", status=2).stderr
        assert FULL in write("old", "--force", status=2).stderr
        assert small.files() == before
        assert not list((small.disk / "new").iterdir())
