"""Type modifiers, as in enc_decimal(12, 2) and enc_text(20). Each is the number that the twin would have.

The server applies them (extension/modifiers.c). The client fits a constant beforehand, so that the server
stores that very ciphertext, with its column's label.
"""

import decimal
from collections.abc import Iterator, Sequence
from decimal import Decimal

from opreplay_database.ddl import enc, named, native, once
from opreplay_runtime.types import Type
from opreplay_runtime.values import DECIMAL_COEFFICIENT_SIZE

NO_MODIFIER = -1
MODIFIED_AS = {Type.DECIMAL: "numeric", Type.TEXT: "varchar"}
"""The types that take a modifier, and PostgreSQL's type whose modifiers they take."""
MODIFYING = {Type.DECIMAL: ("decimal_modify", "decimal_obeys"), Type.TEXT: ("text_modify", "text_truncate")}
"""The operators that the server calls for that."""

_BASE = 4
_SCALE_BITS, _SCALE_SIGN = 0x7FF, 0x400
_MOST_DIGITS = 1000
_MOST_CHARACTERS = 10 << 20
_ROUNDING = decimal.Context(prec=3 * _MOST_DIGITS, rounding=decimal.ROUND_HALF_UP)


class DoesNotFit(ValueError):
    """Says why, to follow a phrase such as "a constant"."""

    def __init__(self, reason: str, sqlstate: str) -> None:
        super().__init__(reason)
        self.sqlstate = sqlstate


def modifier_statements(type_: Type) -> Iterator[str]:
    name, twin = enc(type_), MODIFIED_AS[type_]
    yield (
        f"ALTER TYPE {name} SET "
        f"(TYPMOD_IN = pg_catalog.{twin}typmodin, TYPMOD_OUT = pg_catalog.{twin}typmodout)"
    )
    # The schema opreplay has no function that takes a plain number.
    function, arguments = "pg_catalog.modified ciphertext", f"{name}, integer, boolean"
    yield native(function, arguments, name, "opr_modify", "STRICT COST 50")
    yield once(f"CREATE CAST ({name} AS {name}) WITH FUNCTION {named(function)}({arguments}) AS IMPLICIT")


def modifier_of(type_: Type, written: Sequence[int | None]) -> int | None:
    """For the numbers in brackets after a type's name. None if the type does not take those."""
    match type_, tuple(written):
        case _, ():
            return NO_MODIFIER
        case Type.TEXT, (int(length),) if 1 <= length <= _MOST_CHARACTERS:
            return length + _BASE
        case Type.DECIMAL, (int(precision),):
            return modifier_of(type_, (precision, 0))
        case Type.DECIMAL, (int(precision), int(scale)):
            if 1 <= precision <= _MOST_DIGITS and abs(scale) <= _MOST_DIGITS:
                return (precision << 16 | scale & _SCALE_BITS) + _BASE
    return None


def written_form(type_: Type, modifier: int) -> tuple[int, ...]:
    """The numbers in brackets that stand for a modifier."""
    size = modifier - _BASE
    if modifier == NO_MODIFIER:
        return ()
    return (size,) if type_ is Type.TEXT else (size >> 16, (size & _SCALE_BITS ^ _SCALE_SIGN) - _SCALE_SIGN)


def surely_fits(type_: Type, encoded: bytes, modifier: int) -> bool:
    """Whether `fitted` would leave an encoded value as it is, where that is quick to see."""
    size = modifier - _BASE
    if modifier == NO_MODIFIER or type_ is Type.TEXT:
        return modifier == NO_MODIFIER or len(encoded) <= size
    coefficient = int.from_bytes(encoded[:DECIMAL_COEFFICIENT_SIZE], "little", signed=True)
    return bool(encoded[-1] == size & _SCALE_BITS and abs(coefficient) < 10 ** (size >> 16))


def fitted(value: Decimal | str, modifier: int, *, is_explicit: bool = False) -> Decimal | str:
    """What an assignment stores, or an explicit cast gives."""
    size = modifier - _BASE
    if isinstance(value, str):
        if not is_explicit and value[size:].strip(" "):
            raise DoesNotFit(f"is too long for varchar({size})", "22001")
        return value[:size]
    precision, scale = written_form(Type.DECIMAL, modifier)
    rounded = value.quantize(Decimal(f"1e{-scale}"), context=_ROUNDING)
    if rounded and rounded.adjusted() >= precision - scale:
        raise DoesNotFit(f"is out of range for numeric({precision}, {scale})", "22003")
    return rounded
