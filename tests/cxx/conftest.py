import pytest

from opreplay.build import build_pack


@pytest.fixture(scope="session")
def cxx_pack(tmp_path_factory, _private_cache):
    return lambda *sources: build_pack(sources, tmp_path_factory.mktemp("cxx") / "pack")
