"""The enclave's own refusal, with neither the proxy nor a table in the way: the ciphertexts are constants."""

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from opreplay_database.connect import authenticate, shake_hands
from opreplay_database.viewers.grants import Column
from opreplay_database.viewers.sight import Sight
from support.clusters import FORCE_PARALLEL, create_table, literal, recording, select
from support.logs import KEY

SIGHT = Sight(Column("opreplay", "public", "t", name) for name in ("a", "b"))
REFUSAL = "the enclave refuses: this role may not see values labelled"
SEEN = [
    "t.a",
    "t.a:constant",
    "t.a+t.b:position",
    "=t.a+t.b",
    "constant",
    "=constant+t.a",
    "constant:pattern",
]
UNSEEN = [
    "t.c",
    "t.c:constant",
    "t.a+t.c:position",
    "=t.a+t.c",
    "constant:value",
    "t.aa",
    "u.a",
    "public.t.a",
]


@pytest.fixture
def scoped(cluster):
    with psycopg.connect(cluster.url(), autocommit=True) as connection:
        authenticate(connection, KEY, cluster.pack, SIGHT.scope)
        yield connection


def less(label):
    return f"SELECT {literal('int4', 1, 't.a')} < {literal('int4', 2, label)}"


def test_the_enclave_and_the_proxy_agree_on_labels(scoped):
    for label in SEEN:
        assert SIGHT.covers(label)
        assert scoped.execute(less(label)).fetchone() == (True,)
    for label in UNSEEN:
        assert not SIGHT.covers(label)
        with pytest.raises(InsufficientPrivilege, match=REFUSAL):
            scoped.execute(less(label))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT x + x FROM v",
        'SELECT "keyed hash"(x) FROM v',
        "SELECT x FROM v ORDER BY x",
        "SELECT sum(y) FROM v",
        "SELECT avg(y) FROM v",
        "SELECT avg(y) FROM (SELECT y FROM v LIMIT 1) one",
    ],
)
def test_every_kind_of_request_is_refused(scoped, sql):
    def over(label):
        rows = ", ".join(f"({literal('int4', n, label)}, {literal('float8', n, label)})" for n in (2, 1))
        return f"WITH v (x, y) AS (VALUES {rows}) {sql}"

    assert scoped.execute(over("t.a")).fetchall()
    with pytest.raises(InsufficientPrivilege, match=REFUSAL):
        scoped.execute(over("t.c"))


def test_a_value_copied_into_a_granted_column_is_refused_also_in_a_batch_or_a_parallel_worker(owner, scoped):
    create_table(owner.raw, "t", {"a": "enc_int4"}, [(n,) for n in range(200)])
    count = f"SELECT count(*) FROM t WHERE a >= {literal('int4', 0)}"
    scoped.execute(f"SET max_parallel_workers_per_gather = 1; {FORCE_PARALLEL}")
    assert scoped.execute(count).fetchone() == (200,)
    owner.raw.execute(f"INSERT INTO t VALUES ({literal('int4', 5, 't.c')})")
    with pytest.raises(InsufficientPrivilege, match=REFUSAL) as refusal:
        scoped.execute(count)
    assert "parallel worker" in refusal.value.diag.context
    scoped.execute("RESET ALL")
    with pytest.raises(InsufficientPrivilege, match=REFUSAL):
        scoped.execute(count)


def test_the_scope_outlasts_a_new_worker_and_a_refused_call_is_not_recorded(cluster, scoped, tmp_path):
    assert scoped.execute(less("t.b")).fetchone() == (True,)
    with recording(cluster, tmp_path / "calls.log") as logs:
        scoped.execute("DISCARD ALL")
        with pytest.raises(InsufficientPrivilege, match=REFUSAL):
            scoped.execute(less("t.c"))
        assert select(scoped, less("t.b")) == [(True,)]
    assert [log.calls for log in logs] == [1]


def test_a_narrower_scope_holds_for_a_value_that_was_just_used(cluster, scoped):
    sql = less("t.b")
    scoped.execute(sql)
    with scoped.transaction(force_rollback=True):
        authenticate(scoped, KEY, cluster.pack, Sight().scope)
    with pytest.raises(InsufficientPrivilege, match=REFUSAL):
        scoped.execute(sql)


@pytest.mark.parametrize("other", [b"", SIGHT.scope + b"public.t.c\n"])
def test_the_proof_covers_the_scope(cluster, other):
    with psycopg.connect(cluster.url(), autocommit=True) as connection:

        def relay(function, message):
            if function == "authenticate":
                message = message.removesuffix(SIGHT.scope) + other
            return connection.execute(f"SELECT opreplay.{function}(%s)", [message]).fetchone()[0]

        with pytest.raises(InsufficientPrivilege, match="the proof of the key is wrong"):
            shake_hands(relay, KEY, cluster.pack, SIGHT.scope)


def test_a_plain_value_is_encrypted_only_under_a_label_in_scope(scoped):
    query = """SELECT "encrypt int4"(1, %s) IS NOT NULL"""
    for label in [*SEEN, "t.a:plain"]:
        assert scoped.execute(query, [label]).fetchone() == (True,)
    for label in [*UNSEEN, "t.c:plain"]:
        with pytest.raises(InsufficientPrivilege, match=REFUSAL):
            scoped.execute(query, [label])
