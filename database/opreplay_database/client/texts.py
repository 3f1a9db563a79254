"""Joining encrypted texts: concat, concat_ws and string_agg."""

from functools import reduce

from pglast import ast

from opreplay_database.client import scalars, tree
from opreplay_database.client.common_types import type_of
from opreplay_database.client.constants import Constant
from opreplay_database.client.refusal import Refused
from opreplay_database.client.requirements import require_operator
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Value, sources
from opreplay_database.client.sealer import SCHEMA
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
    nodes = [_as_text(rewrite, value, columns, name) for value in arguments]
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


def _as_text(rewrite: Rewrite, value: Value, columns: frozenset[str], name: str) -> Node:
    """concat and concat_ws print a value. For two types that is not what a cast to text gives."""
    is_truth = type_of(value) is Type.BOOL
    rewrite.coerce(value, Type.TEXT, columns, rewrite.result_role)
    if name != "string_agg":
        rewrite.known.require_unpadded(value, name)
    if not is_truth:
        return value.node
    require_operator(rewrite.catalog, "text_left")
    one = rewrite.literal(Constant(Type.INT4, 1), Type.INT4, columns, "position")
    return tree.call((SCHEMA, "text_left"), value.node, one)


def _is_text(value: Value) -> bool:
    return scalars.converts(value, Type.TEXT)
