"""A constant that stands where a condition must was most likely meant for an encrypted column.

    name = 'Ann' OR 'Bo'        name = 'Ann' = 'Bo'

The server would refuse these too, but it would log the constant.
"""

from collections.abc import Sequence

import psycopg
from pglast import ast, enums

from opreplay_database.client.catalog import Attribute
from opreplay_database.client.reading import is_truth
from opreplay_database.client.refusal import Refused
from opreplay_database.client.scope import Value
from opreplay_database.client.slots import Slots
from opreplay_database.client.tree import Node
from opreplay_runtime.types import Type

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
LIKES = ("~~", "!~~", "~~*", "!~~*")

_Kind, _Link = enums.A_Expr_Kind, enums.SubLinkType
_CONDITION = Attribute("a condition", "plain", psycopg.postgres.types["bool"].oid)


def is_condition(node: Node) -> bool:
    """Whether its form shows that it gives a plain boolean."""
    match node:
        case ast.A_Expr(kind=_Kind.AEXPR_OP):
            return node.name[-1].sval in COMPARISONS + LIKES
        case ast.A_Expr():
            return bool(node.kind != _Kind.AEXPR_NULLIF)
        case ast.SubLink():
            return node.subLinkType in (_Link.EXISTS_SUBLINK, _Link.ANY_SUBLINK, _Link.ALL_SUBLINK)
    return isinstance(node, ast.BoolExpr | ast.NullTest | ast.BooleanTest)


def require_truths(slots: Slots, values: Sequence[Value], use: str, sqlstate: str = "") -> None:
    for value in values:
        constant = value.constant
        if constant is None or constant.is_null or constant.type is Type.BOOL:
            continue
        if constant.is_parameter and constant.type is None:
            slots.plain_columns[constant.value.number] = _CONDITION
        elif constant.type is not None or not is_truth(str(constant.value)):
            state = sqlstate or ("42883" if constant.type else "22P02")
            raise Refused(
                f"{use} a constant that is no condition", "for several values, write x IN (a, b)", state
            )
