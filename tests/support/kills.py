"""What the tests that kill at random moments share: finding victims, leftovers and whole stops.

A test's processes are told from all others by a variable that they inherit. Unlike the process
tree, that still holds for an orphan.
"""

import contextlib
import json
import os
import re
import secrets
import signal
import struct
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MARK = "WARPTAPE_TEST_FAMILY"


def kill_count(usual):
    """How many kills a test makes. $WARPTAPE_KILLS multiplies that, for a long campaign."""
    return usual * int(os.environ.get("WARPTAPE_KILLS", "1"))


class Timer:
    """Picks moments within a victim's life, whose length it learns from hits and misses."""

    def __init__(self, chance, seconds):
        self._chance = chance
        self._seconds = seconds

    def wait(self):
        time.sleep(self._chance.uniform(0, self._seconds))

    def learn(self, hit):
        self._seconds *= 1.15 if hit else 0.6


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    session: int
    # In clock ticks since the boot. With it, a later process of the same id is another.
    started: int
    arguments: tuple

    @classmethod
    def read(cls, pid):
        """None for a process that has ended, even if nobody has waited for it."""
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[:-1]
        except OSError:
            return None
        if not fields or not words:
            return None
        arguments = tuple(map(os.fsdecode, words))
        return cls(pid, int(fields[1]), int(fields[3]), int(fields[19]), arguments)

    @property
    def name(self):
        return Path(self.arguments[0]).name

    def named_shared_memory(self):
        with contextlib.suppress(OSError):
            maps = Path(f"/proc/{self.pid}/maps").read_text(errors="replace")
            return set(map(Path, re.findall(r"/dev/shm/\S+$", maps, re.MULTILINE)))
        return set()

    def kill(self):
        """Sends SIGKILL. False if it had ended already."""
        now = Process.read(self.pid)
        with contextlib.suppress(ProcessLookupError):
            if now and now.started == self.started:
                os.kill(self.pid, signal.SIGKILL)
                return True
        return False


class Family:
    """The processes that were started with `variables` in their environment, and their descendants.

    As a context manager, it kills those that remain.
    """

    def __init__(self):
        token = secrets.token_hex(8)
        self._mark = f"{MARK}={token}".encode()
        self._temporary = tempfile.TemporaryDirectory(prefix="family-", ignore_cleanup_errors=True)
        self._shared = set()
        self.variables = {MARK: token, "TMPDIR": self._temporary.name}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for process in self.processes():
            process.kill()
        self._temporary.cleanup()

    def processes(self):
        found = []
        for entry in os.scandir("/proc"):
            with contextlib.suppress(OSError):
                if entry.name.isdigit() and self._mark in Path(entry, "environ").read_bytes():
                    found.append(Process.read(int(entry.name)))
        return [process for process in found if process]

    def kill_one(self, is_victim, chance):
        """Kills one of the processes that `is_victim` takes, and returns it, if there is any."""
        victims = list(filter(is_victim, self.processes()))
        if not victims:
            return None
        victim = chance.choice(victims)
        self._shared |= victim.named_shared_memory()
        return victim if victim.kill() else None

    def assert_nothing_left(self):
        """Waits for all to end, and finds no temporary file, and no shared memory of a victim's.

        Shared memory without a name ends with the last process that holds it.
        """
        # The limit only keeps a broken test from hanging. A process shows no environment while it
        # starts another program, so one look is not enough.
        deadline = time.monotonic() + 60
        while left := self.processes() or self.processes():
            assert time.monotonic() < deadline, f"left behind: {left}"
            time.sleep(0.02)
        # The script that starts cuda-gdb always leaves an empty folder in there.
        theirs = Path(self._temporary.name, "cuda-dbg")
        assert [p for p in theirs.parent.rglob("*") if theirs not in (p, p.parent)] == []
        assert [path for path in self._shared if path.exists()] == []


def whole_frames(tape):
    """The kinds of the frames that lie whole in a tape, such as b"EVTS". See docs/format.md."""
    kinds = []
    size = Path(tape).stat().st_size
    with Path(tape).open("rb") as file:
        file.seek(16)
        while len(header := file.read(20)) == 20:
            kind, length = struct.unpack_from("<4sI", header)
            if file.seek(length, os.SEEK_CUR) <= size:
                kinds.append(kind)
    return kinds


def check_tape(warptape, tape):
    """A tape opens, its last stop shows, and nothing is wrong with it but a cut. Returns `info`."""
    tape = warptape.folder / tape
    info = warptape.json("info", tape)
    assert len(warptape.json("list", tape)["stops"]) == info["stops"]
    if info["stops"]:
        json.loads(warptape("show", tape, "--stop", info["stops"] - 1, "--json").stdout)
    if b"TAIL" in whole_frames(tape):
        warptape("verify", tape)
        return info
    assert not info["complete"]
    assert "cut short" in warptape("verify", tape, status=2).stderr
    # An archive takes a cut tape, and checks each of its frames and chunks.
    with tempfile.TemporaryDirectory(dir=warptape.folder) as archive:
        warptape("archive", "add", archive, tape)
        warptape("archive", "verify", archive)
    return info
