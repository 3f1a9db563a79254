import csv
import json
import sqlite3
import stat

import pytest

from opreplay import api
from support.cli import opreplay
from support.logs import key_file, record_calls

SECRET = "Zyxwv Qponm"


@pytest.fixture
def inputs(tmp_path, pack):
    calls = [("young", [age, 40], ["<b>.age", "<b>.age:constant"]) for age in range(8)]
    record_calls(pack, [*calls, ("spaces", [SECRET], ["=p.a+p.b"])], tmp_path / "a.log")
    return tmp_path / "a.log", "--unlinked", "--ops", pack.folder, "--key", key_file(tmp_path)


@pytest.mark.parametrize("kind", ["json", "csv", "html"])
def test_the_owner_is_told_what_became_of_the_calls(inputs, tmp_path, kind):
    report = tmp_path / f"report.{kind}"
    said = opreplay("anonymize", *inputs, "-o", tmp_path / "out", "--report", report).stderr.splitlines()
    assert said[0].startswith("9 calls on 2 footprints: 2 stand-ins")
    assert said[1:] == [
        "published: 1 footprint of 8 calls (88.89%)",
        "no crowd: 1 footprint of 1 call (11.11%) had fewer distinct values than min_crowd; for =p.a+p.b",
        "from the code alone: 1 stand-in, for spaces ok",
    ]
    text = report.read_text()
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    if kind == "json":
        assert [row["source"] for row in json.loads(text)["outcomes"]] == ["code", "crowd"]
    elif kind == "csv":
        rows = [(row["columns"], row["fate"]) for row in csv.DictReader(text.splitlines())]
        assert rows == [
            ("'=p.a+p.b", "no-crowd"),
            ("<b>.age, <b>.age:constant", "published"),
            ("", "from-code"),
        ]
    else:
        assert "&lt;b&gt;.age" in text
        assert "<b>" not in text


def test_strict_writes_only_the_report(inputs, tmp_path):
    out, report = tmp_path / "out", tmp_path / "report.json"
    said = opreplay("anonymize", *inputs, "-o", out, "--report", report, "--strict", status=3).stderr
    assert "the paths of 1 of the calls would be left out" in said
    assert (out.exists(), json.loads(report.read_text())["totals"]["withheld"]) == (False, 1)
    opreplay("anonymize", *inputs, "-o", out, "--strict", "--op", "young")


def test_the_api_writes_what_the_command_does_and_the_dba_can_use_it(inputs, tmp_path, pack):
    opreplay("anonymize", *inputs, "-o", tmp_path / "one", "--cache", tmp_path / "cache")
    report = api.anonymize(
        inputs[0], tmp_path / "two", ops=pack.folder, key=key_file(tmp_path), unlinked=True
    )
    assert (report.totals.stand_ins, report.no_crowd) == (2, 1)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    api.bundle(tmp_path / "two", tmp_path / "bundle", ops=pack.folder)
    shown = [json.loads(line) for line in opreplay("show", tmp_path / "bundle", "--json").stdout.splitlines()]
    assert [(each["call"], each["op"]) for each in shown] == [(0, "spaces"), (1, "young")]
    assert "spaces" in opreplay("show", tmp_path / "bundle", "--call", "0").stdout
    opreplay("run", tmp_path / "bundle")


def test_a_footprint_without_a_crowd_reaches_no_solver_and_no_cache(unlinked, tmp_path):
    unlinked([("spaces", [" " * n + SECRET]) for n in range(50)], cache=tmp_path / "cache")
    (cache,) = (tmp_path / "cache").glob("*.sqlite")
    assert sqlite3.connect(cache).execute("SELECT count(*) FROM verdicts").fetchone() == (0,)


def test_an_empty_log_gives_an_empty_output(unlinked):
    paths = unlinked([])
    assert (paths.entries, paths.report.totals.stand_ins) == ([], 0)
