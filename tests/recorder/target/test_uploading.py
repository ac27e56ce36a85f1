"""Programs, libraries, data and sources go to the target, and results come back."""

import os
import random
import subprocess
from pathlib import Path

import pytest


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_an_uploaded_program_runs_and_is_removed(remote, sshd, tmp_path):
    write(tmp_path, {"my program": '#!/bin/sh\necho "$0"; pwd; exit 7'})
    path, folder = remote.record("--upload", "--", "./my program").stdout.splitlines()
    assert Path(path).is_relative_to(sshd.spool)
    assert not Path(path).exists()
    assert folder == str(sshd.home)


def test_a_missing_program_is_not_uploaded(remote, sshd):
    assert "./absent" in remote.record("--upload", "--", "./absent", status=127).stderr
    assert sshd.logins() == 0


def test_only_the_libraries_that_the_target_lacks_are_sent(remote, tmp_path):
    def build(output, source, *flags):
        command = ["x86_64-conda-linux-gnu-gcc", "-xc", "-", "-o", output, "-L.", *flags]
        subprocess.run(command, input=source, text=True, cwd=tmp_path / "lib", check=True)

    (tmp_path / "lib").mkdir()
    shared = ["-shared", "-fPIC"]
    build("libinner.so", "int inner() { return 3; }", *shared)
    build("libouter.so", "int inner(); int outer() { return inner() + 4; }", *shared, "-linner")
    source = (
        'int outer(), system(); int main() { system("ls ${LD_LIBRARY_PATH##*:}"); return outer(); }'
    )
    build("../program", source, "-w", "-louter", "-Wl,-rpath-link,.")
    remote.environment["LD_LIBRARY_PATH"] = str(tmp_path / "lib")

    assert remote.record("--upload", "--", "./program").stdout == "libinner.so\nlibouter.so\n"


def test_data_keeps_its_place_and_the_program_starts_beside_it(remote, tmp_path, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    write(tmp_path, {"in/a b.txt": "1", "in/unsent": "", "mesh/deep/c": "2", "mesh/empty": ""})
    write(elsewhere, {"far": "3"})
    data = ["--data", "in/a b.txt", "--data", "mesh/", "--data", elsewhere / "far"]
    result = remote("find . -type f | sort; cat in/* mesh/deep/c far", *data)
    assert result.stdout == "./far\n./in/a b.txt\n./mesh/deep/c\n./mesh/empty\n123"


@pytest.mark.parametrize("flag", ["--data", "--sync"])
def test_missing_data_is_reported_before_anything_runs(remote, sshd, flag):
    assert "absent: there is no such" in remote("true", flag, "absent", status=125).stderr
    assert sshd.logins() == 0


def test_a_second_sync_sends_only_changes_and_keeps_what_was_built(remote, link, tmp_path):
    sources = tmp_path / "project"
    write(sources, {"edited": "old", "removed": ""})
    (sources / "large").write_bytes(random.Random(1).randbytes(1 << 20))
    flags = ["--force", "--sync", sources, "--build", "echo building; cat edited >> built"]
    first = remote("stat -c %y large", *flags)
    sent = link.bytes["up"]

    write(sources, {"edited": "new"})
    (sources / "removed").unlink()
    second = remote("stat -c %y large; ls; cat built", *flags)

    assert second.stdout == first.stdout + "built\nedited\nlarge\noldnew"
    assert second.stderr.startswith("building\n")
    assert link.bytes["up"] - sent < 50_000


def test_sync_leaves_out_what_git_ignores_and_keeps_scripts_runnable(remote, tmp_path):
    sources = tmp_path / "project"
    write(sources, {".gitignore": "secret", "secret": "", "sub/list": "#!/bin/sh\nls -A; exit 7"})
    (sources / "sub/list").chmod(0o755)
    subprocess.run(["git", "init", "-q", sources], check=True)
    assert remote.record("--sync", sources, "--", "sub/list").stdout == ".gitignore\nsub\n"


def test_two_runs_do_not_share_a_synchronised_folder(remote, tmp_path):
    write(tmp_path, {"project/file": ""})
    first = remote.start("echo running; cat", "--sync", "project")
    first.stdout.readline()
    assert "another run is using" in remote("true", "--sync", "project", status=125).stderr
    first.communicate()
    assert first.returncode == remote.DONE


@pytest.mark.parametrize("flag", ["--cuda=", "--env=CUDA_HOME="])
def test_a_build_finds_a_toolkit_that_is_not_on_the_path(remote, sshd, flag):
    write(sshd.home, {"kit/bin/kitcc": "#!/bin/sh\necho compiled"})
    (sshd.home / "kit/bin/kitcc").chmod(0o755)
    result = remote("echo $CUDA_HOME", f"{flag}{sshd.home}/kit", "--build", "kitcc")
    assert result.stderr.startswith("compiled\n")
    assert result.stdout == f"{sshd.home}/kit\n"


def test_a_wrong_toolkit_folder_is_refused(remote):
    [message] = remote("true", "--cuda", "/absent", status=125).stderr.splitlines()
    assert "/absent is no CUDA toolkit" in message


def test_a_failed_build_stops_the_run(remote, sshd):
    result = remote("echo ran", "--build", "echo no rule; exit 2", status=125)
    assert result.stdout == ""
    assert result.stderr == "no rule\nwarptape: the build failed with status 2\n"
    assert remote.files() == []
    assert sshd.runs() == []


def test_results_come_back_and_a_missing_one_is_named(remote, sshd, tmp_path):
    (sshd.home / "job").mkdir()
    fetch = ["--fetch", "out/-sum.txt", "--fetch", "absent", "--fetch", "empty"]
    result = remote("mkdir out; echo 42 > out/-sum.txt; : > empty", "--cwd", "job", *fetch)
    assert (tmp_path / "-sum.txt").read_text() == "42\n"
    assert remote.files() == ["-sum.txt", "empty", "run.wtape"]
    assert f"cannot fetch absent: {os.strerror(2)}" in result.stderr


def test_a_result_does_not_overwrite_without_force(remote, tmp_path):
    write(tmp_path, {"log": "precious"})
    assert "log exists" in remote("echo new > log", "--fetch", "log", status=125).stderr
    remote("echo new > log", "--fetch", "log", "--force")
    assert (tmp_path / "log").read_text() == "new\n"
