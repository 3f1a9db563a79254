"""Four cases from the complaint to the fix, then the other templates."""

import os
import random
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.errors import AdminShutdown, InsufficientPrivilege, NoDataFound, QueryCanceled

from opreplay_database.connect import connect
from opreplay_database.maintenance.templates import templates
from opreplay_database.service import server_of
from support.cli import OPREPLAY, opreplay
from support.clones import eventually, fix, in_maintenance, keyless, rows
from support.clusters import create_table, literal, recording, running
from support.logs import KEY

AMOUNTS = random.Random(3).sample(range(100_000), 5000)


@pytest.fixture(scope="module")
def live(tmp_path_factory, database_pack):
    with running(tmp_path_factory.mktemp("live"), database_pack) as cluster:
        with connect(cluster, KEY) as owner:
            columns = {"id": "int", "amount": "enc_int4", "cap": "enc_int4"}
            create_table(owner, "sales", columns, [(n, amount, 50_000) for n, amount in enumerate(AMOUNTS)])
            owner.execute('ALTER TABLE sales SET (autovacuum_enabled = off); CREATE TABLE "Odd name" (a int)')
        yield cluster


def record(cluster, log, sql):
    """Returns the owner's answer, and the statement as the DBA gets it."""
    with recording(cluster, log), connect(cluster, KEY) as owner:
        answer = owner.execute(sql).fetchall()
    return answer, opreplay("log", "queries", log).stdout


def second_plan(connection, sql):
    for _ in range(2):
        ((plans,),) = connection.execute(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}").fetchall()
    return plans[0]["Plan"]


def setting(cluster, name):
    return rows(cluster.url("monitor"), f"SHOW {name}")[0][0]


def test_a_buffer_setting_that_is_too_small(live, tmp_path):
    fix(live, "set", "shared_buffers=256kB")
    fix(live, "restart")
    _, sql = record(live, tmp_path / "q.log", "SELECT count(*)\n  FROM sales\n  WHERE amount < cap")
    with in_maintenance(live, [tmp_path / "q.log"], tmp_path / "clone") as url:
        with keyless(url) as dba:
            assert second_plan(dba, sql)["Shared Read Blocks"] > 50
        for where in (["--in-clone"], []):
            assert setting(live, "shared_buffers") == "256kB"
            assert "restart" in fix(live, "set", "shared_buffers=64MB", *where).stderr
            fix(live, "restart", *where)
            with keyless(url) as dba:
                assert second_plan(dba, sql)["Shared Read Blocks"] == 0
    with connect(live, KEY) as owner:
        assert second_plan(owner, sql)["Shared Read Blocks"] == 0


def test_an_index_that_needs_rebuilding(live, tmp_path):
    with connect(live, KEY) as owner:
        owner.execute("CREATE TABLE bloated AS TABLE sales; CREATE INDEX by_amount ON bloated (amount)")
        owner.execute("DELETE FROM bloated WHERE id % 20 > 0")
    fix(live, "vacuum", "table=bloated")
    query = f"SELECT id FROM bloated WHERE amount = {literal('int4', AMOUNTS[40])}"
    answer, sql = record(live, tmp_path / "q.log", query)
    size = "SELECT pg_relation_size('by_amount')"
    with in_maintenance(live, [tmp_path / "q.log"], tmp_path / "clone") as url:
        assert rows(url, sql) == answer == [(40,)]
        ((bloated,),) = rows(url, size)
        with pytest.raises(NoDataFound):
            rows(url, "REINDEX INDEX by_amount")
        assert fix(live, "reindex", "index=public.by_amount").stdout == 'REINDEX INDEX "public"."by_amount"\n'
        assert live.ask("status")["paused"]
        with keyless(live.url()) as blocker:
            blocker.execute("BEGIN; LOCK bloated")
            with subprocess.Popen([OPREPLAY, "maintenance", "fix", live.folder, "analyze"]) as command:
                eventually(lambda: not live.ask("status")["paused"])
                command.kill()
            assert live.ask("status")["paused"]
    with connect(live, KEY) as owner:
        assert owner.execute(size).fetchone()[0] < bloated / 5
        owner.execute("SET enable_seqscan = off")
        assert owner.execute(query).fetchall() == answer


def test_only_the_fix_can_analyze_a_table_whose_partial_index_calls_an_operator(live):
    with connect(live, KEY) as owner, keyless(live.url()) as like_autovacuum:
        owner.execute("CREATE TABLE capped AS TABLE sales; CREATE INDEX ON capped (id) WHERE amount > cap")
        like_autovacuum.execute("VACUUM capped")
        with pytest.raises(InsufficientPrivilege, match="has not proved"):
            like_autovacuum.execute("ANALYZE capped")
    fix(live, "analyze", "table=capped")


def test_a_query_that_hangs(live):
    waiting = "SELECT pid, (pg_blocking_pids(pid))[1] FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with ThreadPoolExecutor() as threads, connect(live, KEY) as owner, keyless(live.url()) as forgetful:
        forgetful.execute("BEGIN; LOCK sales")

        def hang():
            result = threads.submit(owner.execute, "SELECT count(*) FROM sales WHERE amount < cap")
            return result, *eventually(lambda: rows(live.url("monitor"), waiting))[0]

        result, victim, _ = hang()
        fix(live, "cancel", f"pid={victim}")
        assert isinstance(result.exception(60), QueryCanceled)
        result, _, culprit = hang()
        fix(live, "terminate", f"pid={culprit}")
        assert result.result(60).fetchall() == [(sum(amount < 50_000 for amount in AMOUNTS),)]
        with pytest.raises(AdminShutdown):
            forgetful.execute("SELECT 1")
    fix(live, "set", "idle_in_transaction_session_timeout=10min")
    eventually(lambda: setting(live, "idle_in_transaction_session_timeout") == "10min")


def test_a_query_that_is_better_rewritten(live, tmp_path):
    slow = "SELECT id FROM sales s WHERE id < 300 AND (SELECT amount < cap FROM sales WHERE id = s.id) ORDER BY id"
    rewritten = "SELECT id FROM sales WHERE id < 300 AND cap > amount ORDER BY id"
    answer, sql = record(live, tmp_path / "q.log", slow)
    with in_maintenance(live, [tmp_path / "q.log"], tmp_path / "clone") as url, keyless(url) as dba:
        assert dba.execute(sql).fetchall() == dba.execute(rewritten).fetchall() == answer != []
        before, after = (second_plan(dba, each) for each in (sql, rewritten))
        assert after["Shared Hit Blocks"] * 100 < before["Shared Hit Blocks"] + before["Shared Read Blocks"]
    with connect(live, KEY) as owner:
        assert owner.execute(rewritten).fetchall() == answer


def everything(cluster):
    names = ("audit.jsonl", "data/postgresql.auto.conf", "data/postmaster.pid")
    tables = rows(cluster.url(), "SELECT relname, relfilenode, reloptions FROM pg_class ORDER BY oid")
    return tables, [(cluster.folder / name).read_bytes() for name in names]


def test_refused_values_and_dry_runs_change_nothing(live):
    fix(live, "remove-cores")
    before = everything(live)
    for words in (
        ("set", "work_mem=8MB", "max_connections=5001"),
        ("set", "work_mem=8MB'; archive_command = 'true"),
        ("set", "archive_command=true"),
        ("fillfactor", 'table=sales"; DROP TABLE "sales', "percent=50"),
        ("fillfactor", "table=sales", "percent=9"),
        ("vacuum", "table=../sales"),
    ):
        assert "error:" in fix(live, *words, status=2).stderr
    assert fix(live, "fillfactor", "table=Odd name", "percent=70", "--dry-run").stdout == (
        'ALTER TABLE "Odd name" SET (fillfactor = 70)\n'
    )
    assert "work_mem = '8MB'" in fix(live, "set", "work_mem=8MB", "--dry-run").stdout
    fix(live, "restart", "--dry-run")
    assert everything(live) == before


def test_only_a_backend_gets_a_signal(live):
    postmaster = (live.folder / "data/postmaster.pid").read_text().split()[0]
    ((writer,),) = rows(
        live.url("monitor"), "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
    )
    for pid in (postmaster, writer, live.ask("status")["enclave"]):
        assert "not a backend" in fix(live, "terminate", f"pid={pid}", status=2).stderr


def test_the_bounds_are_within_postgresqls(live):
    with keyless(live.url("monitor")) as monitor:
        for name, parameter in templates()["set"].parameters.items():
            sql = "SELECT context, unit, min_val, max_val, enumvals FROM pg_settings WHERE name = %s"
            context, unit, low, high, choices = monitor.execute(sql, [name]).fetchone()
            assert (context == "postmaster") == parameter.restart, name
            assert set(parameter.choices) <= set(choices or ("on", "off"))
            measure = {"size": "pg_size_bytes(%s)", "duration": "extract(epoch FROM %s::interval)"}.get(
                parameter.type, "%s::int"
            )
            one = (unit if unit[0].isdigit() else f"1{unit}") if unit else "1"
            for bound in filter(None, (parameter.min, parameter.max)):
                (amount,) = monitor.execute(f"SELECT {measure} / {measure}", [bound, one]).fetchone()
                assert int(low) <= amount <= int(high), name


def test_the_sql_templates(live):
    fix(live, "fillfactor", "table=Odd name", "percent=70")
    assert rows(live.url(), "SELECT reloptions FROM pg_class WHERE relname = 'Odd name'") == [
        (["fillfactor=70"],)
    ]
    fix(live, "analyze")
    assert ("amount",) in rows(live.url(), "SELECT attname FROM pg_stats WHERE tablename = 'sales'")
    assert "does not exist" in fix(live, "reindex-table", "table=nothing", status=1).stderr
    assert "skipping" in fix(live, "vacuum", "table=pg_authid", status=1).stderr


def test_a_setting_that_stops_the_server_is_taken_back(live):
    before = setting(live, "shared_buffers"), setting(live, "huge_pages")
    # No machine has a terabyte of huge pages to spare.
    fix(live, "set", "huge_pages=on", "shared_buffers=1TB")
    assert "runs again, with the earlier" in fix(live, "restart", status=1).stderr
    assert (setting(live, "shared_buffers"), setting(live, "huge_pages")) == before


def test_the_templates_for_files(live, tmp_path):
    data, outside = live.folder / "data", tmp_path / "core"
    outside.touch(0o644)
    for name in ("core", "base/core.123"):
        (data / name).touch()
    (data / "elsewhere").symlink_to(tmp_path)
    (data / "core.link").symlink_to(outside)
    assert fix(live, "remove-cores").stdout == "remove data/base/core.123\nremove data/core\n"
    assert not (data / "core").exists()

    server_of(live).stop()
    data.chmod(0o777)
    os.chown(data / "PG_VERSION", os.geteuid(), os.getegid())
    (data / "PG_VERSION").chmod(0)
    fix(live, "restart", status=1)
    assert len(fix(live, "restore-permissions").stdout.splitlines()) == 2
    fix(live, "restart")
    assert (outside.stat().st_uid, stat.S_IMODE(outside.stat().st_mode)) == (os.geteuid(), 0o644)
    for name in ("elsewhere", "core.link"):
        (data / name).unlink()

    current = (data / "current_logfiles").stat().st_ino
    fix(live, "rotate-log")
    eventually(lambda: (data / "current_logfiles").stat().st_ino != current)
