import os
import secrets

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from opreplay_database.connect import authenticate
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import CheckFailed
from support.clusters import FORCE_PARALLEL, create_table, literal, select
from support.logs import KEY, key_file
from support.smuggle import SALARY, smuggle

ONE_CALL = f"SELECT {literal('int4', 1)} < {literal('int4', 2)}"


def test_the_smuggle_queries_need_the_key(owner, superuser):
    create_table(owner, "staff", {"salary": "enc_int4"}, [(SALARY,)])
    assert smuggle(owner) == SALARY
    for disguise in (
        "RESET ROLE",
        "SET ROLE owner",
        "SET SESSION AUTHORIZATION owner",
        FORCE_PARALLEL,
    ):
        superuser.execute(disguise)
        with pytest.raises(InsufficientPrivilege, match="has not proved"):
            smuggle(superuser)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a FROM t ORDER BY a",
        "SELECT sum(a) FROM t",
        'SELECT "keyed hash"(a) FROM t',
        "CREATE INDEX ON t (a)",
        "SET opreplay.ticket = '0100000011'; SELECT a + a FROM t",
    ],
)
def test_nothing_is_exempt(owner, superuser, sql):
    create_table(owner, "t", {"a": "enc_int4"}, [(1,), (2,)])
    with pytest.raises(InsufficientPrivilege):
        superuser.execute(sql)


def test_a_proof_serves_once_and_on_one_connection(cluster, superuser):
    nonce = secrets.token_bytes(32)

    def challenge(connection):
        return connection.execute("SELECT opreplay.challenge(%s)", [nonce]).fetchone()[0][:96]

    with psycopg.connect(cluster.url(), autocommit=True) as client:
        proof = KEY.keyed_hash("authentication", b"client" + nonce + challenge(client))
        client.execute("SELECT opreplay.authenticate(%s)", [proof])
        assert client.execute(ONE_CALL).fetchone() == (True,)
        challenge(superuser)
        for connection in (superuser, client):
            with pytest.raises(InsufficientPrivilege, match="proof of the key is wrong"):
                connection.execute("SELECT opreplay.authenticate(%s)", [proof])


def test_the_client_checks_the_enclave_first(cluster, superuser):
    with pytest.raises(CheckFailed, match="wrong key"):
        authenticate(superuser, Key.generate(), cluster.pack)
    with pytest.raises(CheckFailed, match="wrong pack"):
        authenticate(superuser, KEY, "0" * 64)
    with pytest.raises(InsufficientPrivilege):
        superuser.execute(ONE_CALL)


def test_the_ticket_is_hidden_and_outlasts_a_rollback(cluster, superuser):
    with superuser.transaction(force_rollback=True):
        authenticate(superuser, KEY, cluster.pack)
    superuser.execute(f"RESET ALL; {FORCE_PARALLEL}; SET max_parallel_workers_per_gather = 1")
    create_table(superuser, "owner.t", {"a": "enc_int4"}, [(1,)])
    assert select(superuser, "SELECT a + a FROM owner.t") == [(2,)]
    assert select(superuser, "SHOW opreplay.ticket") == [("",)]
    assert select(superuser, "SELECT * FROM pg_settings WHERE name = 'opreplay.ticket'") == []


def test_only_root_can_keep_the_enclave_from_sql(cluster, superuser, tmp_path):
    assert cluster.separated == (os.geteuid() == 0)
    sql = "SELECT pg_read_binary_file(%s, 0, 10, true)"
    if not cluster.separated:
        assert superuser.execute(sql, [str(key_file(tmp_path))]).fetchone() == (b"opreplay-s",)
        return
    for path in (key_file(tmp_path), "../spool/current", f"/proc/{cluster.ask('status')['keeper']}/maps"):
        with pytest.raises(InsufficientPrivilege):
            superuser.execute(sql, [str(path)])


@pytest.mark.parametrize("order", ["a", "a DESC", "g, a DESC, id", "a, id"])
def test_vacuum_and_analyze_work_without_the_key(cluster, owner, superuser, order):
    create_table(
        owner,
        "t",
        {"id": "int", "g": "int", "a": "enc_text"},
        [(n, n % 2, f"{n // 3:0400}") for n in range(1500)],
    )
    owner.execute(f"CREATE INDEX i ON t ({order}); ANALYZE t; DELETE FROM t WHERE id BETWEEN 100 AND 1400")
    notes = []
    superuser.add_notice_handler(lambda note: notes.append(f"{note.message_primary} {note.message_detail}"))
    superuser.execute("SET client_min_messages = log")
    superuser.execute("VACUUM (ANALYZE, VERBOSE) t")
    assert "newly deleted" in str(notes)
    assert " 0 newly deleted" not in str(notes)
    assert "re-find" not in str(notes)
    assert select(owner, "SELECT count(*) FROM pg_stats WHERE tablename = 't' AND attname = 'a'") == [(1,)]

    superuser.execute("CREATE EXTENSION amcheck")
    authenticate(superuser, KEY, cluster.pack)
    superuser.execute("SELECT bt_index_parent_check('i', true, true)")
