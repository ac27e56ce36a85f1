import pytest

from support.manual import PAGES, commands_and_options


@pytest.fixture(params=PAGES, ids=lambda path: path.stem)
def page(request):
    return request.param


@pytest.fixture(scope="session")
def commands(executable):
    return dict(commands_and_options(executable))
