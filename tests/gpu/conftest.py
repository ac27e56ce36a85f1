"""Everything in this folder needs a GPU, and is skipped without one."""

import ctypes
import functools
import sys

import pytest

from support.sshd import sshd  # noqa: F401


@functools.cache
def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


@pytest.fixture(autouse=True)
def gpu():
    if not has_gpu():
        pytest.skip("there is no GPU")


@pytest.fixture
def cases(build):
    return build / "samples" / "run-case"


@pytest.fixture
def python_sample(pytestconfig):
    """The command that runs one of samples/python/."""
    return lambda name: [sys.executable, pytestconfig.rootpath / "samples" / "python" / name]
