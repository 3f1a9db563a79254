"""SQL constants on the client: read, converted and folded as PostgreSQL would. No error quotes one."""

import contextlib
import decimal
import operator
import re
import struct
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from pglast import ast

from opreplay_database.client.floats import nearest
from opreplay_database.client.intervals import Interval
from opreplay_database.client.moment_values import cast_moment
from opreplay_database.client.reading import out_of_range, read
from opreplay_database.client.refusal import Refused
from opreplay_database.client.spelling import spell
from opreplay_database.client.style import NO_SESSION, Session, Timeless, for_reading
from opreplay_database.client.tree import Node
from opreplay_database.sql_types import MOMENTS, NUMBERS
from opreplay_runtime.types import Meaning, Type
from opreplay_runtime.values import BadValue, decode, encode

_WHOLE = re.compile(r"-?\d{1,99}", re.ASCII)
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?", re.ASCII | re.I)
_EXACT = decimal.Context(prec=200, rounding=decimal.ROUND_HALF_UP, traps=[decimal.InvalidOperation])
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


@dataclass(frozen=True)
class Constant:
    """With no type it is NULL, a quoted string that takes its type from what it meets, or an Interval.

    A date or timestamp that Python cannot hold is an int. A constant that could not be read holds its
    Refused, to be raised only if it has to be encrypted: the server may well understand it. One that an
    application sends apart from its statement holds a Parameter.
    """

    type: Type | None
    value: Any
    session: Session = field(default=NO_SESSION, compare=False, repr=False)
    """For what depends on a setting, such as the meaning of '1/2/2024'."""

    @property
    def is_null(self) -> bool:
        return self.value is None

    @property
    def is_interval(self) -> bool:
        return self.value.is_interval if self.is_parameter else isinstance(self.value, Interval)

    @property
    def is_parameter(self) -> bool:
        return isinstance(self.value, Parameter)


@dataclass(frozen=True)
class Parameter:
    """A value that is not known until its statement runs, and what must then be done to it."""

    number: int
    reads_as: str = ""
    """PostgreSQL's name for the type of what the application sends, once that is settled."""
    steps: tuple[tuple[Callable[..., Constant], tuple[Hashable, ...]], ...] = ()
    is_interval: bool = False

    def then(self, function: Callable[..., Constant], *arguments: Hashable) -> "Parameter":
        """Puts off `function(constant, *arguments)`. It is not called for NULL."""
        return replace(self, steps=(*self.steps, (function, arguments)), is_interval=False)

    def read_as(self, name: str) -> "Parameter":
        """The first type that a parameter meets is its own."""
        return replace(self, reads_as=self.reads_as or name)

    def as_interval(self) -> "Parameter":
        if self.is_interval:
            return self
        return replace(self.read_as("interval").then(_read_interval), is_interval=True)

    def given(self, text: str, session: Session = NO_SESSION) -> Constant:
        constant = Constant(None, text, session)
        for function, arguments in self.steps:
            constant = replace(function(constant, *arguments), session=session)
        return constant


def _read_interval(constant: Constant) -> Constant:
    return Constant(None, Interval.parse(str(constant.value), (), constant.session))


def interval_part(interval: Constant, at: int, sign: int) -> Constant:
    """Its months, days or microseconds."""
    type_ = (Type.INT4, Type.INT4, Type.INT8)[at]
    if interval.is_parameter:
        return Constant(type_, interval.value.then(interval_part, at, sign))
    return convert(Constant(type_, sign * interval.value[at]), type_)


def from_literal(node: Node, session: Session) -> Constant | None:
    constant = _literal(node)
    return constant and replace(constant, session=session)


def _literal(node: Node) -> Constant | None:
    if node.isnull:
        return Constant(None, None)
    match node.val:
        case ast.String(sval=text):
            return Constant(None, text)
        case ast.Boolean(boolval=truth):
            return Constant(Type.BOOL, bool(truth))
        case ast.Integer(ival=number):
            return Constant(Type.INT4, number)
        case ast.Float(fval=text) if _WHOLE.fullmatch(text) and -(2**63) <= int(text) < 2**63:
            return Constant(Type.INT4 if -(2**31) <= int(text) < 2**31 else Type.INT8, int(text))
        case ast.Float(fval=text) if _NUMBER.fullmatch(text):
            return Constant(Type.DECIMAL, Decimal(text) or abs(Decimal(text)))
    return None


def natural(type_: Type, encoded: bytes) -> Any:
    """The Python value of an encoded one."""
    value = decode(type_, encoded)
    if type_.varies_in_length:
        return value if isinstance(value, str) else encoded
    if type_.is_uuid:
        return UUID(bytes=encoded)
    if type_.is_float or not isinstance(value, str):
        return float(value) if isinstance(value, str) else value
    if type_ is Type.DECIMAL:
        return Decimal(value)
    return (date if type_.meaning is Meaning.DATE else datetime).fromisoformat(value)


def convert(constant: Constant, type_: Type) -> Constant:
    """An explicit cast."""
    value = constant.value
    if isinstance(value, Refused):
        raise value
    if value is None:
        return Constant(type_, None)
    if isinstance(value, Parameter):
        if constant.type is type_:
            return constant
        return Constant(type_, value.read_as(type_.sql_twin or "text").then(convert, type_))
    try:
        if isinstance(value, str):
            encoded = read(
                value, type_, Timeless(constant.session) if constant.type else for_reading(constant.session)
            )
        else:
            encoded = encode(type_, value if constant.type is type_ else _cast(constant, type_))
    except (BadValue, ArithmeticError, ValueError) as error:
        raise out_of_range(type_, error) from None
    exact = struct.unpack("<f", encoded)[0] if type_ is Type.FLOAT4 else natural(type_, encoded)
    return Constant(type_, exact, constant.session)


def _cast(constant: Constant, type_: Type) -> Any:
    source, value, session = constant.type, constant.value, constant.session
    if source is None:
        raise Refused(f"a constant of type interval cannot become {type_}", sqlstate="42846")
    if source.is_number and type_.is_number:
        if type_.is_integer:
            return int(value.to_integral_value(context=_EXACT)) if source.is_decimal else round(value)
        if type_.is_decimal and source.is_float:
            return Decimal(f"{value or 0:.{6 if source is Type.FLOAT4 else 15}g}")
        return value if source.is_float or type_.is_decimal else nearest(type_, Decimal(value))
    if source.is_moment and type_.is_moment:
        return cast_moment(
            int.from_bytes(encode(source, value), "little", signed=True), source, type_, session
        )
    if {source, type_} == {Type.BOOL, Type.INT4}:
        return bool(value) if type_.is_truth else int(value)
    if type_.is_text:
        if source.is_decimal:
            return format(Decimal(value), "f")
        return str(value).lower() if source.is_truth else spell(source, encode(source, value), session)
    raise Refused(f"a constant of type {source} cannot become {type_}", sqlstate="42846")


def fold(symbol: str, left: Constant, right: Constant) -> Constant | None:
    """The result, where the client can be sure of it. The enclave works out the rest, and reports errors."""
    if symbol == "||" and all(each.type in (None, Type.TEXT) for each in (left, right)):
        if left.is_parameter and not left.is_interval and isinstance(right.value, str):
            return Constant(Type.TEXT, convert(left, Type.TEXT).value.then(_between, "", right.value))
        if right.is_parameter and not right.is_interval and isinstance(left.value, str):
            return Constant(Type.TEXT, convert(right, Type.TEXT).value.then(_between, left.value, ""))
    if left.is_interval or right.is_interval:
        with contextlib.suppress(Refused):
            if interval := _fold_interval(symbol, left, right):
                return interval
    if any(each.is_null or isinstance(each.value, Refused | Parameter) for each in (left, right)):
        return None
    with contextlib.suppress(Refused, ArithmeticError, ValueError):
        result = _fold(symbol, left, right) or (_fold(symbol, right, left) if symbol in ("+", "*") else None)
        return result and replace(
            result, session=right.session if left.session is NO_SESSION else left.session
        )
    return None


def _fold_interval(symbol: str, left: Constant, right: Constant) -> Constant | None:
    """A sum of intervals, or a multiple of one. One of the two operands may be a parameter."""
    if symbol == "*" and right.is_interval:
        left, right = right, left
    if not left.is_interval or right.is_null or (left.is_parameter and right.is_parameter):
        return None
    if symbol in ("*", "/") and not right.is_interval and right.type in (None, *NUMBERS):
        right = convert(right, Type.FLOAT8)
    elif not (symbol in ("+", "-") and right.is_interval):
        return None
    for parameter, other in ((left, right), (right, left)):
        if parameter.is_parameter:
            later = parameter.value.then(_combined, symbol, other.value, parameter is left)
            return Constant(None, replace(later, is_interval=True))
    return _combined(left, symbol, right.value, True)


def _combined(one: Constant, symbol: str, other: Any, is_left: bool) -> Constant:
    interval, operand = (one.value, other) if is_left else (other, one.value)
    if symbol in ("*", "/"):
        return Constant(None, interval.scaled(operand) if symbol == "*" else interval.scaled(1, operand))
    return Constant(None, Interval(*map(_ARITHMETIC[symbol], interval, operand)))


def _between(text: Constant, before: str, after: str) -> Constant:
    return Constant(Type.TEXT, before + text.value + after)


def _fold(symbol: str, left: Constant, right: Constant) -> Constant | None:
    a, b = left.value, right.value
    exact = [type_ for type_ in NUMBERS if not type_.is_float]
    if symbol in _ARITHMETIC and left.type in exact and right.type in exact:
        type_ = max(left.type, right.type, key=NUMBERS.index)
        with decimal.localcontext(_EXACT):
            return convert(Constant(type_, _ARITHMETIC[symbol](a, b)), type_)
    if symbol == "||" and isinstance(a, str) and isinstance(b, str):
        return Constant(Type.TEXT, a + b)
    if symbol not in ("+", "-"):
        return None
    sign = 1 if symbol == "+" else -1
    if isinstance(a, date) and left.type is Type.TIMESTAMPTZ and right.is_interval:
        return _instant_after(left, b.times(sign))
    if isinstance(a, date) and left.type in MOMENTS and right.is_interval:
        return Constant(Type.TIMESTAMP, b.times(sign).after(convert(left, Type.TIMESTAMP).value))
    if isinstance(a, date) and left.type is Type.DATE and right.type is Type.INT4:
        return Constant(Type.DATE, a + timedelta(sign * b))
    return None


def _instant_after(instant: Constant, interval: Interval) -> Constant:
    """Months and then days are counted on the session's own calendar, so a day may have 23 hours."""
    for part in (Interval(interval.months, 0, 0), Interval(0, interval.days, 0)):
        if any(part):
            local = convert(instant, Type.TIMESTAMP)
            instant = convert(replace(local, value=part.after(_within_python(local))), Type.TIMESTAMPTZ)
    later = _within_python(instant).astimezone(UTC) + timedelta(microseconds=interval.microseconds)
    return replace(instant, value=later)


def _within_python(moment: Constant) -> datetime:
    if not isinstance(moment.value, datetime):
        raise OverflowError
    return moment.value
