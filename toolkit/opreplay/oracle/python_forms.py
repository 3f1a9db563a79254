"""Values in the forms in which a Python oracle takes and returns them.

These are those of opreplay_runtime.values, with shortcuts for the usual cases, since a scan has millions.
"""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from uuid import UUID

from opreplay.oracle.batches import split
from opreplay_runtime.messages.oracle_pb2 import Values
from opreplay_runtime.types import Encoding, Meaning, Type
from opreplay_runtime.values import DECIMAL_DIGITS, EPOCH, LARGEST_TEXT, UTC_EPOCH, encode

_EPOCH_DAY = EPOCH.toordinal()
_COEFFICIENT_BYTES = 16
_SIGNED_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
_FLOAT_CODES = {4: "f", 8: "d"}


def numbers(type_: Type, encoded: bytes) -> Sequence[int]:
    """The stored numbers of a type of fixed size, other than a decimal. A float's are floats."""
    return struct.unpack(f"<{len(encoded) // type_.size}{_struct_code(type_)}", encoded)


def spell_decimals(encoded: bytes) -> Iterator[str]:
    """Spells 1.50 as 150e-2, from which Python and PostgreSQL both take its scale."""
    return (f"{high << 64 | low}e-{scale}" for low, high, scale in struct.iter_unpack("<QqB", encoded))


def encode_digits(spelled: str) -> bytes:
    """Encodes a decimal such as "-1.50", which must be known to fit."""
    whole, _, fraction = spelled.partition(".")
    return int(whole + fraction).to_bytes(_COEFFICIENT_BYTES, "little", signed=True) + b"%c" % len(fraction)


def python_values(type_: Type, values: Values) -> Sequence[object]:
    if type_.varies_in_length:
        each = split(type_, values)
        return list(map(_text, each)) if type_.is_text else each
    if type_.is_uuid:
        return [UUID(bytes=each) for each in split(type_, values)]
    if type_.is_decimal:
        return list(map(Decimal, spell_decimals(values.encoded)))
    stored = numbers(type_, values.encoded)
    if type_.meaning is Meaning.DATE:
        return list(map(_date, stored))
    if type_.is_moment:
        return list(map(partial(_datetime, UTC_EPOCH if type_.is_instant else EPOCH), stored))
    return stored


def encoder(type_: Type) -> Callable[[object], bytes]:
    """The function raises an exception if a result does not fit the type."""
    if type_.is_decimal:
        return _encode_decimal
    if type_.varies_in_length:
        return partial(_encode_text, type_)
    if type_.is_uuid:
        return partial(encode, type_)
    if type_.is_truth:
        return partial(_encode_choice, type_, {False: b"\0", True: b"\1"})
    if type_.meaning is Meaning.ORDER:
        return partial(_encode_choice, type_, {order: encode(type_, order) for order in (-1, 0, 1)})
    usual, pack = float if type_.is_float else int, struct.Struct(f"<{_struct_code(type_)}").pack
    return lambda result: pack(result) if type(result) is usual else encode(type_, result)


def _struct_code(type_: Type) -> str:
    if type_.is_truth:
        return "?"
    if type_.is_float:
        return _FLOAT_CODES[type_.size]
    code = _SIGNED_CODES[type_.size]
    return code if type_.encoding is Encoding.SIGNED else code.upper()


def _encode_choice(type_: Type, choices: Mapping[int, bytes], result: object) -> bytes:
    """A truth may also be given as 0 or 1, which is what a C function returns."""
    return choices[result] if isinstance(result, int) else encode(type_, result)


def _encode_text(type_: Type, result: object) -> bytes:
    if type(result) is str and len(encoded := result.encode()) <= LARGEST_TEXT:
        return encoded
    return encode(type_, bytes(result) if isinstance(result, bytearray) else result)


def _encode_decimal(result: object) -> bytes:
    if type(result) is int or (type(result) is Decimal and result.is_finite()):
        spelled = str(result)
        if len(spelled) <= DECIMAL_DIGITS and "E" not in spelled:
            return encode_digits(spelled)
    return encode(Type.DECIMAL, result)


def _text(encoded: bytes) -> str | bytes:
    try:
        return encoded.decode()
    except UnicodeDecodeError:
        return encoded


def _date(days: int) -> date | int:
    try:
        return date.fromordinal(_EPOCH_DAY + days)
    except (ValueError, OverflowError):
        return days


def _datetime(epoch: datetime, microseconds: int) -> datetime | int:
    try:
        return epoch + timedelta(microseconds=microseconds)
    except OverflowError:
        return microseconds
