"""One recording and one clone, in which each test asks its own questions."""

import itertools
import operator
import os
import random
import subprocess
import time
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.errors import DivisionByZero, ExternalRoutineException, NoDataFound

from opreplay_database.cluster import as_user
from opreplay_database.connect import connect
from support.clones import in_maintenance, keyless
from support.clusters import FORCE_PARALLEL, create_table, literal, recording, running, select
from support.logs import KEY, key_file, plain
from support.misbehaving import SIGNAL

_random = random.Random(7)
ROWS = [(n, _random.randrange(1, 9), _random.randrange(1, 9), f"note {n % 13}") for n in range(300)]
COLUMNS = {"id": "int", "a": "enc_int4", "b": "enc_int4", "note": "enc_text"}
PATTERN, FIVE = literal("text", "%e 1%", "t.note:pattern"), literal("int4", 5, "t.a:constant")
SLOW = f"SELECT {literal('text', 'a' * 20_000)} LIKE {literal('text', '%' + 'a_' * 4 + 'b%')}"
SYMBOLS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
QUERIES = {
    "less": "SELECT id FROM t WHERE a < b",
    "like": f"SELECT id FROM t WHERE note LIKE {PATTERN}",
    "constant": f"SELECT id FROM t WHERE a < {FIVE}",
    "few": f"SELECT id FROM t WHERE id < 2 AND b < {literal('int4', 4)}",
    "twice": "SELECT a + b, a + b FROM t",
    "again": "SELECT id, a + b FROM t",
    "sum": "SELECT sum(a), min(note) FROM t",
    "sum compared": f"SELECT sum(a) > {literal('int8', 9)} FROM t",
    "average": "SELECT avg(d) FROM decimals",
    "average of a sum": "SELECT avg(s) FROM (SELECT sum(d) s FROM decimals) q",
    "joined": f"SELECT string_agg(note, {literal('text', ',')}) FROM t",
    "spread": "SELECT stddev(a), var_pop(b) FROM t",
    "groups": "SELECT note, count(*), avg(b) FROM t GROUP BY note",
    "sorted": "SELECT id FROM t ORDER BY note, id",
    "three-way": "SELECT int4_cmp(a, b) FROM ordered",
    "both ways": "SELECT a <= b, b <= a FROM bounded",
    "resized": "SELECT note::enc_text(3), a::enc_decimal(5, 1) FROM t",
    "slow": SLOW,
}
DIVISION = f"SELECT a / {literal('int4', 0)} FROM t"
CRASH = f"SELECT misbehave({literal('int4', SIGNAL)})"


@pytest.fixture(scope="module")
def replay(tmp_path_factory, database_pack):
    folder = tmp_path_factory.mktemp("replay")
    with running(folder / "db", database_pack) as cluster:
        with connect(cluster, KEY) as owner:
            for name in ("t", "ordered", "bounded", "copied"):
                create_table(owner, name, COLUMNS, ROWS)
                owner.execute(f"ALTER TABLE {name} SET (autovacuum_enabled = off)")
            create_table(owner, "decimals", {"d": "enc_decimal"}, [("1",), ("2",), ("6",)])
            with recording(cluster, folder / "early.log"):
                owner.execute(
                    "CREATE TABLE sums AS SELECT id, b, a + b one, a + b + a other, a + b two FROM copied"
                )
            with recording(cluster, folder / "q.log") as logs:
                answers = {name: owner.execute(sql).fetchall() for name, sql in QUERIES.items()}
                owner.execute("SELECT one * b FROM sums; SELECT two * b < other FROM sums")
                for sql in (DIVISION, CRASH):
                    with pytest.raises(psycopg.Error):
                        owner.execute(sql)
            # These statistics are newer than the recording.
            owner.execute("ANALYZE t")
        # In this order, the sums are used before they are computed.
        with in_maintenance(cluster, [folder / "q.log", folder / "early.log"], folder / "clone") as url:
            yield SimpleNamespace(cluster=cluster, url=url, answers=answers, log=logs[0], folder=folder)


@pytest.fixture
def dba(replay):
    with keyless(replay.url) as connection:
        yield connection


def ids(connection, condition, table="t"):
    return [id_ for (id_,) in connection.execute(f"SELECT id FROM {table} WHERE {condition} ORDER BY id")]


def test_each_query_gives_its_own_ciphertexts_in_any_order(replay, dba):
    names = list(QUERIES) * 2
    random.Random(1).shuffle(names)
    for name in names:
        assert sorted(dba.execute(QUERIES[name])) == sorted(replay.answers[name]), name
    first, second = replay.answers["twice"][0]
    assert len({first, second, replay.answers["again"][0][1]}) == 3


def test_rows_can_be_read_in_another_order(dba):
    found = select(dba, "SELECT id, a + b, a < b FROM (SELECT * FROM t ORDER BY id DESC OFFSET 0) q")
    assert found == [(id_, a + b, a < b) for id_, a, b, _ in reversed(ROWS)]


def test_parallel_workers_replay_too(replay, dba):
    dba.execute(f"{FORCE_PARALLEL}; SET max_parallel_workers_per_gather = 2")
    assert "Workers Launched: 1" in str(dba.execute(f"EXPLAIN ANALYZE {QUERIES['less']}").fetchall())
    assert dba.execute(QUERIES["less"]).fetchall() == replay.answers["less"]


@pytest.mark.parametrize("condition", ["b > a", "NOT a >= b", "(b <= a) IS FALSE"])
def test_commuted_and_negated_comparisons(dba, condition):
    assert ids(dba, condition) == [id_ for id_, a, b, _ in ROWS if a < b]


def test_not_like_follows_from_like(dba):
    assert ids(dba, f"note NOT LIKE {PATTERN}") == [row[0] for row in ROWS if "e 1" not in row[3]]


@pytest.mark.parametrize("table", ["ordered", "bounded"])
def test_a_known_order_settles_every_comparison(dba, table):
    for symbol, holds in SYMBOLS.items():
        assert ids(dba, f"a {symbol} b", table) == [id_ for id_, a, b, _ in ROWS if holds(a, b)]
        assert ids(dba, f"b {symbol} a", table) == [id_ for id_, a, b, _ in ROWS if holds(b, a)]
    assert dba.execute(f"SELECT int4_cmp(b, a) FROM {table}").fetchall() == [
        ((b > a) - (b < a),) for _, a, b, _ in ROWS
    ]


def test_a_comparison_tells_no_more_than_it_did(dba):
    for (id_, a, b, _), symbol in itertools.product(ROWS[:20], ("=", "<>", "<=", ">")):
        sql = f"SELECT a {symbol} b FROM t WHERE id = {id_}"
        if a < b:
            assert dba.execute(sql).fetchall() == [(SYMBOLS[symbol](a, b),)]
        else:
            with pytest.raises(NoDataFound, match="not together"):
                dba.execute(sql)


def test_either_ciphertext_of_a_sum_serves(replay, dba):
    total = replay.answers["sum"][0][0]
    assert dba.execute(QUERIES["sum compared"].replace("sum(a)", f"'{total}'::enc_int8")).fetchone() == (
        True,
    )
    assert ids(dba, "one * b < other", "sums") == [id_ for id_, a, b, _ in ROWS if (a + b) * b < a + b + a]


def test_one_total_can_have_two_counts(replay, dba):
    for name, average in (("average", 3), ("average of a sum", 9)):
        (found,) = dba.execute(f"/* not as recorded */ {QUERIES[name]}").fetchone()
        assert float(plain(bytes.fromhex(found))) == average


def test_failures_are_replayed(dba):
    with pytest.raises(DivisionByZero):
        dba.execute(DIVISION)
    with pytest.raises(ExternalRoutineException, match="crash"):
        dba.execute(CRASH)


def test_newer_statistics_do_not_stop_a_query(replay, dba):
    notices = []
    dba.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    assert dba.execute(QUERIES["constant"]).fetchall() == replay.answers["constant"]
    assert notices == []
    assert dba.execute(QUERIES["few"]).fetchall() == replay.answers["few"]
    assert notices == ["planned without the statistics of encrypted columns"]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (f"SELECT note LIKE {literal('text', '%e 2%', 't.note:pattern')} FROM t", "Argument 2 is a constant"),
        (f"SELECT note LIKE {literal('text', '%e 1%', 't.note:pattern')} FROM t", "Argument 2 is a constant"),
        (f"SELECT {FIVE} < {literal('int4', 6)}", "Argument 2 is a constant"),
        (f"SELECT {PATTERN} LIKE note FROM t", "not together"),
        ("SELECT a / a FROM t", "not together"),
        ("SELECT a - a FROM t", "No recorded query calls this operator"),
        (f"SELECT b < {FIVE} FROM t", "not together"),
        ("SELECT x.a < y.a FROM t x, t y WHERE x.id = y.id + 1", "not together"),
        ("SELECT note = note FROM copied", "No recorded call has seen argument 1"),
        ("SELECT sum(a ORDER BY id = 0 DESC, id DESC) FROM t", "synchronized scan"),
        ("CREATE INDEX ON t (b)", "not together"),
    ],
    ids=range(11),
)
def test_a_new_question_is_refused_with_its_cause(dba, sql, cause):
    for role in ("postgres", "owner"):
        dba.execute(f"SET ROLE {role}")
        with pytest.raises(NoDataFound, match=f"(?s)is not in the log.*{cause}"):
            dba.execute(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE t SET a = a - b",
        "DELETE FROM copied WHERE note < note",
        f"INSERT INTO t (a) VALUES ({FIVE} - {FIVE})",
        "WITH changed AS (UPDATE t SET a = a - b RETURNING id) SELECT count(*) FROM changed",
    ],
    ids=range(4),
)
def test_a_write_is_told_that_a_clone_replays_reads(dba, sql):
    with pytest.raises(NoDataFound, match="replays reads, not a history of writes"):
        dba.execute(sql)
    with pytest.raises(NoDataFound, match="No recorded query calls this operator"):
        dba.execute("SELECT a - a FROM t")


def test_every_byte_of_an_argument_counts(dba):
    pattern = bytes.fromhex(PATTERN.split("'")[1])
    for at in range(3, len(pattern)):
        changed = pattern[:at] + bytes([pattern[at] ^ 1]) + pattern[at + 1 :]
        with pytest.raises(NoDataFound):
            dba.execute(f"SELECT id FROM t WHERE note LIKE '{changed.hex()}'")


def test_delays_are_replayed_on_request(replay, dba):
    slowest = max(call.nanoseconds for call in replay.log.read_calls() if call.op == "text_like")
    assert slowest > 100_000
    dba.execute("SET opreplay.replay_delays = on")
    dba.execute(f"CREATE TEMP TABLE slow AS SELECT {SLOW.removeprefix('SELECT').replace(' LIKE ', ' a, ')} b")
    began = time.perf_counter_ns()
    dba.execute("SELECT bool_or(a LIKE b) FROM slow, generate_series(1, 200)")
    assert time.perf_counter_ns() - began >= 200 * slowest


def test_the_clone_has_no_enclave(replay, dba):
    with pytest.raises(psycopg.Error, match=r"opreplay\.socket"):
        dba.execute("SELECT opreplay.challenge(%s)", [bytes(32)])
    assert [path.name for path in (replay.folder / "clone/lib").iterdir()] == ["opreplay.so"]


def test_the_clones_user_can_read_nothing_of_the_cluster(replay, dba):
    if os.geteuid() != 0:
        assert (replay.folder / "clone/data").stat().st_uid == os.geteuid()
        return
    # Its own folder is the only one whose parents it can skip; here it is given these as well.
    replay.folder.chmod(0o755)
    live = ("cluster.json", "audit.jsonl", "lib/pack", "data/PG_VERSION", "spool", "run", "enclave.sock", ".")
    for name in (key_file(replay.folder).name, *(f"db/{name}" for name in live), "clone/data"):
        readable = subprocess.run(["test", "-r", name], cwd=replay.folder, **as_user("opreplay-clone"))
        assert (readable.returncode == 0) == (name == "clone/data"), name
    dba.execute(
        "CREATE TEMP TABLE said (line text); COPY said FROM PROGRAM 'id -un; test ! -w ../replay/calls'"
    )
    assert dba.execute("TABLE said").fetchall() == [("opreplay-clone",)]
