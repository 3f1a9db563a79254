"""What `db start` brings back after a kill, and what it refuses to start."""

import json
import os
import signal
import time

import psycopg
import pytest

from opreplay_database.cluster import Cluster
from opreplay_database.connect import connect
from opreplay_database.installation import major_version
from opreplay_enclave.log import open_log
from support.cli import opreplay
from support.clusters import literal
from support.logs import KEY, key_file


@pytest.fixture
def start(tmp_path, database_pack):
    key = key_file(tmp_path)

    def start(*options, status=0):
        chosen = ("--key", key, "--ops", database_pack.folder, *options)
        return opreplay("db", "start", tmp_path / "db", *chosen, status=status).stderr

    yield start
    opreplay("db", "stop", tmp_path / "db")


def kill_keeper(cluster):
    os.kill(cluster.ask("status")["keeper"], signal.SIGKILL)
    while cluster.enclave_runs():
        time.sleep(0.01)


def test_a_run_that_was_cut_short_goes_on_with_its_options(start, tmp_path):
    start("--record", tmp_path / "q.log", "--rotate-size=5MB", "--rotate-age=2h", "--admin")
    cluster, key = Cluster.open(tmp_path / "db"), tmp_path / "copy.key"
    KEY.save(key)
    kill_keeper(cluster)
    failed = opreplay("sql", cluster.folder, "--key", key, "-c", "SELECT 1", status=1)
    assert f"`opreplay db start {cluster.folder} --key KEY`" in failed.stderr
    said = start()
    assert "Recording into" in said
    assert "superuser" in said
    state = cluster.ask("status")
    assert (state["rotate_bytes"], state["rotate_seconds"]) == (5 << 20, 7200)
    psycopg.connect(cluster.url("postgres")).close()
    with connect(cluster, KEY) as connection:
        connection.execute(f"SELECT -{literal('int4', 1)}")
    opreplay("db", "stop", cluster.folder)
    assert sum(open_log(path, KEY).calls for path in tmp_path.glob("q*.log")) == 1

    assert "Nothing is being recorded" in start()
    with pytest.raises(psycopg.OperationalError, match="Peer authentication failed"):
        psycopg.connect(cluster.url("postgres"))


def test_later_orders_are_kept_too(start, tmp_path):
    start("--enclave-only")
    cluster, logs = Cluster.open(tmp_path / "db"), tmp_path / "logs"
    logs.mkdir()
    cluster.ask("record", log=str(logs / "q.log"))
    start("--enclave-only", "--rotate-age=1h")
    kill_keeper(cluster)
    logs.rename(tmp_path / "moved")
    assert "as the interrupted run did" in start(status=2)
    (tmp_path / "moved").rename(logs)
    assert "The enclave listens" in start()
    state = json.loads(opreplay("db", "status", cluster.folder, "--json").stdout)
    assert state["recording"].startswith(str(logs))
    assert (state["rotate_seconds"], (cluster.folder / "data").exists()) == (3600, False)

    cluster.ask("record", log=None)
    kill_keeper(cluster)
    assert "Nothing is being recorded" in start()


def test_a_cluster_of_another_major_version_is_refused_untouched(start, tmp_path):
    start("--enclave-only")
    folder, other = tmp_path / "db", major_version() + 1
    opreplay("db", "stop", folder)
    (folder / "data").mkdir()
    (folder / "data/PG_VERSION").write_text(f"{other}\n")
    (folder / "lib/opreplay.so").write_text("its own")
    said = start(status=2)
    assert f"made by PostgreSQL {other}, but opreplay was built for {major_version()}" in said
    assert (folder / "lib/opreplay.so").read_text() == "its own"
    assert not Cluster.open(folder).enclave_runs()
