import json
import re
import subprocess
import sys
import tempfile
import time

import psycopg
import pytest

from opreplay_database.cluster import Cluster
from opreplay_database.connect import authenticate, connect
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from opreplay_runtime.pack import Pack
from support.cli import ROOT, opreplay
from support.clusters import create_table, literal, select
from support.logs import KEY, key_file
from support.pages import run_page
from support.plain_postgres import plain_postgres


def test_a_cluster_starts_stops_and_takes_a_new_pack(pack_of, tmp_path):
    source = "op_status triple(int32_t a, %s *out) { *out = 3 * a; return OP_OK; }"
    packs = [pack_of(source % result) for result in ("int32_t", "double")]
    folder, key = tmp_path / ("a long name, with 'quotes' " * 4), key_file(tmp_path)
    start = ("db", "start", folder, "--key", key)
    try:
        opreplay(*start, "--ops", packs[0].folder, "--record", tmp_path / "q.log")
        opreplay(*start)
        assert "another pack" in opreplay(*start, "--ops", packs[1].folder, status=2).stderr
        assert json.loads(opreplay("db", "status", folder, "--json").stdout)["postgres"]
        with connect(Cluster.open(folder), KEY) as connection:
            create_table(connection, "t", {"a": "enc_int4"}, [(5,)])
            assert select(connection, "SELECT triple(a) FROM t") == [(15,)]
        with psycopg.connect(opreplay("db", "url", folder).stdout.strip()) as keyless:
            assert keyless.execute("SELECT count(a) FROM t").fetchone() == (1,)
        with pytest.raises(psycopg.OperationalError, match="Peer authentication failed"):
            psycopg.connect(opreplay("db", "url", folder, "--role", "postgres").stdout.strip())
        assert not (tmp_path / "q.log").exists()
        assert "q.log" in opreplay("db", "stop", folder).stderr
        assert open_log(tmp_path / "q.log", KEY).calls == 1
        assert "not running" in opreplay("db", "status", folder, status=1).stderr

        opreplay(*start, "--ops", packs[1].folder, "--record", tmp_path / "q.log")
        with connect(Cluster.open(folder), KEY) as connection:
            assert repr(select(connection, "SELECT triple(a) FROM t")) == "[(15.0,)]"
    finally:
        opreplay("db", "stop", folder)
    assert open_log(tmp_path / "q.2.log", KEY).pack == packs[1].digest
    kept = {path.name: Pack.open(path).digest for path in (folder / "packs").iterdir()}
    assert kept == {pack.digest[:12]: pack.digest for pack in packs}


def test_bad_requests_are_named(cluster, tmp_path):
    start = ("db", "start", "--ops", cluster.folder / "lib/pack", "--key", key_file(tmp_path, Key.generate()))
    assert "wrong key" in opreplay(*start, cluster.folder, status=1).stderr
    assert "neither empty nor a cluster" in opreplay(*start, tmp_path, status=2).stderr
    assert "not a cluster" in opreplay("db", "stop", tmp_path, status=2).stderr
    assert (
        "cannot record into"
        in opreplay("db", "record", cluster.folder, tmp_path / "no/log", status=None).stderr
    )
    assert "500MB" in opreplay("db", "record", cluster.folder, "x", "--rotate-size=1 ton", status=2).stderr


def test_the_demo_goes_from_a_wrong_result_to_gdb(tmp_path):
    command = [sys.executable, ROOT / "ci/demo_postgres.py", tmp_path / "demo"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for_the_owner, for_the_dba = shown.split("The DBA, who has no key")
    right, wrong = re.findall(r"\d{7,}\.\d\d", for_the_owner)
    assert right != wrong
    assert "decimal_round gives a wrong result" in for_the_dba
    assert "SELECT" in for_the_dba and "2026" not in for_the_dba
    assert re.search(r"^a = 0\.5$", for_the_dba, re.M)


def test_the_manual(tmp_path):
    try:
        run_page("docs/postgresql.md", tmp_path)
    finally:
        opreplay("db", "stop", tmp_path / "db", status=None)


def test_an_existing_server_can_use_the_enclave(database_pack, tmp_path):
    with tempfile.TemporaryDirectory() as name, plain_postgres() as address:
        options = ("--ops", database_pack.folder)
        opreplay("db", "start", name, "--key", key_file(tmp_path), "--enclave-only", *options)
        try:
            with psycopg.connect(address, autocommit=True) as connection:
                connection.execute(
                    f"SET dynamic_library_path = '{name}/lib:$libdir'; SET search_path = opreplay"
                )
                connection.execute(opreplay("db", "catalog", *options).stdout)
                connection.execute(f"ALTER SYSTEM SET opreplay.socket = '{name}/enclave.sock'")
                connection.execute("SELECT pg_reload_conf()")
                while select(connection, "SHOW opreplay.socket") == [("",)]:
                    time.sleep(0.05)
                authenticate(connection, KEY, database_pack.digest)
                assert select(connection, f"SELECT -{literal('int4', 4)}") == [(-4,)]
        finally:
            opreplay("db", "stop", name)
