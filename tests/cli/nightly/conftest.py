import pytest

from support.link import Link
from support.namespace import small  # noqa: F401
from support.sshd import sshd  # noqa: F401
from support.suites import Suite


@pytest.fixture
def suite(warptape, build):
    return Suite(warptape, build)


@pytest.fixture
def link(suite, sshd):  # noqa: F811
    """The way to the host "far", which can fail."""
    sshd.install(suite.warptape)
    suite.environment = sshd.environment
    relay = Link(sshd.port)
    sshd.add_host("far", f"Port {relay.port}")
    yield relay
    relay.close()


def pytest_collection_modifyitems(items):
    """Slurm notices a time limit only every 30 s, so all other tests run while it gets there."""
    items.sort(key=lambda item: item.name == "test_a_job_that_slurm_times_out_is_reported_as_such")
