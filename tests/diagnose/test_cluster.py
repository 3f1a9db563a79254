"""Two silent bugs in the shipped operators, from a real cluster to gdb, with PostgreSQL as the oracle."""

import json
import shutil

import pytest

from opreplay.build import build_pack
from opreplay_database.client import connect
from opreplay_runtime.installed import installed
from support.cli import opreplay
from support.clusters import running
from support.debugger import debug
from support.logs import KEY, key_file

pytestmark = pytest.mark.slow

BUGS = {
    "decimal.c": ("(size_of(a) + unit / 2)", "(size_of(a) + (unit - 1) / 2)"),
    "calendar.h": (
        ".month = (from_march + 2) % 12 + 1",
        ".month = (from_march + 2 + (in_year == 365)) % 12 + 1",
    ),
}
WORK = """
    CREATE TABLE sales (day enc_date, amount enc_decimal, who enc_text);
    INSERT INTO sales VALUES ('2024-02-29', 86.4150, 'Ann'), ('2024-03-02', 1204.3712, 'Bo');
    SELECT sum(round(amount, 2)) FROM sales WHERE extract(month FROM day) = 3 AND who <> 'Quentin' LIMIT 4711;
"""


def test_both_bugs_are_found_and_reach_gdb(tmp_path, shipped_pack):
    sources = shutil.copytree(installed("share/operators"), tmp_path / "operators")
    for name, (right, wrong) in BUGS.items():
        assert right in (sources / name).read_text()
        (sources / name).write_text((sources / name).read_text().replace(right, wrong))
    pack, log, bundle = (
        build_pack(sorted(sources.glob("*.c")), tmp_path / "pack"),
        tmp_path / "log",
        tmp_path / "out",
    )
    with running(tmp_path / "db", pack, record=log), connect(tmp_path / "db", KEY) as client:
        for statement in WORK.split(";")[:-1]:
            client.execute(statement)

    owner = ["diagnose", log, "--key", key_file(tmp_path), "--oracle", "postgres", "-o", bundle, "--json"]
    summary = json.loads(opreplay(*owner, "--ops", pack.folder).stdout)
    found = [(each["op"], each["calls"], each["level"]) for each in summary["symptoms"]]
    assert found == [("date_extract_month", 1, "symptom"), ("decimal_round", 1, "symptom")]
    assert summary["unjudged"] == {}

    shown = [json.loads(line) for line in opreplay("show", bundle, "--json").stdout.splitlines()]
    first = {each["op"]: each for each in reversed(shown)}
    assert (first["date_extract_month"]["args"], first["date_extract_month"]["expected"]) == (
        ["2000-02-29"],
        "2",
    )
    assert (first["decimal_round"]["args"], first["decimal_round"]["expected"]) == (["0.5", 0], "1")
    for op, stand_in in first.items():
        (statement,) = stand_in["statements"]
        assert "FROM sales" in statement and not any(map(str.isdigit, statement.replace("int4", "")))
        started, _ = debug(
            bundle, ["frame"], "--call", stand_in["call"], "--signer", tmp_path / "owner.key.pub"
        )
        assert f"#0  {op} (" in started

    confirmed = json.loads(opreplay(*owner, "--ops", shipped_pack.folder, "--accept-pack").stdout)
    assert (confirmed["failing"], confirmed["calls"]) == (0, summary["calls"])
