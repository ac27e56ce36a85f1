"""Runs each linter on the files of its kind, and fails if any of them objects."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import units

# Configured without groups, so that it has the flags of each file.
BUILD = "build/apart"
BIOME = [
    "node_modules/.bin/biome",
    "ci",
    "--error-on-warnings",
    "--no-errors-on-unmatched",
    "--colors=off",
]
WORK = Path("build/lint").resolve()
CUDA = Path(".env/targets/x86_64-linux").resolve()
# CMake has only nvcc's flags for these files, or none.
CUDA_FLAGS = [
    *("-x", "cuda", "-std=c++20", "--cuda-host-only", "--cuda-gpu-arch=sm_90", "-nocudalib"),
    *(f"--cuda-path={CUDA}", "-Wno-unknown-cuda-version", "-fgpu-rdc", f"-I{Path.cwd()}"),
    *(
        f"-isystem{folder}"
        for folder in (WORK / "include", CUDA / "include", CUDA / "include/cccl")
    ),
]
# CUDA's interface takes pointers to pointers as void*, and kernels make floats of their indices.
CUDA_CHECKS = (
    "--checks=-bugprone-multi-level-implicit-pointer-conversion,-bugprone-integer-division"
)
# What each file may say once, and a group therefore says again.
REPEATED = re.compile(r"#include|namespace \w+ = |using [\w:]+;")
REPEATED_NOLINT = "  // NOLINT(readability-duplicate-include,misc-unused-*-decls)"


@dataclass
class Check:
    command: list[str]
    # For files that are read as one: how to check each alone, and how many lines it has. Where the
    # whole fails, these decide instead, and name the real files and lines.
    parts: list[tuple["Check", int]] = field(default_factory=list)

    def suspects(self, output: str) -> list["Check"]:
        """The parts that the findings lie in, or all of them if that is unclear."""
        owners = [part for part, lines in self.parts for _ in range(lines)]
        places = re.findall(r"^(.*?):(\d+):\d+: error: ", output, re.M)
        if {file for file, _ in places} != {self.command[2]} or "diagnostic-error" in output:
            return [part for part, _ in self.parts]
        blamed = [owners[int(line) - 1] for _, line in places]
        return [part for part, _ in self.parts if part in blamed]

    def passes(self) -> bool:
        result = subprocess.run(
            self.command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        if result.returncode != 0 and self.parts:
            suspects = self.suspects(result.stdout)
            print(f"lint: {self.command[2]} fails; reading {len(suspects)} alone", flush=True)
            return [part.passes() for part in suspects].count(False) == 0
        if result.returncode != 0:
            print(f"--- {' '.join(self.command[:2])}\n{result.stdout}", flush=True)
        return result.returncode == 0


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def tree() -> list[Path]:
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return [path for name in names.split("\0") if (path := Path(name)).is_file()]


def is_shell_script(path: Path) -> bool:
    with path.open("rb") as file:
        first_line = file.readline(100)
    return first_line.startswith(b"#!") and first_line.rstrip().endswith(b"sh")


def prepare_headers() -> None:
    (WORK / "include/cuda/std").mkdir(parents=True, exist_ok=True)
    # Clang's CUDA mode includes this header of cuRAND's, which none of our code uses.
    (WORK / "include/curand_mtgp32_kernel.h").touch()
    # It also refuses deduction guides that are only for the host, and CUB includes these.
    text = (CUDA / "include/cccl/cuda/std/string_view").read_text(encoding="utf-8")
    text = text.replace("_CCCL_HOST basic_string_view(", "basic_string_view(")
    (WORK / "include/cuda/std/string_view").write_text(text, encoding="utf-8")

    targets = output_of("ninja", "-C", BUILD, "-t", "targets", "all").splitlines()
    names = [target.split(":")[0] for target in targets if target.startswith("generated/")]
    subprocess.run(["ninja", "--quiet", "-C", BUILD, *names], check=True)


def lines_of(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def joined(files: list[Path]) -> str:
    """Not by #include, since some checks look only at the main file."""
    lines: list[str] = []
    for path in files:
        earlier = set(filter(REPEATED.match, lines))
        for line in lines_of(path):
            lines.append(line + REPEATED_NOLINT * (line in earlier))
            earlier.discard(line)
    return "\n".join([*lines, ""])


def tidy(file: Path, flags: list[str] | None) -> list[str]:
    """Without flags, clang-tidy takes those of the file, or of one nearby."""
    checks = [CUDA_CHECKS] if file.suffix in (".cu", ".cuh") else []
    source = ["--", *flags] if flags else ["-p", BUILD]
    return ["clang-tidy", "--quiet", str(file), *checks, *source]


def flags_by_file() -> dict[Path, list[str]]:
    entries = json.loads(Path(BUILD, "compile_commands.json").read_text(encoding="utf-8"))
    return {
        Path(os.path.relpath(entry["file"])): shlex.split(entry["command"].split(" -o ")[0])[1:]
        for entry in entries
    }


def tidy_alone(path: Path) -> Check:
    return Check(tidy(path, CUDA_FLAGS if path.suffix in (".cu", ".cuh") else None))


def precompile(flags: list[str]) -> list[str]:
    """Gives the flags that use the result. Ours differ in nothing that matters to a linter."""
    header = ["-x", "c++-header", "-fpch-instantiate-templates", "cmake/precompiled.h"]
    subprocess.run(["clang++-22", *flags, *header, "-o", WORK / "headers.pch"], check=True)
    return ["-include-pch", str(WORK / "headers.pch"), "-Xclang", "-fno-validate-pch"]


def tidy_in_groups(paths: list[Path]) -> list[Check]:
    """Files with the same flags are read together, which takes a quarter of the time."""
    known = flags_by_file()
    precompiled = precompile(known[Path("formats/tape.cc")])
    checks = []
    # By folder and flags.
    alike: dict[tuple[str, ...], list[Path]] = {}
    for path in paths:
        if path.suffix == ".cu":
            alike.setdefault((str(path.parent), *CUDA_FLAGS), []).append(path)
        elif path in known:
            flags = [flag for flag in known[path] if not flag.startswith("-O")]
            alike.setdefault((path.parts[0], *flags, *precompiled), []).append(path)
        else:
            checks.append(tidy_alone(path))
    for (_, *flags), members in alike.items():
        for group in units.groups(members):
            file = WORK / "-".join(group[0].parts)
            file.write_text(joined(group), encoding="utf-8")
            parts = [(tidy_alone(path), len(lines_of(path))) for path in group]
            checks.append(Check(tidy(file, flags), parts))
    return sorted(checks, key=lambda check: -len(check.parts))


def checks_of(files: list[Path], *, whole_tree: bool) -> list[Check]:
    def having(*suffixes: str) -> list[str]:
        return [str(path) for path in files if path.suffix in suffixes]

    cpp = having(".cc", ".cpp", ".h", ".cu", ".cuh")
    python = having(".py")
    linters = [
        (["clang-format", "--dry-run", "--Werror"], cpp),
        ([sys.executable, "cmake/check_includes.py"], cpp),
        (["shellcheck"], [str(path) for path in files if is_shell_script(path)]),
        (["ruff", "check", "--quiet"], python),
        (["ruff", "format", "--diff", "--quiet"], python),
        (["mypy"], [name for name in python if not name.startswith("tests/")]),
        (BIOME, having(".js", ".ts", ".css", ".json")),
    ]
    checks = [Check(command + names) for command, names in linters if names]
    if having(".js", ".ts"):
        # Types are checked across all the files that tsconfig.json names.
        checks.append(Check(["node_modules/.bin/tsc"]))
    if whole_tree:
        # A header is checked through the files that include it.
        return checks + tidy_in_groups([Path(name) for name in having(".cc", ".cpp", ".cu")])
    return checks + [tidy_alone(Path(name)) for name in cpp]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--from", dest="folder", type=Path, default=Path.cwd())
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()
    named = [Path(os.path.relpath((arguments.folder / f).resolve())) for f in arguments.files]
    for path in named:
        if not path.is_file():
            parser.error(f"{path} is not a file")

    prepare_headers()
    checks = checks_of(named or tree(), whole_tree=not named)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(Check.passes, checks)).count(False)
    print(f"lint: {len(checks) - failures} of {len(checks)} checks passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
