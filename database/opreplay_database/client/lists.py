"""BETWEEN, IN, ANY and CASE compare one value with several, and each comparison has a type of its own.

Mostly the widest of those types gives the same outcomes, so the list can stay. But a float rounds a bigint,
a timestamptz has no room for an hour that the clocks skip, and a quoted subject is read anew each time. Such
a list is spelled out: `x BETWEEN a AND b` becomes `x >= a AND x <= b`.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

from pglast import ast, enums

from opreplay_database.client import tree
from opreplay_database.client.coercion import cannot_tell
from opreplay_database.client.common_types import common_type, is_untyped, type_of
from opreplay_database.client.constants import convert
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Scope, Value, container_of, sources
from opreplay_database.client.tree import Node
from opreplay_runtime.types import Type

Row = list[Value]

_Kind, _Bool = enums.A_Expr_Kind, enums.BoolExprType
_SYMMETRIC = (_Kind.AEXPR_BETWEEN_SYM, _Kind.AEXPR_NOT_BETWEEN_SYM)
_OUTSIDE = (_Kind.AEXPR_NOT_BETWEEN, _Kind.AEXPR_NOT_BETWEEN_SYM)
KINDS = (_Kind.AEXPR_IN, _Kind.AEXPR_BETWEEN, *_SYMMETRIC, *_OUTSIDE)
# The types of which a wider one cannot tell all values apart.
_BLURRED_BY = {
    Type.FLOAT8: {Type.INT8, Type.DECIMAL},
    Type.TIMESTAMPTZ: {Type.DATE, Type.TIMESTAMP},
}


def compare_rows(rewrite: Rewrite, rows: Sequence[Row]) -> None:
    if len({len(row) for row in rows}) > 1:
        if not all(container_of(row).is_plain for row in rows):
            raise cannot_tell("a row")
        return
    for column in zip(*rows, strict=True):
        rewrite.compare(column)


def compare_list(rewrite: Rewrite, node: Node, scope: Scope, row_of: Callable[[Node], Row]) -> None:
    """For BETWEEN and IN. `row_of` evaluates an operand."""
    subject, items, without_columns = row_of(node.lexpr), [], []
    for at, each in enumerate(node.rexpr):
        reads = scope.reads
        items.append(row_of(each))
        if scope.reads == reads:
            without_columns.append(at)
    everything = [value for row in (subject, *items) for value in row]
    if any(len(row) != len(subject) for row in items) or not _has_encrypted(everything):
        compare_rows(rewrite, [subject, *items])
        return
    if node.kind == _Kind.AEXPR_IN and len(subject) == 1 and len(without_columns) > 1:
        # PostgreSQL makes an array of these items, and the subject has a say in its type.
        elements = as_elements(rewrite, [items[at][0] for at in without_columns], subject)
        for at, element in zip(without_columns, elements, strict=True):
            items[at] = [element]
    columns = [_read_by_subject(column) for column in zip(subject, *items, strict=True)]
    if all(map(_one_type_serves, columns)):
        for column in columns:
            rewrite.compare(column)
    else:
        _spell_out(rewrite, node, columns, row_of)


def compare_whens(
    rewrite: Rewrite, case: Node, values: Sequence[Value], row_of: Callable[[Node], Row]
) -> None:
    """For `CASE x WHEN a ...`."""
    values = _read_by_subject(values)
    if _one_type_serves(values):
        rewrite.compare(values)
        return
    # PostgreSQL works x out only once, and a function may give another value each time.
    if any(isinstance(each, ast.FuncCall) for each in tree.walk(case.arg)):
        raise Refused("the WHENs of a CASE are compared as different types", "write CASE WHEN x = a THEN ...")
    subjects = _compare_singly(rewrite, case.arg, [values], row_of)
    whens = [
        ast.CaseWhen(expr=tree.operation("=", subject, when.expr), result=when.result)
        for subject, when in zip(subjects, case.args, strict=True)
    ]
    rewrite.changes[id(case)] = ast.CaseExpr(args=tuple(whens), defresult=case.defresult)


def as_elements(rewrite: Rewrite, elements: Sequence[Value], others: Sequence[Value] = ()) -> list[Value]:
    """The values as an array has them, which has one type before it is compared with anything."""
    everything = [*others, *elements]
    if any(value.kind == "opaque" for value in everything) or not any(map(type_of, everything)):
        return list(elements)
    common_type(everything, for_operator=True)
    type_, columns = common_type(everything, for_operator=False), sources(everything)

    def as_element(value: Value) -> Value:
        # Only a real rounds. Any other cast may as well wait for the comparison's own.
        if is_untyped(value) or (value.constant and type_ is Type.FLOAT4):
            return _converted(value, type_)
        if type_of(value) is type_ or type_ is not Type.FLOAT4:
            return value
        rewrite.coerce(value, type_, columns)
        return Value(type_, value.node, columns, marked=value.marked)

    return list(map(as_element, elements))


def _has_encrypted(values: Sequence[Value]) -> bool:
    return any(value.type for value in values) and not any(value.kind == "opaque" for value in values)


def _converted(value: Value, type_: Type) -> Value:
    return replace(value, constant=convert(value.constant, type_)) if value.constant else value


def _read_by_subject(values: Sequence[Value]) -> list[Value]:
    """Gives each quoted item the subject's type. A parameter as the subject has that of the first item."""
    subject, *items = values
    if not _has_encrypted(values):
        return list(values)
    if is_untyped(subject) and subject.constant and subject.constant.is_parameter:
        subject = _converted(subject, type_of(items[0]) or Type.TEXT)
    type_ = type_of(subject)
    return [subject, *(_converted(each, type_) if type_ and is_untyped(each) else each for each in items)]


def _one_type_serves(values: Sequence[Value]) -> bool:
    subject, *items = values
    if not _has_encrypted(values):
        return True
    types = {common_type([subject, each], for_operator=True) for each in items if not each.is_null}
    if is_untyped(subject):
        return subject.is_null or len(types) <= 1
    return not types & _BLURRED_BY.get(common_type(values, for_operator=True), set())


def _spell_out(rewrite: Rewrite, node: Node, columns: list[Row], row_of: Callable[[Node], Row]) -> None:
    operands = list(node.rexpr)
    if node.kind in _SYMMETRIC:
        for bound in reversed(node.rexpr):
            operands.append(_copy(rewrite, bound, 0))
            columns = [[*column, value] for column, value in zip(columns, row_of(operands[-1]), strict=True)]
    subjects = _compare_singly(rewrite, node.lexpr, columns, row_of)
    rewrite.changes[id(node)] = _comparisons(node, subjects, operands)


def _compare_singly(
    rewrite: Rewrite, subject: Node, columns: list[Row], row_of: Callable[[Node], Row]
) -> list[Node]:
    """Each column begins with the subject's value. Returns a node of the subject for each item."""
    subjects = [subject, *(_copy(rewrite, subject, at) for at in range(2, len(columns[0])))]
    for at, node in enumerate(subjects, 1):
        row = [column[0] for column in columns] if node is subject else row_of(node)
        for value, column in zip(row, columns, strict=True):
            # A copy of a parameter has the type that the first has been given.
            pair = _read_by_subject([replace(value, constant=column[0].constant), column[at]])
            rewrite.compare(pair, among=column if _has_encrypted(column) else ())
    return subjects


def _copy(rewrite: Rewrite, node: Node, number: int) -> Node:
    """Every walk gets the same one, since marks go by the ids of nodes."""
    if (id(node), number) not in rewrite.copies:
        rewrite.copies[id(node), number] = copy.deepcopy(node)
    return rewrite.copies[id(node), number]


def _comparisons(node: Node, subjects: list[Node], operands: list[Node]) -> Node:
    if node.kind == _Kind.AEXPR_IN:
        symbol = node.name[-1].sval
        tests = [tree.operation(symbol, *pair) for pair in zip(subjects, operands, strict=True)]
        return ast.BoolExpr(boolop=_Bool.OR_EXPR if symbol == "=" else _Bool.AND_EXPR, args=tuple(tests))
    is_outside = node.kind in _OUTSIDE
    symbols = ("<", ">") * 2 if is_outside else (">=", "<=") * 2
    inner, outer = (_Bool.OR_EXPR, _Bool.AND_EXPR) if is_outside else (_Bool.AND_EXPR, _Bool.OR_EXPR)
    tests = list(map(tree.operation, symbols, subjects, operands))
    ranges = [ast.BoolExpr(boolop=inner, args=tuple(tests[at : at + 2])) for at in range(0, len(tests), 2)]
    return ast.BoolExpr(boolop=outer, args=tuple(ranges)) if ranges[1:] else ranges[0]
