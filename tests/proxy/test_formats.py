"""An application cannot tell an encrypted column from its twin, in either format and with any settings."""

import contextlib
import random
import struct

import psycopg
import pytest

from opreplay_database.proxy.encodings import CODECS
from opreplay_database.sql_types import TWINS
from support.seeded_values import seeded_values
from support.twin_connections import Twins

BOTH_FORMATS = pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
SETTINGS = [
    "reset all",
    "set timezone = 'America/New_York'; set datestyle = 'Postgres, DMY'; set extra_float_digits = 0",
    "set time zone -3.5; set datestyle = 'SQL, MDY'; set bytea_output = escape; set client_encoding = latin1",
]


def oid(name):
    known = psycopg.postgres.types[name.removesuffix("[]")]
    return known.array_oid if name.endswith("[]") else known.oid


@pytest.fixture
def twins(address, plain_address):
    with contextlib.closing(Twins(address, plain_address)) as twins:
        twins.run("drop table if exists f")
        yield twins


@pytest.mark.parametrize("name", TWINS)
def test_values_go_in_and_come_out(twins, name):
    twins.run(f"create table f (id serial, x enc_{name}); begin")
    texts = seeded_values(name, 12)
    for text in texts:
        twins.ask("insert into f (x) values ($1)", text.encode())
    for (value,) in twins.ask("select x from f order by id", binary=True):
        twins.ask("insert into f (x) values ($1)", value, sent_in_binary=True)
    twins.run("insert into f (x) values (null); commit")
    for settings in SETTINGS:
        twins.run(settings)
        for binary in (False, True):
            assert len(twins.ask("select x from f order by id", binary=binary)) == 2 * len(texts) + 1
            twins.ask("select array_agg(x order by id) from f", binary=binary)
            twins.ask("select row(id, x, row(array[x])), array[row(x)] from f order by id", binary=binary)


@pytest.mark.parametrize("name", TWINS)
def test_bad_parameters_fail_as_they_would(twins, server_log, name):
    twins.run(f"create table f (x enc_{name})")
    rng = random.Random(name)
    for value in (b"zzSecret", b"zz\xff", b"zz\0", b"", b"\\xzz"):
        twins.ask("insert into f values ($1) returning x", value, may_fail=True)
    for size in (0, 1, 2, 3, 4, 8, 9, 16, 17):
        value = b"\0\1\0\0\0\0\0\0"[:size].ljust(size, b"\1") if name == "numeric" else rng.randbytes(size)
        # A value that is both too long and out of range may fail for either.
        value = b"\0" + value[1:] if size > TWINS[name].size else value
        twins.ask("insert into f values ($1) returning x", value, sent_in_binary=True, may_fail=True)
    assert "zz" not in server_log() + twins.errors


@BOTH_FORMATS
@pytest.mark.parametrize(
    ("column", "condition", "declared", "text"),
    [
        ("int4", "x > $1", "int2", "-7"),
        ("int4", "x < $1", "numeric", "20240101.5"),
        ("numeric", "x > $1", "int8", "-7"),
        ("float8", "x > $1", "float4", "0.1"),
        ("text", "x > $1", "varchar", "1"),
        ("text", "x = $1", "bpchar", "20240101  "),
        ("timestamp", "x + $1 > '2024-02-01'", "interval", "1 mon -1 day 24:00:00.000001"),
        ("timestamp", "x >= $1", "date", "2024-01-01"),
        ("int4", "x = any ($1)", "int8[]", "{{1,20240101},{null,3}}"),
        ("int4", "x <> all ($1)", "int2[]", "{}"),
        ("text", "x = any ($1)", "varchar[]", '[0:2]={"a,\\"b",20240101,"NULL"}'),
        ("date", "x = any ($1)", "date[]", "{infinity,0044-03-15 BC,2024-01-01}"),
    ],
)
def test_a_parameter_of_another_type(twins, binary, column, condition, declared, text):
    twins.run(f"create table f (x enc_{column}); insert into f values ('20240101')")
    ((value,),) = twins.ask(f"select $1::{declared}", text.encode(), binary=binary)
    assert twins.ask(
        f"select x from f where {condition}", value, types=[oid(declared)], sent_in_binary=binary
    )


def test_spellings_of_arrays(twins):
    twins.run(
        "create table f (x enc_text); insert into f values ('a'), ('a b'), (''), ('NULL'), ('a '), ('{')"
    )
    good = ["{ a b , null }", '{""}', "{\\NULL}", "{a\\ }", " { } ", "{{a},{\\{}}", "[1]={a}", '{ "a " }']
    bad = ["", "a", "{a", "{a}}", "{a,}", "{,}", '{"a"b}', "{{a},b}", "{{a,b},{c}}", "[1:2]={a}", "{a}{b}"]
    for text in good + bad:
        twins.ask("select x from f where x = any ($1) order by x", text.encode(), may_fail=text in bad)
    for header in ((1, 0, oid("int4"), 0, 1), (1, 2, oid("text"), 0, 1), (-1, 0, oid("text"))):
        value = struct.pack(f"!{len(header)}i", *header)
        twins.ask("select x from f where x = any ($1)", value, sent_in_binary=True, may_fail=True)


@BOTH_FORMATS
def test_types_of_the_users_own(twins, owner, binary):
    for statement in (
        "drop type if exists mood, pair, span cascade",
        "create type mood as enum ('\x01sad', 'glad')",
        "create type pair as (name enc_text, size enc_int4)",
    ):
        twins.run(statement)
    ranges = "create type span as range (subtype = enc_int4)"
    owner.raw.execute(ranges)
    twins.plain.execute(ranges.replace("enc_", ""))
    twins.run("create table f (m mood, p pair, a enc_int4[], b bytea)")
    twins.run(
        "insert into f values ('\x01sad', row('a b'::enc_text, 3::enc_int4), array[7::enc_int4], '\\x01')"
    )
    assert twins.ask(
        "select m, p, (p).name, a, a[2:1], row(b, null::enc_date) from f", binary=binary, same_types=False
    )
    for value in ("span(1::enc_int4, 5::enc_int4)", "span_multirange(span(null::enc_int4, 5::enc_int4))"):
        assert twins.ask(f"select {value}", binary=binary, same_types=False)


def test_each_encoding_agrees_with_the_server_on_every_byte(twins):
    for name, codec in CODECS.items():
        for byte in (bytes([each]) for each in range(127, 256)):
            try:
                ((expected,),) = twins.plain.execute("select convert_from(%s, %s)", [byte, name])
            except psycopg.DataError:
                expected = ""
            assert byte.decode(codec, "ignore") == expected, (name, byte)


def test_an_encoding_that_is_not_supported(twins, address):
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute("set client_encoding = sjis")
        with pytest.raises(psycopg.NotSupportedError, match="client encoding SJIS"):
            connection.execute("select 1")
        connection.execute("set client_encoding = latin1")
        assert connection.execute("select %s::enc_text", ["Zoë"]).fetchall() == [("Zoë",)]
        twins.run("create table f (x enc_text); insert into f values ('zz€')")
        with pytest.raises(psycopg.Error, match="character that the connection's encoding lacks"):
            connection.execute("select x from f")


def test_constants_follow_the_session(twins):
    twins.run("create table f (x enc_date, y enc_timestamptz)")
    for settings in SETTINGS:
        twins.run(settings)
        twins.ask("select '1/2/2024'::enc_date, '1/2/2024 10:00'::enc_timestamptz, $1::enc_date", b"3/4/24")


def test_now_is_that_of_the_transaction(address):
    with psycopg.connect(address) as connection:
        for _ in range(3):
            query = "select 'now'::enc_timestamptz, 'tomorrow'::enc_date, now(), current_date + 1"
            row = connection.execute(query, prepare=False).fetchone()
            assert row[:2] == row[2:]
            connection.commit()
        with pytest.raises(psycopg.NotSupportedError, match="now"):
            connection.execute("create table aging (x enc_date default 'now'::text::date)")


def test_the_sql_client_prints_the_same(twins, owner):
    query = "select 0.1::enc_float4, '1/2/2024 10:00 BC'::enc_timestamptz, array['\\x00'::enc_bytea]"
    for settings in SETTINGS:
        twins.run(settings)
        owner.execute(settings)
        (row,) = owner.text_rows(owner.execute(query))
        assert [tuple(cell.encode() for cell in row)] == twins.ask(query)
