"""The catalog is an extension, and reaches clusters that were made before it was one."""

import gzip
import subprocess
from dataclasses import replace

import psycopg
import pytest

from opreplay import client
from opreplay_database import catalog, service
from opreplay_database.cluster import Cluster, make_folder
from opreplay_database.connect import connect
from opreplay_database.packaging import UPDATE_SQL, Extension
from opreplay_database.server import HERE, program
from opreplay_enclave.cipher import describe
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import CheckFailed
from support.cli import ROOT, opreplay
from support.clusters import create_table, running, select
from support.logs import KEY

FORMAT_1 = ROOT / "tests/fixtures/format-1"
RELEASED_CATALOG = gzip.decompress((ROOT / "tests/fixtures/cluster-1/catalog.sql.gz").read_bytes()).decode()
ODD_NAME = '-an "odd" name, ü'
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'opreplay'"


def as_superuser(cluster, database="opreplay"):
    return psycopg.connect(cluster.url("postgres"), dbname=database, autocommit=True)


def definitions(cluster, database="opreplay"):
    """What pg_dump would create."""
    address = psycopg.conninfo.make_conninfo(cluster.url("postgres"), dbname=database)
    dumped = subprocess.run([program("pg_dump"), "-s", address], capture_output=True, text=True, check=True)
    return [line for line in dumped.stdout.splitlines() if line.startswith("CREATE")]


def released_cluster(folder, key, pack):
    """Takes the steps of that release's `db start`. Two more databases get the catalog from `db catalog`."""
    cluster = service.start(folder, key, pack, postgres=False)
    service.stop(cluster)
    server, data = service.server_of(cluster), f"{HERE}/data"

    def alone(database, *statements):
        options = ("-c", f"dynamic_library_path={HERE}/lib:$libdir", "--", database)
        text = "".join(f"{statement};\n\n" for statement in statements)
        server.run("postgres", "--single", "-j", "-D", data, *options, text=text)

    make_folder(folder / "data", 0o700, cluster.postgres_user)
    server.run("initdb", "-D", data, "--locale=C", "--encoding=UTF8", "--username=postgres", "--no-sync")
    with (folder / "data/postgresql.conf").open("a") as file:
        file.write("search_path = '\"$user\", public, opreplay'\nlisten_addresses = ''\n")
    odd = psycopg.sql.Identifier(ODD_NAME).as_string()
    alone(
        "postgres",
        "CREATE ROLE owner LOGIN",
        "CREATE ROLE monitor LOGIN IN ROLE pg_monitor",
        "CREATE DATABASE opreplay OWNER owner",
        f"CREATE DATABASE {odd}",
        f"ALTER DATABASE {odd} SET default_transaction_read_only = on",
    )
    rows = [line.split(",") for line in (FORMAT_1 / "staff.csv").read_text().splitlines()]
    alone(
        "opreplay",
        RELEASED_CATALOG.rstrip(";\n"),
        "CREATE FUNCTION opreplay.helper() RETURNS int RETURN 7",
        "SET ROLE owner",
        f"CREATE TABLE staff ({', '.join(f'{name} {stored_type(cell)}' for name, cell in zip(*rows[:2], strict=True))})",
        *(
            f"INSERT INTO staff VALUES ({', '.join(repr(cell) if cell else 'NULL' for cell in row)})"
            for row in rows[1:]
        ),
    )
    alone(ODD_NAME, "SET default_transaction_read_only = off", RELEASED_CATALOG.rstrip(";\n"))
    # A running server, unlike one in single-user mode, would have numbered the table from here.
    server.run("pg_resetwal", "-D", data, "--next-oid=20000")
    replace(cluster, catalog="a digest of the released catalog").save()


def stored_type(cell):
    return f"enc_{describe(bytes.fromhex(cell)).type}" if len(cell) > 60 else "text"


def test_a_new_cluster_has_the_extension_and_so_has_a_new_database(cluster, database_pack):
    with as_superuser(cluster) as connection:
        connection.execute("CREATE DATABASE another")
        try:
            assert definitions(cluster, "another") == [
                "CREATE EXTENSION IF NOT EXISTS opreplay WITH SCHEMA pg_catalog;"
            ]
        finally:
            connection.execute("DROP DATABASE another WITH (FORCE)")
        assert connection.execute(VERSION).fetchone() == (Extension.of(database_pack).version,)
    assert not list(cluster.folder.glob("overlay*"))


def test_a_released_cluster_is_upgraded_in_every_database(database_pack, tmp_path):
    key = Key.load(FORMAT_1 / "owner.key")
    released_cluster(tmp_path / "db", key, database_pack)
    with running(tmp_path / "db", database_pack, key, admin=True) as cluster:
        extension = "CREATE EXTENSION IF NOT EXISTS opreplay WITH SCHEMA pg_catalog;"
        assert definitions(cluster) == [
            extension,
            "CREATE FUNCTION opreplay.helper() RETURNS integer",
            "CREATE TABLE public.staff (",
        ]
        assert definitions(cluster, ODD_NAME) == definitions(cluster, "template1") == [extension]
        assert definitions(cluster, "postgres") == []
        with client.connect(cluster.folder, key) as db:
            db.execute("CREATE INDEX ON staff (name)")
            found = db.execute(
                "SELECT sum(pay), max(extract(year FROM born)) FROM staff WHERE name ILIKE 'z%'"
            )
            assert list(db.text_rows(found)) == [["4300.50", "1985"]]


def test_a_change_of_the_catalog_reaches_a_cluster_or_changes_nothing(pack_of, tmp_path, monkeypatch):
    source = "op_status triple(int32_t a, %s *out) { *out = 3 * a; return OP_OK; }"
    first, other_result = (pack_of(source % result) for result in ("int32_t", "double"))
    with running(tmp_path, first) as cluster, connect(cluster, KEY) as connection:
        create_table(connection, "t", {"a": "enc_int4"}, [(5,)])
        connection.execute("CREATE VIEW v AS SELECT triple(a) FROM t")

    with pytest.raises(CheckFailed, match=r"cannot update the database opreplay(?s:.*)view public.v depends"):
        service.start(tmp_path, KEY, other_result)

    statements = catalog._Catalog.statements
    later = "CREATE OR REPLACE FUNCTION opreplay.later() RETURNS int RETURN 1"
    monkeypatch.setattr(catalog._Catalog, "statements", lambda self: iter([*statements(self), later]))
    with running(tmp_path, first, admin=True) as cluster, connect(cluster, KEY) as connection:
        assert select(connection, "SELECT *, later() FROM v") == [(15, 1)]
        assert connection.execute(VERSION).fetchone() == (Extension.of(first).version,)
        assert not any("later" in line for line in definitions(cluster))
    assert Cluster.open(tmp_path).catalog == Extension.of(first).digest


def test_the_files_for_another_server_are_those_that_a_cluster_gets(database_pack, tmp_path):
    done = opreplay("db", "catalog", "--ops", database_pack.folder, "--extension", tmp_path / "out")
    written = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert (written, done.stdout) == (Extension.of(database_pack).files(), UPDATE_SQL)
