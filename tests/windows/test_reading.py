"""Windows reads a tape exactly as Linux does."""

import numpy as np
import pytest


@pytest.fixture
def arrays(warptape, tmp_path):
    values = np.random.default_rng(1).normal(size=100_000).astype(np.float32)
    for name in ("größe", "温度"):
        np.save(tmp_path / f"{name}.npy", values)
        warptape("import", f"{name}.npy", "-o", f"{name}.wtape")
        values[1023::1024] *= 2


@pytest.mark.usefixtures("arrays")
@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("info größe.wtape --json", 0),
        ("list größe.wtape", 0),
        ("verify 温度.wtape", 0),
        ("diff größe.wtape 温度.wtape", 1),
        ("diff größe.wtape 温度.wtape --json", 1),
        ("info größe.npy", 2),
    ],
)
def test_reports_are_the_same_bytes(warptape, windows, command, status):
    ours, theirs = (run(*command.split(), status=status, text=False) for run in (warptape, windows))
    assert (theirs.stdout, theirs.stderr) == (ours.stdout, ours.stderr)


@pytest.mark.usefixtures("arrays")
def test_a_tape_written_on_windows_is_read_on_linux(warptape, windows):
    windows("import", "温度.npy", "-o", "ñ.wtape")
    assert warptape.json("diff", "温度.wtape", "ñ.wtape")["verdict"] == "same"
    assert "--force" in windows("import", "温度.npy", "-o", "ñ.wtape", status=2).stderr
