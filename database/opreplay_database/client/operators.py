"""SQL's operators, on values that have been evaluated."""

from dataclasses import replace

from opreplay_database.client import instants, scalars, scaled_intervals, sizes
from opreplay_database.client.coercion import cannot_tell
from opreplay_database.client.common_types import common_type, type_of
from opreplay_database.client.conditions import LIKES, is_condition
from opreplay_database.client.constants import Constant, Parameter, fold, interval_part
from opreplay_database.client.intervals import Interval
from opreplay_database.client.padding import require_unpadded_result
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Value, made_of, sources
from opreplay_database.client.tree import Node
from opreplay_database.sql_functions import FORMS
from opreplay_database.sql_types import ALL_MOMENTS, NUMBERS
from opreplay_runtime.types import Type

_ARITHMETIC = ("+", "-", "*", "/", "%", "^")


def unary(rewrite: Rewrite, node: Node, symbol: str, operand: Value) -> Value:
    if operand.is_plain:
        if symbol == "+":
            rewrite.read_as[id(operand.node)] = Type.FLOAT8
        sign = Constant(Type.INT2, -1 if symbol == "-" else 1)
        return _plain(rewrite, symbol, [operand], "*" if symbol in ("+", "-") else "", sign, operand.constant)
    if result := scalars.call(rewrite, node, symbol, [operand]):
        return result
    if operand.type is None or operand.type not in NUMBERS or symbol not in ("+", "-"):
        raise _no_operator(symbol, [operand])
    if symbol == "+":
        sizes.cast(rewrite, node, operand, operand.type, [])
    return Value(operand.kind, columns=operand.columns)


def binary(rewrite: Rewrite, node: Node, symbol: str, left: Value, right: Value) -> Value:
    both = [left, right]
    if symbol in (*_ARITHMETIC, *LIKES) and any(is_condition(value.node) for value in both):
        raise Refused(f"there is no operator {symbol} for a condition", "check the brackets", "42883")
    if left.is_plain and right.is_plain:
        return _plain(rewrite, symbol, both, symbol, left.constant, right.constant)
    if scaled_intervals.factors(rewrite, node):
        if id(node) not in rewrite.amounts:
            raise _no_operator(symbol, both)
        return Value("opaque", columns=sources(both))
    if symbol in ("+", "-") and any(_factors(rewrite, value) for value in both):
        return _move(rewrite, node, symbol, left, right)
    if "opaque" in (left.kind, right.kind):
        if left.is_quoted or right.is_quoted:
            # Even '{}' is a text here, if the other side is an element.
            raise cannot_tell("an array, a row or a part of one")
        return rewrite.compare(both)
    types = {type_of(left), type_of(right)} - {None}
    if symbol in LIKES and types == {Type.TEXT}:
        rewrite.coerce(left, Type.TEXT, sources(both))
        rewrite.known.require_unpadded(left, "LIKE")
        rewrite.coerce(right, Type.TEXT, sources(both), "pattern")
        return PLAIN
    if symbol in ("+", "-") and types & set(ALL_MOMENTS):
        return _move(rewrite, node, symbol, left, right)
    if symbol == "||" and types == {Type.BYTEA}:
        for value in both:
            rewrite.coerce(value, Type.BYTEA, sources(both))
        return Value(Type.BYTEA, columns=sources(both))
    if symbol == "||" and (Type.TEXT in types or None in map(type_of, both)):
        for value in both:
            rewrite.coerce(value, Type.TEXT, sources(both))
        return Value(Type.TEXT, columns=sources(both))
    if result := scalars.call(rewrite, node, symbol, both):
        return result
    if symbol in _ARITHMETIC and types <= set(NUMBERS):
        type_ = common_type(both, for_operator=True)
        if symbol == "^" and type_ is not Type.DECIMAL:
            type_ = Type.FLOAT8
        if symbol == "%" and type_.is_float:
            raise _no_operator(symbol, both)
    else:
        raise _no_operator(symbol, both)
    for value in both:
        rewrite.coerce(value, type_, sources(both))
    return Value(type_, columns=sources(both))


def nullif(rewrite: Rewrite, node: Node, first: Value, second: Value) -> Value:
    if not (first.type or second.type):
        return rewrite.merge([first, second])
    own = type_of(first)
    result = rewrite.compare([first, second], role=rewrite.result_role, keeps_zones=own is Type.TIMESTAMPTZ)
    if result.type is Type.TEXT:
        # PostgreSQL compares a varchar as a text, and that is what it gives.
        require_unpadded_result(first)
        sizes.drop(rewrite, node, Type.TEXT)
    if own in (None, result.type):
        return result
    if result.type is Type.TIMESTAMPTZ:
        raise Refused(
            f"NULLIF cannot give an encrypted {own} after it has met a timestamptz", "cast one of them"
        )
    # PostgreSQL compares the types of one kind with no cast, so the result has the first argument's type.
    if own and result.type and own.encoding is result.type.encoding:
        rewrite.wrap(node, f"{result.type}_to_{own}")
        return Value(own, columns=result.columns)
    return result


def _plain(
    rewrite: Rewrite,
    symbol: str,
    operands: list[Value],
    folded_as: str,
    a: Constant | None,
    b: Constant | None,
) -> Value:
    if symbol not in (*_ARITHMETIC, *LIKES, "||"):
        if rewrite.catalog.has_encrypted_operator(symbol):
            raise cannot_tell(f"the operator {symbol}")
        return made_of(operands, unchanged=False) if symbol in FORMS else PLAIN
    folded = fold(folded_as, a, b) if a and b else None
    return (
        Value(constant=folded) if folded else PLAIN if symbol in LIKES else made_of(operands, unchanged=False)
    )


def _move(rewrite: Rewrite, node: Node, symbol: str, moment: Value, amount: Value) -> Value:
    """Date arithmetic."""
    for value in (moment, amount):
        if value.origins and not (value.known or value.constant or _factors(rewrite, value)):
            # Its type shows once its parts are encrypted.
            rewrite.coerce(value, Type.INT4, sources([moment, amount]))
    if symbol == "+" and type_of(moment) not in ALL_MOMENTS:
        moment, amount = amount, moment
    columns = sources([moment, amount])
    left, right = type_of(moment), type_of(amount)
    written = amount.constant.value if amount.constant and right is None else None
    takes_only_interval = left in (Type.TIMESTAMP, Type.TIMESTAMPTZ) and symbol == "+"
    if takes_only_interval and isinstance(written, str):
        written = Interval.parse(written, (), rewrite.catalog.when_prepared)
    if takes_only_interval and isinstance(written, Parameter):
        written = written.as_interval()
    if isinstance(written, Refused):
        raise written
    interval, sign, literals = Constant(None, written), 1 if symbol == "+" else -1, []
    if left in ALL_MOMENTS and (factors := _factors(rewrite, amount)):
        interval, literals = factors[1], scaled_intervals.parts(rewrite, *factors, sign, columns)
    elif interval.is_interval and left in ALL_MOMENTS:
        parts = [interval_part(interval, at, sign) for at in range(3)]
        literals = [rewrite.literal(part, part.type or Type.INT4, columns, "constant") for part in parts]
    if literals:
        if left is Type.TIMESTAMPTZ:
            rewrite.coerce(moment, left, columns)
            return instants.add_interval(rewrite, node, replace(moment, columns=columns), interval, literals)
        rewrite.coerce(moment, Type.TIMESTAMP, columns)
        rewrite.call(node, "timestamp_add_interval", moment.node, *literals)
        return Value(Type.TIMESTAMP, columns=columns)
    if _is_interval(rewrite, moment) or _is_interval(rewrite, amount):
        raise Refused(
            f"there is no encrypted operator {symbol} for this interval", scaled_intervals.HINT, "42883"
        )
    if symbol == "-" and {left, right} <= {Type.DATE, None} and (right or amount.constant):
        operator, taken, result = "date_sub", Type.DATE, Type.INT4
    elif left is Type.DATE and (right in (Type.INT2, Type.INT4) or not (right or amount.constant)):
        operator, taken, result = "date_add_days" if symbol == "+" else "date_sub_days", Type.INT4, Type.DATE
    else:
        raise _no_operator(symbol, [moment, amount])
    rewrite.coerce(moment, Type.DATE, columns)
    rewrite.coerce(amount, taken, columns)
    rewrite.call(node, operator, moment.node, amount.node)
    return Value(result, columns=columns)


def _factors(rewrite: Rewrite, value: Value) -> tuple[Value, Constant] | None:
    return None if value.constant else scaled_intervals.factors(rewrite, value.node)


def _is_interval(rewrite: Rewrite, value: Value) -> bool:
    return _type_name(value) == "interval" or _factors(rewrite, value) is not None


def _type_name(value: Value) -> str:
    if value.constant and value.constant.is_interval:
        return "interval"
    return str(type_of(value) or (value.known and value.known()) or "an untyped value")


def _no_operator(symbol: str, operands: list[Value]) -> Refused:
    names = [_type_name(value) for value in operands]
    hint = ""
    if "interval" in names:
        hint = scaled_intervals.HINT
    elif any(value.known and not value.known() for value in operands):
        hint = "cast the plain value, as in (...)::int"
    return Refused(f"there is no encrypted operator {symbol} for {' and '.join(names)}", hint, "42883")
