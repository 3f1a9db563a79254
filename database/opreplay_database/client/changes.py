"""Follows names through INSERT, UPDATE, DELETE and MERGE, and encrypts what they store."""

from collections.abc import Sequence
from dataclasses import replace

from pglast import ast, enums

from opreplay_database.client import tree
from opreplay_database.client.common_types import needs_client_cast
from opreplay_database.client.expressions import evaluate_all, evaluate_row, subscripts
from opreplay_database.client.plain_outputs import rewritable_outputs
from opreplay_database.client.queries import add_tables, table_fields, targets
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Field, Scope, Value
from opreplay_database.client.tree import Node

# The version from which RETURNING can name a row as it was and as it is.
_OLD_AND_NEW_SINCE = 18


def change(rewrite: Rewrite, node: Node, outer: Scope) -> list[Field]:
    """Returns the columns of RETURNING."""
    table = Scope(fields=table_fields(rewrite, node.relation))
    scope = Scope(outer)
    scope.add(node.relation.alias.aliasname if node.relation.alias else node.relation.relname, table.fields)
    match node:
        case ast.InsertStmt():
            _insert(rewrite, node, table, outer)
            if node.onConflictClause:
                _on_conflict(rewrite, node.onConflictClause, table, scope)
        case ast.UpdateStmt():
            add_tables(rewrite, node.fromClause, scope)
            # PostgreSQL types a parameter by WHERE before SET.
            evaluate_all(rewrite, [node.whereClause], scope)
            _update(rewrite, node.targetList, table, scope)
        case ast.DeleteStmt():
            add_tables(rewrite, node.usingClause, scope)
            evaluate_all(rewrite, [node.whereClause], scope)
        case ast.MergeStmt():
            _merge(rewrite, node, table, scope)
    if rewrite.catalog.version >= _OLD_AND_NEW_SINCE:
        scope.tables = {"old": table.fields, "new": table.fields, **scope.tables}
    return targets(rewrite, tree.returning(node), scope)


def _columns(rewrite: Rewrite, named: Sequence[Node] | None, table: Scope, scope: Scope) -> list[Value]:
    for target in named or ():
        subscripts(rewrite, target.indirection, scope)
    return [table.column(each.name) for each in named] if named else [each.value for each in table.fields]


def _assign(rewrite: Rewrite, values: Sequence[Value | None], columns: list[Value]) -> None:
    if len(values) > len(columns):
        raise Refused("there are more values than columns", sqlstate="42601")
    for value, column in zip(values, columns, strict=False):
        if value is not None:
            rewrite.assign(value, column)


def _row(rewrite: Rewrite, nodes: Sequence[Node], scope: Scope) -> list[Value | None]:
    """None stands for DEFAULT."""
    return [
        None if isinstance(node, ast.SetToDefault) else evaluate_row(rewrite, [node], scope)[0]
        for node in nodes
    ]


def _add(rewrite: Rewrite, rows: list[Sequence[Value | None]], columns: list[Value], *, named: bool) -> None:
    """A value left out by mistake would shift a secret into a plain column."""
    for row in rows:
        short = 0 < len(row) < len(columns)
        if len(row) != len(rows[0]) or (short and (named or _may_skip_a_default(row, columns))):
            hint = "" if named else "name the columns, or write DEFAULT"
            raise Refused("there are fewer values than columns", hint, "42601")
        _assign(rewrite, row, columns)


def _may_skip_a_default(row: Sequence[Value | None], columns: list[Value]) -> bool:
    """As when the first value, for a table that begins with a serial, is meant for the second column."""
    return any(
        value and column.attribute and column.attribute.has_default
        for at, (value, column) in enumerate(zip(row, columns, strict=False))
        if not all(later.is_plain for later in columns[at + 1 :])
    )


def _selected(rewrite: Rewrite, select: Node, columns: list[Value], scope: Scope) -> list[Value]:
    """The outputs that are stored. A cast that the server lacks is made in the query, if it can be."""
    values = [each.value for each in rewrite.query(select, scope)]
    for at, (value, column, node) in enumerate(
        zip(values, columns, rewritable_outputs(select), strict=False)
    ):
        if needs_client_cast(value.type, column.type):
            values[at] = replace(value, node=node)
    return values


def _insert(rewrite: Rewrite, node: Node, table: Scope, scope: Scope) -> None:
    columns = _columns(rewrite, node.cols, table, scope)
    source = node.selectStmt
    if source is None:
        return
    if (
        not source.valuesLists
        or source.withClause
        or source.sortClause
        or source.limitCount
        or source.limitOffset
    ):
        rows: list[Sequence[Value | None]] = [_selected(rewrite, source, columns, scope)]
    else:
        rows = [_row(rewrite, row, scope) for row in source.valuesLists]
    _add(rewrite, rows, columns, named=bool(node.cols))


def _update(rewrite: Rewrite, assignments: Sequence[Node] | None, table: Scope, scope: Scope) -> None:
    assignments = assignments or ()
    columns = _columns(rewrite, assignments, table, scope)
    for at, target in enumerate(assignments):
        if not isinstance(target.val, ast.MultiAssignRef):
            _assign(rewrite, _row(rewrite, [target.val], scope), [columns[at]])
            continue
        # In SET (a, b) = ..., each column comes with a copy of the whole right side. Make them one.
        first = at - target.val.colno + 1
        source = target.val.source = assignments[first].val.source
        if at == first:
            if isinstance(source, ast.SubLink):
                row: Sequence[Value | None] = _selected(rewrite, source.subselect, columns[at:], scope)
            else:
                row = _row(rewrite, source.args or () if isinstance(source, ast.RowExpr) else [], scope)
            if len(row) != target.val.ncolumns:
                raise Refused("SET (...) needs a row with one value for each column", sqlstate="42601")
            _assign(rewrite, row, columns[at:])


def _on_conflict(rewrite: Rewrite, clause: Node, table: Scope, scope: Scope) -> None:
    if clause.infer:
        elements = [each.expr for each in clause.infer.indexElems or ()]
        evaluate_all(rewrite, [*elements, clause.infer.whereClause], scope)
    scope = Scope(scope, tables={"excluded": table.fields})
    _update(rewrite, clause.targetList, table, scope)
    evaluate_all(rewrite, [clause.whereClause], scope)


def _merge(rewrite: Rewrite, node: Node, table: Scope, scope: Scope) -> None:
    source = Scope(scope.outer)
    add_tables(rewrite, [node.sourceRelation], source)
    scope.include(source)
    # RETURNING * gives the source's columns first.
    scope.fields = source.fields + table.fields
    evaluate_all(rewrite, [node.joinCondition], scope)
    for clause in node.mergeWhenClauses:
        inserts = clause.commandType == enums.CmdType.CMD_INSERT
        evaluate_all(rewrite, [clause.condition], source if inserts else scope)
        if inserts:
            columns = _columns(rewrite, clause.targetList, table, source)
            _add(
                rewrite, [_row(rewrite, clause.values or (), source)], columns, named=bool(clause.targetList)
            )
        else:
            _update(rewrite, clause.targetList, table, scope)
