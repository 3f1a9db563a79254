"""Random work gives the same results on encrypted tables as on their plain twins, and leaves the indexes sound.

OPREPLAY_TWIN_ROUNDS=100 runs more rounds, and OPREPLAY_TWIN_SEED chooses other ones.
"""

import os
import re
import time
from collections import Counter
from random import Random

import pytest

from support import workload
from support.twins import encrypted

ROUNDS = int(os.environ.get("OPREPLAY_TWIN_ROUNDS", "2"))
SEED = int(os.environ.get("OPREPLAY_TWIN_SEED", "1"))
STEPS = 50
B_TREES = """SELECT c.oid, relname FROM pg_class c JOIN pg_am m ON m.oid = relam
WHERE amname = 'btree' AND relkind = 'i' AND relnamespace = 'hidden'::regnamespace"""


@pytest.fixture
def _eager_autovacuum(twins):
    twins.superuser.execute("ALTER SYSTEM SET autovacuum_naptime = 1")
    twins.superuser.execute("SELECT pg_reload_conf()")
    yield
    twins.superuser.execute("ALTER SYSTEM RESET autovacuum_naptime")
    twins.superuser.execute("SELECT pg_reload_conf()")


def await_autovacuum(twins):
    count = "SELECT pg_stat_get_autovacuum_count('t'::regclass)"
    before = twins.on_encrypted(count)
    twins.agree("UPDATE t SET g = g WHERE id % 3 = 0")
    twins.keyed.execute("SELECT pg_stat_force_next_flush()")
    deadline = time.monotonic() + 120
    while twins.on_encrypted(count) == before:
        assert time.monotonic() < deadline, "autovacuum did not finish"
        time.sleep(0.1)


def compare_tables(twins):
    for table, key in {**workload.TABLES, "totals": "a"}.items():
        twins.agree(f"SELECT * FROM {table} ORDER BY {key}")


def compare_index(twins, name, random):
    """By a scan, and by this index alone. Returns how many rows it found."""
    found = 0
    for condition in workload.INDEXES[name][1:]:
        query = f"SELECT id FROM t WHERE {workload.filled(random, condition)} ORDER BY id + 0"
        with twins.keyed.transaction(force_rollback=True):
            twins.keyed.execute("SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off")
            wanted = twins.agree(query)
        with twins.keyed.transaction(force_rollback=True):
            others = ", ".join(other for other in workload.INDEXES if other != name)
            twins.keyed.execute(f"DROP INDEX {others}; SET LOCAL enable_seqscan = off")
            for bitmaps in ("on", "off") if "gin" not in name and name != "brin" else ("on",):
                twins.keyed.execute(f"SET LOCAL enable_bitmapscan = {bitmaps}")
                plan = twins.keyed.execute(encrypted(f"EXPLAIN (FORMAT JSON) {query}")).fetchone()
                assert f"'Index Name': '{name}'" in str(plan)
                assert twins.on_encrypted(query) == wanted, name
        found += len(wanted)
    return found


def run_amcheck(twins):
    for oid, name in twins.superuser.execute(B_TREES).fetchall():
        has_every_row = name not in workload.COMPUTED_INDEXES
        twins.superuser.execute("SELECT bt_index_parent_check(%s::oid, %s, true)", [oid, has_every_row])
    assert twins.superuser.execute("SELECT * FROM verify_heapam('t', check_toast => true)").fetchall() == []


@pytest.mark.usefixtures("_eager_autovacuum")
def test_random_work(cluster, twins):
    random, outcomes, found = Random(SEED), Counter(), Counter()
    logs = {path: path.stat().st_size for path in (cluster.folder / "data/log").iterdir()}
    twins.superuser.execute("CREATE EXTENSION amcheck")
    twins.keyless.execute("SET min_parallel_index_scan_size = 0")
    twins.run(workload.SCHEMA)
    twins.run("; ".join(map(workload.create_index, workload.INDEXES)))
    for _ in range(ROUNDS):
        twins.agree(workload.insert(random, 80))
        for _ in range(STEPS):
            kind = random.choices([workload.change, workload.definition, workload.upkeep], [7, 2, 1])[0]
            statement = kind(random)
            if kind is workload.upkeep:
                twins.keyless.execute(statement)
            else:
                outcomes[twins.agree(statement)[:2] == "23"] += 1
        twins.run("; ".join(map(workload.create_index, workload.INDEXES)))
        twins.agree(workload.insert(random, 40))
        await_autovacuum(twins)
        compare_tables(twins)
        for name in workload.INDEXES:
            found[name] += compare_index(twins, name, random)
        run_amcheck(twins)

    assert 0 < outcomes[True] < outcomes[False] / 2, (
        "some statements, but not most, should break a constraint"
    )
    assert sum(map(bool, found.values())) > 0.8 * len(workload.INDEXES)
    assert twins.on_encrypted("SELECT * FROM hazards()") == []
    logged = b"".join(
        path.read_bytes()[logs.get(path, 0) :] for path in (cluster.folder / "data/log").iterdir()
    )
    assert b"re-find" not in logged
    assert not re.search(
        rb"ERROR:(?!  canceling).*\n(?:.*\n){0,2}?.*while (vacuuming|cleaning up) index", logged
    )
