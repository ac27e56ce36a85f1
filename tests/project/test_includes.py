"""The check that includes run one way."""

import subprocess
import sys

import pytest


@pytest.fixture
def check(pytestconfig, tmp_path):
    def run(path, header):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(f"// A file.\n#include {header}\n")
        command = [sys.executable, pytestconfig.rootpath / "cmake/check_includes.py", path]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("cli/diff.cc", '"inspect/diff.h"'),
        ("recorder/agent/hooks.cc", "<cuda.h>"),
        ("replay/main.cc", '"recorder/snapshot/sweep.h"'),
        ("tests/formats/tape_test.cc", '"cli/command.h"'),
    ],
)
def test_an_include_that_runs_downwards_passes(check, path, header):
    assert check(path, header).returncode == 0


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("formats/tape.cc", '"inspect/diff.h"'),
        ("formats/tape.cc", '"../cli/command.h"'),
        ("inspect/diff.cc", "<recorder/agent/hooks.h>"),
        ("inspect/diff.cc", "<cuda.h>"),
        ("recorder/agent/hooks.cc", '"cli/command.h"'),
        ("replay/main.cc", '"recorder/agent/hooks.h"'),
        ("cli/diff.cc", '"tests/support/tape_builder.h"'),
    ],
)
def test_any_other_include_fails_with_its_place(check, path, header):
    result = check(path, header)
    assert result.returncode == 1
    assert f"{path}:2: includes {header[1:-1]}" in result.stderr
