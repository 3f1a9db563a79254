"""Gives an encrypted expression the size that its twin would have.

A column that is made from it keeps that size, and the arms of WITH RECURSIVE must agree on theirs.
"""

from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.constants import Constant
from opreplay_database.client.modified import required_modifier, written_in
from opreplay_database.client.requirements import require_operator
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Value
from opreplay_database.client.sealer import SCHEMA, type_name
from opreplay_database.client.tree import Node
from opreplay_database.modifiers import MODIFIED_AS, MODIFYING, NO_MODIFIER, modifier_of, written_form
from opreplay_runtime.types import Type

_MAKE_COLUMNS = (ast.CreateTableAsStmt, ast.ViewStmt, ast.IntoClause)


def cast(rewrite: Rewrite, node: Node, operand: Value, type_: Type, written: list[int | None]) -> None:
    """Puts the operand in the place of `node`, as `type_` with these numbers in brackets."""
    modifier = required_modifier(type_, written)
    rewrite.coerce(operand, type_, operand.columns)
    rewrite.changes[id(node)] = operand.node
    precision, scale = [*written, 0, 0][:2]
    if not written:
        if operand.type is type_:
            drop(rewrite, node, type_)
    elif type_.is_decimal and (scale or 0) >= 0:
        # Every pack has this operator, and its result is labelled with no more than the operand's columns.
        sizes = [Constant(Type.INT4, size) for size in (precision, scale)]
        literals = [rewrite.literal(size, Type.INT4, operand.columns, "position") for size in sizes]
        rewrite.call(node, "decimal_fit", operand.node, *literals)
        if _takes_sizes(rewrite, type_):
            _declare(rewrite, node, type_, modifier)
    else:
        for operator in MODIFYING[type_]:
            require_operator(rewrite.catalog, operator)
        _declare(rewrite, node, type_, modifier)


def drop(rewrite: Rewrite, node: Node, type_: Type) -> None:
    """Such a cast costs no call."""
    if type_ in MODIFIED_AS:
        _declare(rewrite, node, type_, NO_MODIFIER)


def keep_in_new_columns(rewrite: Rewrite, statement: Node) -> None:
    """After the last walk. A constant or a plain column has lost its size by being encrypted."""
    nodes = list(tree.walk(statement))
    if not any(isinstance(each, _MAKE_COLUMNS) for each in nodes):
        return
    for select in (each for each in nodes if isinstance(each, ast.SelectStmt)):
        outputs = [target.val for target in select.targetList or ()]
        outputs += [each for row in select.valuesLists or () for each in row]
        while outputs:
            output = outputs.pop()
            outputs += _arms(output)
            type_, modifier = rewrite.sizes.get(id(output), (None, NO_MODIFIER))
            if type_ and rewrite.values.get(id(output), PLAIN).type is type_ and _takes_sizes(rewrite, type_):
                _declare(rewrite, output, type_, modifier)


def note(rewrite: Rewrite, node: Node, value: Value) -> None:
    """For each value that has been evaluated, before it is encrypted."""
    is_cast = isinstance(node, ast.TypeCast) and node.typeName.typmods and (value.is_plain or value.constant)
    for type_, twin in MODIFIED_AS.items():
        if value.attribute and value.attribute.plain_type == twin and value.attribute.is_sized:
            rewrite.sizes[id(node)] = type_, value.attribute.modifier
        elif is_cast and node.typeName.names[-1].sval in (twin, type_name(type_)[-1]):
            rewrite.sizes[id(node)] = type_, modifier_of(type_, written_in(node.typeName)) or NO_MODIFIER


def _arms(node: Node) -> list[Node]:
    """An expression has a size if all of these have the same."""
    match node:
        case ast.CoalesceExpr() | ast.MinMaxExpr():
            return list(node.args)
        case ast.CaseExpr():
            return [node.defresult, *(when.result for when in node.args)]
    return []


def _takes_sizes(rewrite: Rewrite, type_: Type) -> bool:
    catalog = rewrite.catalog
    return all(
        catalog.functions((SCHEMA, each)) and not catalog.is_users_operator(each) for each in MODIFYING[type_]
    )


def _declare(rewrite: Rewrite, node: Node, type_: Type, modifier: int) -> None:
    rewrite.changes[id(node)] = declared = tree.cast(rewrite.changes.get(id(node), node), *type_name(type_))
    declared.typeName.typmods = tuple(map(tree.integer, written_form(type_, modifier))) or None
