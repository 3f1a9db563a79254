"""An unknown name may be a secret with the wrong quotes, as in `name = "Ada"`. No error repeats it."""

from collections.abc import Iterator

from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.conditions import COMPARISONS, LIKES
from opreplay_database.client.refusal import Refused, UnknownName
from opreplay_database.client.tree import Node
from opreplay_runtime.grammar import Requoted


def discreet(error: UnknownName, statement: Node, source: Requoted, *, stores: bool) -> Refused:
    """The error itself if the name has no quotes and stands only where columns do, or else its position."""
    columns = {id(each) for node in tree.walk(statement) for each in _places_of_columns(node, stores=stores)}
    doubtful = [
        node.location
        for node in tree.walk(statement)
        if isinstance(node, ast.ColumnRef)
        and error.name in (getattr(field, "sval", None) for field in node.fields)
        and (id(node) not in columns or source.text.startswith(('"', 'U&"', 'u&"'), node.location))
    ]
    if not doubtful:
        return error
    line, column = source.line_and_column(min(doubtful))
    advice = "if it is a text, put it in single quotes"
    return Refused(
        f"there is no {error.kind} with the name at line {line}, column {column}",
        f"{error.hint} Or {advice}" if error.hint.endswith("?") else advice,
        error.sqlstate,
    )


def _places_of_columns(node: Node, *, stores: bool) -> Iterator[Node]:
    """The children of a node in whose place people do not write a value."""
    match node:
        case ast.A_Expr() if node.name[-1].sval in COMPARISONS + LIKES or "BETWEEN" in node.name[-1].sval:
            yield node.lexpr
        case ast.NullTest():
            yield node.arg
        case ast.SortBy():
            yield node.node
        case ast.SelectStmt():
            yield from node.groupClause or ()
            if node.fromClause and not stores:
                yield from (target.val for target in node.targetList or ())
