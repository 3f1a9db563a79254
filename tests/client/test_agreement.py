"""SQL through the client gives what plaintext PostgreSQL gives, and sends no secret."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from opreplay_database.client import Refused

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).with_name("agreeing.sql").read_text().splitlines()


def as_text(cursor):
    while cursor.nextset():
        pass
    result = cursor.pgresult
    cells = ((result.get_value(r, c) for c in range(result.nfields)) for r in range(result.ntuples))
    return [[None if cell is None else cell.decode() for cell in row] for row in cells]


def assert_no_secret(traffic):
    assert "Query" in traffic
    assert "777" not in traffic
    assert "zz" not in traffic.lower()


@pytest.mark.parametrize("script", SCRIPTS, ids=[f"line{at + 1}" for at in range(len(SCRIPTS))])
def test_same_answer_and_no_secret_sent(client, sent, reference, script):
    wanted = reference.execute(script.replace("enc_", ""))
    rows = as_text(wanted)
    cursor = client.execute(script)
    assert rows
    assert list(client.text_rows(cursor)) == rows
    assert [each.name for each in cursor.description] == [each.name for each in wanted.description]
    assert_no_secret(sent())


@pytest.mark.parametrize(
    ("query", "parameters"),
    [
        ("select * from staff where name = %s and age < %s and id = %s", ["zzAnn", 777, 1]),
        (
            "select id from staff where pay > %(x)s and pay < %(x)s * 11 and name like 'zz%%' order by 1",
            {"x": Decimal("777.1")},
        ),
        ("select score + %s, big + %s, coalesce(name, %s) from staff order by id", [0.777, 777**6, None]),
        (
            "select born - %s, seen > %s, seen + %s from staff order by id",
            [date(1777, 1, 1), datetime(1777, 3, 1, 1), timedelta(-777, 5)],
        ),
        ("select id, age = any(%s), age = any(%s) from staff order by id limit %s", [[777, 30], [], 3]),
        ("select note || %s, name || %s from teams order by team", ["'; --\\", "zz'); drop table teams; --"]),
    ],
)
def test_parameters(client, sent, reference, query, parameters):
    assert client.execute(query, parameters).fetchall() == reference.execute(query, parameters).fetchall()
    assert_no_secret(sent())


def test_numbered_parameters_leave_percent_signs_alone(client):
    query = "select id from staff where name like '%s%' or name = $2 and age < $1"
    assert client.execute(query, [777, "zzAnn"]).fetchall() == [(1,)]


def test_a_long_text(client):
    client.executemany("insert into teams (team, name) values (%s, %s)", [(8, "é" * 150), (9, "x" * 2**20)])
    assert client.execute("select length(name) from teams where team > 7 order by 1").fetchall() == [
        (150,),
        (2**20,),
    ]


@pytest.mark.parametrize(
    "query",
    [
        "select (age / 30) / 0 from staff",
        "select age / 30 + 2147483647 from staff",
        "select pay / 0 from staff",
        "select score * 1e308 from staff",
        "select id from staff where age = 'abc'",
        "select id from staff where age = '99999999999'",
        "select name::int from staff",
        "select substring(name, 1, -1) from staff",
        "select name like 'z\\' from staff",
        "select pay::numeric(3, 1) from staff",
        "select born + 2147483647 from staff",
        "select (-age) ^ 0.5 from staff",
        "insert into staff (id, age) values (9, 777)",
        "insert into staff (id, age) values (9, 2147483648)",
        "select id from staff where agee = 1",
        "select id from staff, teams where name = 'zz'",
    ],
)
def test_same_error(client, reference, query):
    with pytest.raises(psycopg.Error) as wanted:
        reference.execute(query)
    with pytest.raises((psycopg.Error, Refused)) as got:
        client.execute(query)
    assert got.value.sqlstate == wanted.value.sqlstate


def test_rows_come_back_as_psycopg_gives_them(client, reference):
    query = "select row(id, name, age), staff, array[row(name, id)], array[staff] from staff order by id"
    assert client.execute(query).fetchall() == reference.execute(query).fetchall()
