"""Real programs run against a plain server and through the proxy. No test may send the server a secret."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from opreplay_database.service import server_of
from support.applications import CLINIC, as_plain, relay, secrets_in
from support.clusters import running
from support.logs import key_file
from support.plain_postgres import plain_postgres
from support.proxies import proxy

SOCKET = ".s.PGSQL.5432"
ZONE = "alter role owner set timezone = 'Europe/Berlin'"


class Clinics(NamedTuple):
    plain: str
    proxied: str

    def alike(self, program):
        """Runs `program(address)` on both, and returns what it has given both times."""
        wanted = program(self.plain)
        assert program(self.proxied) == wanted
        return wanted


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "applications":
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, shipped_pack):
    with running(tmp_path_factory.mktemp("applications") / "db", shipped_pack, admin=True) as cluster:
        with psycopg.connect(cluster.url("postgres"), autocommit=True) as superuser:
            for setting in ("log_statement = 'all'", "log_parameter_max_length_on_error = -1", "fsync = off"):
                superuser.execute(f"alter system set {setting}")
            superuser.execute(ZONE)
        server_of(cluster).reload()
        yield cluster


@pytest.fixture(scope="session")
def tap(cluster):
    """The server's address by way of a relay, and the bytes that have gone through that."""
    target = Path(conninfo_to_dict(cluster.url())["host"], SOCKET)
    with tempfile.TemporaryDirectory() as folder, relay(f"{folder}/{SOCKET}", target) as (_, sent):
        yield make_conninfo(cluster.url(), host=folder), sent


@pytest.fixture(scope="session")
def addresses(cluster, tap):
    with (
        plain_postgres() as plain,
        proxy(cluster.folder, key_file(cluster.folder.parent), "--server", tap[0]) as proxied,
    ):
        with psycopg.connect(plain, autocommit=True) as superuser:
            for statement in ("create role owner login", "create database opreplay owner owner", ZONE):
                superuser.execute(statement)
        yield Clinics(make_conninfo(plain, user="owner", dbname="opreplay"), proxied)


@pytest.fixture
def clinics(addresses, tap, server_log):
    """Both have just been filled."""
    for connection in tap[1]:
        connection.clear()
    for address, script in zip(addresses, (as_plain(CLINIC), CLINIC), strict=True):
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute("drop schema if exists public, annex cascade; create schema public")
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute(script)
    yield addresses
    for seen in (b"\0".join(tap[1]), server_log().encode()):
        assert b"canary" in seen
        assert secrets_in(seen) == []
