"""How ./dev sets up .env/, with a stand-in for the installer and for the server that offers it."""

import functools
import hashlib
import http.server
import shutil
import subprocess
import threading

import pytest

INSTALLER = b"""#!/usr/bin/env bash
echo "${0##*/} $2" >> calls
mkdir -p .env/conda-meta
[[ ! -e broken ]]
"""
BASIC_TOOLS = "bash chmod cmp cp curl mkdir mv realpath rm sha256sum uname"


class Checkout:
    """An environment.yml on a machine that has only the basic tools."""

    def __init__(self, script, folder, url):
        self.script = script
        self.folder = folder
        self.tools = folder / "bin"
        self.tools.mkdir()
        for tool in BASIC_TOOLS.split():
            (self.tools / tool).symlink_to(shutil.which(tool))
        (folder / "environment.yml").write_text("dependencies: [cmake]\n")
        self.environment = {
            "PATH": str(self.tools),
            "MICROMAMBA_URL": url,
            "MICROMAMBA_SHA256": hashlib.sha256(INSTALLER).hexdigest(),
        }

    def set_up(self):
        options = {"cwd": self.folder, "env": self.environment, "text": True}
        return subprocess.run([self.script], capture_output=True, check=False, **options)

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


@pytest.fixture
def checkout(pytestconfig, tmp_path):
    (tmp_path / "release").write_bytes(INSTALLER)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/release"
        yield Checkout(pytestconfig.rootpath / "cmake/environment.sh", tmp_path, url)
        server.shutdown()


def test_without_an_installer_micromamba_is_fetched_into_the_checkout(checkout):
    assert checkout.set_up().returncode == 0
    assert (checkout.folder / ".tools/micromamba").read_bytes() == INSTALLER
    assert checkout.calls() == ["micromamba create"]


def test_a_download_with_another_checksum_is_neither_run_nor_kept(checkout):
    del checkout.environment["MICROMAMBA_SHA256"]
    result = checkout.set_up()
    assert result.returncode == 1
    assert "checksum" in result.stderr
    assert not list((checkout.folder / ".tools").iterdir())
    assert not (checkout.folder / "calls").exists()


def test_a_failed_download_says_what_to_install(checkout):
    (checkout.folder / "release").unlink()
    result = checkout.set_up()
    assert result.returncode == 1
    assert "Install micromamba, mamba or conda" in result.stderr


@pytest.mark.parametrize("name", ["micromamba", "mamba", "conda"])
def test_an_installer_on_the_path_is_used(checkout, name):
    (checkout.tools / name).write_bytes(INSTALLER)
    (checkout.tools / name).chmod(0o755)
    assert checkout.set_up().returncode == 0
    assert checkout.calls() == [f"{name} create"]
    assert not (checkout.folder / ".tools").exists()


def test_the_environment_is_updated_only_when_its_file_changes(checkout):
    checkout.set_up()
    checkout.set_up()
    (checkout.folder / "environment.yml").write_text("dependencies: [cmake, ninja]\n")
    checkout.set_up()
    assert checkout.calls() == ["micromamba create", "micromamba update"]


def test_a_failed_installation_is_taken_up_again(checkout):
    (checkout.folder / "broken").touch()
    assert checkout.set_up().returncode != 0
    (checkout.folder / "broken").unlink()
    assert checkout.set_up().returncode == 0
    assert checkout.calls() == ["micromamba create", "micromamba update"]
