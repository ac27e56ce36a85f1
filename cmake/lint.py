"""Runs each linter on the files of its kind, and fails if any of them objects."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = ["clang-tidy", "--quiet", "-p", "build"]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def tree() -> list[Path]:
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return [path for name in names.split("\0") if (path := Path(name)).is_file()]


def is_shell_script(path: Path) -> bool:
    with path.open("rb") as file:
        first_line = file.readline(100)
    return first_line.startswith(b"#!") and first_line.rstrip().endswith(b"sh")


def build_generated_headers() -> None:
    targets = output_of("ninja", "-C", "build", "-t", "targets", "all").splitlines()
    names = [target.split(":")[0] for target in targets if target.startswith("generated/")]
    subprocess.run(["ninja", "--quiet", "-C", "build", *names], check=True)


def commands(files: list[Path], *, whole_tree: bool) -> list[list[str]]:
    def having(*suffixes: str) -> list[str]:
        return [str(path) for path in files if path.suffix in suffixes]

    cpp = having(".cc", ".h", ".cu", ".cuh")
    python = having(".py")
    linters = [
        (["clang-format", "--dry-run", "--Werror"], cpp),
        ([sys.executable, "cmake/check_includes.py"], cpp),
        (["shellcheck"], [str(path) for path in files if is_shell_script(path)]),
        (["ruff", "check", "--quiet"], python),
        (["ruff", "format", "--diff", "--quiet"], python),
        (["mypy"], [name for name in python if not name.startswith("tests/")]),
    ]
    # In the whole tree, a header is checked through the files that include it.
    units = having(".cc") if whole_tree else having(".cc", ".h")
    linters += [(CLANG_TIDY, [name]) for name in units]
    return [command + names for command, names in linters if names]


def passes(command: list[str]) -> bool:
    result = subprocess.run(
        command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode != 0:
        print(f"--- {' '.join(command[:2])}\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--from", dest="folder", type=Path, default=Path.cwd())
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()
    named = [Path(os.path.relpath((arguments.folder / f).resolve())) for f in arguments.files]
    for path in named:
        if not path.is_file():
            parser.error(f"{path} is not a file")

    build_generated_headers()
    checks = commands(named or tree(), whole_tree=not named)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, checks)).count(False)
    print(f"lint: {len(checks) - failures} of {len(checks)} checks passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
