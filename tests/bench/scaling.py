"""Times each command on each shape of tests/support/large_tapes.h, at a size and at ten times that.

A word that names a shape keeps that shape. Any other keeps the commands whose name starts with it.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
# The usual size, and how many elements of arg0 to export for each unit of it.
SHAPES = {
    "sparse": (1000, 2**10),
    "dense": (16, 2**18),
    "buffers": (10_000, 0),
    "churn": (10_000, 0),
    "empty": (6, 2**20),
    "names": (500, 0),
    "launches": (100_000, 0),
}
DIFF = "diff a.wtape b.wtape --rtol 1e-5"
EXPORT = "export a.wtape --stop -2 arg0"
# Each with its exit status, or None for any verdict.
COMMANDS = {
    "info": ("info a.wtape", 0),
    "info-json": ("info a.wtape --json", 0),
    "info-kernels": ("info a.wtape --kernels", 0),
    "info-html": ("info a.wtape --html /dev/null", 0),
    "list": ("list a.wtape", 0),
    "list-json": ("list a.wtape --json", 0),
    "show": ("show a.wtape --stop -2", 0),
    "show-json": ("show a.wtape --stop -2 --json", 0),
    "show-values": ("show a.wtape --stop -2 arg0", 0),
    "show-history": ("show a.wtape --stop -2 --history arg0[0]", 0),
    "diff-same": ("diff a.wtape a.wtape", 0),
    "diff-exact": ("diff a.wtape b.wtape", 1),
    "diff-rtol": (DIFF, 1),
    "diff-json-junit": (f"{DIFF} --json --junit /dev/null", 1),
    "diff-html": (f"{DIFF} --html /dev/null", 1),
    "diff-noise": ("diff a.wtape b.wtape --noise b.wtape", 1),
    "diff-stops": ("diff a.wtape --stop 0 --stop-b -1", None),
    "check": ("check a.wtape", 0),
    "export-npy": (f"{EXPORT} --count {{count}} -o a.npy --force", 0),
    "export-raw": (f"{EXPORT} --count {{count}} -o /dev/null", 0),
    "export-csv": (f"{EXPORT} --count {{fewer}} -o /dev/null --format csv", 0),
    "export-trace": ("export a.wtape -o /dev/null --format trace", 0),
    "export-cubin": ("export a.wtape --kernel-name Kernel -o /dev/null --format cubin", 0),
    "export-ptx": ("export a.wtape --kernel-name Kernel -o /dev/null --format ptx", 0),
    "import": ("import a.npy -o /dev/null", 0),
    "verify": ("verify a.wtape", 0),
    "archive-add": ("archive add archive a.wtape", 0),
    "archive-extract": ("archive extract archive a -o copy.wtape", 0),
}
NEEDS = {"import": "export-npy", "archive-extract": "archive-add"}
ONLY_FOR = {"export-cubin": "names", "export-ptx": "names"}


def measure(command, folder, limit):
    """Gives the exit status, then CPU seconds, wall seconds and peak megabytes."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    timer = threading.Timer(limit, child.kill)
    timer.start()
    _, status, usage = os.wait4(child.pid, 0)
    timer.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    return child.returncode, usage.ru_utime + usage.ru_stime, seconds, usage.ru_maxrss * 1024 / 1e6


def write_pair(folder, shape, size):
    folder.mkdir(parents=True, exist_ok=True)
    writers = [
        subprocess.Popen(
            [BUILD / "tests/bin/made_up_tapes", shape, folder / name, str(size), *more]
        )
        for name, *more in (["a.wtape"], ["b.wtape", "other"])
        if not (folder / name).exists()
    ]
    if any([writer.wait() for writer in writers]):  # noqa: C419, as both must end.
        raise SystemExit(f"cannot write the tapes in {folder}")


def run_shape(shape, names, root, options):
    """Prints a line for each command, and says whether all of them worked."""
    usual, elements = SHAPES[shape]
    folders = {size: root / f"{shape}-{size}" for size in (usual, 10 * usual)}
    for size, folder in folders.items():
        write_pair(folder, shape, size)
    worked = True
    for name in names:
        line, status = COMMANDS[name]
        cells, results = [], []
        for size, folder in folders.items():
            count = max(size * elements, 64)
            words = shlex.split(line.format(count=count, fewer=count // 8))
            ended, *figures = measure([options.program, *words], folder, options.limit)
            results.append(figures)
            cells.append("{:7.3f} {:7.3f} {:6.0f}".format(*figures))
            if ended not in ((0, 1, 3) if status is None else (status,)):
                worked = False
                cells[-1] += " (too slow)" if ended < 0 else f" (status {ended})"
        growth = [large / max(small, 1e-3) for small, large in zip(*results, strict=True)]
        row = f"{shape:9} {name:16}{cells[0]}  {cells[1]}  {growth[0]:5.1f}x {growth[2]:5.1f}x"
        print(row, flush=True)
    for folder in folders.values():
        shutil.rmtree(folder / "archive", ignore_errors=True)
        for made in ("a.npy", "copy.wtape", *([] if options.keep else ["a.wtape", "b.wtape"])):
            (folder / made).unlink(missing_ok=True)
    return worked


def main():
    parser = argparse.ArgumentParser(prog="./dev bench scaling", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help=" ".join([*SHAPES, *COMMANDS]))
    parser.add_argument("--keep", type=Path, help="keep the tapes in this folder, and reuse them")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one command")
    parser.add_argument("--program", type=os.path.abspath, default=BUILD / "bin/warptape")
    options = parser.parse_args()
    shapes = [shape for shape in SHAPES if shape in options.words] or SHAPES
    prefixes = tuple(word for word in options.words if word not in SHAPES) or ("",)
    wanted = {name for name in COMMANDS if name.startswith(prefixes)}
    wanted |= {NEEDS[name] for name in wanted if name in NEEDS}
    if not wanted:
        parser.error(f"no command starts with {' or '.join(prefixes)}")
    print(f"{'':26}{'usual size':>22}  {'ten times that':>22}  {'growth':>13}")
    print(f"{'shape':9} {'command':16}{'  cpu s  wall s     MB  ' * 2}   cpu     MB")
    worked = True
    with tempfile.TemporaryDirectory() as temporary:
        for shape in shapes:
            names = [n for n in COMMANDS if n in wanted and ONLY_FOR.get(n, shape) == shape]
            worked &= run_shape(shape, names, options.keep or Path(temporary), options)
    return 0 if worked else 1


if __name__ == "__main__":
    raise SystemExit(main())
