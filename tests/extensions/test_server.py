"""Each stand-in for a server function gives what PostgreSQL's own gives, and its path shows little."""

import struct
from random import Random

import pytest

from opreplay_engines.paths import Paths
from support.agreement import assert_exact
from support.extensions import FOLDER, declared, extension_pack, loaded, pack_answer, server_answer
from support.native import call

pytestmark = pytest.mark.slow

SOURCES, SCRIPTS = [FOLDER / "probe.c"], [FOLDER / "probe.sql"]
FUNCTIONS = declared(SCRIPTS)
CALLS = 150
LAST_DAY, LAST_MICROSECOND = 2145031948, 9223371331199999999
FIRST_DAY, FIRST_MICROSECOND = -2451545, -211813488000000000
UTF8_EDGES = (
    "00 41 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 e1 ed ef f0 f1 f4 f5 ff c3a9 e0a080 ed9fbf f48fbfbf 8080"
)


def joined(random, pieces, most=8):
    return "".join(random.choices(pieces, k=random.randint(0, most)))


def text(random):
    return joined(random, random.choice(["abAB z", "abABZ@[`{ \t\x7féÉ\u0301\u0085日\U0001f600"]))


def any_bytes(random):
    return {"hex": joined(random, UTF8_EDGES.split(), random.choice([2, 4, 30]))}


def integer(random, bits):
    limit = 1 << bits - 1
    return random.choice(
        [-limit, limit - 1, random.randrange(-limit, limit), *random.sample(range(-3, 9), 6)]
    )


def numeric(random):
    whole = random.choice([0, 1, random.randrange(10 ** random.randint(1, 11))])
    digits = joined(random, "0059321", 5)
    sign = random.choice(["", "-"]) if whole else ""
    return f"{sign}{whole}.{digits}".rstrip(".")


def moment(random, first, last, bits, unit):
    edges = [first, last, first - 1, last + 1, -(1 << bits - 1), (1 << bits - 1) - 1]
    near = random.randint(-800000 * unit, 40000 * unit)
    return random.choice([random.choice(edges), random.randint(first, last), near, near // 1000 * 1000])


def any_float(random, packing, exponents):
    edges = [
        0.0,
        -0.0,
        "NaN",
        "Infinity",
        "-Infinity",
        1e23,
        1e15,
        1e14,
        1e6,
        1e5,
        1e-4,
        1e-5,
        2.0 ** exponents[0],
    ]
    power = 2.0 ** random.randint(*exponents)
    short = float(f"{random.randint(-999, 999)}e{random.randint(-8, 24)}")
    value = random.choice([random.choice(edges), power, power * random.uniform(-1, 1), short])
    return value if isinstance(value, str) else struct.unpack(packing, struct.pack(packing, value))[0]


def keys(random):
    """Many are equal, and the first so many are in order."""
    count = random.choice([6, 7, 8, 40, 41, random.randrange(20), random.randrange(300)])
    letters = random.choices("abcdefghijklmnop"[: random.randint(1, 16)], k=count)
    ordered = random.choice([0, 0, count, random.randint(0, count)])
    return "".join(sorted(letters[:ordered]) + letters[ordered:])


VALUES = {
    "bool": lambda random: random.random() < 0.5,
    "int2": lambda random: integer(random, 16),
    "int4": lambda random: integer(random, 32),
    "int8": lambda random: integer(random, 64),
    "oid": lambda random: random.getrandbits(32),
    "float4": lambda random: random.randint(-(2**20), 2**20) / 64,
    "float8": lambda random: random.uniform(-1, 1) * 10 ** random.randint(-5, 20),
    "numeric": numeric,
    "date": lambda random: moment(random, FIRST_DAY, LAST_DAY, 32, 1),
    **dict.fromkeys(
        ("timestamp", "timestamptz"),
        lambda random: moment(random, FIRST_MICROSECOND, LAST_MICROSECOND, 64, 86400 * 10**6),
    ),
    **dict.fromkeys(("text", "varchar", "bpchar", "cstring"), text),
    "name": lambda random: text(random) * 9,
    "char": lambda random: random.choice([text(random), "\\" + joined(random, "0123789", 4)]),
    "bytea": any_bytes,
    "uuid": lambda random: random.randbytes(16).hex(),
    "any_bytes": any_bytes,
    "long_text": lambda random: text(random) * random.choice([1, 1, 1, 50]),
    "word": lambda random: random.choice(["", "7"]) + text(random),
    "any_float4": lambda random: any_float(random, "f", (-149, 127)),
    "any_float8": lambda random: any_float(random, "d", (-1074, 1023)),
    "spelled_float": lambda random: joined(random, [*" -.x1", "1", "25", "0x", "e39", "e-42", "e-320", "e999", "inf", "NaN"], 3),
    "keys": keys,
    "control": lambda random: random.choice([*range(8, 15), 0, 32, 33, 0x85, 0xA0]),
    "small": lambda random: random.randint(-2, 8),
    **dict.fromkeys(("cost1", "cost2", "cost3"), lambda random: random.randint(0, 3)),
    "code": lambda random: random.randrange(random.choice([0x100, 0x3100, 0x20000, 0x120000])),
    "escaped": lambda random: random.choice(["", "\\x"]) + joined(random, ["\\", "\\\\", "10", "7", "fA", " ", "\\3"], 5),
    "whole": lambda random: joined(random, [*" -+x0", "7", "32767", "32768", "2147483648", "9223372036854775808"], 3),
    "number": lambda random: joined(random, [*" -+..x", "0", "12", "0.5", "9995", "e2 ", "E-3 ", "e+"], 4) + " ",
}  # fmt: skip


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return extension_pack(SOURCES, SCRIPTS, tmp_path_factory.mktemp("probe") / "pack")


@pytest.fixture(scope="module")
def server():
    with loaded(SOURCES, SCRIPTS) as connection:
        yield connection


def test_nothing_is_skipped_and_no_shipped_operator_comes_along(pack):
    assert pack.manifest["skipped"] == {}
    assert set(pack.operators) == set(FUNCTIONS)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_answers_as_the_server_does(pack, server, name):
    function, random = FUNCTIONS[name], Random(name)
    kinds = [
        each or type_ for each, type_ in zip(function.argument_names, function.argument_types, strict=True)
    ]
    for _ in range(CALLS):
        values = [VALUES[kind](random) for kind in kinds]
        expected = server_answer(server, function, pack.operator(name), values)
        assert pack_answer(pack, name, values) == expected, values


@pytest.mark.parametrize(
    ("spelled", "sqlstate"), [("NaN", "0A000"), ("-Infinity", "0A000"), ("1e38", "22003"), ("1e-39", "22003")]
)
def test_a_number_that_no_decimal_holds_is_an_error(pack, spelled, sqlstate):
    assert pack_answer(pack, "probe_numeric_in", [spelled, False]) == ("error", sqlstate)


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("probe_lower", ["Smith"], ["o'neX"]),
        ("probe_texteq", ["Smith", "Smyth"], ["Adams", "Jones"]),
        ("probe_textlen", ["José!"], ["日本"]),
        ("probe_text_substr", ["Smith", 1, 2], ["Jones", 3, 2]),
        ("probe_text_substr", ["éabcd", 2, 2], ["abécd", 4, 2]),
        ("probe_distance", ["Smith", "Smyth", 1, 1, 1, 9], ["Adams", "Jones", 1, 1, 1, 9]),
        ("probe_is_space", [32], [9]),
        ("probe_quote", ["Smith", 1, 2], ["Jones", 3, 1]),
        ("probe_int4in", ["1204"], ["-397"]),
        ("probe_numeric_in", ["12.50", False], ["99.01", False]),
        ("probe_timestamp_date", ["1984-02-29T23:59:59"], ["2031-11-03T04:00:00"]),
        ("probe_hours_later", ["1984-02-29T23:59:59", 1], ["2031-11-03T04:00:00", 5]),
    ],
)
def test_values_of_one_shape_take_one_path(pack, name, one, other):
    assert call(pack, name, *one).path == call(pack, name, *other).path


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        ("probe_sorted", [("cabacbbac", True), ("cabacbbaa", True), ("aab", False), ("aba", False)]),
        ("probe_quote", [("Smith", 1, 2), ("Jones", 3, -1), ("Jones", 9, 0), ("", 0, 0)]),
    ],
)
def test_the_engine_follows_a_sort_and_a_message(pack, name, samples):
    with Paths(pack) as paths:
        assert_exact(paths, name, samples)
