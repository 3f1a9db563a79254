"""The SQL twin of each shipped operator: an expression that gives its right answer in a plain PostgreSQL.

A twin is NULL where the operator is meant to differ from PostgreSQL (see docs/operators.md). A result that
the operator's type cannot hold, such as a decimal of 39 digits, needs no such care: the oracle drops it.
The operators give the results of PostgreSQL 15, and so does a twin on a later server.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Self

from opreplay_database.spread_twins import SPREAD_TWINS
from opreplay_database.sql_functions import FIELDS, FORM_OF, FUNCTION_OF, SYMBOL_OF, UNITS
from opreplay_database.sql_types import MOMENTS, NUMBERS, SQL_TYPES
from opreplay_database.zone_tables import DIGEST_SIZE, NAME_SIZE
from opreplay_runtime.pack import Operator
from opreplay_runtime.shipped import FIRST_OPERATORS
from opreplay_runtime.types import Type

UNDERFLOW_MESSAGE = "value out of range: underflow"
STATUS_OF_ERROR = {
    "22003": "overflow",
    UNDERFLOW_MESSAGE: "underflow",
    "22012": "division-by-zero",
    "22P02": "invalid-argument",
    "54000": "result-too-long",
    "22008": "datetime-overflow",
    "22001": "string-data-right-truncation",
    "22011": "negative-length",
    "22025": "invalid-escape",
    "2201F": "invalid-power",
    "0A000": "not-supported",
    "2201E": "invalid-argument-for-logarithm",
    "22023": "invalid-parameter-value",
}
"""By SQLSTATE. Underflow shares that of overflow, so it goes by its message."""


@dataclass(frozen=True)
class Signature:
    arguments: tuple[Type, ...]
    result: Type

    @classmethod
    def of(cls, operator: Operator) -> Self:
        return cls(tuple(argument.type for argument in operator.arguments), operator.result)

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.arguments))}) -> {self.result}"


@dataclass(frozen=True)
class Twin:
    signature: Signature
    expression: str
    """The arguments are $1, $2 and so on."""


INT4, INT8, FLOAT4, FLOAT8, DECIMAL = Type.INT4, Type.INT8, Type.FLOAT4, Type.FLOAT8, Type.DECIMAL
INT2, BOOL, BYTEA, TIMESTAMPTZ = Type.INT2, Type.BOOL, Type.BYTEA, Type.TIMESTAMPTZ
TEXT, DATE, TIMESTAMP = Type.TEXT, Type.DATE, Type.TIMESTAMP

_COMPARISONS = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}

# A power that is far too large for a decimal is left out, since PostgreSQL would work out all its digits.
# PostgreSQL estimates in two places. It works with only a few spare digits, so the same power to 100 places
# tells whether it is too near a half. And unless the exponent is a small whole number, it takes the scale
# from a rough logarithm, which can fall on either side of a whole number near a power of ten.
# For such an exponent, 15 gives at least 16 places, and later versions about 16 significant digits.
_DECIMAL_POWER = """(
    SELECT CASE
        WHEN power IS NULL OR abs(power) >= 1e38 OR scale(power) > 38 THEN NULL
        WHEN (
            SELECT power <> round(precise, scale(power))
                OR power <> round(precise * (1 + 1e-44), scale(power))
            FROM (SELECT round($1, 100) ^ $2 AS precise OFFSET 0) precisely
        ) THEN NULL
        WHEN power = 0 OR ($2 = trunc($2) AND $2 BETWEEN -2147483648 AND 2147483647) THEN power
        WHEN abs(power) BETWEEN 0.5 AND 2 THEN power
        WHEN abs(log(abs(power)::float8) - round(log(abs(power)::float8))) > 1e-5 THEN power
    END
    FROM (
        SELECT CASE WHEN $1 = 0 OR $2::float8 * log(abs($1)::float8) < 100 THEN CASE
            WHEN current_setting('server_version_num')::int4 >= 160000
                AND $2 = trunc($2) AND $2 BETWEEN -2147483648 AND 2147483647
            THEN round(round($1, 100) ^ $2, greatest(16, scale($1)))
            ELSE $1 ^ $2
        END END AS power OFFSET 0
    ) powers
)"""
# The last argument of `numeric` is the modifier of numeric(precision, scale), as PostgreSQL packs it.
_DECIMAL_FIT = """
    CASE WHEN $2 BETWEEN 1 AND 1000 AND $3 BETWEEN 0 AND 1000
    THEN pg_catalog.numeric($1, ($2 << 16 | $3) + 4) END
"""
# From 16 on, PostgreSQL reads 0x1F and 1_000, and may report a stray character before an overflow. The first
# cast is of the leading digits alone, and the second has a character that no version takes in place of those.
_TEXT_TO_INTEGER = r"""
    CASE WHEN ('-0' || substring($1, '^[ \t-\r]*[-+]?([0-9]*)'))::{type} <= 0
    THEN translate($1, '_xXoObB', '???????')::{type} END
"""
# Exponents of five digits would take PostgreSQL long. Only 15 takes a space after the e, and only later
# versions take 0x1F and 1_000.
_TEXT_TO_DECIMAL = r"CASE WHEN $1 !~* 'e[ \t-\r]|e[-+]?[0-9]{5}|[_xob]' THEN $1::numeric END"
# An average has no count of zero. Unlike a division it reports no underflow, and its total starts at +0.
_FLOAT_AVERAGE = "CASE WHEN $2 <> 0 AND ($1 = 0 OR abs($1) > 1e-300) THEN (0 + $1) / $2 END"
# Multiplying an interval would go through a float, which cannot hold every count of microseconds.
_ADD_INTERVAL = "$1 + (make_interval(months => $2, days => $3) + ($4 || ' microseconds')::interval)"
_EPOCH = "CASE WHEN $1 < '294247-01-01' THEN extract(epoch FROM $1) END"
# The operators take any precision and scale, and PostgreSQL is sure only of those that it could declare.
_DECIMAL_MODIFY = """
    CASE WHEN $2 < 4 THEN NULL
    WHEN ($2 - 4) >> 16 BETWEEN 1 AND 1000 AND abs((($2 - 4) & 2047 # 1024) - 1024) <= 1000
    THEN pg_catalog.numeric($1, $2) END
"""
_DECIMAL_OBEYS = """CASE WHEN $2 >= 4 THEN
    scale($1) = (($2 - 4) & 2047 # 1024) - 1024
    AND abs($1) < ('1e' || (($2 - 4) >> 16) - scale($1))::numeric
END"""


def _in_zone(argument: str, expression: str) -> str:
    """The expression reads the name of the zone that is in this argument as `zone`. See zone_tables.py."""
    name = f"btrim(substring({argument}, {DIGEST_SIZE + 1}, {NAME_SIZE}), '\\x00')"
    digest, rest = f"substring({argument}, 1, {DIGEST_SIZE})", f"substring({argument}, {DIGEST_SIZE + 1})"
    return f"""CASE WHEN encode({digest}, 'hex') = md5({rest})
        THEN (SELECT {expression} FROM convert_from({name}, 'UTF8') zone) END"""


def _on_calendar(moment: str, unit: str, count: str) -> str:
    later = f"timezone(zone, timezone(zone, {moment}) + make_interval({unit} => {count}))"
    return f"CASE WHEN {count} = 0 THEN {moment} ELSE {later} END"


_ADD_IN_ZONE = (
    f"{_on_calendar(_on_calendar('$1', 'months', '$2'), 'days', '$3')} + ($4 || ' microseconds')::interval"
)
# A cast would use the session's zone. So this puts the offset after the local time, and before any BC.
_SPELL_IN_ZONE = r"""CASE WHEN NOT isfinite($1) THEN $1::text ELSE (
    SELECT regexp_replace(local::text, '( BC)?$', regexp_replace(
        CASE WHEN east < '0' THEN '-' ELSE '+' END || to_char(greatest(east, -east), 'HH24:MI:SS'),
        '(:00)+$', ''
    ) || '\1')
    FROM timezone(zone, $1) local, LATERAL (SELECT timezone('UTC', local) - $1) offsets (east)
) END"""
_TRUNCATE_CLOCK = """date_trunc(
    CASE $2 WHEN 1 THEN 'microseconds' WHEN 1000 THEN 'milliseconds' WHEN 1000000 THEN 'second'
        WHEN 60000000 THEN 'minute' WHEN 3600000000 THEN 'hour' END,
    $1, zone)"""
# When the twin of a function has an opinion. PostgreSQL would make texts of up to 1 GB, and
# leaves a shift by more than the width to the processor. Its earlier releases overflow when
# they negate the lowest count of right().
_CONDITIONS = {
    "text_right": "$2 >= -2147483647",
    **dict.fromkeys(("text_lpad", "text_rpad"), "$2 <= 1 << 20"),
    "text_repeat": "$2 <= 1 << 20 AND $2::int8 * octet_length($1) <= 1 << 20",
    **dict.fromkeys(("int4_shl", "int4_shr"), "$2 BETWEEN 0 AND 31"),
    **dict.fromkeys(("int8_shl", "int8_shr"), "$2 BETWEEN 0 AND 63"),
}

_Row = tuple[str, tuple[Type, ...], Type, str]
_SINGLE_TWINS: tuple[_Row, ...] = (
    ("float8_pow", (FLOAT8, FLOAT8), FLOAT8, "$1 ^ $2"),
    ("decimal_pow", (DECIMAL, DECIMAL), DECIMAL, _DECIMAL_POWER),
    ("text_to_decimal", (TEXT,), DECIMAL, _TEXT_TO_DECIMAL),
    ("decimal_fit", (DECIMAL, INT4, INT4), DECIMAL, _DECIMAL_FIT),
    ("text_concat", (TEXT, TEXT), TEXT, "$1 || $2"),
    ("text_like", (TEXT, TEXT), Type.BOOL, "$1 LIKE $2"),
    ("text_not_like", (TEXT, TEXT), Type.BOOL, "$1 NOT LIKE $2"),
    ("date_add_days", (DATE, INT4), DATE, "$1 + $2"),
    ("date_sub_days", (DATE, INT4), DATE, "$1 - $2"),
    ("date_sub", (DATE, DATE), INT4, "$1 - $2"),
    ("timestamp_add_interval", (TIMESTAMP, INT4, INT4, INT8), TIMESTAMP, _ADD_INTERVAL),
    ("decimal_modify", (DECIMAL, INT4), DECIMAL, _DECIMAL_MODIFY),
    ("decimal_obeys", (DECIMAL, INT4), BOOL, _DECIMAL_OBEYS),
    ("text_modify", (TEXT, INT4), TEXT, "CASE WHEN $2 >= 4 THEN pg_catalog.varchar($1, $2, false) END"),
    ("text_truncate", (TEXT, INT4), TEXT, "CASE WHEN $2 >= 4 THEN pg_catalog.varchar($1, $2, true) END"),
    ("uuid_to_text", (Type.UUID,), TEXT, "$1::text"),
    ("bool_is_true", (BOOL,), BOOL, "$1"),
    ("bool_to_int4", (BOOL,), INT4, "$1::int4"),
    ("bytea_concat", (BYTEA, BYTEA), BYTEA, "$1 || $2"),
    ("timestamp_at_zone", (TIMESTAMP, BYTEA), TIMESTAMPTZ, _in_zone("$2", "timezone(zone, $1)")),
    ("timestamptz_at_zone", (TIMESTAMPTZ, BYTEA), TIMESTAMP, _in_zone("$2", "timezone(zone, $1)")),
    (
        "timestamptz_add_interval",
        (TIMESTAMPTZ, INT4, INT4, INT8, BYTEA),
        TIMESTAMPTZ,
        _in_zone("$5", _ADD_IN_ZONE),
    ),
    ("timestamptz_trunc_clock", (TIMESTAMPTZ, INT8, BYTEA), TIMESTAMPTZ, _in_zone("$3", _TRUNCATE_CLOCK)),
    ("timestamptz_spell", (TIMESTAMPTZ, BYTEA), TEXT, _in_zone("$2", _SPELL_IN_ZONE)),
    ("int2_sum_step", (INT8, INT2), INT8, "$1 + $2"),
    ("int4_sum_step", (INT8, INT4), INT8, "$1 + $2"),
    ("int8_sum_step", (DECIMAL, INT8), DECIMAL, "$1 + $2"),
    ("float4_avg_step", (FLOAT8, FLOAT4), FLOAT8, "$1 + $2"),
    ("int4_avg_final", (INT8, INT8), DECIMAL, "$1::numeric / $2"),
    ("decimal_avg_final", (DECIMAL, INT8), DECIMAL, "$1 / $2"),
    ("float8_avg_final", (FLOAT8, INT8), FLOAT8, _FLOAT_AVERAGE),
)


def _functions() -> Iterator[_Row]:
    for name, form in FORM_OF.items():
        *others, last = (f"${at + 1}" for at in range(len(form.types)))
        if name in SYMBOL_OF:
            sql = " ".join([*others, SYMBOL_OF[name], last])
        else:
            sql = f"pg_catalog.{FUNCTION_OF[name]}({', '.join([*others, last])})"
        if name in _CONDITIONS:
            sql = f"CASE WHEN {_CONDITIONS[name]} THEN {sql} END"
        yield name, form.types, form.result, sql
    for type_, fields in FIELDS.items():
        for field in fields:
            sql = _EPOCH if (type_, field) == (TIMESTAMP, "epoch") else f"extract({field} FROM $1)"
            yield f"{type_}_extract_{field}", (type_,), DECIMAL, sql
    for unit in UNITS:
        yield f"timestamp_trunc_{unit}", (TIMESTAMP,), TIMESTAMP, f"date_trunc('{unit}', $1)"


def _rows() -> Iterator[_Row]:
    yield from _SINGLE_TWINS
    yield from _functions()
    yield from SPREAD_TWINS
    for type_ in SQL_TYPES:
        pair = (type_, type_)
        for name, symbol in _COMPARISONS.items():
            yield f"{type_}_{name}", pair, Type.BOOL, f"$1 {symbol} $2"
        yield f"{type_}_cmp", pair, Type.ORDER, "($1 > $2)::int4 - ($1 < $2)::int4"
    for type_ in (*NUMBERS, TEXT, *MOMENTS, TIMESTAMPTZ):
        pair = (type_, type_)
        # These are the steps of PostgreSQL's own min and max, which settle a tie such as 1.0 and 1.00.
        prefix = type_.sql_twin if type_.is_integer or type_.is_float else f"{type_.sql_twin}_"
        yield f"{type_}_min", pair, type_, f"{prefix}smaller($1, $2)"
        yield f"{type_}_max", pair, type_, f"{prefix}larger($1, $2)"
    for type_ in NUMBERS:
        for name, symbol in (_ARITHMETIC if type_.is_float else _ARITHMETIC | {"mod": "%"}).items():
            yield f"{type_}_{name}", (type_, type_), type_, f"$1 {symbol} $2"
        yield f"{type_}_neg", (type_,), type_, "-$1"
    for type_ in (*NUMBERS, *MOMENTS, BOOL):
        yield f"{type_}_to_text", (type_,), TEXT, "$1::text"
    for type_ in (INT2, INT4, INT8):
        yield f"text_to_{type_}", (TEXT,), type_, _TEXT_TO_INTEGER.format(type=type_.sql_twin)
    for family in (NUMBERS, MOMENTS):
        for source, target in permutations(family, 2):
            yield f"{source}_to_{target}", (source,), target, f"$1::{target.sql_twin}"


TWINS = {name: Twin(Signature(arguments, result), sql) for name, arguments, result, sql in _rows()}
LATER_OPERATORS = frozenset(TWINS) - FIRST_OPERATORS
"""In a pack, an operator of such a name may be the user's own, with another meaning."""
