"""Intervals that are counted out: `make_interval(days => $1)`, and `term * interval '1 month'`.

There is no encrypted interval. So a column may count only one that has a single part (months, days or time),
and the product must be added to a moment at once. The enclave then multiplies that part.
"""

from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.common_types import type_of
from opreplay_database.client.constants import Constant, convert, fold, interval_part
from opreplay_database.client.days import HOUR, MINUTE, SECOND
from opreplay_database.client.intervals import Interval
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Value
from opreplay_database.client.tree import Node
from opreplay_runtime.types import Type

HINT = "add a whole number times one unit, as in seen + days * interval '1 day'"

_UNITS = {
    "years": Interval(12, 0, 0),
    "months": Interval(1, 0, 0),
    "weeks": Interval(0, 7, 0),
    "days": Interval(0, 1, 0),
    "hours": Interval(0, 0, HOUR),
    "mins": Interval(0, 0, MINUTE),
    "secs": Interval(0, 0, SECOND),
}


def made(call: Node, arguments: list[Value]) -> Constant | None:
    """The result of make_interval, if its arguments are constants and at most one is a parameter."""
    total: Constant | None = Constant(None, Interval(0, 0, 0))
    for place, node, value in zip(_UNITS, call.args or (), arguments, strict=False):
        name = node.name if isinstance(node, ast.NamedArgExpr) else place
        taken = Type.FLOAT8 if name == "secs" else Type.INT4
        if not (total and value.constant and name in _UNITS):
            return None
        if name != "secs" and value.constant.type not in (None, Type.INT2, Type.INT4):
            return None
        part = fold("*", Constant(None, _UNITS[name]), convert(value.constant, taken))
        total = part and fold("+", total, part)
    return total


def factors(rewrite: Rewrite, node: Node) -> tuple[Value, Constant] | None:
    """The count and the interval, if the node is such a product and has not been folded."""
    if not isinstance(node, ast.A_Expr) or node.name[-1].sval != "*":
        return None
    left, right = (rewrite.values.get(id(each), PLAIN) for each in (node.lexpr, node.rexpr))
    for count, unit in ((left, right), (right, left)):
        if unit.constant and unit.constant.is_interval:
            return count, unit.constant
    return None


def parts(rewrite: Rewrite, count: Value, unit: Constant, sign: int, columns: frozenset[str]) -> list[Node]:
    """The months, days and microseconds of the product, encrypted."""
    own = type_of(count)
    if unit.is_parameter or sum(map(bool, unit.value)) != 1 or (own and not own.is_integer):
        raise Refused("the enclave cannot work out this multiple of an interval", HINT)
    nodes = []
    for at, size in enumerate(unit.value):
        part = interval_part(unit, at, sign)
        type_ = part.type or Type.INT4
        nodes.append(rewrite.literal(part, type_, columns, "constant"))
        if size:
            rewrite.coerce(count, type_, columns)
            nodes[at] = tree.operation("*", count.node, nodes[at])
    return nodes
