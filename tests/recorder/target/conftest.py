"""These tests need no GPU. Their programs make no CUDA call, so a status of 0 would become 125."""

import subprocess

import pytest

from support.link import Link
from support.namespace import small  # noqa: F401
from support.sshd import sshd  # noqa: F401


class Remote:
    """`warptape record --target`, with a shell script as the program."""

    # What a script exits with when it gets to its end.
    DONE = 7

    def __init__(self, warptape, server):
        self.warptape = warptape
        self.environment = server.environment
        self.host = server.host
        self.tape = warptape.folder / "run.wtape"
        self.started = []

    def arguments(self, *rest):
        return ["record", "--target", self.host, "-o", self.tape, *rest]

    def record(self, *rest, status=DONE, **options):
        return self.warptape(*self.arguments(*rest), status=status, env=self.environment, **options)

    def shell(self, script):
        return ["--", "sh", "-c", f"{script}\nexit {self.DONE}"]

    def __call__(self, script, *flags, **options):
        return self.record(*flags, *self.shell(script), **options)

    def start(self, script, *flags, **options):
        """Runs it as a terminal's job, which has a process group of its own."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = self.warptape.command(*self.arguments(*flags, *self.shell(script)))
        process = subprocess.Popen(
            command,
            env=self.environment,
            cwd=self.warptape.folder,
            start_new_session=True,
            **(pipes | options),
        )
        self.started.append(process)
        return process

    def files(self):
        return sorted(path.name for path in self.warptape.folder.iterdir())

    def tape_is_whole(self):
        return self.warptape.json("info", self.tape)["complete"]


@pytest.fixture
def remote(warptape, sshd):  # noqa: F811
    sshd.install(warptape)
    runner = Remote(warptape, sshd)
    yield runner
    for process in runner.started:
        with process:
            process.kill()


@pytest.fixture
def link(remote, sshd):  # noqa: F811
    """Puts a link that can fail between `remote` and its target."""
    relay = Link(sshd.port)
    remote.host = sshd.add_host("far", f"Port {relay.port}")
    yield relay
    relay.close()
