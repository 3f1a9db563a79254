import json
import resource
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pglast import parse_sql
from pglast.stream import RawStream

from opreplay_database.maintenance import logs
from opreplay_database.maintenance.audit import who
from opreplay_database.maintenance.statements import one_line
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from opreplay_runtime.program import Program
from support.cli import opreplay
from support.logs import KEY, key_file, record_calls


@pytest.fixture
def log(shipped_pack, tmp_path):
    calls = [("int4_lt", [n, 5]) for n in range(40)]
    return record_calls(shipped_pack, calls, tmp_path / "q.log", chunk_calls=10)


def prune(log, *options, **expected):
    return opreplay("log", "prune", log.path, "--key", key_file(log.path.parent), *options, **expected)


def test_the_rest_verifies_after_pruning(log):
    erased = next(log.read_calls()).arguments[0][-20:]
    assert erased in log.path.read_bytes()
    prune(log, "--before-call", 19)
    prune(log, "--chunk", 2)
    assert erased not in log.path.read_bytes()
    assert [call.position for call in open_log(log.path).read_calls()] == [*range(10, 20), *range(30, 40)]
    said = opreplay("log", "verify", log.path, "--digest", log.digest.hex()).stdout
    assert "20 calls in 2 chunks" in said
    assert said.count(f"erased  1 chunk by {who()}") == 2
    listed = opreplay("log", "chunks", log.path, "--json").stdout.splitlines()
    assert [json.loads(line)["erased"] for line in listed] == [True, False, True, False]
    prune(log, "--before", "2999-01-01")
    assert open_log(log.path).chunks == []


def test_a_time_with_no_zone_is_local(log, monkeypatch):
    monkeypatch.setenv("TZ", "EAST-5")
    soon = (datetime.now(UTC) + timedelta(hours=1)).replace(tzinfo=None).isoformat()
    assert "nothing to erase" in prune(log, "--before", soon, "--dry-run").stderr
    assert "would erase" in prune(log, "--before", f"{soon}Z", "--dry-run").stderr


def test_what_erases_nothing(log, tmp_path):
    before = log.path.read_bytes()
    assert "nothing to erase" in prune(log, "--before", "2001-01-01T00:00+01:00").stderr
    assert "would erase 10 calls" in prune(log, "--chunk", 1, "--dry-run").stderr
    for options in ((), ("--chunk", 4), ("--chunk", 1, "--chunk", 99), ("--before", "yesterday")):
        prune(log, *options, status=2)
    Key.generate().save(tmp_path / "other")
    assert "wrong key" in prune(log, "--chunk", 1, "--key", tmp_path / "other", status=1).stderr
    assert log.path.read_bytes() == before


def test_an_erasure_needs_its_record(log):
    prune(log, "--chunk", 1)
    log.path.write_bytes(log.path.read_bytes()[: open_log(log.path).chain[-1].offset])
    assert "without a signed record" in opreplay("log", "verify", log.path, status=1).stderr


def test_a_saved_digest_catches_a_rollback_and_a_missing_log(log, tmp_path):
    shutil.copy(log.path, tmp_path / "old.log")
    prune(log, "--chunk", 0)
    saved = ("--digest", open_log(log.path, KEY).digest.hex())
    opreplay("log", "verify", log.path, *saved)
    assert "rolled back" in opreplay("log", "verify", tmp_path / "old.log", *saved, status=1).stderr
    assert "missing" in opreplay("log", "verify", tmp_path / "q.2.log", *saved, status=1).stderr
    opreplay("log", "verify", log.path, "--digest", "abc", status=2)


@given(st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1, max_size=8))
def test_a_statement_keeps_its_meaning_on_one_line(text):
    string, name = text.replace("'", "''"), text.replace('"', '""')
    sql = f"SELECT 'é\n{string}' -- why\n  AS \"{name}\", $x$a\nb$x$,\t1/* c */+ 2, 'a'\n'b';\n"
    line = one_line(sql)
    assert line.isprintable()
    assert RawStream()(parse_sql(line)) == RawStream()(parse_sql(sql))


@pytest.mark.slow
def test_a_log_larger_than_the_indexers_memory(shipped_pack, tmp_path, monkeypatch):
    limit = 32 << 20
    calls = (("text_length", ["x" * (1 << 16)]) for _ in range(1500))
    log = record_calls(shipped_pack, calls, tmp_path / "large.log")
    assert log.size > 2 * limit

    def limited(command):
        program = Program(command)
        resource.prlimit(program.process.pid, resource.RLIMIT_DATA, (limit, limit))
        return program

    monkeypatch.setattr(logs, "Program", limited)
    (tmp_path / "index").mkdir()
    assert logs.write_index([log], tmp_path / "index") == 1500
