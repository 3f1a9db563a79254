"""The twins never disagree with the shipped operators. OPREPLAY_CASES raises the number of calls."""

import itertools
import os
import struct
from random import Random
from zoneinfo import ZoneInfo

import pytest

from opreplay.oracle import Purpose, open_oracles
from opreplay_database.twins import TWINS, Signature
from opreplay_database.zone_tables import zone_table
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode
from support.judging import FAILED, SILENT, ask
from support.samples import DAY, END_OF_DATES, END_OF_TIMESTAMP_DAYS, FIRST_DAY, sample

CASES = int(os.environ.get("OPREPLAY_CASES", 250))


def _around(*numbers, bits):
    near = {sign * number + step for number in numbers for sign in (1, -1) for step in (-1, 0, 1)}
    return sorted(each for each in near if -(2 ** (bits - 1)) <= each < 2 ** (bits - 1))


_FLOATS = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 1e-45, 1e-38, 1e38, 3.4028234e38, 2.0**31, 2.0**63]
_DOUBLES = [5e-324, 2.3e-308, 1.7976931348623157e308, 2.0**31 - 0.5, 1024.0, 1074.0, 1e-39, 2.0**53 + 2]
_SPECIAL_FLOATS = ["NaN", "Infinity", "-Infinity"]
_DECIMALS = ["0", "0.00", "1", "1.0", "0.1", "0.5", "2", "2.5", "10", "100.0", "9999", "2147483647.5"]
_DECIMALS += [
    "2147483648",
    "9223372036854775807.5",
    "9" * 38,
    "0." + "9" * 38,
    "1." + "0" * 36 + "1",
    "1e-38",
]
_TEXTS = [
    "",
    "a",
    "A",
    "%",
    "_",
    "\\",
    "a\\",
    "%\\",
    "%_\\",
    "\\%",
    "é",
    "\0",
    {"hex": "c3"},
    "-",
    "+1",
    " 1 ",
]
_TEXTS += ["-0", "1e3", "0x10", "1_0", "\v1\f", "2147483648", "-2147483648", "2147483648x", "9" * 20 + "x"]
_DAYS = (0, 59, 730_119, FIRST_DAY, END_OF_TIMESTAMP_DAYS)
# Two hemispheres, a half hour of summer time, a skipped day, changes at midnight, and winter as the exception.
_ZONES = ["UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "America/Havana", "Europe/Dublin"]
_ZONES += ["Asia/Kathmandu", "Africa/Casablanca"]
BOUNDARIES = {
    Type.BOOL: [False, True],
    Type.INT2: _around(0, 181, 2**15, bits=16),
    Type.UUID: [byte * 16 for byte in ("00", "7f", "80", "ff")] + ["0" * 31 + "1"],
    Type.BYTEA: [{"hex": each} for each in ("", "00", "0000", "7f", "80", "ff", "c3a9")],
    Type.TIMESTAMPTZ: _around(*(days * DAY for days in _DAYS), 2**63, bits=64),
    Type.INT4: _around(0, 38, 1000, 2000, 3_500_000, 2**31, bits=32),
    Type.INT8: _around(0, 2**31, 2**53, 2**62, 2**63, bits=64),
    Type.FLOAT4: [*_FLOATS, *(-each for each in _FLOATS), *_SPECIAL_FLOATS],
    Type.FLOAT8: [*_FLOATS, *_DOUBLES, *(-each for each in _FLOATS + _DOUBLES), *_SPECIAL_FLOATS],
    Type.DECIMAL: [sign + each for each in _DECIMALS for sign in ("", "-")],
    Type.TEXT: _TEXTS,
    Type.DATE: _around(*_DAYS, END_OF_DATES, 2**31, bits=32),
    Type.TIMESTAMP: _around(*(days * DAY for days in _DAYS), 2**63, bits=64),
}


def _value(random, type_):
    """A boundary, an ordinary value, or any bits at all."""
    kind = random.randrange(5)
    if kind == 0:
        return random.choice(BOUNDARIES[type_])
    if kind == 1 and not (type_.is_bytes or type_.is_decimal or type_.is_truth):
        return decode(type_, random.randbytes(type_.size))
    return sample(random, type_)


def _call_in_a_zone(random, operator):
    """Its moment is near a change of the clocks, or near where that change comes again in 400 years."""
    name = random.choice(_ZONES)
    table = zone_table(name, ZoneInfo(name))
    since, east = random.choice(list(struct.iter_unpack("<qi", table[64:])))
    second = since + random.choice([0, east]) + random.choice([0, 0, -1, 1800, -1800, 3600, -3600, -86400])
    moment = second * 10**6 + random.choice([0, 0, 146_097 * DAY, random.randrange(10**17)])
    others = {"timestamptz_trunc_clock": [random.choice([10**3, 10**6, 60 * 10**6, DAY // 24])]}
    others["timestamptz_add_interval"] = [random.choice([0, 0, 1, -1, 6, 400]) for _ in range(3)]
    return [
        random.choice([moment] * 9 + [sample(random, Type.TIMESTAMP)]),
        *others.get(operator.name, ()),
        table,
    ]


def _calls(operator):
    random = Random(operator.name)
    if operator.arguments[-1].name == "zone":
        return [_call_in_a_zone(random, operator) for _ in range(8 * CASES)]
    types = [argument.type for argument in operator.arguments]
    calls = [[_value(random, type_) for type_ in types] for _ in range(CASES)]
    if operator.name in ("decimal_fit", "decimal_round", "decimal_trunc") or operator.name[5:] in (
        "shl",
        "shr",
    ):
        calls += [[call[0], *(random.randint(-3, 41) for _ in call[1:])] for call in calls * 4]
    if "_var_" in operator.name or operator.name.endswith("_squares_step"):
        calls += [[*call[:2], random.randint(1, 9), *call[3:]] for call in calls * 8]
    if operator.arguments[-1].name == "modifier":
        sizes = [(random.randint(1, 40) * types[0].is_decimal, random.randint(-3, 12)) for _ in calls * 4]
        calls += [
            [call[0], (high << 16 | low & 2047) + 4]
            for call, (high, low) in zip(calls * 4, sizes, strict=True)
        ]
    if len(types) <= 2:
        return [*calls, *itertools.product(*(BOUNDARIES[type_] for type_ in types))]
    return calls + [[random.choice(BOUNDARIES[type_]) for type_ in types] for _ in range(4 * CASES)]


@pytest.fixture(scope="module")
def judges(shipped_pack):
    with (
        open_oracles(["postgres"], shipped_pack) as postgres,
        open_oracles([shipped_pack.folder], shipped_pack) as itself,
        postgres.judge(Purpose.REAL_CALLS) as twins,
        itself.judge(Purpose.REAL_CALLS) as operators,
    ):
        yield twins, operators


def test_every_shipped_operator_has_a_twin(shipped_pack):
    signatures = {name: Signature.of(operator) for name, operator in shipped_pack.operators.items()}
    assert {name: twin.signature for name, twin in TWINS.items()} == signatures


@pytest.mark.parametrize("family", BOUNDARIES, ids=str)
def test_twins_agree_with_the_operators(judges, shipped_pack, family):
    operators = [each for name, each in shipped_pack.operators.items() if name.startswith(f"{family}_")]
    assert len(operators) >= 7
    found = []
    for operator in operators:
        calls = _calls(operator)
        expected, given = (ask(judge, operator, calls) for judge in judges)
        assert expected.count(SILENT) < 0.8 * len(calls), operator.name
        # Comparing their spellings tells -0.0 from 0.0.
        found += [
            (operator.name, call, twin, ours)
            for call, twin, ours in zip(calls, expected, given, strict=True)
            if twin == FAILED or (twin != SILENT and repr(twin) != repr(ours))
        ][:5]
    assert not found, "\n".join(map(str, found))


@pytest.mark.parametrize(
    ("name", "call", "opinion"),
    [
        ("decimal_round", ["0.005", 2], "0.01"),
        ("date_extract_month", ["2024-02-29"], "2"),
        ("int4_avg_final", [7, 2], "3.5000000000000000"),
        ("text_like", ["ab", "a\\"], "!invalid-escape"),
        ("float8_mul", [1e-300, 1e-300], "!underflow"),
        ("float8_mul", [1e300, 1e300], "!overflow"),
        ("decimal_add", ["9" * 38, "1"], SILENT),
        ("float8_to_decimal", ["NaN"], SILENT),
        ("date_extract_year", [2**31 - 1], SILENT),
        ("date_extract_year", [2**31 - 2], SILENT),
        ("decimal_pow", ["0.5", "17"], "0.0000076293945313"),
        ("decimal_pow", ["2", "0.5"], "1.4142135623730950"),
        ("decimal_pow", ["4.999999999999999999", "500000"], SILENT),
        ("decimal_pow", ["100", "0.5"], SILENT),
        ("decimal_pow", ["99.999999999", "0.5"], SILENT),
        ("decimal_pow", ["1." + "0" * 36 + "1", "2.5"], SILENT),
        ("timestamp_extract_epoch", [END_OF_TIMESTAMP_DAYS * DAY - 1], SILENT),
        ("text_length", ["a\0"], SILENT),
        ("text_length", [{"hex": "ff"}], SILENT),
        ("text_concat", ["a" * 2**20, "a"], SILENT),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_twin_is_silent_only_where_the_operator_may_differ(judges, shipped_pack, name, call, opinion):
    assert ask(judges[0], shipped_pack.operator(name), [call]) == [opinion]
