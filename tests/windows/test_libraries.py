"""The C++ tests of formats/ and inspect/, with their files in a folder of a non-ASCII name."""

import os

import pytest

from support.installed import run

# What only POSIX has, and a test that takes minutes to open its files under Wine.
LEFT_OUT = ["File.OnlyTheOwner*", "File.AFullDisk*"]


@pytest.mark.parametrize("program", ["formats_test", "inspect_test"])
def test_it_passes_under_wine(build, program):
    folder = build / "windows/größe 温度"
    folder.mkdir(exist_ok=True)
    run("wine", "reg", "add", r"HKCU\Environment", "/f", "/v", "TMP", "/d", f"Z:{folder}")
    os.utime(folder, (0, 0))
    output = run(
        *("wine", build / f"windows/tests/bin/{program}.exe", "--gtest_brief=1"),
        f"--gtest_filter=-{':'.join(LEFT_OUT)}",
        errors="replace",
        timeout=600,
    )
    assert "[  PASSED  ]" in output
    assert folder.stat().st_mtime != 0, "the tests kept their files somewhere else"
