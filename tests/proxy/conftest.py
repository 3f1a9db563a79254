import re
import uuid

import psycopg
import pytest

from opreplay_database.client import connect
from opreplay_database.service import server_of
from support.clusters import running
from support.logs import KEY, key_file
from support.plain_postgres import plain_postgres
from support.proxies import proxy


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, shipped_pack):
    """Its server logs every statement and parameter that it gets."""
    with running(tmp_path_factory.mktemp("proxy") / "db", shipped_pack, admin=True) as cluster:
        with (cluster.folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write("log_statement = all\nlog_parameter_max_length_on_error = -1\nfsync = off\n")
        server_of(cluster).reload()
        yield cluster


@pytest.fixture(scope="session")
def address(cluster):
    with proxy(cluster.folder, key_file(cluster.folder.parent)) as address:
        yield address


@pytest.fixture(scope="session")
def plain_address():
    with plain_postgres() as address:
        yield address


@pytest.fixture
def owner(cluster):
    """The SQL client, which does not go through the proxy."""
    with connect(cluster.folder, KEY) as connection:
        yield connection


@pytest.fixture
def server_log(cluster):
    """Returns what the server has logged since the test began, less the ciphertext."""

    def everything():
        mark = uuid.uuid4().hex.translate(str.maketrans("0123456789", "ghijklmnop"))
        with psycopg.connect(cluster.url()) as connection:
            connection.execute(f"SELECT '{mark}'")
        text = ""
        while mark not in text:
            files = sorted((cluster.folder / "data" / "log").iterdir())
            text = "".join(each.read_text(errors="replace") for each in files)
        return text

    start = len(everything())
    return lambda: re.sub(r"[0-9a-f]{60,}|^\S+ \S+ \S+ \[\d+\]", "", everything()[start:], flags=re.M)
