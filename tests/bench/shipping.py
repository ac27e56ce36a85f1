"""Brings a file back from a target over a link of limited speed, with warptape and with scp.

Each time is that of the whole command, login included. The bundle is on the target already.
"""

import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support.link import Link
from support.sshd import Sshd

WARPTAPE = Path(__file__).resolve().parents[2] / "build/bin/warptape"
# Megabits a second, and the megabytes sent at that speed.
LINKS = [(20, 16), (100, 48)]
REPEATS = 3


def seconds(command, status, sshd):
    start = time.perf_counter()
    result = subprocess.run(
        command, cwd=sshd.folder, env=sshd.environment, input="", capture_output=True, check=False
    )
    elapsed = time.perf_counter() - start
    assert result.returncode == status, result.stderr
    assert (sshd.folder / "file").read_bytes() == (sshd.home / "file").read_bytes()
    (sshd.folder / "file").unlink()
    return elapsed


def measure(sshd, link):
    host = sshd.add_host("far", f"Port {link.port}")
    record = [WARPTAPE, "record", "--target", host, "--force", "--fetch", "file", "--", "false"]
    scp = ["scp", "-F", "ssh_config", f"{host}:file", "file"]
    (sshd.home / "file").touch()
    seconds(record, 1, sshd)
    for megabits, megabytes in LINKS:
        (sshd.home / "file").write_bytes(random.randbytes(megabytes * 10**6))
        link.bytes_per_second = megabits * 10**6 / 8
        times = [(seconds(record, 1, sshd), seconds(scp, 0, sshd)) for _ in range(REPEATS)]
        ours, theirs = (megabytes / statistics.median(each) for each in zip(*times, strict=True))
        print(
            f"{megabytes} MB at {megabits} Mbit/s: warptape {ours:.2f} MB/s, "
            f"scp {theirs:.2f} MB/s, {ours / theirs:.0%}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        server = Sshd(Path(folder), hidden=[])
        try:
            measure(server, Link(server.port))
        finally:
            server.close()
