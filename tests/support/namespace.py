"""Runs commands with mounts of their own, which end with them. Needs no root."""

import functools
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from support.product import Warptape

PAGE = 4096
FULL = "No space left on device"


@functools.cache
def works(*command):
    return subprocess.run([*command, "true"], capture_output=True, check=False).returncode == 0


def is_privileged():
    return os.geteuid() == 0 and works("unshare", "--mount")


def with_mounts(steps, command):
    """A command line that runs the commands in `steps`, and then becomes `command`."""
    unshare = ["unshare", "--mount", *([] if is_privileged() else ["--map-root-user"])]
    if not works(*unshare):
        # CI runs as root, where this must not pass unseen.
        report = pytest.fail if os.geteuid() == 0 else pytest.skip
        report("this test needs root or unprivileged user namespaces; see docs/development.md")
    script = "".join(f"{shlex.join(map(str, step))}\n" for step in steps)
    return [*unshare, "sh", "-ec", f'{script}exec "$@"', "sh", *command]


def empty_disk(folder, size):
    return ["mount", "-t", "tmpfs", "-o", f"size={size},mode=755", "none", folder]


def inside(pid):
    """The start of a command line that runs with the mounts of that process."""
    user = [] if is_privileged() else ["--user", "--preserve-credentials"]
    return ["nsenter", f"--target={pid}", "--mount", *user]


def leave_room(pid, folder, room):
    """Resizes an `empty_disk` of that process, to leave `room` bytes free, or with None 1 GiB."""
    disk = os.statvfs(f"/proc/{pid}/root{folder}")
    used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    size = used + (1 << 30 if room is None else room)
    subprocess.run([*inside(pid), "mount", "-o", f"remount,size={size}", folder], check=True)


class SmallDisk(Warptape):
    """warptape, for which disk/ is an empty disk, which we see at `self.disk`."""

    def __init__(self, warptape):
        super().__init__(warptape.path, warptape.folder)
        mount = self.folder / "disk"
        mount.mkdir()
        # A size of 0 would be no limit.
        ballast = ["fallocate", "-l", PAGE, mount / "ballast"]
        command = with_mounts([empty_disk(mount, "1g"), ballast, ["echo"]], ["cat"])
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline()
        self.disk = Path(f"/proc/{self._holder.pid}/root{mount}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate()

    def command(self, *arguments):
        enter = inside(self._holder.pid)
        return [*enter, "env", "-C", self.folder, *super().command(*arguments)]

    def leave(self, room):
        leave_room(self._holder.pid, self.folder / "disk", room)

    def files(self):
        """The contents of each file on the disk, by its path there."""
        paths = [path for path in self.disk.rglob("*") if path.is_file() and path.name != "ballast"]
        return {str(path.relative_to(self.disk)): path.read_bytes() for path in paths}


@pytest.fixture
def small(warptape):
    with SmallDisk(warptape) as product:
        yield product
