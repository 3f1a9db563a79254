"""Plain values in the protocol's two formats. No error quotes one."""

import functools
import struct
from collections.abc import Callable

import psycopg

from opreplay_database.client.array_texts import elements_of
from opreplay_database.client.days import exists
from opreplay_database.client.refusal import Refused
from opreplay_database.client.spelling import spell, speller
from opreplay_database.client.style import Style
from opreplay_database.proxy import arrays
from opreplay_database.proxy.encodings import decoded, python_encoding
from opreplay_database.proxy.messages import TEXT, Fatal
from opreplay_database.sql_types import TWINS
from opreplay_runtime.types import Type
from opreplay_runtime.values import DECIMAL_COEFFICIENT_SIZE

_TYPES = psycopg.postgres.types
_TWINS = {_TYPES[name].oid: type_ for name, type_ in TWINS.items()}
_INTERVAL, _PADDED, _NAME = (_TYPES[name].oid for name in ("interval", "bpchar", "name"))
_LONGEST_NAME = 63
# A numeric in binary: the count of its groups of four digits, the first one's place, its sign and its scale.
_NUMERIC = struct.Struct("!HhHH")
_NEGATIVE, _LARGEST_SCALE = 0x4000, 0x3FFF
_NOT_FINITE = {0xC000: "NaN", 0xD000: "Infinity", 0xF000: "-Infinity"}


def twin(type_: Type, modifier: int = -1) -> psycopg.types.TypeInfo:
    """A type with no twin, which only a user's operator can have, is shown as text."""
    return _TYPES["varchar" if type_.is_text and modifier >= 0 else type_.sql_twin or "text"]


@functools.lru_cache(maxsize=256)
def writer(type_: Type, format_: int, style: Style) -> Callable[[bytes], bytes]:
    """Gives a decrypted value as the server would send one of its twin."""
    if type_.is_text:
        codec = python_encoding(style.client_encoding)
        return lambda encoded: in_encoding(encoded.decode(errors="backslashreplace"), codec)
    if format_ == TEXT or not type_.sql_twin:
        try:
            spelled = speller(type_, style)
        except Refused as refusal:
            raise Fatal(refusal.cause, refusal.sqlstate, refusal.hint) from None
        return lambda encoded: spelled(encoded).encode()
    if type_.is_decimal:
        return _write_numeric
    return bytes if type_.is_bytes else lambda encoded: encoded[::-1]


def in_encoding(text: str, codec: str) -> bytes:
    try:
        return text.encode(codec)
    except UnicodeError:
        # The server has seen no fault and may have committed, so this must not look like a failed statement.
        cause = "an encrypted text has a character that the connection's encoding lacks"
        raise Fatal(cause, "22P05", "set client_encoding to UTF8") from None


def read_value(oid: int, data: bytes, format_: int, style: Style) -> str:
    """A parameter of this plain type, as a text that the client's constants take."""
    type_ = _TWINS.get(oid, Type.TEXT)
    if format_ != TEXT and oid == _INTERVAL:
        microseconds, days, months = struct.unpack("!qii", _sized(data, 16))
        return f"{months:+} mons {days:+} days {microseconds:+} us"
    if format_ != TEXT and not type_.is_text:
        return _from_binary(type_, data)
    return _as_text(oid, decoded(data, python_encoding(style.client_encoding)))


def read_array(oid: int, data: bytes, format_: int, style: Style) -> list[str | None]:
    """The same for all elements of an array of the type `oid`, whatever its dimensions."""
    element = _TYPES[oid].oid
    if format_ == TEXT:
        texts = elements_of(decoded(data, python_encoding(style.client_encoding)))
        return [None if each is None else _as_text(element, each) for each in texts]
    array = arrays.from_binary(data)
    if array is None:
        raise _bad_binary()
    if array.element != element:
        raise Refused(
            "the elements of an array are of another type than the statement takes", sqlstate="42804"
        )
    return [None if each is None else read_value(element, each, format_, style) for each in array.cells]


def _as_text(oid: int, text: str) -> str:
    if oid == _PADDED:
        return text.rstrip(" ")
    return text.encode()[:_LONGEST_NAME].decode(errors="ignore") if oid == _NAME else text


def _from_binary(type_: Type, data: bytes) -> str:
    if type_.is_decimal:
        return _read_numeric(data)
    if type_.varies_in_length:
        return spell(type_, data)
    _sized(data, type_.size)
    if type_.is_float:
        return repr(struct.unpack("!f" if type_.size == 4 else "!d", data)[0])
    number = int.from_bytes(data, signed=True)
    if type_.is_integer:
        return str(number)
    if type_.is_moment and not exists(type_, number):
        raise Refused(f"a value is out of range for {type_}", sqlstate="22008")
    return spell(type_, data if type_.is_bytes else data[::-1])


def _sized(data: bytes, size: int) -> bytes:
    if len(data) < size:
        raise Refused("a value in binary is too short for its type", sqlstate="08P01")
    if len(data) > size:
        raise _bad_binary()
    return data


def _bad_binary() -> Refused:
    return Refused("a value is not in the binary format of its type", sqlstate="22P03")


def _read_numeric(data: bytes) -> str:
    count, weight, sign, scale = _NUMERIC.unpack(_sized(data[: _NUMERIC.size], _NUMERIC.size))
    groups = struct.unpack(f"!{count}H", _sized(data[_NUMERIC.size :], 2 * count))
    if sign in _NOT_FINITE:
        return _NOT_FINITE[sign]
    if sign not in (0, _NEGATIVE) or scale > _LARGEST_SCALE or max(groups, default=0) > 9999:
        raise _bad_binary()
    point = 4 * max(weight + 1, 0)
    digits = "0000" * -(weight + 1) + "".join(f"{group:04}" for group in groups)
    digits = digits.ljust(point + scale, "0")
    return f"{'-' * bool(sign)}0{digits[:point]}.{digits[point : point + scale]}".removesuffix(".")


def _write_numeric(encoded: bytes) -> bytes:
    coefficient = int.from_bytes(encoded[:DECIMAL_COEFFICIENT_SIZE], "little", signed=True)
    scale = encoded[DECIMAL_COEFFICIENT_SIZE]
    padding = -scale % 4
    rest, weight = abs(coefficient) * 10**padding, -(scale + padding) // 4 - 1
    groups: list[int] = []
    while rest:
        rest, group = divmod(rest, 10_000)
        weight += 1
        if group or groups:
            groups.insert(0, group)
    header = _NUMERIC.pack(len(groups), weight if groups else 0, _NEGATIVE * (coefficient < 0), scale)
    return header + struct.pack(f"!{len(groups)}H", *groups)
