import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from opreplay_database.client import connect
from opreplay_database.service import server_of
from opreplay_database.viewers import granting
from support.clusters import running
from support.logs import KEY, key_file
from support.proxies import proxy

RULES = """
[columns]
"people.phone" = { rule = "partial", keep_last = 4 }
"people.age" = { rule = "bucket", size = 10 }
"people.code" = "pseudonym"
"open.*" = "public"
"open.tax_id" = { rule = "hide", formerly = [] }
"open.card" = { rule = "partial", keep_last = 2, formerly = [] }
"doubted.*" = "public"
"doubted.social_security_no" = "hide"
"""


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "viewers" and "shipped_pack" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, shipped_pack):
    """SQL lets the role `clerk` do anything with the owner's tables, and become the owner."""
    with running(tmp_path_factory.mktemp("viewers") / "db", shipped_pack, admin=True) as cluster:
        with psycopg.connect(cluster.url("postgres"), autocommit=True) as superuser:
            superuser.execute("CREATE ROLE clerk LOGIN IN ROLE owner")
            superuser.execute("ALTER SYSTEM SET fsync = off")
        server_of(cluster).reload()
        yield cluster


@pytest.fixture(scope="session")
def address(cluster):
    """The owner's."""
    (rules := cluster.folder.parent / "rules.toml").write_text(RULES)
    with proxy(cluster.folder, key_file(cluster.folder.parent), "--rules", rules) as address:
        yield address


@pytest.fixture(scope="session")
def clerks_address(address):
    return make_conninfo(address, user="clerk")


@pytest.fixture(scope="session")
def owner(cluster):
    """The SQL client, which does not go through the proxy."""
    with connect(cluster.folder, KEY) as connection:
        yield connection


@pytest.fixture(scope="session")
def grant(cluster, owner):
    return lambda *names, **options: granting.grant(cluster, KEY, owner.raw, "clerk", names, **options)


@pytest.fixture
def clerk(clerks_address):
    with psycopg.connect(clerks_address, autocommit=True) as connection:
        yield connection
