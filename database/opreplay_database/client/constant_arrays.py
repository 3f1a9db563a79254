"""Arrays that are constants or parameters, and whose elements meet encrypted values.

    name = ANY ('{Ann,Bo}'::text[])
    INSERT INTO staff (name, pay) SELECT * FROM unnest($1::text[], $2::int[])

Drivers and ORMs write lists and bulk inserts so. The column that `unnest` makes of such an array is marked
like a constant in a subquery (see rewrite.py), and then each element is encrypted.
"""

from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.array_texts import elements_of
from opreplay_database.client.casts import PLAIN_TYPES
from opreplay_database.client.coercion import STORED
from opreplay_database.client.constants import Constant
from opreplay_database.client.modified import cast_to, written_in
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Value
from opreplay_database.client.sealer import type_name
from opreplay_database.client.tree import Node
from opreplay_runtime.types import Type


def is_unnest(call: Node) -> bool:
    return tree.names(call.funcname) in (["unnest"], ["pg_catalog", "unnest"])


def is_empty(node: Node) -> bool:
    match _parts(node)[0]:
        case ast.A_ArrayExpr(elements=None) | ast.A_Const(val=ast.String(sval="{}")):
            return True
    return False


def as_list(node: Node) -> Node | None:
    """For ANY and ALL: a quoted array or a cast one as ARRAY[...], with the cast on each element."""
    array, casts = _parts(node)
    if isinstance(array, ast.A_ArrayExpr):
        elements = array.elements or ()
    elif isinstance(array, ast.A_Const) and isinstance(array.val, ast.String):
        elements = [
            tree.null() if text is None else tree.string(text) for text in elements_of(array.val.sval)
        ]
    else:
        return None
    for cast in casts:
        elements = [tree.cast(each, *tree.names(cast.names)) for each in elements]
        for each in elements:
            each.typeName.typmods = cast.typmods
    return ast.A_ArrayExpr(elements=tuple(elements)) if elements else None


def unnested(rewrite: Rewrite, node: Node) -> Value | None:
    """The elements of an evaluated argument of `unnest`, if they are constants."""
    array, casts = _parts(node)
    parameter = rewrite.slots.array(node)
    is_quoted = isinstance(array, ast.A_Const) and isinstance(array.val, ast.String)
    listed = array.elements or () if isinstance(array, ast.A_ArrayExpr) else None
    members = [rewrite.values[id(each)] for each in listed or ()]
    is_listed = listed is not None and all(each.is_plain and each.constant for each in members)
    if not (parameter or (is_quoted and casts) or (is_listed and (casts or _are_of_one_type(members)))):
        return None
    # The node's own id would mark it as one value.
    key = -id(node)
    if (mark := rewrite.marks.get(key)) is None:
        return Value(origins={key: True})
    if parameter:
        type_ = parameter.type or mark.type
        sealed = rewrite.literal(parameter, type_, mark.columns, mark.role, fresh=True, array=True)
    else:
        constants = [each.constant for each in members if each.constant]
        if is_quoted:
            constants = [Constant(None, text, rewrite.catalog) for text in elements_of(array.val.sval)]
        type_ = next((each.type for each in constants if each.type), Type.TEXT)
        for cast in casts:
            type_ = PLAIN_TYPES[cast.names[-1].sval]
            constants = [cast_to(each, type_, written_in(cast)) for each in constants]
        fresh = mark.role == STORED
        elements = (rewrite.literal(each, type_, mark.columns, mark.role, fresh=fresh) for each in constants)
        sealed = tree.cast(ast.A_ArrayExpr(elements=tuple(elements) or None), *type_name(type_), array=True)
    rewrite.changes[id(node)] = sealed
    return Value(type_, columns=mark.columns, marked=frozenset([key]))


def _parts(node: Node) -> tuple[Node, list[Node]]:
    """What is inside casts to arrays of types with encrypted forms, and those types from the inside out."""
    casts: list[Node] = []
    while isinstance(node, ast.TypeCast) and node.typeName.arrayBounds:
        *schema, name = tree.names(node.typeName.names)
        if schema not in ([], ["pg_catalog"]) or name not in PLAIN_TYPES:
            break
        casts.insert(0, node.typeName)
        node = node.arg
    return node, casts


def _are_of_one_type(members: list[Value]) -> bool:
    return len({each.constant.type for each in members if each.constant} - {None}) <= 1
