import json
import os
import re
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from opreplay_database.client import connect
from opreplay_runtime.errors import BadInput, CheckFailed
from support.cli import ROOT, opreplay
from support.clusters import running
from support.logs import KEY

pytestmark = pytest.mark.slow


@pytest.fixture
def sql(cluster, tmp_path):
    KEY.save(tmp_path / "key")
    return lambda *arguments, **options: opreplay(
        "sql", cluster.folder, "--key", tmp_path / "key", *arguments, **options
    )


def test_forms_of_output(sql):
    query = """select name, pay, '=1+1,"' || name as odd from staff where id in (4, 5) order by id"""
    assert sql("-c", query, "--csv").stdout == 'name,pay,odd\n,,\n"",-0.777,"=1+1,"""\n'
    assert sql("--spreadsheet", input=query).stdout.endswith('"",-0.777,"\'=1+1,"""\n')
    assert json.loads(sql("-c", query, "--json").stdout.splitlines()[0]) == dict.fromkeys(
        ["name", "pay", "odd"]
    )
    assert "\\x1b[2J" in sql("-c", "select E'\\x1b[2J'::enc_text").stdout


def test_a_script_stops_at_its_first_failure(sql, tmp_path):
    script = "select 'é' as a;\r\n\r\n-- next\r\nselect age / 0 from staff;\r\nselect 2;"
    (tmp_path / "q.sql").write_bytes(script.encode("utf-16"))
    done = sql("-f", tmp_path / "q.sql", "--csv", status=1, env={"PYTHONIOENCODING": "ascii"})
    assert done.stdout == "a\né\n"
    assert "q.sql:4: " in done.stderr
    assert "SQLSTATE 22012" in done.stderr


def test_the_prompt_goes_on_after_an_error(sql):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"select nmae from staff;\nselect ';' || name\nfrom staff where id = 1; -- done\n\x04")
    done = sql("--csv", stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert 'no column "nmae"' in done.stderr
    assert ";zzAnn\n" in done.stdout


def test_load(client, sent, tmp_path):
    path = tmp_path / "staff.csv"
    path.write_bytes('Staff;;\r\nBORN;Name;ID\r\n31.01.1777;"zz\t\\;";1 000\r\n;"";1001\r\n'.encode("utf-16"))
    assert client.load("Staff", path) == (2, ["team", "age", "big", "pay", "ratio", "score", "seen"])
    assert "zz" not in sent()
    assert client.execute("select id, name, born, pay from staff where id > 999 order by 1").fetchall() == [
        (1000, "zz\t\\;", date(1777, 1, 31), Decimal("777.50")),
        (1001, "", None, Decimal("777.50")),
    ]


@pytest.mark.parametrize(
    ("row", "error", "message"),
    [
        ("9,zz", BadInput, 'rows.csv:4: the value in column "age"'),
        ("1,5", CheckFailed, "rows.csv:4: duplicate key"),
    ],
)
def test_a_failed_load_names_its_line_and_adds_nothing(cluster, tmp_path, row, error, message):
    (tmp_path / "rows.csv").write_text(f"id,age\n8,1\n\n{row}\n")
    with connect(cluster.folder, KEY) as client:
        with pytest.raises(error, match=message):
            client.load("staff", tmp_path / "rows.csv")
        assert client.execute("select count(*) from staff").fetchall() == [(5,)]


def test_an_operator_of_the_users_own(pack_of, tmp_path):
    pack = pack_of("""
        op_status nth(op_text a, uint8_t at, bool flip, int16_t *out) {
            *out = (int16_t)(flip ? -a.data[at] : a.data[at]);
            return OP_OK;
        }""")
    with running(tmp_path / "db", pack) as cluster, connect(cluster.folder, KEY) as client:
        query = "select nth('zz', 1, true), nth(%s, %s, %s)"
        assert "zz" not in client.rewrite(query, ["zzA", 2, False])[0]
        assert client.execute(query, ["zzA", 2, False]).fetchall() == [(-122, 65)]


def test_tpch_agrees_with_plaintext_and_its_log_is_released(tmp_path):
    command = [
        sys.executable,
        ROOT / "ci/tpch_postgres.py",
        tmp_path / "tpch",
        "--scale",
        "0.001",
        "--anonymize",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "22 of 22 queries agree" in done.stdout
    released, withheld = re.search(
        r"([\d,]+) released.*? ([\d,]+) withheld", done.stdout + done.stderr
    ).groups()
    assert int(released.replace(",", "")) > max(100_000, 99 * int(withheld.replace(",", "")))
