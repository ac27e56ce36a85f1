"""The processes of a run on a target, and killing one of them at a random moment."""

import contextlib
import random
from pathlib import Path

from support.kills import Process, Timer
from support.sshd import wait_until

# In seconds: a first guess at how long each lives.
LIVES = {
    "host": 0.3,
    "ssh": 0.3,
    "session": 0.15,
    "supervisor": 0.1,
    "recorder": 0.1,
    "program": 0.08,
}


def role_of(process):
    """A key of LIVES, or None. A child that has not become its own program yet has none."""
    words = process.arguments
    if process.name in ("ssh", "made-up"):
        return "ssh" if process.name == "ssh" else "program"
    if process.name != "warptape":
        return None
    with contextlib.suppress(OSError):
        if words[1] == "runner" and Path(f"/proc/{process.pid}/fd/0").samefile("/dev/null"):
            return "supervisor"
    parent = Process.read(process.parent)
    if parent and parent.arguments == words:
        return None
    if words[1] == "runner":
        return "session"
    return "recorder" if words[1] == "record" and "--target" not in words else "host"


class Killer:
    def __init__(self, family, role, spread=False):
        """With `spread`, several of that role come and go, and any may be the victim."""
        self.role = role
        self.chance = random.Random(role)
        self.kills = 0
        self._family = family
        self._timer = Timer(self.chance, LIVES[role])
        self._delay = Timer(self.chance, 0.3 if spread and role != "host" else 0)

    def strike(self, host):
        """Kills one process of its role while `host` runs, unless it comes too late."""

        def is_victim(process):
            return role_of(process) == self.role

        def has_come():
            return host.poll() is not None or any(map(is_victim, self._family.processes()))

        self._delay.wait()
        self._delay.learn(hit=host.poll() is None)
        while host.poll() is None:
            wait_until(has_come, f"there is a {self.role}")
            self._timer.wait()
            hit = self._family.kill_one(is_victim, self.chance) is not None
            self._timer.learn(hit)
            if hit:
                self.kills += 1
                return
