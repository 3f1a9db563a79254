"""Carries a column of values to PostgreSQL as one array, and a column of results back.

A type that PostgreSQL stores as we do travels in its binary form for arrays: a head, and then each element as
its size and its big-endian bytes. Other numbers are spelled out.
"""

import struct
from collections.abc import Sequence

from psycopg.postgres import types as postgres_types

from opreplay.oracle.batches import join, split
from opreplay.oracle.python_forms import encode_digits, encoder, numbers, spell_decimals
from opreplay_runtime.messages.oracle_pb2 import Values
from opreplay_runtime.types import Encoding, Meaning, Type
from opreplay_runtime.values import DECIMAL_DIGITS, LARGEST_TEXT

# Dimensions, whether there is a NULL, the elements' type, their count, and the first index.
_HEAD = struct.Struct(">iiIii")
_SIZE = struct.Struct(">I")

_MICROSECONDS_PER_DAY = 86_400_000_000
_FIRST_DAY, _END_OF_DATES, _END_OF_TIMESTAMPS = -2_451_545, 2_145_031_949, 106_751_983
# Besides these, PostgreSQL holds the two extreme values of each type, as -infinity and infinity.
_DATES = range(_FIRST_DAY, _END_OF_DATES)
_TIMESTAMPS = range(_FIRST_DAY * _MICROSECONDS_PER_DAY, _END_OF_TIMESTAMPS * _MICROSECONDS_PER_DAY)


def sql_type(type_: Type) -> str:
    """An integer that has no twin takes the first of int4, int8 and numeric that holds all its values."""
    if type_.sql_twin:
        return type_.sql_twin
    if type_.meaning is Meaning.ORDER or type_.size < Type.INT4.size:
        return "int4"
    return "int8" if type_.size < Type.INT8.size else "numeric"


def fits(type_: Type) -> str:
    """The SQL condition that our type can hold `result`."""
    if type_.is_decimal:
        # The limit for each scale. There is none for a larger scale, nor for NaN or infinity.
        limits = ",".join(f"1e{DECIMAL_DIGITS - scale}" for scale in range(DECIMAL_DIGITS + 1))
        return f"abs(result) < ('{{{limits}}}'::numeric[])[scale(result) + 1]"
    if type_.varies_in_length:
        return f"octet_length(result) <= {LARGEST_TEXT}"
    if type_.meaning is Meaning.ORDER:
        return "result BETWEEN -1 AND 1"
    if _is_spelled(type_):
        whole = _range_of(type_)
        return f"result BETWEEN {whole[0]} AND {whole[-1]} AND scale(result) = 0"
    return "true"


def gathered(type_: Type) -> str:
    """The SQL aggregate of `result` that `results` reads."""
    return "string_agg(result::text, ' ')" if _is_spelled(type_) else "array_agg(result)"


def unheld(type_: Type, values: Values) -> Sequence[int]:
    """The positions of the values that PostgreSQL's type cannot hold."""
    if type_.is_text:
        encoded = values.encoded
        if encoded.isascii() and b"\0" not in encoded:
            return ()
        return [at for at, text in enumerate(split(type_, values)) if not _is_sql_text(text)]
    if type_.is_moment:
        stored, finite = (
            numbers(type_, values.encoded),
            _DATES if type_.meaning is Meaning.DATE else _TIMESTAMPS,
        )
        if min(stored) in finite and max(stored) in finite:
            return ()
        infinities = (_range_of(type_)[0], _range_of(type_)[-1])
        return [at for at, moment in enumerate(stored) if moment not in finite and moment not in infinities]
    return ()


def parameter(type_: Type, values: Values, count: int) -> str | bytes:
    """The array of these values: as text, or in binary."""
    encoded = values.encoded
    if _is_spelled(type_):
        spelled = spell_decimals(encoded) if type_.is_decimal else map(str, numbers(type_, encoded))
        return f"{{{','.join(spelled)}}}"
    head = _HEAD.pack(1, False, postgres_types[sql_type(type_)].oid, count, 1)
    if type_.is_bytes:
        return head + b"".join([_SIZE.pack(len(each)) + each for each in split(type_, values)])
    size = type_.size
    elements = bytearray(_SIZE.pack(size) + bytes(size)) * count
    for byte in range(size):
        elements[_SIZE.size + byte :: _SIZE.size + size] = encoded[size - 1 - byte :: size]
    return head + elements


def results(type_: Type, cell: bytes) -> Values:
    """Reads what `gathered` gave, which is empty if there was no result."""
    if type_.is_decimal:
        return Values(encoded=b"".join(map(encode_digits, cell.decode().split())))
    if _is_spelled(type_):
        return Values(encoded=b"".join(map(encoder(type_), map(int, cell.split()))))
    elements = cell[_HEAD.size :]
    if type_.is_bytes:
        return join(type_, _sized_elements(elements))
    size = type_.size
    encoded = bytearray(len(elements) // (_SIZE.size + size) * size)
    for byte in range(size):
        encoded[size - 1 - byte :: size] = elements[_SIZE.size + byte :: _SIZE.size + size]
    return Values(encoded=bytes(encoded))


def _is_spelled(type_: Type) -> bool:
    return type_.is_decimal or (type_.is_integer and not type_.sql_twin)


def _range_of(type_: Type) -> range:
    count = 1 << 8 * type_.size
    return range(-count // 2, count // 2) if type_.encoding is Encoding.SIGNED else range(count)


def _is_sql_text(encoded: bytes) -> bool:
    try:
        return "\0" not in encoded.decode()
    except UnicodeDecodeError:
        return False


def _sized_elements(elements: bytes) -> list[bytes]:
    each, end = [], 0
    while end < len(elements):
        start = end + _SIZE.size
        end = start + _SIZE.unpack_from(elements, end)[0]
        each.append(elements[start:end])
    return each
