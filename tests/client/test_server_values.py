"""Plain values that meet encrypted ones: PostgreSQL's results, and no constant in what the server encrypts."""

import random
import re
from collections import Counter
from pathlib import Path

import psycopg
import pytest

from opreplay_database.client import Refused
from opreplay_enclave.cipher import describe
from support.plain_postgres import rows_of

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).with_name("meeting.sql").read_text().splitlines()
ORDERS = """
create domain level as int;
create table orders (
    id int, qty int, small int2, price numeric, weight real, nick text, code varchar(9), padded char(6), day date,
    at timestamp, level level, span interval, tags text[]);
insert into orders values
    (1, 30, 4, 2.50, 0.1, 'Ann', 'a', 'a', '2001-01-31', '2001-02-03 04:05:06', 1, '1 day', '{a}'),
    (2, 17, -3, 2.6, 3, '', 'Bö', '', '1999-12-31', '1999-12-31', 2, null, null),
    (3, -2147483, 32767, -0.001, 'NaN', '%', null, null, '2000-01-01', '2000-01-01 23:59:59', 3, null, null),
    (5, null, null, null, null, null, null, null, null, null, null, null, null),
    (6, 45, 1, 1e10, -1, 'é', '', 'b', '1970-01-01', 'infinity', 4, null, null);
"""


@pytest.fixture
def client(client):
    client.raw.execute(ORDERS)
    return client


@pytest.fixture
def reference(reference):
    reference.execute(ORDERS)
    return reference


@pytest.mark.parametrize("script", SCRIPTS, ids=[f"line{at + 1}" for at in range(len(SCRIPTS))])
def test_same_answer_and_no_secret_sent(client, sent, reference, script):
    wanted = reference.execute(script.replace("enc_text(", "varchar(").replace("enc_", ""))
    rows = rows_of(wanted)
    cursor = client.execute(script)
    assert rows
    assert list(client.text_rows(cursor)) == rows
    assert [each.name for each in cursor.description] == [each.name for each in wanted.description]
    traffic = sent()
    assert '"encrypt ' in traffic
    assert not re.search("zz|777", traffic, re.I)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("name = md5(nick || 'zz')", "no function md5"),
        ("name = to_char(day, 'zz')", "no function to_char"),
        ("name = format('%s', 'zz')", "a constant may have gone into it"),
        ("name = current_setting('my.zz')", "a constant may have gone into it"),
        ("name = current_setting(nick)", "a constant may have gone into it"),
        ("name = (array[nick, 'zz'])[2]", "a constant may have gone into it"),
        ("name = array_to_string(tags || array['zz'], nick)", "a constant may have gone into it"),
        ("""name = '{"a": "zz"}'::json ->> nick""", "a constant may have gone into it"),
        ("name = json_build_array('zz') ->> qty", "a constant may have gone into it"),
        ("name in (select x from unnest(string_to_array('zz', ',')) x)", "a constant may have gone into it"),
        ("name in (select * from json_array_elements_text('[\"zz\"]'))", "a constant may have gone into it"),
        ("age in (select generate_series(777, qty))", "no function generate_series"),
        ("age in (select * from generate_series(777, 777))", "a constant may have gone into it"),
        ("age = (select count(*) from generate_series(1, 777))", "a constant may have gone into it"),
        ("age = (select sum(qty / qty) from (select generate_series(1, 777)) g)", "a constant may have"),
        (
            "age = (with recursive r (n) as (select 1 union select n + 1 from r where n < 777) "
            "select count(*) from r)",
            "a constant may have gone into it",
        ),
        ("name = (nick ~ 'zz')::text", "no encrypted operator ~"),
        ("born = make_date(1777, qty, qty)", "no function make_date"),
        ("born > date_trunc('zz', now())", "date_trunc|unit|field"),
        ("seen + span > at", "no encrypted operator \\+"),
        (
            "exists (select from staff join orders o (n, age) tablesample system (9) using (age))",
            "sampled table",
        ),
        ("padded like name", "padding"),
        ("name = (padded = 'zz ')::text", "padding"),
        ("age = span", "interval, which has no encrypted form"),
        ("name in (select unnest(tags))", "of no type that is sure"),
        ("name = qty", "do not match"),
        ("""name = "encrypt text"('zz', 'staff.name')""", "no constant in it"),
        ("""name = opreplay."encrypt text"(nick || 'zz', 'staff.name')""", "no constant in it"),
    ],
    ids=lambda value: value[:60],
)
def test_what_is_refused_sends_no_secret(client, sent, condition, message):
    query = f"select from staff join orders using (id) where {condition}"
    with pytest.raises(Refused, match=message) as caught:
        client.execute(query)
    assert not re.search("zz|777", caught.value.cause + caught.value.hint + sent())


def test_a_later_round_of_a_recursion_adds_no_plain_constant(client, sent):
    query = """with recursive r (n) as (
        select qty from orders where id = 1 union all select n + 777 from r, staff where age = n) table r"""
    assert client.execute(query).fetchall() == [(30,), (807,)]
    assert "777" not in sent()


@pytest.mark.parametrize(
    "statement",
    [
        "select age * qty * qty from staff, orders",
        "select age / (id - id) from staff",
        "select age + qty * 7777 from staff, orders",
        "update staff set age = price from orders where orders.id = 6",
        "update staff set age = nick from orders",
        "update staff set born = id",
    ],
)
def test_same_error(client, reference, statement):
    with pytest.raises(psycopg.Error) as wanted:
        reference.execute(statement)
    with pytest.raises((psycopg.Error, Refused)) as got:
        client.execute(statement)
    assert got.value.sqlstate == wanted.value.sqlstate


@pytest.mark.parametrize("price", ["NaN", "Infinity", "1e38", "1e-39"])
def test_a_number_that_no_decimal_holds_is_an_error(client, price):
    client.raw.execute("update orders set price = %s", [price])
    with pytest.raises(psycopg.errors.NumericValueOutOfRange, match="plain value is out of range"):
        client.execute("select pay + price from staff, orders")


@pytest.mark.parametrize(
    ("statement", "wanted"),
    [
        ("select pay * id from staff", ["staff.pay:plain"]),
        (
            "select substr(name, id), pay * age > id from staff",
            ["staff.name:plain", "staff.age+staff.pay:plain"],
        ),
        ("select id::enc_int4 from staff", ["constant:plain"]),
        ("update staff set age = age + id", ["staff.age:value"]),
        ("update staff set pay = id, seen = now()", ["staff.pay", "staff.seen"]),
        ("insert into teams (name, budget) select nick, qty from orders", ["teams.name", "teams.budget"]),
    ],
)
def test_labels(client, statement, wanted):
    (sent,) = client.rewrite(statement)
    assert re.findall(r"'([a-z.+:]+)'", sent) == wanted
    assert client.rewrite(sent) == [sent]


def test_a_stored_value_has_its_columns_label_and_a_ciphertext_of_its_own(client):
    client.execute("update staff set pay = team")
    stored = [
        bytes.fromhex(pay) for (pay,) in client.raw.execute("select pay::text from staff where team > 0")
    ]
    assert len(set(stored)) == 4
    assert {describe(each).label for each in stored} == {"staff.pay"}


PLAIN_NUMBERS = (
    "qty",
    "small",
    "price",
    "weight",
    "o.id",
    "level",
    "length(nick)",
    "(select max(qty) from orders)",
)
FORMS = (
    *(f"({{}} {symbol} {{}})" for symbol in "+-*/"),
    *("coalesce({}, {})", "greatest({}, {})", "case when o.id > 2 then {} else {} end", "nullif({}, {})"),
    *("abs({})", "(- {})", "({})::int8", "({})::float8", "(select {})"),
    "(with w as (select {} as x) select x from w)",
    "(select max(x) from (values ({}), ({})) v (x))",
)


def expression(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice([*PLAIN_NUMBERS, "777", "777.5", "7770000000"])
    form = chance.choice(FORMS)
    return form.format(*(expression(chance, depth - 1) for _ in range(form.count("{}"))))


def outcome(connection, run):
    try:
        with connection.transaction():
            return run()
    except psycopg.Error as error:
        return error.sqlstate


def test_generated_expressions_agree_and_send_no_constant(client, sent, reference):
    chance, agreed = random.Random(19), 0
    for _ in range(150):
        column, symbol = chance.choice(["age", "big", "pay", "ratio", "score"]), chance.choice("+-<=")
        query = (
            f"select {column} {symbol} {expression(chance, 3)} "
            "from staff s join orders o on s.id = o.id where s.id < 3 order by s.id"
        )
        wanted = outcome(reference, lambda query=query: rows_of(reference.execute(query)))
        got = outcome(client.raw, lambda query=query: list(client.text_rows(client.execute(query))))
        # An encrypted decimal has 38 digits.
        if got != "22003" or not re.search("price|777.5|pay", query):
            assert got == wanted, query
            agreed += isinstance(got, list)
    assert agreed > 120
    assert "777" not in sent()


TEXT_FORMS = (
    *("({} || {})", "coalesce({}, {})", "least({}, {})", "nullif({}, {})", "concat({}, qty, {})"),
    *(
        "lower({})",
        "md5({})",
        "left({}, small)",
        "replace({}, {}, code)",
        "({})::varchar",
        "length({})::text",
    ),
    *(
        "case when qty > 20 then {} else {} end",
        "({} < {})::text",
        "(array[{}, {}])[1]",
        "(to_json({}) #>> tags)",
    ),
    "(select {} union select {} order by 1 limit 1)",
    "(select min(x) from unnest(array[{}]) x)",
    "(select x from (select * from (select {} as x) a) b)",
    "(select string_agg(x, code order by x) from (values ({}), ({})) v (x))",
    "(select first_value({}) over ())",
)


def text_expression(chance, depth):
    if depth == 0 or chance.random() < 0.3:
        return chance.choice(["nick", "code", "qty::text", "'zz'::text"])
    form = chance.choice(TEXT_FORMS)
    return form.format(*(text_expression(chance, depth - 1) for _ in range(form.count("{}"))))


def test_generated_texts_agree_or_are_refused_and_send_no_constant(client, sent, reference):
    chance, ends = random.Random(19), Counter()
    for _ in range(150):
        query = f"select name || {text_expression(chance, 3)} from staff join orders using (id) order by id"
        try:
            got = list(client.text_rows(client.execute(query)))
        except Refused:
            assert "zz" in query or "array" in query, query
            ends["refused"] += 1
            continue
        assert got == rows_of(reference.execute(query)), query
        ends["with a constant" if "zz" in query else "without"] += 1
    assert len(ends) == 3 and min(ends.values()) > 15
    assert "zz" not in sent()
