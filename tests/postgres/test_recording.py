import time
from itertools import pairwise

import pytest
from psycopg.errors import ObjectNotInPrerequisiteState

from opreplay_enclave.log import open_log
from support.clusters import create_table, literal, recording, select
from support.logs import KEY, plain


@pytest.fixture
def table(owner):
    create_table(owner, "t", {"a": "enc_int4"}, [(n,) for n in range(1000)])


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_each_call_has_its_query_and_only_recorded_calls_are_there(cluster, owner, table, tmp_path):
    queries = [
        f"SELECT count(*) FROM t WHERE a < {literal('int4', 5, 't.a:constant')}",
        "SELECT avg(a) FROM t",
    ]
    owner.execute("SELECT a + a FROM t")
    with recording(cluster, tmp_path / "log") as logs:
        for query in queries:
            owner.execute(query)
    owner.execute("SELECT a - a FROM t")
    texts = dict(logs[0].queries)
    calls = list(logs[0].read_calls())
    folded = ["int4_to_int8", *["int4_sum_step"] * 999, "opreplay.count", "int4_avg_final"]
    expected = [(queries[0], "int4_lt")] * 1000 + [(queries[1], op) for op in folded]
    assert [(texts[call.query], call.op) for call in calls] == expected
    assert [plain(value) for value in calls[-1].arguments] == [499_500, 1000]
    assert all(call.nanoseconds > 0 for call in calls[:1000])


def test_a_repeated_ciphertext_costs_almost_nothing(cluster, owner, tmp_path):
    create_table(owner, "t", {"a": "enc_text", "b": "enc_text"}, [("x" * 200, "y" * 200)] * 10)
    with recording(cluster, tmp_path / "log") as logs:
        owner.execute(
            "SELECT count(*) FROM t, generate_series(1, 3000) n WHERE CASE WHEN n > 0 THEN a END < b"
        )
    assert logs[0].calls == 30_000
    assert logs[0].size / logs[0].calls < 5


@pytest.mark.parametrize("limit", [{"rotate_bytes": 1000}, {"rotate_seconds": 1}])
def test_logs_rotate_by_size_and_age(cluster, owner, table, tmp_path, limit):
    unlimited = {"rotate_bytes": 1 << 30, "rotate_seconds": 86400}
    cluster.ask("record", log=str(tmp_path / "q.log"), **(unlimited | limit))
    try:
        owner.execute("SELECT a + a FROM t")
        wait_for((tmp_path / "q.log").exists)
        owner.execute("SELECT a * a FROM t")
    finally:
        cluster.ask("record", log=None, **unlimited)
    first, second = (open_log(tmp_path / name, KEY) for name in ("q.log", "q.2.log"))
    assert (first.operators, second.operators, second.follows) == (["int4_add"], ["int4_mul"], first.digest)


def test_a_paused_enclave_takes_no_calls(cluster, owner, table):
    assert select(owner, "SELECT max(a) FROM t") == [(999,)]
    cluster.ask("pause")
    try:
        with pytest.raises(ObjectNotInPrerequisiteState):
            owner.execute("SELECT max(a) FROM t")
    finally:
        cluster.ask("resume")
    assert select(owner, "SELECT max(a) FROM t") == [(999,)]


def test_calls_have_the_time_of_day(cluster, owner, table, tmp_path):
    """The enclave reads the CPU's counter, and sets it by the real clock."""
    moments = [time.time_ns() // 1000]
    with recording(cluster, tmp_path / "log") as logs:
        for _ in range(5):
            owner.execute("SELECT a + a FROM t")
            moments.append(time.time_ns() // 1000)
    times = [call.time for call in logs[0].read_calls()]
    margin = 1000
    for at, (before, after) in enumerate(pairwise(moments)):
        assert before - margin <= times[1000 * at] < times[1000 * at + 999] <= after + margin
