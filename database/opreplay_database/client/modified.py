"""Constants under a type modifier: in a cast such as $1::numeric(12, 2), or bound for such a column."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from opreplay_database.client.constants import Constant, convert, natural
from opreplay_database.client.days import infinities
from opreplay_database.client.refusal import Refused
from opreplay_database.client.tree import Node
from opreplay_database.modifiers import NO_MODIFIER, DoesNotFit, fitted, modifier_of
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue, encode

FINEST_PRECISION = 6
"""Of a timestamp, in digits after the seconds."""


def written_in(type_name: Node) -> list[int | None]:
    """The numbers in brackets after a type's name. None stands for anything else."""
    return [getattr(getattr(each, "val", None), "ival", None) for each in type_name.typmods or ()]


def required_modifier(type_: Type, written: Sequence[int | None]) -> int:
    modifier = modifier_of(type_, written)
    if modifier is None:
        raise Refused(f"an encrypted {type_} does not take this size in brackets", sqlstate="22023")
    return modifier


def cast_to(constant: Constant, type_: Type, written: Sequence[int | None]) -> Constant:
    """An explicit cast to the type with these numbers in brackets."""
    match written:
        case [int(precision)] if type_.is_moment and type_ is not Type.DATE and precision >= 0:
            return _with_precision(convert(constant, type_), type_, precision)
    return modified(convert(constant, type_), required_modifier(type_, written), True)


def modified(constant: Constant, modifier: int, is_explicit: bool) -> Constant:
    """The constant already has the modifier's type."""
    if constant.is_null or modifier == NO_MODIFIER:
        return constant
    if constant.is_parameter:
        return replace(constant, value=constant.value.then(modified, modifier, is_explicit))
    try:
        result = replace(constant, value=fitted(constant.value, modifier, is_explicit=is_explicit))
    except DoesNotFit as error:
        raise Refused(f"a constant {error}", sqlstate=error.sqlstate) from None
    return convert(result, Type.DECIMAL) if isinstance(result.value, Decimal) else result


def as_stored(type_: Type, encoded: bytes, modifier: int) -> bytes:
    """For a value that is loaded. One that does not fit is left to the server, whose error names its row."""
    if type_.is_decimal and modifier != NO_MODIFIER:
        with contextlib.suppress(DoesNotFit, BadValue):
            return encode(type_, fitted(natural(type_, encoded), modifier))
    return encoded


def _with_precision(moment: Constant, type_: Type, precision: int) -> Constant:
    """A half is rounded away from the year 2000."""
    if moment.is_parameter:
        return replace(moment, value=moment.value.then(_with_precision, type_, precision))
    if moment.is_null or precision >= FINEST_PRECISION:
        return moment
    number = int.from_bytes(encode(type_, moment.value), "little", signed=True)
    if number in infinities(type_):
        return moment
    unit = 10 ** (FINEST_PRECISION - precision)
    size = (abs(number) + unit // 2) // unit * unit
    return convert(replace(moment, value=size if number > 0 else -size), type_)
