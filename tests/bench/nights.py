"""How `nightly` and `archive` grow with the number of tapes, cases and nights.

    nights.py [tapes|cases|nights]...

Each figure is the CPU time of warptape's own process, without the programs that it runs.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from support.product import Warptape
from support.suites import Suite

BUILD = Path(os.environ.get("WARPTAPE_BUILD", Path(__file__).resolve().parents[2] / "build"))
SIZES = (10, 100, 1000)


def cost(warptape, *arguments):
    """In milliseconds. A process that has ended shows its own time until it is waited for."""
    command = warptape.command(*arguments)
    with subprocess.Popen(command, cwd=warptape.folder, stdout=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    assert process.returncode == 0, arguments
    return 1000 * (int(fields[11]) + int(fields[12])) // os.sysconf("SC_CLK_TCK")


def tapes(warptape, count):
    """Each tape has a chunk of its own."""
    names = [f"{i}.wtape" for i in range(count + 1)]
    for name in names:
        np.save(warptape.folder / "array.npy", np.frombuffer(random.randbytes(4096), np.uint8))
        warptape("import", "array.npy", "-o", name)
    yield "add all", cost(warptape, "archive", "add", "A", *names[1:])
    yield "add one more", cost(warptape, "archive", "add", "A", names[0], "--name", "job/0")
    yield "list", cost(warptape, "archive", "list", "A")
    yield "extract one", cost(warptape, "archive", "extract", "A", "job", "-o", "out")
    yield "verify", cost(warptape, "archive", "verify", "A")
    yield "prune half", cost(warptape, "archive", "prune", "A", "--keep-last", count // 2)


def cases(warptape, count):
    """Each case has a chunk of its own, which the comparison leaves out."""
    suite = Suite(warptape, BUILD)
    rule = '[[compare.rule]]\nkernel = "total"\nignore = true'
    suite.write(rule, **{f"case{i}": 'run = ["./made-up", "flaky-later"]' for i in range(count)})
    yield "first night", cost(warptape, "nightly", "suite.toml", "--approve")
    yield "second night", cost(warptape, "nightly", "suite.toml")
    yield "approve it", cost(warptape, "nightly", "suite.toml", "--approve", "--night", "last")


def nights(warptape, count):
    """The earlier nights, of 20 cases, are copies of one."""
    suite = Suite(warptape, BUILD)
    suite.write(**{f"case{i}": 'run = ["./made-up"]' for i in range(20)})
    suite("--approve")
    for path in list(suite.archive.rglob(suite.last["night"] + "*")):
        for night in range(count):
            copy = path.with_stem(f"2000-01-01T{night:06}Z")
            if path.is_dir():
                shutil.copytree(path, copy, copy_function=os.link)
            else:
                os.link(path, copy)
    yield "one more night", cost(warptape, "nightly", "suite.toml")
    yield "approve it", cost(warptape, "nightly", "suite.toml", "--approve", "--night", "last")
    yield "list", cost(warptape, "archive", "list", suite.archive)
    yield "verify", cost(warptape, "archive", "verify", suite.archive)
    yield "prune to 7", cost(warptape, "archive", "prune", suite.archive, "--keep-last", 7)


if __name__ == "__main__":
    program = BUILD / "bin/warptape"
    for measure in (tapes, cases, nights):
        if sys.argv[1:] and measure.__name__ not in sys.argv[1:]:
            continue
        rows = {}
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                for what, milliseconds in measure(Warptape(program, Path(folder)), size):
                    rows.setdefault(what, []).append(milliseconds)
        print(f"{measure.__name__ + ', ms':<20}" + "".join(f"{size:>8}" for size in SIZES))
        for what, row in rows.items():
            print(f"  {what:<18}" + "".join(f"{each:>8}" for each in row), flush=True)
