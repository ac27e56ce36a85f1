"""A real Slurm cluster of one node on loopback, with its own munge key and configuration.

Its two GPUs are plain device files: Slurm schedules them, and nothing can compute on them.
"""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.namespace import is_privileged
from support.sshd import wait_until

PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch"]


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.environment = os.environ | self.variables | {"XDG_CONFIG_HOME": str(folder)}
        self._processes = []
        self._configure()

    def start(self):
        key = self.folder / "key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        files = [f"--{name}-file={self.folder}/munge.{name}" for name in ("pid", "seed", "log")]
        munge = self.folder / "munge"
        self._daemon("munged", "-F", "--force", f"--key-file={key}", f"--socket={munge}", *files)
        wait_until(munge.exists, "munged listens")
        self._daemon("slurmctld", "-D", "-i")
        self._daemon("slurmd", "-D", "-N", "localhost")
        wait_until(lambda: "idle" in self("sinfo", "-h", "-o", "%T", check=False), "Slurm is up")

    def __call__(self, *command, check=True):
        return subprocess.run(
            command, env=self.environment, check=check, capture_output=True, text=True
        ).stdout

    def jobs(self, name, form="%i", states="all"):
        """One line for each job of that name, in squeue's format."""
        return self("squeue", "-h", "-r", "-t", states, "-n", name, "-o", form).splitlines()

    def wait_for(self, name, states):
        """The id of the first job of that name, once it is in one of those states."""
        wait_until(lambda: self.jobs(name, states=states), f"a job {name} is {states}")
        return self.jobs(name, states=states)[0]

    def close(self):
        if len(self._processes) == 3:
            self("scancel", "--user=0", "--signal=KILL", check=False)
            wait_until(lambda: not self("squeue", "-h", check=False), "the jobs are gone")
        for process in reversed(self._processes):
            process.terminate()
            process.wait()

    def _configure(self):
        with (
            socket.create_server(("127.0.0.1", 0)) as one,
            socket.create_server(("127.0.0.1", 0)) as two,
        ):
            ports = [each.getsockname()[1] for each in (one, two)]
        # Each of its 8 CPUs may be a share of a real one. A job in `urgent` pre-empts one in `low`.
        (self.folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost=localhost(127.0.0.1)
            SlurmctldPort={ports[0]}
            SlurmdPort={ports[1]}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            SlurmUser=0
            SlurmdUser=0
            AuthInfo=socket={self.folder}/munge
            StateSaveLocation={self.folder}/state
            SlurmdSpoolDir={self.folder}/node
            SlurmctldPidFile={self.folder}/slurmctld.pid
            SlurmdPidFile={self.folder}/slurmd.pid
            MailProg=/bin/true
            MpiDefault=none
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
            SlurmdParameters=config_overrides
            PreemptType=preempt/partition_prio
            PreemptMode=CANCEL
            GresTypes=gpu
            NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:2
            PartitionName=main Nodes=localhost PriorityTier=2 PreemptMode=OFF Default=YES
            PartitionName=low Nodes=localhost PriorityTier=1
            PartitionName=urgent Nodes=localhost PriorityTier=3
        """)
        (self.folder / "gres.conf").write_text("Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")

    def _daemon(self, name, *arguments):
        # Slurm listens at the address of the machine's name, so the daemons get their own name.
        rename = ["unshare", "--uts", "sh", "-ec", 'hostname localhost; exec "$@"', "sh"]
        with (self.folder / f"{name}.out").open("w") as log:
            self._processes.append(
                subprocess.Popen(
                    [*rename, locate(name), *arguments],
                    env=self.environment,
                    cwd="/",
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            )


def locate(program):
    return shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")


@pytest.fixture(scope="session")
def slurm():
    if not is_privileged() or not all(map(locate, PROGRAMS)):
        pytest.skip("this test needs root and Slurm; see docs/development.md")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:
        cluster = Slurm(Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.close()
            for log in cluster.folder.glob("*.out"):
                print(log.name, log.read_text()[-3000:])
