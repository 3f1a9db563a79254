"""Joining encrypted texts: ||, concat, concat_ws and string_agg."""

from functools import reduce

from pglast import ast

from opreplay_database.client import scalars, tree
from opreplay_database.client.constants import Constant
from opreplay_database.client.refusal import Refused
from opreplay_database.client.requirements import require_cast_to_text, require_operator
from opreplay_database.client.rewrite import Rewrite, type_of
from opreplay_database.client.scope import Value, sources
from opreplay_database.client.tree import Node
from opreplay_runtime.types import Type

NAMES = ("concat", "concat_ws", "string_agg")


def call(rewrite: Rewrite, node: Node, name: str, arguments: list[Value]) -> Value | None:
    """Gives None if PostgreSQL has no such function either."""
    columns = sources(arguments)
    if node.func_variadic:
        raise Refused(f"{name} of encrypted values takes no VARIADIC array", "list the values")
    if name == "string_agg" and not (len(arguments) == 2 and all(map(_is_text, arguments))):
        return None
    if name == "concat_ws" and not (len(arguments) > 1 and _is_text(arguments[0])):
        return None
    if any(type_of(value) is Type.BOOL for value in arguments):
        # A cast gives 'true', where these functions give 't'.
        raise Refused(f"{name} of encrypted values takes no boolean", "cast it to text")
    for value in arguments:
        make_text(rewrite, value, columns, rewrite.result_role)
    nodes = [value.node for value in arguments]
    if name == "concat":
        empty = Constant(Type.TEXT, "")
        parts = [
            ast.CoalesceExpr(args=(each, rewrite.literal(empty, Type.TEXT, columns, rewrite.result_role)))
            for each in nodes
        ]
        rewrite.changes[id(node)] = reduce(lambda left, right: tree.operation("||", left, right), parts)
    elif name == "concat_ws":
        # The catalog's function takes its empty text from this operator.
        require_operator(rewrite.catalog, "text_btrim")
        rewrite.call(node, "concat with separator", *nodes)
    return Value(Type.TEXT, columns=columns)


def make_text(rewrite: Rewrite, value: Value, columns: frozenset[str], role: str) -> None:
    """A constant whose spelling depends on a setting is encrypted as it is, and spelled by the enclave."""
    own = type_of(value)
    if value.constant and own and (own.is_float or own.is_moment):
        require_cast_to_text(rewrite.catalog, own)
        rewrite.coerce(value, own, columns, role)
        rewrite.wrap(value.node, f"{own}_to_text")
    else:
        rewrite.coerce(value, Type.TEXT, columns, role)


def _is_text(value: Value) -> bool:
    return scalars.converts(value, Type.TEXT)
