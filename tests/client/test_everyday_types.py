"""bool, int2, bytea, uuid, timestamptz and type modifiers give what plaintext PostgreSQL gives."""

import hashlib
import re
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import psycopg
import pytest

from opreplay_database.client import Refused
from opreplay_database.client.zone_constants import zone_constant
from opreplay_database.zone_tables import DIGEST_SIZE, NAME_SIZE, name_in
from opreplay_enclave.cipher import describe
from opreplay_runtime.errors import OpreplayError
from support.plain_postgres import rows_of

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).with_name("everyday.sql").read_text().splitlines()
# In New York, the first two moments have one local time, and a day after the third is an hour that is skipped.
VISITS = r"""
create table visits (
    id int, active enc_bool, closed enc_bool default false, floor enc_int2, photo enc_bytea, badge enc_uuid,
    at enc_timestamptz, fee enc_decimal(7, 2), code enc_text(4));
insert into visits values
    (1, true, 'f', 777, '\x00ff80', '77777777-0000-4000-8000-00000000000a', '2024-11-03 05:30Z', 1.5, 'zz'),
    (2, 'no', true, -32768, '', 'ffffffff-0000-4000-8000-000000000000', '2024-11-03 06:30Z', -0.005, 'zzéé'),
    (3, true, null, 1, 'zz\\', '77700000-0000-4000-8000-000000000000', '2777-03-12 02:30-05', 77777.77, ''),
    (4, null, default, null, null, null, null, null, null),
    (5, false, false, 5, '\x00', '00000000-0000-0000-0000-000000000000', 'infinity', 0, 'zz  ');
"""
ZONES = ["UTC", "America/New_York", "Asia/Kathmandu"]
CASES = [
    (at, zone)
    for at, script in enumerate(SCRIPTS)
    for zone in ZONES[: 3 if re.search(r"\bat\b", script) else 1]
]


def plain(sql):
    return sql.replace("enc_text(", "varchar(").replace("enc_", "")


@pytest.fixture
def client(client):
    client.execute(VISITS)
    return client


@pytest.fixture
def reference(reference):
    reference.execute(plain(VISITS))
    return reference


def labels(client, column):
    stored = client.raw.execute(f"select {column} from visits where {column} is not null").pgresult
    return {describe(bytes.fromhex(stored.get_value(row, 0).decode())).label for row in range(stored.ntuples)}


@pytest.mark.parametrize(("at", "zone"), CASES, ids=[f"line{at + 1}-{zone}" for at, zone in CASES])
def test_same_answer_and_no_secret_sent(client, sent, reference, at, zone):
    script = f"set local timezone = '{zone}'; {SCRIPTS[at]}"
    wanted = reference.execute(plain(script))
    rows = rows_of(wanted)
    cursor = client.execute(script)
    assert rows
    assert list(client.text_rows(cursor)) == rows
    assert [each.name for each in cursor.description] == [each.name for each in wanted.description]
    assert not re.search("zz|777", sent())


@pytest.mark.parametrize(
    "statement",
    [
        "update visits set floor = floor - 1::int2",
        "update visits set floor = 32768",
        "update visits set floor = active",
        "update visits set badge = 'zz'",
        "update visits set fee = 99999.995",
        "update visits set fee = fee * 2",
        "update visits set code = 'zz  z'",
        "update visits set code = code || 'é'",
        "insert into visits (code) select name from staff",
        "alter table visits alter fee type enc_decimal(6, 2)",
        "alter table visits alter code type enc_text(3)",
        "alter table visits add other enc_text(0)",
        "select fee + 1000::numeric(3) from visits",
        "select at at time zone 'Mars/Olympus' from visits",
    ],
)
def test_same_error(client, reference, statement):
    with pytest.raises(psycopg.Error) as wanted:
        reference.execute(plain(statement))
    with pytest.raises((psycopg.Error, Refused)) as got:
        client.execute(statement)
    assert got.value.sqlstate == wanted.value.sqlstate


@pytest.mark.parametrize(
    "statement",
    [
        "create view v as select at::date from visits",
        "create materialized view v as select date_trunc('day', at) from visits",
        "alter table visits add check (at + interval '1 day' >= at)",
        "create view v as select from visits where at > date '2024-01-01'",
        "create policy p on visits using (at::date = current_date)",
    ],
)
def test_no_definition_keeps_the_zone_of_one_session(client, statement):
    assert '"session zone"()' in client.rewrite(statement)[0]
    client.execute(statement)


def test_an_index_cannot_follow_the_zone_of_each_session(client):
    with pytest.raises(psycopg.errors.InvalidObjectDefinition):
        client.execute("create index on visits (extract(hour from at))")


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Sao_Paulo", "Asia/Kathmandu", "UTC", "UTC+3"])
def test_the_server_lists_a_zones_offsets_as_the_client_does(client, zone):
    client.raw.execute(f"set local timezone = '{zone}'")
    (table,) = client.raw.execute('select "session zone"()').fetchone()
    head = DIGEST_SIZE + NAME_SIZE
    assert table[head:] == zone_constant(zone).value[head:]
    assert name_in(table) == zone
    assert table[:DIGEST_SIZE] == hashlib.md5(table[DIGEST_SIZE:], usedforsecurity=False).digest()


def test_python_values_go_in_and_come_back(client):
    row = (True, 7, b"\0\xff", UUID(int=7), datetime(2024, 3, 31, 3, 30, tzinfo=ZoneInfo("Europe/Paris")))
    query = "insert into visits (active, floor, photo, badge, at) values (%s, %s, %s, %s, %s)"
    assert client.execute(f"{query} returning active, floor, photo, badge, at", row).fetchone() == row


def test_a_file_is_loaded_in_the_sessions_zone_and_rounded(client, tmp_path):
    (file := tmp_path / "visits.csv").write_text(
        "id,active,floor,photo,badge,at,fee,code\n"
        f"8,yes,-3,\\x01ff,{UUID(int=7)},2024-11-03 01:30,1.005,zzéé  \n"
        f"9,0,3,,{UUID(int=8).hex},2024-11-03T01:30:00+05:45,2,zz\n"
    )
    client.execute("set local timezone = 'America/New_York'")
    client.load("visits", file)
    cursor = client.execute("select active, floor, photo, badge, at, fee, code from visits where id > 7")
    assert list(client.text_rows(cursor)) == [
        ["t", "-3", "\\x01ff", str(UUID(int=7)), "2024-11-03 01:30:00-05", "1.01", "zzéé"],
        ["f", "3", None, str(UUID(int=8)), "2024-11-02 15:45:00-04", "2.00", "zz"],
    ]
    assert labels(client, "fee") == {"visits.fee"}


@pytest.mark.parametrize("cells", ["100000,zz", "1,zzzzz"])
def test_a_cell_that_does_not_fit_is_named_by_its_line(client, tmp_path, cells):
    (file := tmp_path / "visits.csv").write_text(f"fee,code\n1,zz\n{cells}\n")
    with pytest.raises(OpreplayError, match=r"visits.csv:3"):
        client.load("visits", file)


def test_a_constant_that_fits_keeps_its_columns_label(client):
    assert (labels(client, "fee"), labels(client, "code")) == ({"visits.fee"}, {"visits.code"})


def test_a_modifier_holds_for_what_bypasses_the_rewriter(client):
    client.raw.execute("""
        create function share() returns void language plpgsql as $$
        begin update visits set fee = pay / age from staff where staff.id = 1 and visits.id = 1; end $$;
        select share()""")
    (pay,) = client.raw.execute("select pay::text from staff where id = 5").fetchone()
    with client.raw.cursor().copy("copy visits (id, fee) from stdin") as copy:
        copy.write_row([9, pay])
    fees = client.execute("select fee from visits where id in (1, 9) order by id").fetchall()
    assert fees == [(Decimal("259.04"),), (Decimal("-0.78"),)]
    with pytest.raises(psycopg.errors.StringDataRightTruncation):
        client.raw.execute("update visits set code = name from staff")


def test_a_copy_with_no_key_calls_no_operator(cluster, client):
    fee, code = client.raw.execute("select fee::text, code::text from visits where id = 2").fetchone()
    with psycopg.connect(cluster.url()) as keyless, keyless.transaction(force_rollback=True):
        keyless.execute("create table restored (fee enc_decimal(7, 2), code enc_text(4))")
        with keyless.cursor().copy("copy restored from stdin") as copy:
            copy.write_row([fee, code])
        assert keyless.execute("table restored").fetchall() == [(fee, code)]
        with pytest.raises(psycopg.Error, match="has not proved that it holds the key"):
            keyless.execute("insert into restored (fee) select pay from staff")


def test_a_column_has_its_twins_modifier(client, reference):
    query = "select atttypmod from pg_attribute where attrelid = 'visits'::regclass order by attnum"
    assert client.raw.execute(query).fetchall() == reference.execute(query).fetchall()
