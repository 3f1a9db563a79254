"""SQL on encrypted columns gives what the same SQL gives on plaintext ones: values, types and SQLSTATEs."""

import re
from itertools import product
from random import Random

import psycopg
import pytest

from opreplay_database.client import Connection
from support.clusters import create_table, literal, select
from support.logs import KEY

NUMBERS = ("int4", "int8", "decimal", "float4", "float8")
ROWS = 14


def column_of(type_, random):
    edges, draw = {
        "int4": ([0, 1, -1, 2**31 - 1, -(2**31)], lambda: random.randint(-9, 9)),
        "int8": ([0, 1, 2**63 - 1, -(2**63), 16_777_217], lambda: random.randint(-9, 9)),
        "decimal": (["0", "1.0", "1.00", "-2.5"], lambda: f"{random.randint(-900, 900) / 100:.2f}"),
        "float4": ([0.0, -0.0, 1.0, 16_777_216.0], lambda: random.randint(-40, 40) / 4),
        "float8": ([0.0, -0.0, 1.0, 0.125], lambda: random.randint(-40, 40) / 8),
        "text": (["", "", "é", "_", "x" * 300, "%", "\\"], lambda: "".join(random.choices("aB%_", k=2))),
        "date": (
            ["2000-02-29", "1999-12-31"],
            lambda: f"{random.randint(1960, 2030)}-0{random.randint(1, 9)}-28",
        ),
        "timestamp": (["2000-02-29T00:00:00"], lambda: f"{random.randint(1960, 2030)}-03-01T12:30:45.5"),
    }[type_]
    values = [None, *edges, *(draw() for _ in range(ROWS))][:ROWS]
    return random.sample(values, ROWS)


@pytest.fixture
def both(owner):
    """Runs a query on the plaintext table and on the encrypted one. Columns are named as int4_a is."""
    random = Random(6)
    columns = {f"{type_}_{side}": type_ for type_ in (*NUMBERS, "text", "date", "timestamp") for side in "ab"}
    rows = list(zip(range(ROWS), *(column_of(type_, random) for type_ in columns.values()), strict=True))
    create_table(owner, "plain", {"id": "int", **columns}, rows)
    create_table(
        owner, "secret", {"id": "int", **{name: f"enc_{type_}" for name, type_ in columns.items()}}, rows
    )
    Connection(owner, KEY).execute("SELECT int4_a FROM secret")  # From now on `owner` decrypts results.
    names = dict(
        owner.execute("SELECT oid, replace(replace(typname, 'enc_', ''), 'decimal', 'numeric') FROM pg_type")
    )

    def attempt(sql):
        try:
            cursor = owner.execute(sql)
            return [names[column.type_code] for column in cursor.description], repr(cursor.fetchall())
        except psycopg.Error as error:
            return error.sqlstate

    return lambda sql: tuple(
        attempt(sql.format(t=table, enc=enc)) for table, enc in (("plain", ""), ("secret", "enc_"))
    )


def differences(both, expressions):
    found = []
    for expression, row in product(expressions, range(ROWS)):
        wanted, got = both(f"SELECT {expression} FROM {{t}} WHERE id = {row}")
        beyond_38_digits = got == "22003" and re.search(r"E-\d{3}|(\d\.?){39}", str(wanted))
        if got != wanted and not beyond_38_digits:
            found.append((expression, row, wanted, got))
    return found


def test_numbers_of_any_two_types(owner, both):
    symbols = ("+", "-", "*", "/", "%", "^", "<", "<=", "=", "<>", ">=", ">")
    expressions = [f"{a}_a {symbol} {b}_b" for a, b in product(NUMBERS, NUMBERS) for symbol in symbols]
    if owner.info.server_version >= 160000:
        # A decimal power keeps the scale that 15 gives it, which tests/oracles/test_twins.py checks.
        expressions = [
            each for each in expressions if not re.fullmatch(r"(?=.*decimal)(?!.*float).*\^.*", each)
        ]
    expressions += [f"{a}_a::{{enc}}{b}" for a, b in product(NUMBERS, NUMBERS)]
    expressions += [f"{function}({type_}_a)" for function in ("-", "abs") for type_ in NUMBERS]
    assert not differences(both, expressions)


def test_texts_and_dates(both):
    expressions = [f"text_a {symbol} text_b" for symbol in ("<", "=", "||", "LIKE", "NOT LIKE", "ILIKE")]
    expressions += [f"{function}(text_a)" for function in ("length", "upper", "lower")]
    expressions += [
        "substring(text_a FROM int4_a FOR int4_b)",
        "substring(text_a, int4_a)",
        "substr(text_a, int4_b)",
    ]
    expressions += ["text_a::{enc}int4", "int8_a::{enc}text", "int4_a::{enc}text::{enc}int8"]
    expressions += [
        "date_a - date_b",
        "date_a < timestamp_b",
        "timestamp_a >= timestamp_b",
        "timestamp_a::{enc}date",
    ]
    expressions += ["date_a + length(text_a)", "length(text_a) + date_a", "date_a - length(text_a)"]
    expressions += [
        "extract(YEAR FROM date_a)",
        "extract(second FROM timestamp_a)",
        "date_part('doy', date_a)",
    ]
    assert not differences(both, expressions)


@pytest.mark.parametrize("plan", ["enable_sort = off", "enable_hashagg = off; SET enable_hashjoin = off"])
def test_aggregates_groups_and_joins(both, owner, plan):
    owner.execute(f"SET enable_nestloop = off; SET {plan}")
    for type_ in (*NUMBERS, "text", "date", "timestamp"):
        a, b = f"{type_}_a", f"{type_}_b"
        totals = ", ".join(
            f"{name}({a})" for name in ("min", "max", "sum", "avg")[: 4 if type_ in NUMBERS else 2]
        )
        for sql in (
            f"SELECT {totals} FROM {{t}}",
            f"SELECT {totals} FROM {{t}} WHERE id < 0",
            f"SELECT {totals} FROM {{t}} GROUP BY id ORDER BY id",
            f"SELECT max({a}) OVER (ORDER BY id) FROM {{t}}",
            f"SELECT id FROM {{t}} ORDER BY {a} DESC, id",
            f"SELECT min(id), count(*) FROM {{t}} GROUP BY {a} ORDER BY 1",
            f"SELECT x.id, y.id FROM {{t}} x JOIN {{t}} y ON x.{a} = y.{b} ORDER BY 1, 2",
        ):
            wanted, got = both(sql)
            assert got == wanted, sql
            assert not isinstance(wanted, str), sql


def int4(value):
    return literal("int4", value)


def text(value):
    return literal("text", value)


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        (f"{int4(1)} / {int4(0)}", psycopg.errors.DivisionByZero),
        (f"{int4(2**31 - 1)} + {int4(1)}", psycopg.errors.NumericValueOutOfRange),
        (f"sum(x) FROM (VALUES ({int4(1)}), (NULL), ({int4(2)})) v(x)", 3),
        (f"avg({int4(7)})", "7.0000000000000000"),
        (f"avg(x) FROM (VALUES ({int4(0)}), ({int4(4)})) v(x)", "2.0000000000000000"),
        (f"{text('')} = {text('')}", True),
        (f"upper({text('x' * 300)})", "X" * 300),
        (f"substring({text('abc')}, {int4(2)}, {int4(5)})", "bc"),
        (f"{text('é')} LIKE {text('_')}", True),
        (f"{text('abc')}::enc_int4", psycopg.errors.InvalidTextRepresentation),
        ("'abc'::enc_int4", psycopg.errors.InvalidTextRepresentation),
        (f"pick({literal('bool', False)}, {literal('int2', 1)}, {literal('int2', 2)})", 2),
    ],
    ids=lambda value: "",
)
def test_known_hard_cases(owner, expression, answer):
    if isinstance(answer, type):
        with pytest.raises(answer):
            owner.execute(f"SELECT {expression}")
    else:
        assert select(owner, f"SELECT {expression}") == [(answer,)]


def test_the_longest_texts_are_stored_copied_and_folded(owner):
    longest = ["a" * 2**20, "b" * 2**20]
    create_table(owner, "t", {"s": "enc_text"}, [(each,) for each in longest])
    with owner.cursor().copy("COPY t TO STDOUT BINARY") as copy:
        dump = b"".join(bytes(piece) for piece in copy)
    with owner.cursor().copy("COPY t FROM STDIN BINARY") as copy:
        copy.write(dump)
    assert select(owner, "SELECT count(*), min(s), max(s) FROM t") == [(4, *longest)]
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        owner.execute("SELECT s || s FROM t")


def test_indexes_and_parallel_plans(owner):
    create_table(owner, "t", {"a": "enc_int4"}, [(n % 1000,) for n in range(3000)])
    for method in ("btree", "hash"):
        with owner.transaction(force_rollback=True):
            owner.execute(f"CREATE INDEX i ON t USING {method} (a); SET LOCAL enable_seqscan = off")
            sql = f"SELECT count(*) FROM t WHERE a = {int4(7)}"
            assert "Index" in str(select(owner, f"EXPLAIN {sql}"))
            assert select(owner, sql) == [(3,)]
    owner.execute("ANALYZE t")
    plan = select(owner, f"EXPLAIN (FORMAT json) SELECT * FROM t WHERE a < {int4(100)}")[0][0][0]["Plan"]
    assert 250 < plan["Plan Rows"] < 350

    for setting in ("parallel_setup_cost", "min_parallel_table_scan_size", "parallel_leader_participation"):
        owner.execute(f"SET {setting} = 0")
    owner.execute("SET max_parallel_workers_per_gather = 2")
    sql = "SELECT sum(a), avg(a), max(a + a) FROM t"
    assert "Workers Launched: 2" in str(select(owner, f"EXPLAIN ANALYZE {sql}"))
    assert select(owner, sql) == [(1_498_500, "499.5000000000000000", 1998)]
