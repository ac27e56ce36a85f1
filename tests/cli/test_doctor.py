"""`doctor` on any machine. What it says of a working GPU is tested in tests/gpu."""

import json
import os
import shutil
import subprocess

import pytest

from support.sshd import sshd  # noqa: F401

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
NO_TOOLKIT = NO_GPU | {"PATH": "/nonexistent", "CUDA_HOME": "/nonexistent"}


def doctor(warptape, *arguments, env=NO_TOOLKIT):
    report = json.loads(warptape("doctor", "--json", *arguments, status=2, env=env).stdout)
    return report, {check["name"]: check for check in report["checks"]}


def statuses(checks, *names):
    return [checks[name]["status"] for name in names]


def test_without_a_gpu_it_tries_the_rest_and_skips_what_needs_one(warptape, tmp_path):
    report, checks = doctor(warptape, env=os.environ | NO_GPU)
    assert [report[f"can_{verb}"] for verb in ("record", "break", "replay")] == [False] * 3
    assert checks["driver"]["status"] == "failed"
    assert set(statuses(checks, "record", "cupti", "replay", "ipc", "debugging")) == {"skipped"}
    assert statuses(checks, "cuda-gdb", "nvdisasm") == ["ok", "ok"]
    assert str(tmp_path) in checks["disk"]["detail"]
    for check in checks.values():
        assert bool(check["remedy"]) == (check["status"] in ("failed", "limited"))
    assert list(tmp_path.iterdir()) == []


def test_the_text_ends_with_the_answer(warptape):
    lines = warptape("doctor", status=2, env=NO_TOOLKIT).stdout.splitlines()
    assert lines[-1] == "This machine cannot record, cannot break and cannot replay."
    assert lines[lines.index(next(n for n in lines if " cuda-gdb " in n)) + 1].endswith("CUDA_HOME")


def test_a_tool_that_is_there_but_broken_fails_with_its_own_words(warptape, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cuda-gdb").write_text("#!/bin/sh\necho libncursesw is missing >&2\nexit 127\n")
    (tmp_path / "bin/nvdisasm").write_text("#!/bin/sh\n")
    for tool in (tmp_path / "bin").iterdir():
        tool.chmod(0o755)
    _, checks = doctor(warptape, env=NO_TOOLKIT | {"CUDA_HOME": str(tmp_path)})
    assert statuses(checks, "cuda-gdb", "nvdisasm", "compute-sanitizer") == ["failed"] * 3
    assert checks["cuda-gdb"]["detail"].endswith("libncursesw is missing")
    assert checks["nvdisasm"]["detail"].endswith("printed no listing")


def test_a_driver_that_loads_but_runs_nothing_fails(warptape, build):
    folder = build / "tests/recorder/stand-in"
    _, checks = doctor(warptape, env=NO_TOOLKIT | {"LD_LIBRARY_PATH": str(folder)})
    assert checks["driver"]["detail"] == "libcuda.so.1 has no cuInit"


# Installs a seccomp filter under which ptrace (101 on x86-64) gives EPERM, as containers do.
WITHOUT_PTRACE = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 101), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(rules))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_ptrace_is_really_tried(warptape):
    assert doctor(warptape)[1]["ptrace"]["status"] in ("ok", "limited")
    command = [shutil.which("python3"), "-c", WITHOUT_PTRACE, *warptape.command("doctor")]
    text = subprocess.run(command, env=NO_TOOLKIT, capture_output=True, text=True, check=False)
    assert "failed   ptrace             a debugger may not attach" in text.stdout


def test_a_program_gives_its_architectures_and_debug_information(warptape, build):
    report, checks = doctor(warptape, build / "samples/heat-good")
    built_for = report["program"]["architectures"]
    assert (built_for["sm_90"], built_for["compute_120"], "sm_86" in built_for) == (1, 1, False)
    assert report["program"]["debug_information"] == {"variables": 1}
    assert statuses(checks, "program", "architectures", "debug-information") == ["ok"] * 3
    for program, level, advice in (("run-case", "lines", "-G"), ("nested", "none", "-lineinfo")):
        report, checks = doctor(warptape, build / "samples" / program)
        assert list(report["program"]["debug_information"]) == [level]
        assert advice in checks["debug-information"]["remedy"]
    report, _ = doctor(warptape, build / "tests/recorder/size.fatbin")
    assert list(report["program"]["architectures"]) == ["sm_80", "sm_86", "compute_86"]


@pytest.mark.parametrize("packing", ["speed", "size"])
def test_a_module_that_claims_a_false_size_is_refused(warptape, build, tmp_path, packing):
    data = bytearray((build / f"tests/recorder/{packing}.fatbin").read_bytes())
    data[72:80] = (2**29).to_bytes(8, "little")
    (tmp_path / "code").write_bytes(data)
    assert "claims the wrong size" in warptape("doctor", "code", status=2, env=NO_TOOLKIT).stderr


def test_programs_that_hold_no_gpu_code_or_are_not_there(warptape, tmp_path):
    (tmp_path / "train.py").write_text("import torch\n")
    assert "name the library" in doctor(warptape, "train.py")[1]["program"]["remedy"]
    _, checks = doctor(warptape, "true", env=NO_TOOLKIT | {"PATH": "/usr/bin:/bin"})
    assert checks["architectures"]["detail"] == "it holds no GPU code itself"
    result = warptape("doctor", "absent", status=2)
    assert (result.stdout, "cannot open absent" in result.stderr) == ("", True)


@pytest.mark.skipif(not shutil.which("ldconfig", path="/sbin"), reason="there is no ldconfig")
def test_a_statically_linked_program_cannot_be_recorded(warptape):
    check = doctor(warptape, "/sbin/ldconfig")[1]["program"]
    assert (check["status"], check["detail"]) == ("failed", "/sbin/ldconfig is statically linked")


def test_a_target_is_tried_over_there(warptape, sshd, build):  # noqa: F811
    where = ["--target", sshd.host]
    program = build / "samples/heat-good"
    shutil.copy(program, sshd.home / "my heat")
    report, checks = doctor(warptape, *where, "my heat", env=sshd.environment)
    assert report["program"]["debug_information"] == {"variables": 1}
    assert "/.cache/warptape/" in checks["disk"]["detail"]
    small = ["--folder", sshd.small_disk, "--upload", program]
    report, checks = doctor(warptape, *where, *small, env=sshd.environment)
    assert (report["program"]["path"], checks["disk"]["status"]) == ("heat-good", "limited")
    _, checks = doctor(warptape, "--folder", "absent")
    assert checks["disk"]["status"] == "failed"
