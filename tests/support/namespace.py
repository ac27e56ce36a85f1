"""Runs commands with mounts of their own, which end with them. Needs no root."""

import functools
import os
import shlex
import subprocess

import pytest


def works(*command):
    return subprocess.run([*command, "true"], capture_output=True, check=False).returncode == 0


@functools.cache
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
