"""Plain columns beside encrypted ones: a load's options hold for them, and no error repeats their values."""

import psycopg
import pytest

from opreplay_database.client.refusal import Refused
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.textfiles import CsvOptions


@pytest.fixture
def load(client, tmp_path):
    def load(type_, cell, **options):
        client.raw.execute("set local timezone = 'UTC'; create domain day as date")
        client.raw.execute(f"create table t (id int, v {type_})")
        (tmp_path / "t.csv").write_text(f"id;v\n1;{cell}\n")
        client.load("t", tmp_path / "t.csv", CsvOptions(**options))
        return client.raw.execute("select v::text from t").fetchone()[0]

    return load


@pytest.mark.parametrize(
    ("type_", "cell", "stored"),
    [
        ("timestamptz", "02.03.2024 10:00", "2024-03-02 10:00:00+00"),
        ("timestamptz", "02/03/2024 10:00 Europe/Berlin", "2024-03-02 09:00:00+00"),
        ("timestamptz", "2024-03-02 10:00:00.5-05", "2024-03-02 15:00:00.5+00"),
        ("day", "02.03.2024", "2024-03-02"),
        ("date[]", "{02.03.2024,2024-01-02}", "{2024-03-02,2024-01-02}"),
        ("daterange", "[02/03/2024,03/04/2024)", "[2024-03-02,2024-04-03)"),
        ("money", "1.012,50", "$1,012.50"),
        ("money", "-$12,50", "-$12.50"),
        ("interval", "90 min", "01:30:00"),
    ],
)
def test_a_files_habits_hold_for_every_type(load, type_, cell, stored):
    assert load(type_, cell, dates="dmy", decimal=",") == stored


@pytest.mark.parametrize(
    ("type_", "cell", "cause"),
    [
        ("timestamptz", "02/03/2024 10:00", "--dates"),
        ("money", "1,250", "--decimal"),
        ("interval", "1,5 hours", "misread"),
        ("uuid", "zz", "not a UUID"),
        ("timestamptz", "zz", "not a date"),
    ],
)
def test_a_doubtful_cell_is_not_sent(load, type_, cell, cause):
    with pytest.raises(BadInput, match=f':2: the value in column "v" .*{cause}'):
        load(type_, cell)


@pytest.mark.parametrize("type_", ["inet", "time", "int[]", "json"])
def test_a_failed_load_does_not_repeat_the_value(load, type_):
    with pytest.raises(CheckFailed, match=':2: column "v"') as raised:
        load(type_, "zz")
    assert "zz" not in str(raised.value).rpartition("t.csv")[2]


@pytest.mark.parametrize(
    "statement",
    [
        "select from t where id = 'zz1'",
        "select from t where u in ('zz')",
        "insert into t (d) values ('zz47')",
    ],
)
def test_a_text_that_its_column_cannot_hold_is_not_sent(client, statement):
    client.execute("create table t (id int, d date, u uuid)")
    client.execute("select from t where id = '1' and d in ('today', '8-Jan-99') and id::text <> 'x'")
    with pytest.raises(Refused, match="is not a") as raised:
        client.execute(statement)
    assert "zz" not in str(raised.value)


def test_the_servers_error_loses_the_value(client):
    with pytest.raises(psycopg.errors.InvalidTextRepresentation, match="bigint") as raised:
        client.execute("""select from staff limit 'zz"zz'""")
    assert raised.value.diag.sqlstate == "22P02"
    assert "zz" not in f"{raised.value} {raised.value.diag.message_primary}"


def test_the_hint_for_an_array_works(client):
    with pytest.raises(Refused) as raised:
        client.execute("select '{a,b}'::enc_text[]")
    array = raised.value.hint.partition("write an array as ")[2]
    assert client.execute(f"select {array}").fetchone() == (["a", "b"],)
