"""PostgreSQL's functions on encrypted values: results, errors, the roles of constants, and old packs."""

import re
from random import Random

import psycopg
import pytest

from opreplay.build import build_pack, shipped_sources
from opreplay_database.client import Refused, connect
from opreplay_database.sql_functions import SPREADS
from opreplay_enclave.cipher import describe
from support.clusters import recording, running
from support.logs import KEY

pytestmark = pytest.mark.slow

# Every secret has 777 or "zz" in it.
EXPRESSIONS = [
    "trim(name), trim(both 'zzn' from name), trim(leading 'zz' from name), rtrim(name, 'zzrnö'), ltrim(' ' || name)",
    "left(name, 777), left(name, -1), right(name, 3), right(name, age - 47), reverse(name), initcap(name)",
    "replace(name, 'zz', 'zzé'), replace(name, '', 'zz'), replace('zzAnn!', name, ''), replace(name, null, 'zz')",
    "position('zzB' in name), strpos(name, 'r'), starts_with(name, 'zzA'), name ^@ 'zz', octet_length(name)",
    "split_part(name, 'zz', 2), split_part(name, '_', -1), overlay(name placing 'zz' from 3 for 2)",
    "lpad(name, 9), rpad(name, 777, 'zz'), lpad(age::text, 4, '0'), repeat(name, 2), repeat('zz', age / 10)",
    "concat(name), concat(name, ' zz ', age, null, pay, born, seen, score, ratio, 777, 7.770)",
    "concat_ws('zz', name, age, null, born), concat_ws(name, 'zz', 777), concat_ws(null, name), concat_ws('', big)",
    "name || pay, born || name, name || score, 'zz' || seen, name || date '1777-01-01', name || 777.5::float8",
    "pay::text, ratio::text, score::varchar, born::text, seen::enc_text, (pay::text || '7')::numeric",
    "floor(pay), ceil(pay), ceiling(-pay), trunc(pay), trunc(pay, 1), trunc(big, -2), sign(pay), round(age, 1)",
    "floor(score), ceil(ratio), round(score), round(age), trunc(score), sign(score), floor(big) / 777, @ big",
    "sqrt(age), sqrt(abs(pay)), |/ abs(pay), |/ abs(score), cbrt(pay), ln(age + 777), log(age + 777), exp(age), sin(radians(age)), atan2(age, 777)",
    "age & 777, big | age, age # 777, ~ age, age << 3, big >> 2, gcd(age, 777), lcm(big, 777), age & (1 << 2)",
    "date_trunc('month', seen), date_trunc('Weeks', seen), date_trunc('hr', seen), date_trunc('decade', born::timestamp)",
    "extract(century from born), extract(isoyear from seen), date_part('hour', born), extract(ms from seen)",
    "date(seen), float8(big), text(age), isfinite(born), extract(month from greatest(born, 'infinity'))",
    "name = trim(' zzAnn '), name = concat('zz', 'Ann'), name = left('zzAnnie', 5), age = floor(777 / 25.5)",
    "string_agg(name, 'zz') over (order by id), string_agg(name, name) over (order by id rows 1 preceding)",
]
SCRIPTS = [f"select {each} from staff order by id" for each in EXPRESSIONS] + [
    "select string_agg(name, 'zz' order by age desc), string_agg(name, null order by id) from staff",
    "select string_agg(distinct left(name, 2), '777' order by left(name, 2)) from staff",
    "select team, string_agg(age::text, ',' order by id) filter (where age < 777) from staff group by 1 order by 1",
    "select string_agg(name, 'zz') from staff where id > 9",
    "select concat(name, team, note, team > 1, true), left(name, team), replace(note, 'a', name) from teams order by team",
    "select concat_ws(note, name, (team > 1)::enc_bool), name || (team > 1)::enc_bool, name || note::char(3) from teams order by team",
    *(
        f"select {', '.join(f'{name}({column})' for name in SPREADS)} from staff group by rollup (team) order by team, 1"
        for column in ("age", "big", "pay", "ratio", "score", "777 + 0 * pay")
    ),
    "select stddev(pay) over (order by id), var_pop(score) over (order by id rows 1 preceding) from staff order by id",
    "select percentile_disc(0.5) within group (order by pay) + 777, mode() within group (order by left(name, 2)) from staff",
    "select percentile_disc(array[0.25, 1]) within group (order by born) from staff",
    "select concat_ws('zz', max(name), sum(age)), concat_ws('zz', 'a' || max(name)) from staff",
    "select date_trunc('year', seen), count(*) from staff group by date_trunc('year', seen) order by 1",
    "select concat(name, 'zz') from staff group by concat(name, 'zz') order by 1",
    "select string_agg(note, ',' order by name), string_agg('a', 'b'), concat('a', 1), floor(null) from teams",
    "insert into teams (name) select pay from staff where id = 1 returning name",
    "insert into teams (name) values (repeat('zz', 3)) returning name",
]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script[7:47])
def test_same_answer_and_no_secret_sent(client, sent, reference, script):
    plain = script.replace("enc_", "")
    wanted = reference.execute(plain)
    result = wanted.pgresult
    cells = [[result.get_value(r, c) for c in range(result.nfields)] for r in range(result.ntuples)]
    cursor = client.execute(script)
    assert list(client.text_rows(cursor)) == [[c if c is None else c.decode() for c in row] for row in cells]
    assert [each.name for each in cursor.description] == [each.name for each in wanted.description]
    assert not re.search("zz|777", sent())


@pytest.mark.parametrize(
    "expression",
    [
        "split_part(name, 'z', 0)",
        "overlay(name placing 'z' from 0)",
        "repeat(name, 2147483647)",
        "sqrt(score)",
        "ln(age)",
        "asin(age)",
        "name::numeric",
        "floor(name)",
        "trunc(score, 1)",
        "string_agg(age, ',')",
        "left(name, big)",
        "date_trunc('fortnight', seen)",
        "date_trunc('dow', seen)",
        "extract(hour from born)",
    ],
)
def test_same_error(client, reference, expression):
    with pytest.raises(psycopg.Error) as wanted:
        reference.execute(f"select {expression} from staff")
    with pytest.raises((psycopg.Error, Refused)) as got:
        client.execute(f"select {expression} from staff")
    assert got.value.sqlstate == wanted.value.sqlstate


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("set local DateStyle = German; select born::text from staff", "ISO style"),
        ("set local DateStyle = SQL; select seen::timestamptz::text from staff", "ISO style"),
        ("create view v as select concat(name, born) from staff", "settings of each session"),
        ("create view v as select seen::timestamptz::text from staff", "settings of each session"),
        ("select concat(name, note::char(3)) from teams", "padding"),
        ("select name = concat(note::char(3), 'a') from teams", "padding"),
        ("set local DateStyle = SQL; insert into teams (name) select seen from staff", "ISO style"),
        ("set local extra_float_digits = 0; select name || score from staff", "all its digits"),
        ("select ln(pay) from staff", "no ln of an encrypted decimal"),
        ("select concat(variadic array[name]) from staff", "no VARIADIC"),
        ("select date_trunc(note, seen) from staff, teams", "written in the statement"),
    ],
)
def test_refused_where_the_result_could_differ(client, script, message):
    with pytest.raises(Refused, match=message):
        client.execute(script)


@pytest.mark.parametrize(
    ("script", "roles"),
    [
        ("select left(name, 1), trunc(pay, 1) from staff", ["position", "position"]),
        (
            "select split_part(name, 'a', 1), lpad(name, 5, 'a') from staff",
            ["constant", "position", "position", "constant"],
        ),
        ("select strpos(name, 'a'), starts_with(name, 'a'), btrim(name, 'a') from staff", ["constant"] * 3),
        ("select gcd(age, 5), age << 5, age & 5, left('a', age) from staff", ["constant"] * 4),
        ("update staff set name = replace(name, 'a', 'b')", ["constant", "value"]),
        ("update staff set name = overlay(name placing 'a' from 1)", ["value", "position"]),
        ("update staff set name = concat_ws('a', name, 'b', 1)", ["value"] * 3),
        (
            "select text_replace(name, 'a', 'b'), text_lpad(name, 5, 'a') from staff",
            ["constant"] * 2 + ["position", "constant"],
        ),
        ("select left(name, n) from staff, (select 1 n) v where age = n", ["several"]),
    ],
)
def test_only_a_count_is_a_position(client, script, roles):
    sealed = re.findall("[0-9a-f]{60,}", *client.rewrite(script))
    assert [describe(bytes.fromhex(each)).label.partition(":")[2] for each in sealed] == roles


def test_a_users_function_of_the_same_name_goes_first(client, sent):
    client.raw.execute(
        "create function public.replace(a enc_text, b enc_text) returns enc_text return b || a"
    )
    client.raw.execute("create function public.reverse(a enc_text) returns enc_text return a")
    assert client.execute(
        "select replace('zz', 'zz1'), reverse(name) from staff where id = 1"
    ).fetchall() == [("zz1zz", "zzAnn")]
    assert "zz" not in sent()


def test_the_longest_texts_stay_within_the_step_budget(client):
    half = 2**19
    client.execute("insert into teams (team, name) values (9, %s)", ["a" * half + "b" * half])
    lengths = [
        "btrim(name, 'xya')",
        "replace(name, 'aa', 'é')",
        "split_part(name, 'ab', -1)",
        "reverse(name)",
    ]
    lengths += [
        "right(name, -1)",
        "lpad('c', 1048576, name)",
        "overlay(name placing 'c' from 2)",
        "initcap(name)",
    ]
    query = f"select strpos(name, 'ab'), {', '.join(f'length({each})' for each in lengths)} from teams where team = 9"
    whole = 2 * half
    assert client.execute(query).fetchone() == (
        half,
        half,
        half * 3 // 2,
        half - 1,
        whole,
        whole - 1,
        *[whole] * 3,
    )
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        client.execute("select replace(name, 'a', 'aa') from teams")


@pytest.mark.parametrize("zone", ["UTC", "America/St_Johns", "Asia/Kathmandu"])
def test_an_instant_is_spelled_in_the_sessions_zone(client, reference, zone):
    query = "select seen::timestamptz::text, concat(name, date_trunc('month', born)) from staff order by id"
    for connection in (client, reference):
        connection.execute(f"set local TimeZone = '{zone}'")
    assert client.execute(query).fetchall() == reference.execute(query).fetchall()


def test_a_view_may_name_the_operator_that_spells_a_date(client):
    client.execute("create view v as select id, date_to_text(born) as born from staff")
    client.execute("set local DateStyle = German")
    assert client.execute("select born from v where id = 1").fetchall() == [("1777-01-31",)]


def test_variances_of_many_values_have_every_digit(client, reference):
    random = Random(0)
    values = ", ".join(f"({random.uniform(-1e3, 1e6):.2f})" for _ in range(200))
    spreads = ", ".join(
        f"{name}(x::enc_{type_})" for name in SPREADS for type_ in ("int4", "decimal", "float8")
    )
    query = f"select {spreads} from (values {values}) v (x)"
    assert client.execute(query).fetchall() == reference.execute(query.replace("enc_", "")).fetchall()


def test_string_agg_does_not_copy_its_whole_text_for_each_row(client, cluster, tmp_path):
    rows = 4000
    query = "select string_agg(name, ', ') from staff, generate_series(1, %s) where id = 1"
    with recording(cluster, tmp_path / "log"):
        assert client.execute(query, [rows]).fetchone() == (", ".join(["zzAnn"] * rows),)
    # The text has 28 kB, so one copy of it for each row would take 56 MB.
    assert (tmp_path / "log").stat().st_size < 3_000_000


def test_a_pack_that_lacks_an_operator_is_named_as_the_cause(tmp_path):
    sources = [each for each in shipped_sources() if each.name in ("text.c", "int4.c")]
    with (
        running(tmp_path / "db", build_pack(sources, tmp_path / "pack")) as cluster,
        connect(cluster.folder, KEY) as db,
    ):
        assert db.execute("select string_agg(upper('a'::enc_text), ',')").fetchall() == [("A",)]
        for call in (
            "left(t, 1)",
            "concat_ws(t, t)",
            "t::numeric",
            "stddev(length(t))",
            "concat(t, length(t))",
        ):
            with pytest.raises(Refused, match="pack has no operator") as caught:
                db.execute(f"select {call} from (select 'a'::enc_text) v (t)")
            assert "db start --ops" in caught.value.hint
