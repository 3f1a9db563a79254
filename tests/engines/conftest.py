import pytest

from opreplay_engines.paths import Paths
from support.modelled import SOURCE


@pytest.fixture(scope="session")
def modelled_pack(pack_of):
    return pack_of(SOURCE)


@pytest.fixture(scope="module")
def modelled(modelled_pack):
    with Paths(modelled_pack) as paths:
        yield paths


@pytest.fixture(scope="module")
def shipped(shipped_pack):
    with Paths(shipped_pack) as paths:
        yield paths
