"""Between the value encoding and PostgreSQL's binary forms, which keep every bit. No error quotes a value.

Strings of bytes are the same in both. Numbers, dates and timestamps differ only in the order of their bytes.
A numeric travels as text.
"""

from opreplay_runtime.types import Type
from opreplay_runtime.values import DECIMAL_DIGITS, BadValue, decode, encode

# PostgreSQL's range, from 4714 BC, in days and microseconds since 2000 (datatype/timestamp.h).
_DATES = range(-2_451_545, 2_145_031_949)
_TIMESTAMPS = range(-211_813_488_000_000_000, 9_223_371_331_200_000_000)


def from_postgres(type_: Type, sent: bytes) -> bytes:
    if type_.varies_in_length:
        return encode(type_, sent)
    if not type_.is_decimal:
        return sent if type_.is_bytes else sent[::-1]
    try:
        return encode(type_, sent.decode())
    except BadValue:
        raise BadValue(f"is NaN, is infinite or has more than {DECIMAL_DIGITS} digits") from None


def to_postgres(type_: Type, encoded: bytes) -> bytes:
    if type_.is_bytes:
        if type_.is_text and (b"\0" in encoded or not isinstance(decode(type_, encoded), str)):
            raise BadValue("is not UTF-8, or has a NUL byte")
        return encoded
    if type_.is_decimal:
        return str(decode(type_, encoded)).encode()
    if type_.is_moment:
        number, limit = int.from_bytes(encoded, "little", signed=True), 1 << (8 * type_.size - 1)
        is_infinite = number in (-limit, limit - 1)
        if not is_infinite and number not in (_DATES if type_ is Type.DATE else _TIMESTAMPS):
            raise BadValue(f"is outside the range of PostgreSQL's {type_}")
    return encoded[::-1]
