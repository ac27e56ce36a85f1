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


def pytest_addoption(parser):
    parser.addoption("--sanitized", action="store_true", help="run build/sanitize's warptape")
    parser.addoption("--refresh", action="store_true", help="rewrite the output that docs show")


@pytest.fixture(scope="session")
def sanitized(pytestconfig):
    return pytestconfig.getoption("sanitized")


@pytest.fixture(scope="session")
def build():
    """The folder that holds bin/, lib/ and the built samples/."""
    return Path(os.environ.get("WARPTAPE_BUILD", ROOT / "build"))


@pytest.fixture(scope="session")
def tapes():
    return ROOT / "samples" / "tapes"


@pytest.fixture(scope="session")
def executable(build, sanitized):
    """The warptape that is under test."""
    return build / ("sanitize/bin/warptape" if sanitized else "bin/warptape")


@pytest.fixture
def warptape(executable, tmp_path):
    return Warptape(executable, tmp_path)
