"""A real sshd on loopback, whose login cannot see the checkout.

It has its own users, keys and configuration, and touches nothing of the machine's.
"""

import os
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support.kills import Family
from support.namespace import empty_disk, is_privileged, leave_room, with_mounts

# Inside the login: the installation that sshd comes from, which may lie in the checkout.
TOOLS = "/var/tools"


def wait_until(condition, what):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.01)


class Sshd:
    # For --target. Its users are `tester`, the default, with bash, and `csh`, with tcsh.
    host = "gpubox"
    # Inside the login: an empty file system, which `leave_room` shrinks.
    small_disk = "/var/small"

    def __init__(self, folder, hidden, variables=None):
        sanitizers = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        # All that runs through a login, or with `environment`.
        self.family = Family()
        self.variables = sanitizers | (variables or {}) | self.family.variables
        self.folder = folder
        self.home = folder / "home"
        self.spool = self.home / ".cache" / "warptape"
        self.log = folder / "log"
        self.tools = Path(shutil.which("sshd") or pytest.fail("sshd is not on the PATH")).resolve()
        self.tools = self.tools.parent.parent
        self.home.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as reservation:
            self.port = reservation.getsockname()[1]
        for key in ("host_key", "user_key"):
            command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(command, check=True)
        self._configure_server()
        self._configure_client()
        self.environment = os.environ | {
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
            "XDG_CONFIG_HOME": str(folder / "config"),
            **self.family.variables,
        }
        self._start(hidden)
        self._earlier_logins = 0

    def install(self, warptape):
        """Puts the bundle in the spool, which is most of the cost of a test that has to send it."""
        sent_once = self.folder.parent / "bundles"
        if sent_once.exists():
            shutil.copytree(sent_once, self.spool / "bundles", copy_function=os.link)
            return
        arguments = ["record", "--target", self.host, "-o", self.folder / "first.wtape"]
        warptape(*arguments, "--", "false", status=1, env=self.environment)
        shutil.copytree(self.spool / "bundles", sent_once, copy_function=os.link)
        self._earlier_logins = self.logins()

    def uninstall(self):
        shutil.rmtree(self.spool)

    def leave_room(self, room):
        leave_room(self._process.pid, self.small_disk, room)

    def add_host(self, name, *settings):
        """Another name for this server in the client's configuration. Returns it."""
        config = self.folder / "ssh_config"
        config.write_text("\n".join([f"Host {name}", *settings, config.read_text()]))
        return name

    def logins(self):
        return self.log.read_text().count("Accepted publickey") - self._earlier_logins

    def runs(self):
        """The files of the runs that have not been collected."""
        return [*self.spool.glob("runs/*"), *self.spool.glob("starting/*")]

    def close(self):
        self._process.terminate()
        self._process.wait()
        self.family.close()

    def _configure_server(self):
        user = 0 if is_privileged() else 1000
        (self.folder / "passwd").write_text(
            f"tester:*:{user}:{user}::{self.home}:/bin/bash\n"
            f"csh:*:{user}:{user}::{self.home}:{TOOLS}/bin/tcsh\n"
            "sshd:*:65534:65534::/var/empty:/bin/false\n"
        )
        # In a container, this is often the only way to the GPU driver.
        libraries = os.environ.get("LD_LIBRARY_PATH", "")
        more = " ".join(f'"{name}={value}"' for name, value in self.variables.items())
        (self.folder / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey "{self.folder}/host_key"
            AuthorizedKeysFile "{self.folder}/user_key.pub"
            AuthenticationMethods publickey
            PidFile none
            Subsystem sftp internal-sftp
            StrictModes no
            PerSourcePenalties no
            SshdSessionPath {TOOLS}/libexec/sshd-session
            SshdAuthPath {TOOLS}/libexec/sshd-auth
            SetEnv PATH=/usr/bin:/bin "LD_LIBRARY_PATH={libraries}" {more}
        """)

    def _configure_client(self):
        public_key = (self.folder / "host_key.pub").read_text()
        (self.folder / "known_hosts").write_text(f"{self.host} {public_key}")
        (self.folder / "ssh_config").write_text(f"""
            Host *
            HostName 127.0.0.1
            Port {self.port}
            User tester
            HostKeyAlias {self.host}
            IdentityFile "{self.folder}/user_key"
            IdentityAgent none
            Ciphers aes128-gcm@openssh.com
            UserKnownHostsFile "{self.folder}/known_hosts"
            StrictHostKeyChecking yes
        """)
        # ssh takes the home folder from the user database, so $HOME cannot point it elsewhere.
        command = shlex.join([f"{self.tools}/bin/ssh", "-F", f"{self.folder}/ssh_config"])
        wrapper = self.folder / "bin" / "ssh"
        wrapper.parent.mkdir()
        wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        wrapper.chmod(0o755)

    def _start(self, hidden):
        mounts = [
            empty_disk("/var", "1m"),
            ["mkdir", "/var/empty", self.small_disk, TOOLS],
            empty_disk(self.small_disk, "512m"),
            ["mount", "--rbind", self.tools, TOOLS],
            ["mount", "--bind", self.folder / "passwd", "/etc/passwd"],
            *(["mount", "-t", "tmpfs", "none", path] for path in hidden),
        ]
        # A mere namespace's root cannot change users, which sshd tries only when it is root.
        as_user = [] if is_privileged() else ["unshare", "--map-user=1000", "--map-group=1000"]
        sshd = [*as_user, f"{TOOLS}/bin/sshd", "-D", "-e", "-f", self.folder / "sshd_config"]
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                with_mounts(mounts, sshd), cwd="/", stdin=subprocess.DEVNULL, stderr=log
            )
        wait_until(
            lambda: "listening" in self.log.read_text() or self._process.poll() is not None,
            "sshd listens",
        )
        assert self._process.poll() is None, self.log.read_text()


@pytest.fixture
def sshd(tmp_path_factory, pytestconfig):
    server = Sshd(tmp_path_factory.mktemp("sshd"), hidden=[pytestconfig.rootpath])
    yield server
    server.close()
    print(server.log.read_text())
