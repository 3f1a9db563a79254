"""The client reads and prints values as a real PostgreSQL does. Where it is unsure it may only refuse."""

import itertools
import random

import psycopg
import pytest

from opreplay_database.client.constants import Constant, convert, fold
from opreplay_database.client.intervals import Interval
from opreplay_database.client.reading import read
from opreplay_database.client.refusal import Refused
from opreplay_database.client.spelling import spell
from opreplay_database.client.statements import parse
from opreplay_database.client.style import SETTINGS, Style
from opreplay_database.client.zones import ABBREVIATIONS
from opreplay_database.sql_types import TWINS
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode
from support.plain_postgres import plain_postgres
from support.seeded_values import seeded_values

# Gives the value of an expression of each text, or the SQLSTATE of its failure.
TRY = """
create function try(form text, texts text[]) returns setof text language plpgsql as $$
declare one text; result text;
begin
    foreach one in array texts loop
        begin
            execute 'select ' || format(form, one) into result;
        exception when others then result := '!' || sqlstate;
        end;
        return next result;
    end loop;
end $$
"""
ZONES = ["UTC", "America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Apia"]
ZONES += ["GMT-05:30", "+03:15", "5.5", "CET-1CEST,M3.5.0,M10.5.0/3", "AAA3BBB"]
MOMENTS = ("date", "timestamp", "timestamptz")

DATES = """January 8, 1999|1999-01-08|1/8/1999|1/18/1999|18/1/1999|01/02/03|19990108|990108|1999.008|J2451187
January 8, 99 BC|99-Jan-08|1999-Jan-08|08-Jan-99|08-Jan-1999|Jan-08-99|Jan-08-1999|99-08-Jan|1999-08-Jan
99 Jan 08|1999 Jan 08|08 Jan 99|08 Jan 1999|Jan 08 99|Jan 08 1999|99 08 Jan|1999 08 Jan|99-01-08|08-01-99
01-08-1999|99 01 08|1999 01 08|08 01 1999|01 08 99|4714-11-24 BC|4714-11-23 BC|5874897-12-31|5874898-01-01
epoch|infinity|-infinity| EPOCH |1997-02-29|2000-02-29|1900-02-29|0000-01-01|0099-01-01|2024-13-01|2024-00-10
2024-01-32|garbage||2024|2024-01|2024-01-31 24:00:00|2024-01-31 24:00:01|2024-01-31 23:59:60|2024-01-31 12:60
2024-01-31T10:00:00Z|2024-01-31T10:00:00.123+01:00|2024-01-31 +01|2024-01-31 10:00:00.1234565-0330|J0
2024-01-31 10:00+16|2024-01-31 10:00:00+05:45:30|2024-01-31 10:00 Mars/Olympus|2024-01-31 10:00 europe/paris
Mon Feb 10 17:32:01 1997 PST|Mon Feb 10 17:32:01.4 1997|Feb 10 5:32PM 1997|Feb 16 17:32:01 0097 BC|10.12.1985
19970210 173201 -0800|19970210T173201|20011227T040506.789-08|1997.041 17:32:01 UTC|1997/02/10 17:32:01-0800
2018-03-11 02:30 America/New_York|2018-11-04 01:30 America/New_York|2018-11-04 01:30|2018-03-11 02:30
2024-01-31 12:30 am|2024-01-31 13:30 pm|2024-01-31 allballs|2001-09-22 18:19:20 GMT+8|294277-01-01|Feb 30 2020
Wed, 31 Jan 2024 10:00:00 GMT|2024-01-31 at 4:05|0044-03-15 12:00:00+00 BC|0044-03-15 BC +01|2024-01-31 04:05.5"""
DATE_PARTS = """1999 2024 0099 99 01 8 13 31 008 366 19990108 990108 0405 040506 040506.5 040506-08 1999.008 J2451187
jan february sept Fri sat 1999-01-08 1/8/99 8.1.1999 08-jan-99 jan-08-1999 1999-jan-08 1999-008 12/31 04:05 12:00:00
4:05:06.789 24:00 23:59:60 05:06.5 am pm bc ad T at z pst cest utc+3 +01 -0800 +5:30 -1 Europe/Paris japan est5edt
dst allballs epoch y m 0 00 . - /"""
INTERVALS = """1 day|@ 1 year 2 mons ago|1.5 years|1.05 months|-1.5 weeks|0.3 days|1 2:03:04|-1 2:03:04|-1 +2:03|1-2
1-2 3 4:05:06|-1-2|P1Y2M3DT4H5M6.5S|P0.5Y|P1.5W|PT-1.5H|P0001-02-03T04:05:06|P00010203T040506|P|5|1.5|1d 2h|1h30m
0 years 0 mons 1 days 2 hours 3 mins 4.5 secs|-1 day 23:59:59|1 day, 2 hours|3 decades 1 century 1 millennium
1 day 1 day|1 fortnight||1:60|2:03.5|1 2 hours|1.5 s 3 ms|2147483648 days|0.0000005 s|0.0000015 s|100:00:00|1 2"""
INTERVAL_PARTS = """1 -2 +3 1.5 -0.25 .5 0.0000015 59 1-2 -1-11 4:05 -4:05:06.7 5:06.5 year mon months w day d hour h
m min s sec ms us dec c ago @ -"""
OTHERS = {
    "int2": " 12 |+7|-0|007|32768|-32768|1.0|1e2||-|1 2|１|" + "0" * 200 + "5|" + "9" * 200,
    "int8": "9223372036854775808|-9223372036854775808|\t5\n",
    "float4": "1e39|1e-46|1e-45| nan |+inf|-Infinity|infinit|1e|.5|5.|.|1.00000005960464477539062500001|16777217",
    "float8": "1e309|1e-400|0e-400|4.9e-324|1e99999999999999999999999|1,5|- 1",
    "numeric": " 1.50 |-0.0|1e3|1.5e-3|+.5|5.|1..2|e5||1 000|0e5",
    "bool": "t|TR|true |truee|y|ye|on|o|of|OFF|n|no|1|0|2|01||fa",
    "bytea": r"ab|\x61 62|\x6|\xzz|\x6 1|\X61|a\\b|a\b|\000\377|\400|\12|é|\x|",
    "uuid": "{a0eebc99-9c0b4ef8-bb6d6bb9-bd380a11}|A0EEBC999C0B4EF8BB6D6BB9BD380A11| a0eebc999c0b4ef8bb6d6bb9bd380a11|x",
}


def listed(text):
    return text.replace("\n", "|").split("|")


def jumbled(parts, count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        chosen = rng.choices(parts.split(), k=rng.randrange(1, 6))
        yield "".join(each + rng.choice((" ", " ", " ", " ", ", ", "")) for each in chosen)


@pytest.fixture(scope="module")
def connection():
    with plain_postgres() as address, psycopg.connect(address, autocommit=True) as connection:
        connection.execute(TRY)
        yield connection


class Server:
    def __init__(self, connection):
        self._connection = connection
        connection.execute("reset all")

    def set(self, **settings):
        for setting in settings.items():
            self._connection.execute("select set_config(%s, %s, false)", setting)
        asked = "select current_setting(name) from unnest(%s::text[]) name"
        return Style(*(value for (value,) in self._connection.execute(asked, [list(SETTINGS)])))

    def disagreements(self, form, texts, ours, *, may_refuse=False):
        texts, found = list(texts), []
        answers = self._connection.execute("select try(%s, %s)", [form, texts])
        for text, (expected,) in zip(texts, answers, strict=True):
            try:
                got = ours(text)
            except Refused as refusal:
                got = expected if may_refuse else f"!{refusal.sqlstate}"
                assert len(text) < 9 or text in "infinity" or text not in refusal.cause
            if got != expected:
                found.append((text, got, expected))
        return found

    def misread(self, name, texts, style, **options):
        type_ = TWINS[name]
        form = f"concat(%L::{name})"
        return self.disagreements(
            form, texts, lambda text: spell(type_, read(text, type_, style), style), **options
        )


@pytest.fixture
def server(connection):
    return Server(connection)


@pytest.mark.parametrize("name", TWINS)
def test_seeded_values_and_odd_spellings(server, name):
    texts = seeded_values(name, 600) + OTHERS.get(name, "").split("|")
    assert server.misread(name, texts, server.set()) == []


@pytest.mark.parametrize("digits", ["-15", "-3", "0", "3"])
def test_settings_for_floats_and_bytes(server, digits):
    style = server.set(extra_float_digits=digits, bytea_output="escape")
    for name in ("float4", "float8", "bytea"):
        assert server.misread(name, seeded_values(name, 100, digits), style) == []


@pytest.mark.parametrize("zone", ZONES)
def test_date_styles_and_zones(server, zone):
    for form in itertools.product(("ISO", "SQL", "German", "Postgres"), ("MDY", "DMY")):
        style = server.set(TimeZone=zone, DateStyle=", ".join(form))
        for name in MOMENTS:
            assert server.misread(name, seeded_values(name, 15, (zone, form)), style) == []


@pytest.mark.parametrize("name", MOMENTS)
@pytest.mark.parametrize("order", ["MDY", "DMY", "YMD"])
def test_spellings_of_dates(server, name, order):
    style = server.set(DateStyle=f"ISO, {order}", TimeZone="America/New_York")
    assert server.misread(name, listed(DATES), style) == []

    def is_read(text):
        try:
            return read(text, TWINS[name], style)
        except Refused:
            return False

    accepted = list(filter(is_read, jumbled(DATE_PARTS, 6000, name + order)))
    assert len(accepted) > 200
    assert server.misread(name, accepted, style) == []


def test_abbreviations(server):
    texts = [f"{year}-07-01 12:00 {word}" for word in ABBREVIATIONS for year in (1950, 2024)]
    assert server.misread("timestamptz", texts, server.set(TimeZone="UTC")) == []
    for settings in (
        {"TimeZone": "Asia/Shanghai"},
        {"TimeZone": "UTC", "timezone_abbreviations": "Australia"},
    ):
        with pytest.raises(Refused, match="abbreviation"):
            read("2024-07-01 12:00 CST", Type.TIMESTAMPTZ, server.set(**settings))


def as_text(constant, style):
    return spell(constant.type, encode(constant.type, constant.value), style)


@pytest.mark.parametrize("source", TWINS)
def test_casts(server, source):
    style = server.set(TimeZone="America/New_York", DateStyle="German")
    families = (MOMENTS, ("int2", "int4", "int8", "numeric", "float4", "float8"), ("bool", "int4"))
    for target in {"text", *(each for family in families if source in family for each in family)}:

        def ours(text, target=target):
            return as_text(convert(convert(Constant(None, text, style), TWINS[source]), TWINS[target]), style)

        texts, form = seeded_values(source, 60), f"concat(%L::{source}::{target})"
        # An encrypted decimal has only 38 digits.
        assert server.disagreements(form, texts, ours, may_refuse=target == "numeric") == [], target


def test_an_interval_is_added_on_the_calendar_of_the_session(server):
    style = server.set(TimeZone="America/New_York")
    for start in ("2018-03-10 02:30", "2018-10-04 01:30", "2018-01-31 12:00"):
        moment = convert(Constant(None, start, style), Type.TIMESTAMPTZ)

        def ours(text, moment=moment):
            return as_text(fold("+", moment, Constant(None, Interval.parse(text))), style)

        texts = ["1 day", "24 hours", "1 mon", "1 mon 1 day 1 hour", "-5 mons"]
        assert server.disagreements(f"concat('{start}'::timestamptz + %L::interval)", texts, ours) == []


@pytest.mark.parametrize(
    "fields", ["", "year", "month", "day", "day to hour", "minute to second", "second(1)"]
)
@pytest.mark.parametrize("interval_style", ["postgres", "sql_standard"])
def test_intervals(server, fields, interval_style):
    style = server.set(IntervalStyle=interval_style)
    (statement,) = parse(f"select interval '' {fields}")
    modifiers = [each.val.ival for each in statement.node.targetList[0].val.typeName.typmods or ()]

    def ours(text):
        months, days, microseconds = Interval.parse(text, modifiers, style)
        return microseconds.to_bytes(8, signed=True).hex() + f"{days % 2**32:08x}{months % 2**32:08x}"

    form = f"encode(interval_send(interval %L {fields}), 'hex')"
    assert server.disagreements(form, listed(INTERVALS), ours, may_refuse=bool(fields)) == []
    assert server.disagreements(form, jumbled(INTERVAL_PARTS, 700, fields), ours, may_refuse=True) == []
