"""What the end-to-end tests share. They run from a checkout and from the GPU kit alike."""

import os
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.product import Warptape  # noqa: E402

ROOT = Path(__file__).resolve().parent.parent

# A shell starts background jobs with SIGINT ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def build():
    """The folder that holds bin/, lib/ and the built samples/."""
    return Path(os.environ.get("WARPTAPE_BUILD", ROOT / "build"))


@pytest.fixture(scope="session")
def tapes():
    return ROOT / "samples" / "tapes"


@pytest.fixture
def warptape(build, tmp_path):
    return Warptape(build / "bin" / "warptape", tmp_path)
