"""Turns SQL text and its parameters into statements with no plaintext for an encrypted column.

Only known kinds of statement pass, and only if the walk has accounted for every constant in them. What is
sent is printed from the tree, so comments stay behind, and must parse as that tree again.
"""

import contextlib
from typing import NamedTuple

import pglast
from pglast import ast
from pglast.stream import RawStream

from opreplay_database.client import changes, definitions, queries, tree
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.expressions import evaluate
from opreplay_database.client.parameters import Parameters, bind, number_placeholders, require_used
from opreplay_database.client.refusal import Refused, UnknownName
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.role_passwords import hash_password
from opreplay_database.client.scope import Field, Scope
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slots
from opreplay_database.client.tree import Node
from opreplay_database.client.unknown_names import discreet
from opreplay_database.nesting import DEEPEST, TooDeep, depth_of, with_room
from opreplay_runtime.errors import BadInput
from opreplay_runtime.grammar import OLDEST_VERSION, Requoted

LONGEST_SCRIPT = 16 << 20

# Statements that hold names and settings, but no value that could meet a column.
_HARMLESS = frozenset(
    f"{name}Stmt"
    for name in [
        "AlterDefaultPrivileges",
        "AlterEnum",
        "AlterObjectSchema",
        "AlterOwner",
        "AlterRole",
        "AlterRoleSet",
        "AlterSeq",
        "AlterSystem",
        "CheckPoint",
        "ClosePortal",
        "Cluster",
        "Comment",
        "CompositeType",
        "ConstraintsSet",
        "CreateEnum",
        "CreateExtension",
        "CreateRole",
        "CreateSeq",
        "Deallocate",
        "Discard",
        "Drop",
        "DropOwned",
        "DropRole",
        "Fetch",
        "Grant",
        "GrantRole",
        "Listen",
        "Lock",
        "Notify",
        "RefreshMatView",
        "Reindex",
        "Rename",
        "Transaction",
        "Truncate",
        "Unlisten",
        "Vacuum",
        "VariableSet",
        "VariableShow",
    ]
)
_WRITES = (
    ast.InsertStmt,
    ast.UpdateStmt,
    ast.MergeStmt,
    ast.IntoClause,
    ast.CreateStmt,
    ast.AlterTableStmt,
    ast.CallStmt,
)
_HINTS = {
    "CopyStmt": "load a file with --load, or write one with --csv",
    "PrepareStmt": "pass parameters through the Python API",
    "ExecuteStmt": "pass parameters through the Python API",
}


class Statement(NamedTuple):
    line: int
    node: Node
    source: Requoted
    """The whole script."""
    depth: int
    """At least its own, as nesting.py counts."""


class Rewritten(NamedTuple):
    text: str
    stores_constant: bool
    """If so, rows that it is run for share a ciphertext."""


def parse(text: str, parameters: Parameters | None = None, version: int = OLDEST_VERSION) -> list[Statement]:
    """Reads the text as a server of this major version does."""
    if len(text) > LONGEST_SCRIPT:
        raise Refused(f"the SQL is longer than {LONGEST_SCRIPT >> 20} MiB", "load rows with --load", "54000")
    try:
        if "\0" in text:
            raise UnicodeError
        text, values = number_placeholders(text, parameters)
        source = Requoted(text, version)
        depth = depth_of(source.text)
        return with_room(depth, lambda: _statements(source, values, depth))
    except UnicodeError:
        raise Refused("the SQL has a NUL byte, or is not valid Unicode", sqlstate="22021") from None
    except pglast.parser.ParseError as error:
        # The parser's own message quotes the text.
        at = error.args[1] if len(error.args) > 1 and error.args[1] is not None else len(source.text)
        line, column = source.line_and_column(at)
        hint = "psql's commands work only in psql" if source.text.startswith("\\", at) else ""
        raise Refused(f"syntax error at line {line}, column {column}", hint, "42601") from None
    except TooDeep as error:
        raise _too_deep(f" at line {error.line}") from None
    except RecursionError:
        raise _too_deep() from None


def _statements(source: Requoted, values: list[object], depth: int) -> list[Statement]:
    text = source.text
    parsed = pglast.parse_sql(text)
    if values:
        require_used(text, values)
    statements, line, counted = [], 1, 0
    for raw, part in zip(parsed, pglast.split(text, only_slices=True), strict=True):
        line, counted = line + text.count("\n", counted, part.start), part.start
        statements.append(Statement(line, bind(raw.stmt, values) if values else raw.stmt, source, depth))
    return statements


def is_complete(text: str) -> bool:
    """Whether the text ends with a semicolon that is in no string or comment."""
    try:
        tokens = [token.name for token in pglast.parser.scan(text) if "COMMENT" not in token.name]
    except pglast.parser.ParseError:
        return False
    return tokens[-1:] == ["ASCII_59"]


def table_name(text: str, version: int = OLDEST_VERSION) -> list[str]:
    """The parts of a table's name, as SQL reads them: in lower case unless quoted."""
    with contextlib.suppress(Refused):
        match parse(f"TABLE {text}", version=version):
            case [Statement(node=ast.SelectStmt(fromClause=(ast.RangeVar() as table,)) as query)]:
                if RawStream()(query) == f"SELECT * FROM {RawStream()(table)}":
                    return tree.table_name(table)
    raise BadInput(f"{text} is not the name of a table", "put an unusual name in double quotes")


def rewritten(
    statement: Statement, catalog: Catalog, sealer: Sealer, slots: Slots | None = None
) -> Rewritten:
    """The statement as it may be sent. Its tree is used up. With `slots`, it may have parameters."""
    try:
        return with_room(statement.depth, lambda: _rewritten(statement, catalog, sealer, slots or Slots()))
    except RecursionError:
        raise _too_deep() from None


def _rewritten(statement: Statement, catalog: Catalog, sealer: Sealer, slots: Slots) -> Rewritten:
    node = statement.node
    if type(node).__name__ in _HARMLESS:
        hash_password(node)
        return Rewritten(_printed(node, catalog), stores_constant=False)
    stores = any(isinstance(each, _WRITES) for each in tree.walk(node))
    rewrite = Rewrite(catalog, sealer, _query, stores=stores, slots=slots)
    try:
        node = _encrypt(node, rewrite)
    except UnknownName as error:
        raise discreet(error, node, statement.source, stores=stores) from None
    slots.number(node)
    return Rewritten(_printed(node, catalog), rewrite.stores_constant)


def _printed(node: Node, catalog: Catalog) -> str:
    """pglast drops a few parentheses and quotes, and the server must not get another statement."""
    text = _for_postgres_15(RawStream()(node))
    # Otherwise a backslash would end a string elsewhere for the server than for the client.
    if "\\" in text and catalog.setting("standard_conforming_strings") != "on":
        raise Refused("the client needs standard_conforming_strings", "SET it to on")
    with contextlib.suppress(pglast.parser.ParseError):
        if [each.stmt for each in pglast.parse_sql(Requoted(text, catalog.version).text)] == [node]:
            return text
    raise Refused(
        "the client cannot write this statement out without changing its meaning",
        "write it another way; or if it holds no secret, send it unchanged with --verbatim",
    )


def _for_postgres_15(text: str) -> str:
    """pglast prints MERGE's NOT MATCHED in a longer form that came with PostgreSQL 17."""
    if "MATCHED BY TARGET" in text:
        for token in reversed(pglast.parser.scan(text)):
            if token.name == "MATCHED":
                text = text[: token.end + 1] + text[token.end + 1 :].removeprefix(" BY TARGET")
    return text


def _too_deep(where: str = "") -> Refused:
    return Refused(
        f"the statement nests too deeply{where}: the limit is {DEEPEST:,} levels",
        "each pair of brackets, UNION, JOIN and chained operator is a level; for many rows, write VALUES",
        "54001",
    )


def _encrypt(node: Node, rewrite: Rewrite) -> Node:
    marks = None
    while marks != rewrite.marks:
        marks = dict(rewrite.marks)
        rewrite.changes.clear()
        rewrite.settled = True
        try:
            _walk(rewrite, node)
            _mark_other_uses(rewrite, node)
        except Refused:
            # A newly marked constant had no type yet, so what followed from it was a guess.
            if marks == rewrite.marks:
                raise
    unseen = any(
        isinstance(each, ast.A_Const) and id(each) not in rewrite.seen
        for each in tree.walk(node, skip=(ast.TypeName, ast.DefElem))
    )
    if unseen or not rewrite.settled:
        raise Refused("cannot tell whether a constant in this statement must be encrypted")

    unnamed = [
        (each, tree.output_name(each.val))
        for each in tree.walk(node)
        if isinstance(each, ast.ResTarget) and not each.name
    ]
    node = tree.substitute(node, lambda each: rewrite.changes.pop(id(each), None))
    for target, name in unnamed:
        if tree.output_name(target.val) != name:
            target.name = name
    return node


def _mark_other_uses(rewrite: Rewrite, node: Node) -> None:
    """A parameter that is a secret in one place is one everywhere, as in `$1 IS NULL OR name = $1`."""
    if not rewrite.encrypted_parameters:
        return
    for each in tree.remaining(node, rewrite.changes):
        if isinstance(each, ast.ParamRef) and each.number in rewrite.encrypted_parameters:
            rewrite.marks.setdefault(id(each), rewrite.encrypted_parameters[each.number])


def _query(rewrite: Rewrite, node: Node, outer: Scope) -> list[Field]:
    scope = queries.with_clause(rewrite, node.withClause, outer)
    follow = queries.select if isinstance(node, ast.SelectStmt) else changes.change
    return queries.from_outside(follow(rewrite, node, scope))


def _walk(rewrite: Rewrite, node: Node) -> None:
    match node:
        case ast.SelectStmt() | ast.InsertStmt() | ast.UpdateStmt() | ast.DeleteStmt() | ast.MergeStmt():
            rewrite.query(node, Scope())
        case ast.ExplainStmt() | ast.ViewStmt() | ast.CreateTableAsStmt() | ast.DeclareCursorStmt():
            _walk(rewrite, node.query)
        case ast.CreateStmt():
            definitions.create_table(rewrite, node)
        case ast.AlterTableStmt():
            definitions.alter_table(rewrite, node)
        case ast.IndexStmt():
            definitions.create_index(rewrite, node)
        case ast.CallStmt():
            evaluate(rewrite, node.funccall, Scope())
        case ast.CreateSchemaStmt(schemaElts=None) | ast.CreateDomainStmt(constraints=None):
            pass
        case _:
            kind = type(node).__name__
            raise Refused(
                f"the client cannot check a statement of the kind {kind.removesuffix('Stmt')} for secrets",
                _HINTS.get(kind, "if it holds none, send it unchanged with --verbatim"),
            )
