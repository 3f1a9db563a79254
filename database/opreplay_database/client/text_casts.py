"""Moves a cast from text that the enclave lacks to where the client can make it: onto the constants.

    (CASE WHEN id = 1 THEN NULL ELSE '2001-01-01' END)::date
    SET born = v.day::date FROM (VALUES (1, '2001-01-01')) v (id, day)

Bulk updates are written so. The cast itself stays, and then has nothing left to convert.
"""

import copy

from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.refusal import Refused
from opreplay_database.client.tree import Node
from opreplay_runtime.types import Type


class NoCastFromText(Refused):
    def __init__(self, cast: Node, type_: Type) -> None:
        super().__init__(
            f"there is no cast from encrypted text to {type_}",
            f"if the text is a constant or a parameter, cast it where it is written: '...'::{type_.sql_twin}",
            "42846",
        )
        self.cast = cast


def move_inwards(cast: Node, statement: Node) -> bool:
    """Changes the tree, unless that could change a value. Returns whether it did."""
    nodes = list(tree.walk(statement))
    # A key must stay equal to its copies in its query. A cast outside the tree is a copy made by lists.py.
    if not any(each is cast for each in nodes) or any(cast in _key_parts(each) for each in nodes):
        return False
    match operand := cast.arg:
        case ast.CaseExpr():
            operand.defresult = _cast_like(cast, operand.defresult or tree.null())
            for when in operand.args:
                when.result = _cast_like(cast, when.result)
        case ast.CoalesceExpr():
            operand.args = tuple(_cast_like(cast, each) for each in operand.args)
        case ast.ColumnRef(fields=(*_, ast.String(sval=column))):
            return _move_into_values(cast, column, nodes)
        case _:
            return False
    return True


def _key_parts(node: Node) -> list[Node]:
    if not isinstance(node, ast.SelectStmt):
        return []
    return list(tree.walk((node.groupClause, node.distinctClause, node.distinctClause and node.sortClause)))


def _cast_like(cast: Node, text: Node) -> Node:
    if isinstance(text, ast.A_Const | ast.ParamRef):
        text = tree.cast(text, "pg_catalog", "text")
    return ast.TypeCast(arg=text, typeName=copy.deepcopy(cast.typeName))


def _move_into_values(cast: Node, column: str, nodes: list[Node]) -> bool:
    lists = [each for each in map(_as_list, nodes) if each and column in each[2]]
    if len(lists) != 1:
        return False
    ((table, values, columns),) = lists
    alike = {
        id(each.arg) for each in nodes if isinstance(each, ast.TypeCast) and each.typeName == cast.typeName
    }
    if not _may_read(cast.arg, table, column) or any(
        _may_read(each, table, column) and id(each) not in alike for each in nodes
    ):
        return False
    at = columns.index(column)
    # If the cast is there already, it was another table's column that needed it.
    if all(
        isinstance(row[at], ast.TypeCast) and row[at].typeName == cast.typeName for row in values.valuesLists
    ):
        return False
    values.valuesLists = tuple(
        (*row[:at], _cast_like(cast, row[at]), *row[at + 1 :]) for row in values.valuesLists
    )
    return True


def _as_list(node: Node) -> tuple[str, Node, list[str]] | None:
    """The name, the query and the columns of a VALUES list that keeps all its rows."""
    match node:
        case ast.RangeSubselect(alias=ast.Alias(aliasname=name, colnames=given), subquery=query):
            pass
        case ast.CommonTableExpr(ctename=name, aliascolnames=given, ctequery=ast.SelectStmt() as query):
            pass
        case _:
            return None
    if not query.valuesLists or query.sortClause or query.limitCount or query.limitOffset:
        return None
    columns = [f"column{at}" for at in range(1, len(query.valuesLists[0]) + 1)]
    columns[: len(given or ())] = tree.names(given)
    return name, query, columns


def _may_read(node: Node, table: str, column: str) -> bool:
    """Whether the node may get at the column: by its name, in a whole row, or under another name."""
    match node:
        case ast.ColumnRef():
            names = [getattr(each, "sval", column) for each in node.fields]
            return names in ([column], [table], [table, column])
        case ast.JoinExpr():
            return bool(node.isNatural or node.alias or column in tree.names(node.usingClause))
        case ast.RangeVar():
            return node.relname == table and node.alias is not None
    return False
