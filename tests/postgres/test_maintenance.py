"""The two modes, and the ways between them."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psycopg
import pytest
from psycopg.errors import NoDataFound

from opreplay_database import service
from opreplay_database.connect import connect
from opreplay_database.maintenance import mode
from opreplay_database.notary import Notary
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from opreplay_runtime.errors import BadInput, CheckFailed
from support.cli import OPREPLAY, opreplay
from support.clones import enter_arguments, eventually, fix, in_maintenance, keyless, rows
from support.clusters import create_table, running, select
from support.logs import KEY, key_file, record_calls
from support.pages import run_page
from support.smuggle import SALARY, smuggle

QUERY = "SELECT salary + salary FROM staff"


@pytest.fixture(scope="module")
def live(tmp_path_factory, database_pack):
    with running(tmp_path_factory.mktemp("live"), database_pack) as cluster:
        with connect(cluster, KEY) as owner:
            create_table(owner, "staff", {"salary": "enc_int4"}, [(SALARY,)])
        yield cluster


@pytest.fixture
def log(live, tmp_path):
    """Still open, with one query in it."""
    live.ask("record", log=str(tmp_path / "q.log"))
    assert serves(live)
    yield tmp_path / "q.log"
    opreplay("maintenance", "leave", live.folder)
    live.ask("record", log=None)


def serves(cluster):
    try:
        with connect(cluster, KEY) as owner:
            return select(owner, QUERY) == [(2 * SALARY,)]
    except (CheckFailed, psycopg.Error):
        return False


def status(cluster):
    return json.loads(opreplay("maintenance", "status", cluster.folder, "--json").stdout)


def trail(cluster):
    lines = opreplay("maintenance", "audit", cluster.folder, "--json").stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_execution_mode_has_a_monitor_and_no_administrator(live):
    with pytest.raises(psycopg.OperationalError, match="authentication failed"):
        keyless(live.url("postgres"))
    assert rows(live.url("monitor"), "SELECT rolname FROM pg_roles WHERE rolsuper") == [("postgres",)]
    with keyless(live.url()) as owner, keyless(live.url("monitor")) as monitor:
        owner.execute("SELECT 'seen'")
        assert ("SELECT 'seen'",) in monitor.execute("SELECT query FROM pg_stat_activity").fetchall()
        assert ("staff",) in monitor.execute("SELECT relname FROM pg_stat_user_tables").fetchall()
        for sql in ("TABLE staff", "SET ROLE owner", "ALTER SYSTEM SET work_mem = '1GB'"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                monitor.execute(sql)


def test_there_and_back(live, log, tmp_path):
    clone = tmp_path / "a clone's, place"
    with in_maintenance(live, [log], clone) as url:
        assert not serves(live)
        assert rows(live.url("monitor"), "SELECT 1") == [(1,)]
        assert status(live) | {"user": ""} == {
            "mode": "maintenance",
            "phase": "entered",
            "clone": str(clone),
            "user": "",
            "url": url,
            "logs": [str(log)],
            "calls": 1,
        }
        with keyless(url) as dba:
            assert select(dba, QUERY) == [(2 * SALARY,)]
            with pytest.raises(NoDataFound):
                smuggle(dba)
            dba.execute("DROP TABLE staff")
        assert opreplay(*enter_arguments(live, [log], clone)).stdout.strip() == url
        assert "already" in opreplay(*enter_arguments(live, [log], tmp_path / "other"), status=2).stderr
    assert serves(live)
    assert not clone.exists()
    assert status(live) == {"mode": "execution"}
    entries = trail(live)[-4:]
    assert [(each["event"], each["outcome"]) for each in entries] == [
        (event, outcome) for event in ("enter", "leave") for outcome in ("begun", "done")
    ]
    assert entries[1]["details"]["logs"] == {str(log): open_log(log).digest.hex()}

    with in_maintenance(live, [log], clone):
        assert status(live)["logs"] == [str(log), str(tmp_path / "q.2.log")]


def test_a_gap_among_rotated_logs_is_noticed(live, log):
    first, second, third = (live.ask("rotate")["published"][0] for _ in range(3))
    saved = ("--digest", open_log(Path(third)).digest.hex())
    opreplay("log", "verify", first, second, third, *saved)
    assert "does not follow" in opreplay("log", "verify", first, third, *saved, status=1).stderr
    assert "later log is missing" in opreplay("log", "verify", first, second, *saved, status=1).stderr


def test_a_listed_id_selects_its_querys_calls(live, log, database_pack, tmp_path):
    with connect(live, KEY) as owner:
        owner.execute("SELECT salary <= salary -- why\nFROM staff")
    live.ask("rotate")
    _, second = map(json.loads, opreplay("log", "queries", log, "--json").stdout.splitlines())
    lines = opreplay("log", "queries", log, "--ids").stdout.splitlines()
    assert lines[1] == f"SELECT salary <= salary FROM staff; -- {second['id']}"
    inputs = ("--ops", database_pack.folder, "--key", key_file(tmp_path), "--query", second["id"])
    opreplay("anonymize", log, *inputs, "-o", tmp_path / "out")
    assert json.loads(opreplay("show", tmp_path / "out", "--json").stdout)["op"] == "int4_le"


def test_a_bad_log_is_refused_and_service_goes_on(live, log, tmp_path, database_pack):
    live.ask("rotate")
    content, chunk = log.read_bytes(), open_log(log).chunks[0]

    def flipped(at):
        return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]

    record_calls(database_pack, [("int4_lt", [1, 2])], tmp_path / "forged.log", Key.generate())
    for bad, cause in (
        (flipped(chunk.offset + 20), "signature is wrong"),
        (flipped(chunk.offset + 230), "does not match its signed digest"),
        (content[: chunk.offset + chunk.size], "was cut"),
        ((tmp_path / "forged.log").read_bytes(), "wrong signer"),
    ):
        (tmp_path / "bad.log").write_bytes(bad)
        assert (
            cause in opreplay(*enter_arguments(live, [tmp_path / "bad.log"], tmp_path / "c"), status=1).stderr
        )
        assert serves(live)
        assert not (tmp_path / "c").exists()
        assert mode.Maintenance.of(live) is None
    assert trail(live)[-1]["outcome"] == "failed"


def test_a_folder_that_holds_something_is_left_alone(live, log, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/thesis").touch()
    for clone in (tmp_path / "mine", tmp_path / "mine/thesis", live.folder, live.folder / "clone"):
        opreplay(*enter_arguments(live, [log], clone), status=2)
    assert (tmp_path / "mine/thesis").exists()
    assert not log.exists()


def test_the_clone_needs_a_user_of_its_own(live, log, tmp_path, monkeypatch):
    for user in ("root", live.postgres_user, live.enclave_user):
        opreplay(*enter_arguments(live, [log], tmp_path / "clone"), "--user", user, status=2)
    monkeypatch.setattr(mode, "require_control", lambda _: None)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(BadInput, match="only root can give the clone a user"):
        mode.enter(Notary(live), [log], tmp_path / "clone")


@pytest.mark.parametrize(
    ("sign", "number", "then"),
    [
        ("clone/clone-of", signal.SIGKILL, "enter"),
        ("server stopped", signal.SIGKILL, "leave"),
        ("clone/data/base", signal.SIGKILL, "enter"),
        ("clone/run/startup.log", signal.SIGKILL, "leave"),
        ("clone/data/base", signal.SIGTERM, None),
    ],
)
def test_entering_can_be_cut_short(live, log, tmp_path, sign, number, then):
    arguments = enter_arguments(live, [log], tmp_path / "clone")
    with subprocess.Popen([OPREPLAY, *arguments], stdout=subprocess.DEVNULL) as command:
        stopped = sign == "server stopped"
        path = live.folder / "data/postmaster.pid" if stopped else tmp_path / sign
        eventually(lambda: os.path.lexists(path) != stopped or command.poll() is not None)
        command.send_signal(number)
    if then == "enter":
        assert len(rows(opreplay(*arguments).stdout.strip(), QUERY)) == 1
    if then or command.returncode == 0:
        opreplay("maintenance", "leave", live.folder)
    assert serves(live)
    assert not (tmp_path / "clone").exists()


def test_leaving_can_be_cut_short(live, log, tmp_path):
    opreplay(*enter_arguments(live, [log], tmp_path / "clone"))
    with subprocess.Popen([OPREPLAY, "maintenance", "leave", live.folder]) as command:
        eventually(lambda: not (tmp_path / "clone/data/postmaster.pid").exists())
        command.kill()
    opreplay("maintenance", "leave", live.folder)
    assert serves(live)
    assert not (tmp_path / "clone").exists()


def test_the_mode_outlasts_a_restart(live, log, tmp_path, database_pack):
    arguments = enter_arguments(live, [log], tmp_path / "clone")
    url = opreplay(*arguments).stdout.strip()
    service.stop(live)
    mode.Maintenance.of(live).clone_of(live).server.stop()
    assert "--key" in opreplay(*arguments, status=1).stderr
    opreplay(*arguments, "--key", key_file(tmp_path))
    assert len(rows(url, QUERY)) == 1
    service.start(live.folder, KEY, database_pack)
    assert not serves(live)
    opreplay("maintenance", "leave", live.folder)
    assert serves(live)


def test_an_edited_trail_does_not_verify(live, tmp_path):
    fix(live, "rotate-log")
    fix(live, "vacuum", "table=staff")
    digest = opreplay("maintenance", "audit", live.folder).stderr.split()[-1].rstrip(".")
    lines = (live.folder / "audit.jsonl").read_text().splitlines(keepends=True)
    shutil.copy(live.folder / "cluster.json", tmp_path)
    for edited, cause in (
        ([*lines[:-1], lines[-1].replace("staff", "stuff")], "was changed"),
        (lines[1:], "dropped"),
        ([*lines[:-2], lines[-1], lines[-2]], "moved"),
        ([*lines, "{}\n"], "no entry"),
        (lines[:-1], "removed from its end"),
        ([], "removed from its end"),
    ):
        (tmp_path / "audit.jsonl").write_text("".join(edited))
        assert cause in opreplay("maintenance", "audit", tmp_path, "--digest", digest, status=1).stderr
    opreplay("maintenance", "audit", live.folder, "--digest", digest, "--signer", f"{key_file(tmp_path)}.pub")


def test_the_manual(tmp_path):
    try:
        run_page("docs/maintenance.md", tmp_path)
    finally:
        opreplay("maintenance", "leave", tmp_path / "db", status=None)
        opreplay("db", "stop", tmp_path / "db", status=None)
