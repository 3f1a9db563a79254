"""What a SELECT needs when the server is to encrypt some of its plain outputs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import pglast
from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.coercion import Encryption
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Field, Scope, Value
from opreplay_database.client.tree import Node


def spell_out_stars(rewrite: Rewrite, select: Node, scope: Scope) -> None:
    """Replaces each * that stands for a marked column by the columns' names."""
    if not any(id(target.val) in rewrite.marks for target in select.targetList or ()):
        return
    targets = []
    for target in select.targetList:
        if not (tree.is_star(target.val) and id(target.val) in rewrite.marks):
            targets.append(target)
            continue
        rewrite.known.removed.append(target)
        table = tree.names(target.val.fields[:-1])
        fields = scope.table(*table) if table else scope.fields
        targets += [ast.ResTarget(name=field.name, val=_reference(field, scope)) for field in fields]
    select.targetList = tuple(targets)


def _reference(field: Field, scope: Scope) -> Node:
    """A column of USING belongs to no table."""
    tables = (name for name, fields in scope.tables.items() if name and any(each is field for each in fields))
    parts = [*list(tables)[:1], field.name]
    return ast.ColumnRef(fields=tuple(map(ast.String, parts)))


def as_subquery(rewrite: Rewrite, table: Node) -> Node:
    """For a table with a marked column. USING reads it with no expression that could be encrypted."""
    if id(table) not in rewrite.known.subqueries:
        (parsed,) = pglast.parse_sql("SELECT FROM (SELECT * FROM t) t")
        subquery = rewrite.known.subqueries[id(table)] = parsed.stmt.fromClause[0]
        inner = subquery.subquery.fromClause[0]
        inner.schemaname, inner.relname, inner.inh = table.schemaname, table.relname, table.inh
        subquery.alias = table.alias or ast.Alias(aliasname=table.relname)
    rewrite.changes[id(table)] = rewrite.known.subqueries[id(table)]
    return rewrite.known.subqueries[id(table)]


def for_using(column: Value) -> Value:
    """Other parts of the query read the column too, so it must keep its type when it is encrypted."""
    return (
        replace(column, origins=dict.fromkeys(column.origins, False))
        if column.known and column.origins
        else column
    )


def note_compared(rewrite: Rewrite, select: Node, keys: Sequence[Node], outputs: Sequence[Field]) -> None:
    """An output that its own query sorts or groups must not be rounded on its way to being encrypted."""
    is_distinct = bool(select.distinctClause) or (select.larg is not None and not select.all)
    parts = [each for key in keys for each in tree.walk(key)]
    positions = {getattr(each.val, "ival", None) for each in parts if isinstance(each, ast.A_Const)}
    names = {tree.output_name(each) for each in parts if isinstance(each, ast.ColumnRef)}
    for at, (name, value) in enumerate(outputs, 1):
        if value.known and (is_distinct or at in positions or name in names):
            rewrite.known.compared.update(value.origins or ())


def encrypt_keys_alike(rewrite: Rewrite, select: Node, keys: Sequence[Node]) -> None:
    """In `SELECT nick || 'x' ... GROUP BY nick || 'x'`, the second constant is as secret as the first.

    The server must also find the two equal, so each copy of such an expression gets the marks of all.
    """
    outputs = [each.val for each in select.targetList or ()]
    named = [
        output
        for at, output in enumerate(outputs)
        if select.groupClause and _names(select.groupClause, select, at)
    ]
    parts = [*(each for key in keys for each in tree.walk(key)), *named]
    mixed = rewrite.known.mixed_keys
    mixed.update(id(each) for each in parts if _is_mixed(rewrite.values.get(id(each), PLAIN)))
    if not rewrite.marks:
        return
    for part in (each for each in parts if id(each) in mixed):
        everything = tree.walk((*outputs, select.havingClause, *keys))
        copies = [each for each in everything if type(each) is type(part) and each == part]
        for twins in zip(*map(tree.walk, copies), strict=False):
            if marks := [rewrite.marks[id(each)] for each in twins if id(each) in rewrite.marks]:
                rewrite.marks.update(dict.fromkeys(map(id, twins), reduce(Encryption.joined, marks)))
                rewrite.known.grouped.update(map(id, twins))


def rewritable_outputs(select: Node) -> list[Node | None]:
    """The outputs that may be cast in place, since the query itself neither sorts nor groups by them."""
    targets = select.targetList or ()
    if select.distinctClause or any(tree.is_star(each.val) for each in targets):
        return []
    keys = [*(select.groupClause or ()), *(each.node for each in select.sortClause or ())]
    return [None if _names(keys, select, at) else each.val for at, each in enumerate(targets)]


def _names(keys: Sequence[Node], select: Node, at: int) -> bool:
    """Whether one of the keys may stand for an output, by its position or its name."""
    target = select.targetList[at]
    name = ast.ColumnRef(fields=(ast.String(target.name or tree.output_name(target.val)),))
    sets = [each for each in tree.walk(tuple(keys)) if isinstance(each, ast.GroupingSet | ast.RowExpr)]
    members = [
        key for each in sets for key in getattr(each, "content", None) or getattr(each, "args", None) or ()
    ]
    return any(key in (name, tree.integer(at + 1)) for key in (*keys, *members))


def _is_mixed(value: Value) -> bool:
    """Whether it is plain, and made of constants and of values that the server has."""
    return value.from_server and not value.known and not isinstance(value.node, ast.ColumnRef)
