"""Every shipped operator gives the result or the error that PostgreSQL 15 gives."""

import os
from decimal import Decimal
from pathlib import Path
from random import Random

import psycopg
import pytest
from psycopg import sql

from opreplay_runtime.types import Type
from opreplay_runtime.values import decode, encode
from support.native import call
from support.plain_postgres import plain_postgres
from support.samples import DAY, sample, sample_arguments

pytestmark = pytest.mark.slow

POSTGRES_15 = Path("/usr/lib/postgresql/15/bin")
CASES = int(os.environ.get("OPREPLAY_CASES", 250))
SQLSTATES = {
    "overflow": "22003",
    "underflow": "22003",
    "division-by-zero": "22012",
    "invalid-argument": "22P02",
    "datetime-overflow": "22008",
    "negative-length": "22011",
    "invalid-escape": "22025",
    "invalid-power": "2201F",
    "not-supported": "0A000",
    "invalid-argument-for-logarithm": "2201E",
    "invalid-parameter-value": "22023",
}
INFIX = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "like": "like"}
INFIX |= {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "pow": "^", "concat": "||"}
INFIX |= {"not_like": "not like", "add_days": "+", "sub_days": "-", "sum_step": "+", "avg_step": "+"}
INFIX |= {"and": "&", "or": "|", "xor": "#", "shl": "<<", "shr": ">>"}
EXPRESSIONS = {name: f"{{0}} {symbol} {{1}}" for name, symbol in INFIX.items()} | {
    "cmp": "({0} > {1})::int - ({0} < {1})::int",
    "min": "(select min(x) from (values ({0}), ({1})) v(x))",
    "max": "(select max(x) from (values ({0}), ({1})) v(x))",
    "neg": "-{0}",
    "not": "~{0}",
    "overlay_from": "overlay({0} placing {1} from {2})",
    "fit": "pg_catalog.numeric({0}, ({1} << 16 | {2}) + 4)",
    "substring": "substring({0}, {1}, {2})",
    "substring_from": "substring({0}, {1})",
    "add_interval": "{0} + format('%s months %s days %s microseconds', {1}, {2}, {3})::interval",
    "avg_final": "(0 + {0})::{type} / {1}",
}
SEARCHES = ("strpos", "starts_with", "replace", "split_part", "ltrim", "rtrim", "btrim")
ATTEMPT = """
create function attempt(expression text) returns text language plpgsql as $$
declare result text;
begin
    execute 'select (' || expression || ')::text' into result;
    return '=' || coalesce(result, 'NULL');
exception when others then
    return '!' || sqlstate;
end $$
"""


@pytest.fixture(scope="module")
def postgres():
    with plain_postgres(POSTGRES_15) as address, psycopg.connect(address, autocommit=True) as connection:
        connection.execute(ATTEMPT)
        yield connection


def literal(type_, value):
    if type_ in (Type.DATE, Type.TIMESTAMP):
        encoded = encode(type_, value)
        number, limit = int.from_bytes(encoded, "little", signed=True), 1 << (8 * len(encoded) - 1)
        if number in (-limit, limit - 1):
            return f"'{'-' * (number < 0)}infinity'::{type_}"
        if type_ is Type.DATE:
            return f"(date '2000-01-01' + {number})"
        return f"(date '2000-01-01' + {number // DAY} + interval '{number % DAY} microseconds')"
    return f"({sql.Literal(str(value)).as_string()}::{type_})"


def expression(operator, values):
    action = operator.name.split("_", 1)[1]
    if action.startswith("to_"):
        template = "{0}::{type}"
    elif action.startswith("extract_"):
        template = f"extract({action.removeprefix('extract_')} from {{0}})"
    elif action.startswith("trunc_"):
        template = f"date_trunc('{action.removeprefix('trunc_')}', {{0}})"
    else:
        places = ", ".join(f"{{{at}}}" for at in range(len(values)))
        template = EXPRESSIONS.get(action, f"pg_catalog.{action}({places})")
    types = [argument.type for argument in operator.arguments]
    text = template.format(*map(literal, types, values), type=operator.result)
    if operator.result in (Type.TEXT, Type.DECIMAL):
        return text
    name = {Type.ORDER: "int4", Type.DATE: "date_", Type.TIMESTAMP: "timestamp_"}
    return f"encode({name.get(operator.result, str(operator.result))}send({text}), 'hex')"


def expected(operator, answer):
    """PostgreSQL's answer; but a decimal holds no NaN or infinity, and only 38 digits."""
    kind, text = answer[0], answer[1:]
    if kind == "!" or operator.result is Type.TEXT:
        return answer
    if operator.result is not Type.DECIMAL:
        return f"={decode(operator.result, bytes.fromhex(text)[::-1])}"
    if text == "NULL":
        return "!null"
    if not Decimal(text).is_finite():
        return "!0A000"
    _, digits, exponent = Decimal(text).as_tuple()
    return "!22003" if max(len(digits), -exponent) > 38 else answer


def ours(pack, name, *values):
    called = call(pack, name, *values)
    return (
        f"={called.result}" if called.outcome == "ok" else f"!{SQLSTATES.get(called.outcome, called.outcome)}"
    )


def differences(postgres, pack, operator, cases):
    asked = [expression(operator, values) for values in cases]
    answers = postgres.execute("select attempt(e) from unnest(%s::text[]) e", [asked]).fetchall()
    return [
        (operator.name, values, got, want)
        for values, (answer,) in zip(cases, answers, strict=True)
        if (got := ours(pack, operator.name, *values)) != (want := expected(operator, answer))
    ]


def number_text(random):
    digits = ["", "0", "007", "12", "9" * 19, "9" * 38]
    parts = [["", "", " "], ["", "", "-", "+"], [*digits, "NaN", "Inf"], ["", "."], digits[:5]]
    parts += [["", "", "", "e", "E2", "e-3", "e+40", "e-", "e1.5", " 1", "-"], ["", "", "\t "]]
    return "".join(map(random.choice, parts)).replace("-NaN", "NaN").replace("+NaN", "NaN")


def cases_for(operator):
    random = Random(operator.name)
    for _ in range(CASES * (8 if "like" in operator.name else 1)):
        values = sample_arguments(random, operator)
        if operator.name == "decimal_fit":
            values[1:] = random.randint(1, 45), random.randint(0, 20)
        elif operator.name in ("decimal_round", "decimal_trunc", "text_repeat"):
            values[1] = random.randint(-45, 45)
        elif operator.name in ("text_lpad", "text_rpad"):
            values[1] = random.choice([-(2**31), random.randint(-3, 30), random.randint(0, 300)])
        elif operator.name[5:] in ("shl", "shr"):
            values[1] = random.randrange(8 * operator.result.size)
        elif operator.name == "text_right" and values[1] == -(2**31):
            continue  # earlier releases of PostgreSQL 15 overflow here
        elif operator.name == "text_to_decimal":
            values[0] = number_text(random)
        elif operator.name[5:] in SEARCHES and random.random() < 0.7:
            values[1] = values[0][random.randint(0, 3) :][: random.randint(1, 3)]
        elif operator.name == "float8_avg_final" and (values[1] == 0 or 0 < abs(float(values[0])) < 1e-280):
            continue  # the reference is a division; avg has no count of zero, and reports no underflow
        elif operator.name == "timestamp_extract_epoch" and values[0] > 2**63 - 11_000 * DAY:
            continue  # PostgreSQL rounds in the last 30 years of its range
        elif "like" in operator.name and random.random() < 0.5:
            values[1] = "".join(random.choice([c, c, c, "_", "%", "%" + c, "\\" + c]) for c in values[0])
        yield values


@pytest.mark.parametrize(
    "family", ["int2", "int4", "int8", "float4", "float8", "decimal", "text", "date", "timestamp"]
)
def test_seeded_calls_agree(postgres, shipped_pack, family):
    operators = [each for name, each in shipped_pack.operators.items() if name.startswith(f"{family}_")]
    # These take a time zone or a modifier in a form of their own, and are held to their twins alone.
    operators = [each for each in operators if each.arguments[-1].name not in ("zone", "modifier")]
    # The steps of a variance have no function of their own in PostgreSQL. The client's tests compare the whole.
    operators = [each for each in operators if each.file != "spread.c" or each.name == "decimal_sqrt"]
    assert len(operators) >= 15
    found = [
        d for each in operators for d in differences(postgres, shipped_pack, each, [*cases_for(each)])[:5]
    ]
    assert not found, "\n".join(map(str, found))


@pytest.mark.parametrize(
    ("name", "values", "answer"),
    [
        ("int4_div", [1, 0], "!22012"),
        ("int4_add", [2**31 - 1, 1], "!22003"),
        ("int4_div", [-(2**31), -1], "!22003"),
        ("int8_mod", [-(2**63), -1], "=0"),
        ("int4_avg_final", [7, 1], "=7.0000000000000000"),
        ("int4_avg_final", [4, 2], "=2.0000000000000000"),
        ("text_eq", ["", ""], "=True"),
        ("text_concat", ["x" * 300, "y"], "=" + "x" * 300 + "y"),
        ("text_substring", ["abc", 2, 5], "=bc"),
        ("text_like", ["é", "_"], "=True"),
        ("text_like", ["a" * 200, "%a" * 50 + "b"], "=False"),
        ("text_to_int4", ["abc"], "!22P02"),
        ("text_replace", ["aaa", "aa", "é"], "=éa"),
        ("text_split_part", ["aaa", "aa", -1], "=a"),
        ("text_btrim", ["éèé", "é"], "=è"),
        ("text_right", ["aéc", -1], "=éc"),
        ("text_lpad", ["é", 4, "€b"], "=€b€é"),
        ("text_overlay", ["abc", "-", 3, -1], "=ab-bc"),
        ("float8_to_text", [1e23], "=9.999999999999999e+22"),
        ("float8_to_text", [2.0**-44], "=5.684341886080802e-14"),
        ("float8_to_text", [5e-324], "=5e-324"),
        ("float4_to_text", [1e6], "=1e+06"),
        ("date_to_text", [-730_120], "=0001-12-31 BC"),
        ("timestamp_trunc_century", ["2000-12-31T12:00:00"], "=1901-01-01T00:00:00"),
        ("int8_gcd", [7540113804746346429, 4660046610375530309], "=1"),
        ("decimal_add", ["1" + "0" * 37, "-0.1"], "=" + "9" * 37 + ".9"),
        ("decimal_pow", ["0.5", "17"], "=0.0000076293945313"),
        ("decimal_pow", ["2", "0.5"], "=1.4142135623730950"),
        ("decimal_to_float4", ["0." + "0" * 37 + "1"], "=1e-38"),
        ("timestamp_add_interval", ["2024-01-31T12:00:00", 1, 0, 0], "=2024-02-29T12:00:00"),
    ],
)
def test_known_hard_calls(postgres, shipped_pack, name, values, answer):
    assert ours(shipped_pack, name, *values) == answer
    assert not differences(postgres, shipped_pack, shipped_pack.operator(name), [values])


@pytest.mark.parametrize(
    ("aggregate", "type_", "start", "step", "final"),
    [
        ("sum", Type.INT4, "int4_to_int8", "int4_sum_step", None),
        ("avg", Type.INT4, "int4_to_int8", "int4_sum_step", "int4_avg_final"),
        ("sum", Type.INT8, "int8_to_decimal", "int8_sum_step", None),
        ("avg", Type.INT8, "int8_to_decimal", "int8_sum_step", "decimal_avg_final"),
    ],
)
def test_folds_are_aggregates(postgres, shipped_pack, aggregate, type_, start, step, final):
    random = Random(0)
    for count in (1, 2, 3, 50):
        first, *rest = values = [sample(random, type_) for _ in range(count)]
        state = call(shipped_pack, start, first).result
        for value in rest:
            state = call(shipped_pack, step, state, value).result
        result = call(shipped_pack, final, state, count).result if final else state
        query = f"select {aggregate}(x)::text from unnest(%s::{type_}[]) x"
        assert str(result) == postgres.execute(query, [values]).fetchone()[0]
