import psycopg
import pytest

from opreplay.build import build_pack
from opreplay_database.connect import connect
from opreplay_runtime.installed import installed
from support.clusters import running
from support.logs import KEY
from support.misbehaving import MISBEHAVE
from support.twins import twins_in

OWN_OPERATORS = (
    '#include <stdlib.h>\n#include "operator.h"\n'
    + MISBEHAVE
    + "op_status pick(bool first, int16_t a, int16_t b, int16_t *out) { *out = first ? a : b; return OP_OK; }\n"
    + "op_status half(int32_t a, int32_t *out) { *out = a / 2; return a % 2 ? OP_NULL : OP_OK; }\n"
    + 'op_status is_big(int32_t a, bool *out) { if (a < 0) op_raise(op_status_of_sqlstate("22023")); *out = a > 4; return a % 2 ? OP_NULL : OP_OK; }\n'
)


def pytest_collection_modifyitems(items):
    for item in items:
        if "postgres" in item.path.parts[-2:]:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def database_pack(tmp_path_factory):
    """The shipped operators, and a user's own."""
    folder = tmp_path_factory.mktemp("database-pack")
    (folder / "own.c").write_text(OWN_OPERATORS)
    shipped = sorted(installed("share/operators").glob("*.c"))
    return build_pack([*shipped, folder / "own.c"], folder / "pack")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, database_pack):
    with running(tmp_path_factory.mktemp("cluster"), database_pack, admin=True) as started:
        yield started


@pytest.fixture
def owner(cluster):
    """Has the key. What it creates goes into a schema of its own, which is dropped afterwards."""
    with connect(cluster, KEY) as connection:
        connection.execute("CREATE SCHEMA owner")
        yield connection
    with psycopg.connect(cluster.url(), autocommit=True) as connection:
        connection.execute("DROP SCHEMA owner CASCADE")


@pytest.fixture
def superuser(cluster, owner):
    """Has no key."""
    with psycopg.connect(cluster.url("postgres"), autocommit=True) as connection:
        connection.execute("SET search_path = owner, opreplay")
        yield connection


@pytest.fixture
def twins(cluster):
    with twins_in(cluster) as both:
        yield both
