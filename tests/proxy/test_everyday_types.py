"""The types and casts that drivers and ORMs send, as parameters."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest

pytestmark = pytest.mark.slow

TABLE = """CREATE TEMPORARY TABLE visits (
    active enc_bool, floor enc_int2, photo enc_bytea, badge enc_uuid, at enc_timestamptz,
    fee enc_decimal(12, 2), code enc_text(4))"""
CASTS = ["BOOLEAN", "SMALLINT", "BYTEA", "UUID", "TIMESTAMP WITH TIME ZONE", "NUMERIC(12, 1)", "VARCHAR(3)"]
ROW = [
    True,
    777,
    b"zz\0",
    UUID(int=0x777),
    datetime(2777, 3, 12, 7, 30, tzinfo=UTC),
    Decimal("777.055"),
    "zzéé ",
]
OTHER_ROW = [False, -777, b"", str(UUID(int=1)), datetime(2777, 11, 6, 1, 30), 777, "zz"]
CAST = ", ".join(f"%s::{each}" for each in CASTS)
AGAIN = ", ".join(f"p{at}::{each}" for at, each in enumerate(CASTS))
STATEMENTS = [
    ("INSERT INTO visits VALUES (%s, %s, %s, %s, %s, %s, %s) RETURNING *", ROW),
    (f"INSERT INTO visits VALUES ({CAST}), ({CAST}) RETURNING *", ROW + OTHER_ROW),
    (
        f"INSERT INTO visits SELECT {AGAIN} FROM (VALUES ({CAST}, 0), ({CAST}, 1)) "
        "AS v (p0, p1, p2, p3, p4, p5, p6, n) ORDER BY n RETURNING *",
        ROW + OTHER_ROW,
    ),
    (f"SELECT count(*) FROM visits WHERE (active, floor, photo, badge, at, fee, code) = ({CAST})", ROW),
    ("UPDATE visits SET fee = fee / %s, floor = floor + %s WHERE active RETURNING fee, floor", [777, 777]),
    ("SELECT at + %s, timezone(%s, at), at::date FROM visits ORDER BY at", [timedelta(1, 777), "Asia/Tokyo"]),
    ("SELECT count(*) FROM visits WHERE badge = ANY (%s) AND at > now() - %s", [ROW[3:4], timedelta(777)]),
]


def results(address, table, binary):
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute("SET TimeZone = 'America/New_York'")
        connection.execute(table)
        found = [connection.execute(*each, binary=binary).fetchall() for each in STATEMENTS]
        columns = connection.execute("TABLE visits").description
        with pytest.raises(psycopg.errors.StringDataRightTruncation):
            connection.execute("UPDATE visits SET code = %s", ["zzzzz"])
        with pytest.raises(psycopg.errors.NumericValueOutOfRange):
            connection.execute("UPDATE visits SET fee = %s", [777e8])
        return found, [(each.type_code, each.display_size, each.precision, each.scale) for each in columns]


@pytest.mark.parametrize("binary", [False, True])
def test_parameters_agree_with_plain_columns(address, plain_address, server_log, binary):
    plain = TABLE.replace("enc_text", "varchar").replace("enc_", "")
    assert results(address, TABLE, binary) == results(plain_address, plain, binary)
    assert not re.search("zz|777", server_log())
