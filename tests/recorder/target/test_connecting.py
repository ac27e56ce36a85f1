"""Reaching a target, and what is said when that fails."""

import os
import socket
import time

import pytest


def test_a_run_takes_one_login_and_leaves_only_the_tape_and_the_bundle(remote, sshd):
    remote("true")
    assert remote.files() == ["run.wtape"]
    assert remote.tape.stat().st_mode & 0o777 == 0o600
    assert remote.tape_is_whole()
    assert sshd.logins() == 1
    assert sshd.runs() == []


def test_the_bundle_is_sent_once(remote, sshd, link):
    sshd.uninstall()
    remote("true")
    first = link.bytes["up"]
    remote("true", "--force")
    assert first > remote.warptape.path.stat().st_size
    assert link.bytes["up"] - first < 50_000


def test_half_a_bundle_is_never_used_and_the_whole_is_sent_again(remote, sshd, link):
    sshd.uninstall()
    link.cuts["up"] = [remote.warptape.path.stat().st_size // 2]
    assert "reconnecting" in remote("true").stderr
    sshd.family.assert_nothing_left()
    assert len(list(sshd.spool.glob("bundles/*"))) == 1


def test_installing_removes_what_a_killed_shell_left_and_bundles_long_unused(remote, sshd):
    sshd.uninstall()
    ages = {"used": 29, "unused": 32, "arriving.1": 0.5, "half.2": 1.5}
    for name, days in ages.items():
        (sshd.spool / "bundles" / name).mkdir(parents=True)
        os.utime(sshd.spool / "bundles" / name, 2 * (time.time() - days * 86400,))
    remote("true")
    left = [name for name in ages if (sshd.spool / "bundles" / name).exists()]
    assert left == ["used", "arriving.1"]


def test_a_jump_host_and_settings_for_interactive_use_come_from_sshs_configuration(remote, sshd):
    sshd.add_host("gateway")
    remote.host = sshd.add_host("inner", "ProxyJump gateway", "RequestTTY force", "RemoteCommand w")
    assert remote("echo hello").stdout == "hello\n"
    assert sshd.logins() == 2


def test_an_unknown_host_key_is_refused(remote, sshd):
    remote.host = sshd.add_host("stranger", "HostKeyAlias stranger")
    assert "Host key verification failed" in remote("true", status=125).stderr


def test_an_unreachable_host_is_named_and_the_old_tape_stays(remote, sshd):
    remote.tape.write_text("precious")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        remote.host = sshd.add_host("gone", f"Port {closed.getsockname()[1]}")
        [message] = remote("true", "--force", status=125).stderr.splitlines()
    assert "cannot log in to gone" in message
    assert "Connection refused" in message
    assert remote.tape.read_text() == "precious"
    assert remote.files() == ["run.wtape"]


@pytest.mark.parametrize("host", ["-oProxyCommand=touch planted", "$(touch planted)"])
def test_a_host_stays_text(warptape, sshd, host):
    result = warptape("record", f"--target={host}", "--", "true", status=125, env=sshd.environment)
    assert f"cannot log in to {host}" in result.stderr
    assert not list(warptape.folder.iterdir())


def test_a_machine_without_ssh_is_told_so(remote, tmp_path):
    remote.environment["PATH"] = str(tmp_path)
    assert "ssh is not on the PATH" in remote("true", status=125).stderr


def test_a_missing_program_exits_127_and_the_old_tape_stays(remote, sshd):
    remote.tape.write_text("precious")
    [message] = remote.record("--force", "--", "./absent", status=127).stderr.splitlines()
    assert "./absent" in message
    assert remote.tape.read_text() == "precious"
    assert sshd.runs() == []


def test_an_existing_tape_is_refused_before_anything_runs(remote, sshd):
    remote.tape.write_text("precious")
    assert "--force" in remote("true", status=125).stderr
    assert sshd.logins() == 0


def test_the_spool_folder_stays_text(remote, sshd):
    sshd.uninstall()
    remote("true", "--spool", "it's-$(id)")
    assert (sshd.home / "it's-$(id)/bundles").is_dir()
    assert not sshd.spool.exists()


@pytest.fixture
def targets_file(sshd):
    path = sshd.folder / "config/warptape/targets.toml"
    path.parent.mkdir(parents=True)
    return path


def test_a_named_target_gives_defaults_that_the_command_line_overrides(remote, sshd, targets_file):
    targets_file.write_text(f"""
        [lab]
        host = "csh@{sshd.host}"
        spool = "~/scratch"
        cwd = "/usr"
        env = {{ A = "file", B = "file" }}
    """)
    remote.host = "lab"
    assert remote("echo $USER $PWD $A $B", "--env", "B=flag").stdout == "csh /usr file flag\n"
    assert (sshd.home / "scratch/bundles").is_dir()


@pytest.mark.parametrize(
    ("line", "cause"), [("hots = 'a'", "'hots'"), ("host = 1", "string"), ("host =", "value")]
)
def test_a_mistake_in_the_targets_file_is_reported_with_its_line(remote, targets_file, line, cause):
    targets_file.write_text(f"[lab]\n{line}\n")
    message = remote("true", status=125).stderr
    assert f"{targets_file}:2:" in message
    assert cause in message
