"""warptape.exe under Wine. `./dev windows test` runs these."""

import pytest

from support.product import Warptape
from support.sshd import sshd  # noqa: F401


class UnderWine(Warptape):
    def command(self, *arguments):
        return ["wine", *super().command(*arguments)]


@pytest.fixture
def windows(build, tmp_path):
    return UnderWine(build / "windows/bin/warptape.exe", tmp_path)
