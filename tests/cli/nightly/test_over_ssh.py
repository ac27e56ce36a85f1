"""Nights on a real sshd, whose login cannot see the checkout."""

import json
import socket
import subprocess

MIB = 1 << 20


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_a_cut_night_arrives_whole_and_the_next_costs_under_a_fiftieth(suite, sshd, link, warptape):
    suite.write('[[target]]\nhost = "far"', heat="")
    suite.program("heat", "16")
    link.cuts["down"] = [6 * MIB]
    suite("--approve")
    assert link.cuts["down"] == []
    warptape("archive", "verify", suite.archive)
    sent, stored = dict(link.bytes), size_of(suite.archive)
    assert min(sent["down"], stored) > 16 * MIB

    assert suite.verdicts() == {"heat": "same"}
    assert sum(link.bytes.values()) - sum(sent.values()) < 0.02 * sent["down"]
    assert size_of(suite.archive) - stored < 0.02 * stored
    assert sshd.runs() == []


def test_a_dead_target_stops_no_other_and_does_not_pass(suite, sshd, link):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        sshd.add_host("gone", f"Port {closed.getsockname()[1]}")
        hosts = ["far", "gone", "-oProxyCommand=touch planted", "local"]
        suite.write("".join(f'[[target]]\nhost = "{host}"\n' for host in hosts), heat="")
        suite("--approve", status=2)
    cases = {case["target"]: case for case in suite.last["cases"]}
    assert [cases[host]["verdict"] for host in hosts] == [
        "approved",
        "untested",
        "untested",
        "approved",
    ]
    assert "Connection refused" in cases["gone"]["lines"][0]
    assert not (suite.folder / "planted").exists()


def test_paths_arguments_and_variables_stay_text(suite, sshd, link):
    words = ["two words", "it's", '"', "$(touch planted)", "-o", "", "[1,2]", "é"]
    program, data = "-it's $(a) b/run me", '-in "put'
    check = f'printf "%s\\0" "$@" "$V" "$(cat ./-in*)" > {sshd.home}/seen'
    suite.program(program, before=check)
    (suite.folder / data).write_text("data")
    case = f"run = {json.dumps([program, *words])}\nfiles = {json.dumps([data])}\nenv.V = '$HOME'"
    suite.write("[[target]]\nhost = 'far'\nspool = \"it's $(id)\"", odd=case)
    suite("--approve")
    assert (sshd.home / "seen").read_text().split("\0")[:-1] == [*words, "$HOME", "data"]


def test_a_build_on_the_target_is_kept_and_captured_against_the_next(suite, sshd, link):
    build = '[[build]]\nname = "b"\nsync = true\nfolder = "out"\n'
    build += 'command = "install -D source out/heat"'
    suite.program("source")
    suite.write(
        f'record.level = "fingerprint"\n[[target]]\nhost = "far"\n{build}',
        heat='run = ["{build}/heat"]',
    )
    suite("--approve")
    suite.program("source", "bug")
    heat = suite(status=1)["heat"]
    assert (heat["verdict"], heat["diff"]["first_divergence"]["cause"]) == ("regression", "code")
    assert not (suite.folder / "out").exists()
    assert not list(sshd.spool.rglob("_warptape-archive"))


def test_a_case_whose_files_another_run_replaced_is_untested(suite, sshd, link):
    suite.write('[[target]]\nhost = "far"', heat="")
    suite.program("heat", before='echo other > "$PWD.synchronised"')
    assert "another run has changed" in suite("--approve", status=2)["heat"]["lines"][0]


def test_a_changed_library_is_sent_again_and_the_baseline_keeps_its_own(suite, link):
    def build(output, source, *flags):
        command = ["x86_64-conda-linux-gnu-gcc", "-w", "-xc", "-", "-o", output, "-L.", *flags]
        subprocess.run(command, input=source, text=True, cwd=suite.folder, check=True)

    def build_library(behaviour):
        build("libkernels.so", f'char* kernels() {{ return "{behaviour}"; }}', "-shared", "-fPIC")

    build_library("good")
    main = 'char* kernels(); int main() { execl("./made-up", "made-up", kernels(), (char*)0); }'
    build("heat", "#include <unistd.h>\n" + main, "-lkernels")
    suite.write('record.level = "fingerprint"\n[[target]]\nhost = "far"', heat="")
    suite("--approve")
    build_library("bug")
    heat = suite(status=1)["heat"]
    assert (heat["verdict"], heat["diff"]["first_divergence"]["cause"]) == ("regression", "code")
