"""Between the value encoding and PostgreSQL's binary forms, which keep every bit. No error quotes a value.

Strings of bytes are the same in both. Numbers, dates and timestamps differ only in the order of their bytes.
A numeric travels as text.
"""

from opreplay_database.client.days import exists
from opreplay_runtime.types import Type
from opreplay_runtime.values import DECIMAL_DIGITS, BadValue, decode, encode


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
    if type_.is_moment and not exists(type_, int.from_bytes(encoded, "little", signed=True)):
        raise BadValue(f"is outside the range of PostgreSQL's {type_}")
    return encoded[::-1]
