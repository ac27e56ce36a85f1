"""Gathers what the GPU tests need into one folder that works wherever it is copied."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

SIZE_LIMIT = 40 << 20
BUILD = Path("build")
TOOLS = Path(".env").resolve()
SSH_PROGRAMS = [
    "bin/ssh",
    "bin/ssh-keygen",
    "bin/sshd",
    "libexec/sshd-auth",
    "libexec/sshd-session",
]
BUILD_LITTER = shutil.ignore_patterns("CMakeFiles", "*.cmake", "*.a")


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def copy_stripped(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        [TOOLS / "bin/x86_64-conda-linux-gnu-strip", "-o", destination, source], check=True
    )


def add_ssh(prefix: Path) -> None:
    """The programs look for their libraries in ../lib, so the layout is kept."""
    for name in SSH_PROGRAMS:
        copy(TOOLS / name, prefix / name)
        listing = subprocess.check_output(["ldd", TOOLS / name], text=True)
        for library in map(Path, re.findall(r"=> (/.*) \(0x", listing)):
            if library.is_relative_to(TOOLS):
                copy(library, prefix / "lib" / library.name)


def fill(kit: Path) -> None:
    for product in ("bin/warptape", "lib/libwarptape-agent.so"):
        copy_stripped(BUILD / product, kit / product)
    # Breakpoint tests need these programs' debug information, and their sources.
    for folder in ("samples", "tests/gpu"):
        shutil.copytree(BUILD / folder, kit / folder, ignore=BUILD_LITTER)
        shutil.copytree(
            folder, kit / folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
    for path in [Path("pyproject.toml"), *Path("tests").rglob("*.py")]:
        copy(path, kit / path)
    (kit / "tests/gpu/run").rename(kit / "run")
    add_ssh(kit / "ssh")


def main(kit: Path) -> None:
    if kit.exists():
        shutil.rmtree(kit)
    fill(kit)
    size = sum(path.stat().st_size for path in kit.rglob("*"))
    print(f"{kit}: {size / 2**20:.1f} MiB")
    if size > SIZE_LIMIT:
        sys.exit(f"{kit} must stay under {SIZE_LIMIT >> 20} MiB")


if __name__ == "__main__":
    main(BUILD / "gpu-kit")
