"""The built-in rules: their keys, the types that they fit, and their options in the native form."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from opreplay_rules.options import Options
from opreplay_rules.tables import read_substitutions
from opreplay_runtime.types import Meaning, Type
from opreplay_runtime.values import decode, encode
from opreplay_runtime.wire import Writer

TEXTS = tuple(type_ for type_ in Type if type_.is_text)
_BINARIES = tuple(type_ for type_ in Type if type_.is_bytes and not type_.is_text)
# A rule that is checked without a column is tried on the types in this order, so the widest go first.
MOMENTS = tuple(sorted((type_ for type_ in Type if type_.is_moment), key=lambda type_: -type_.size))
_FRACTIONS = sorted(
    (type_ for type_ in Type if type_.is_decimal or type_.is_float), key=lambda type_: -type_.size
)
NUMBERS = (*_FRACTIONS, *(type_ for type_ in Type if type_.is_integer))
ORDERED = NUMBERS + MOMENTS
EVERY_TYPE = (*TEXTS, *ORDERED, *(type_ for type_ in Type if type_ not in TEXTS + ORDERED))

_DAY = 86_400_000_000
_MICROSECONDS = {"second": 10**6, "minute": 60 * 10**6, "hour": _DAY // 24, "day": _DAY, "week": 7 * _DAY}
_MICROSECONDS |= {"month": 30 * _DAY, "year": 365 * _DAY}
_SHORTEST_CARD = 12


@dataclass(frozen=True)
class Kind:
    types: tuple[Type, ...]
    keys: tuple[str, ...] = ()
    levels: Callable[[Options, Type], list[bytes]] = lambda options, type_: [b""]
    """The options of each native level that the rule becomes."""


def ordered_bounds(options: Options, type_: Type, low: str, high: str) -> list[bytes]:
    """The two values, or empty bytes for one that is not set."""
    bounds = [options.value(key, type_) if key in options else b"" for key in (low, high)]
    numbers = [_magnitude(type_, bound) for bound in bounds if bound]
    if any(number.is_nan() for number in numbers):
        options.fail(low if low in options else high, "NaN cannot be a bound")
    if len(numbers) == 2 and numbers[0] > numbers[1]:
        options.fail(low, f"{low} is greater than {high}")
    return bounds


def _magnitude(type_: Type, encoded: bytes) -> Decimal:
    if type_ in MOMENTS:
        return Decimal(int.from_bytes(encoded, "little", signed=True))
    return Decimal(str(decode(type_, encoded)))


def _amount(options: Options, key: str, type_: Type) -> Decimal:
    """A positive distance between two values of the type: for a moment, in its own units."""
    if type_ in MOMENTS:
        value = options.required(key)
        spelled = f"{value} days" if type(value) is int and type_.meaning is Meaning.DATE else str(value)
        match = re.fullmatch(rf"\s*(\d{{1,9}}) *({'|'.join(_MICROSECONDS)})s?\s*", spelled.lower(), re.ASCII)
        if not match:
            options.fail(key, f'{key} must be a time such as "30 days" or "2 hours"')
        amount = Decimal(int(match[1]) * _MICROSECONDS[match[2]]) / (
            _DAY if type_.meaning is Meaning.DATE else 1
        )
    else:
        options.number(key)
        amount = _magnitude(type_, options.value(key, type_))
    if amount == 0:
        options.fail(key, f"with {key} 0 the rule hides nothing", 'say rule = "public" if that is meant')
    if type_.meaning is Meaning.DATE and amount != int(amount):
        options.fail(key, f"{key} must be whole days for a date")
    return amount


def _partial(options: Options, type_: Type) -> list[bytes]:
    mask = options.text("mask", "X")
    if len(mask) != 1:
        cause = "an empty mask hides nothing" if not mask else "mask must be one character"
        options.fail("mask", cause, 'write mask = "X"')
    writer = Writer()
    for key in ("keep_first", "keep_last", "mask_first", "mask_last"):
        writer.number(options.count(key))
    return [bytes(writer.text(mask))]


def _padding(options: Options, type_: Type) -> Writer:
    pad = options.text("pad", "").encode()
    if pad and not type_.varies_in_length:
        options.fail("pad", f"pad does not fit {type_}")
    if len(pad) > 1:
        options.fail("pad", "pad must be one ASCII character", 'write pad = " "')
    return Writer().blob(pad)


def _constant(options: Options, type_: Type) -> list[bytes]:
    return [bytes(_padding(options, type_).blob(options.value("value", type_)))]


def _range(options: Options, type_: Type) -> list[bytes]:
    keys = [bound if own not in options and bound in options else own for own, bound in _RANGE_KEYS]
    for key in keys:
        options.required(key)
    low, high = ordered_bounds(options, type_, *keys)
    return [bytes(Writer().blob(low).blob(high))]


def _bucket(options: Options, type_: Type) -> list[bytes]:
    size = _amount(options, "size", type_)
    if type_.is_float:
        return [struct.pack("<d", size)]
    if type_.is_decimal:
        return [bytes(Writer().blob(encode(type_, size)))]
    if size == 1:
        options.fail("size", f"a bucket of size 1 hides nothing of {type_}", "make size 10 or more")
    return [bytes(Writer().number(int(size)))]


def _truncate(options: Options, type_: Type) -> list[bytes]:
    unit = options.choice("unit", ("year", "month", "day", "hour"))
    if type_.meaning is Meaning.DATE and unit in ("day", "hour"):
        options.fail("unit", f"truncating a date to the {unit} hides nothing", 'use "month" or "year"')
    return [bytes(Writer().text(unit))]


def _noise(options: Options, type_: Type) -> list[bytes]:
    if ("ratio" in options) == ("interval" in options):
        options.fail("rule", "noise needs either ratio or interval", "for example, ratio = 0.1")
    if "interval" in options:
        interval = _amount(options, "interval", type_)
        amount = bytes(8) + (
            struct.pack("<d", interval) if type_.is_float else encode(Type.DECIMAL, interval)
        )
    elif type_ in MOMENTS:
        options.fail("ratio", f"a ratio does not fit {type_}", 'use interval = "30 days"')
    elif 0 < (ratio := options.number("ratio", most=1)) < 1:
        amount = struct.pack("<d", ratio)
    else:
        options.fail("ratio", "ratio must be above 0, which hides nothing, and below 1", "0.1 means 10%")
    return [b"\0" + amount, b"\1" + amount]


def _substitute(options: Options, type_: Type) -> list[bytes]:
    writer = _padding(options, type_).blob(options.value("default", type_))
    for value, replacement in sorted(read_substitutions(options, type_).items()):
        writer.blob(value).blob(replacement)
    return [bytes(writer)]


def _shape(first: int, last: int, fewest: int, *, digits_only: bool, luhn: bool = False) -> list[bytes]:
    return [bytes(Writer().number(first).number(last).number(fewest).byte(digits_only).byte(luhn))]


def _format(options: Options, type_: Type, *, digits_only: bool = False) -> list[bytes]:
    first, last = options.count("keep_first"), options.count("keep_last")
    return _shape(first, last, first + last + 1, digits_only=digits_only)


def _custom(options: Options, type_: Type) -> list[bytes]:
    from opreplay_rules.plugins import load_plugin  # Imports Z3.

    return [load_plugin(options, type_)]


_RANGE_KEYS = (("low", "min"), ("high", "max"))
_KEEPS = ("keep_first", "keep_last")

KINDS = {
    "hide": Kind(EVERY_TYPE),
    "public": Kind(EVERY_TYPE),
    "partial": Kind(TEXTS, (*_KEEPS, "mask_first", "mask_last", "mask"), _partial),
    "constant": Kind(EVERY_TYPE, ("value", "pad"), _constant),
    "range": Kind(ORDERED, ("low", "high"), _range),
    "bucket": Kind(NUMBERS, ("size",), _bucket),
    "truncate": Kind(MOMENTS, ("unit",), _truncate),
    "noise": Kind(ORDERED, ("ratio", "interval"), _noise),
    "substitute": Kind(TEXTS + ORDERED, ("table", "file", "csv", "default", "pad"), _substitute),
    "format": Kind(TEXTS, _KEEPS, _format),
    "phone": Kind(TEXTS, _KEEPS, lambda options, type_: _format(options, type_, digits_only=True)),
    "card": Kind(TEXTS, (), lambda options, type_: _shape(0, 4, _SHORTEST_CARD, digits_only=True, luhn=True)),
    "email": Kind(TEXTS, ("keep_domain",), lambda options, type_: [bytes([options.flag("keep_domain")])]),
    "pseudonym": Kind(TEXTS + ORDERED + _BINARIES),
    "custom": Kind(EVERY_TYPE, ("python", "options"), _custom),
}
