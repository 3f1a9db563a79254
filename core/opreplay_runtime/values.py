"""The value encoding (types.py), and how values are spelled in JSON. Errors never quote the value."""

import math
import re
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

from opreplay_runtime.types import Encoding, Meaning, Type

Json = bool | int | float | str | dict[str, str]

LARGEST_TEXT = 1 << 20
DECIMAL_DIGITS = 38
EPOCH = datetime(2000, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
DECIMAL_COEFFICIENT_SIZE = 16

_STRUCT_CODES = {
    Encoding.SIGNED: {1: "b", 2: "h", 4: "i", 8: "q"},
    Encoding.UNSIGNED: {1: "B", 2: "H", 4: "I", 8: "Q"},
    Encoding.FLOAT: {4: "f", 8: "d"},
}
_LAYOUTS = {
    type_: struct.Struct("<?" if type_.is_truth else "<" + _STRUCT_CODES[type_.encoding][type_.size])
    for type_ in Type
    if type_.encoding in _STRUCT_CODES
}
# Numbers at or beyond these magnitudes round to zero and to infinity as a float4.
_FLOAT4_UNDERFLOW = 2.0**-150
_FLOAT4_OVERFLOW = 2.0**128 - 2.0**103
_FLOAT4_DIGITS = 9
_SPECIAL_FLOATS = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
# As PostgreSQL reads one: a dash may follow any group of four digits, and braces may enclose the whole.
_UUID = re.compile(r"(\{)?((?:[0-9a-f]{4}-?){7}[0-9a-f]{4})(?(1)\})", re.ASCII | re.IGNORECASE)
_TOO_FINE = re.compile(r"[.,]\d{6}\d*[1-9]")


class BadValue(ValueError):
    """Says what is wrong with a value, to follow a phrase such as "argument a"."""


def encode(type_: Type, value: object) -> bytes:
    """Encodes a JSON value, or the natural Python one (bytes, Decimal, date, datetime, UUID)."""
    if type_.is_uuid:
        return _encode_uuid(value)
    if type_.varies_in_length:
        return _encode_bytes(value)
    if type_.is_decimal:
        return _encode_decimal(value)
    try:
        return _LAYOUTS[type_].pack(_number(type_, value))
    except (struct.error, OverflowError):
        raise BadValue(f"is out of range for {type_}") from None


def decode(type_: Type, encoded: bytes) -> Json:
    """The JSON value that `encode` turns into these bytes again (but for the payload of a NaN)."""
    if type_.is_text:
        try:
            return encoded.decode()
        except UnicodeDecodeError:
            pass
    if type_.varies_in_length:
        return {"hex": encoded.hex()}
    if len(encoded) != type_.size:
        raise BadValue(f"has the wrong size for {type_}")
    if type_.is_uuid:
        return str(UUID(bytes=encoded))
    if type_.is_decimal:
        coefficient = int.from_bytes(encoded[:DECIMAL_COEFFICIENT_SIZE], "little", signed=True)
        return format(Decimal(f"{coefficient}e-{encoded[DECIMAL_COEFFICIENT_SIZE]}"), "f")
    number: int | float = _LAYOUTS[type_].unpack(encoded)[0]
    if type_.is_float:
        return _spell_float(type_, number)
    try:
        if type_.meaning is Meaning.DATE:
            return (EPOCH + timedelta(days=number)).date().isoformat()
        if type_.meaning is Meaning.TIMESTAMP:
            return (EPOCH + timedelta(microseconds=number)).isoformat()
        if type_.is_instant:
            return (UTC_EPOCH + timedelta(microseconds=number)).isoformat()
    except OverflowError:
        pass
    return number


def _number(type_: Type, value: object) -> int | float:
    if type_.is_truth:
        if not isinstance(value, bool):
            raise BadValue("is not true or false")
        return value
    if type_.is_float:
        return _float(type_, value)
    if isinstance(value, int) and not isinstance(value, bool):
        if type_.meaning is Meaning.ORDER and abs(value) > 1:
            raise BadValue("is not -1, 0 or 1")
        return value
    if type_.meaning is Meaning.DATE:
        return _days(value)
    if type_.is_moment:
        return _microseconds(type_, value)
    raise BadValue("is not a whole number")


def _float(type_: Type, value: object) -> float:
    if isinstance(value, str) and value in _SPECIAL_FLOATS:
        return _SPECIAL_FLOATS[value]
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise BadValue('is not a number, "NaN", "Infinity" or "-Infinity"')
    number = float(value)
    overflows = math.isinf(number) and isinstance(value, Decimal) and value.is_finite()
    if overflows or (value != 0 and abs(number) <= (_FLOAT4_UNDERFLOW if type_ is Type.FLOAT4 else 0)):
        raise OverflowError
    return number


def _days(value: object) -> int:
    try:
        day = date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        day = None
    if not isinstance(day, date) or isinstance(day, datetime):
        raise BadValue("is not a date in the form 2024-01-31")
    return (day - EPOCH.date()).days


def _microseconds(type_: Type, value: object) -> int:
    if isinstance(value, str) and _TOO_FINE.search(value):
        raise BadValue("is finer than a microsecond")
    try:
        moment = datetime.fromisoformat(str(value)) if isinstance(value, str | date) else None
    except ValueError:
        moment = None
    if type_.is_instant:
        if moment is None or moment.tzinfo is None:
            raise BadValue("is not a timestamp with a time zone, in the form 2024-01-31T23:59:59+01:00")
        return (moment - UTC_EPOCH) // timedelta(microseconds=1)
    if moment is None:
        raise BadValue("is not a timestamp in the form 2024-01-31T23:59:59")
    if moment.tzinfo is not None:
        raise BadValue("has a time zone, which a timestamp cannot hold")
    return (moment - EPOCH) // timedelta(microseconds=1)


def _encode_uuid(value: object) -> bytes:
    found = _UUID.fullmatch(str(value)) if isinstance(value, str | UUID) else None
    if not found:
        raise BadValue("is not a UUID of 32 hex digits")
    return UUID(found[2]).bytes


def _encode_bytes(value: object) -> bytes:
    try:
        if isinstance(value, str):
            value = value.encode()
        elif isinstance(value, dict) and value.keys() == {"hex"}:
            value = bytes.fromhex(value["hex"])
    except (ValueError, TypeError):
        raise BadValue('is neither valid Unicode nor {"hex": "..."} with pairs of hex digits') from None
    if not isinstance(value, bytes):
        raise BadValue('is not a string or {"hex": "..."}')
    if len(value) > LARGEST_TEXT:
        raise BadValue("is longer than 1 MiB")
    return value


def _encode_decimal(value: object) -> bytes:
    if not isinstance(value, str | int | Decimal) or not _DECIMAL.fullmatch(str(value)):
        raise BadValue('is not a decimal such as "12.50"')
    sign, digits, exponent = Decimal(value).as_tuple()
    assert isinstance(exponent, int)
    if -exponent > DECIMAL_DIGITS or (any(digits) and len(digits) + max(exponent, 0) > DECIMAL_DIGITS):
        raise BadValue(f"has more than {DECIMAL_DIGITS} digits")
    coefficient: int = int("".join(map(str, digits))) * 10 ** max(exponent, 0)
    signed = -coefficient if sign else coefficient
    return signed.to_bytes(DECIMAL_COEFFICIENT_SIZE, "little", signed=True) + bytes([max(-exponent, 0)])


def _spell_float(type_: Type, number: float) -> float | str:
    if math.isnan(number):
        return "NaN"
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    if type_ is Type.FLOAT4:
        pack = _LAYOUTS[type_].pack
        for digits in range(1, _FLOAT4_DIGITS + 1):
            short = float(f"{number:.{digits}g}")
            if abs(short) < _FLOAT4_OVERFLOW and pack(short) == pack(number):
                return short
    return number
