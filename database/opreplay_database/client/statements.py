"""Turns SQL text and its parameters into statements with no plaintext for an encrypted column.

Only known kinds of statement pass, and only if the walk has accounted for every constant in them. What is
sent has no comments, and must parse as the checked tree again.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import NamedTuple

import pglast
from pglast import ast
from pglast.stream import RawStream

from opreplay_database.client import changes, definitions, kinds, objects, queries, tree
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.expressions import evaluate
from opreplay_database.client.parameters import Parameters, bind, number_placeholders, require_used
from opreplay_database.client.refusal import Refused, UnknownName
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.role_passwords import hash_password
from opreplay_database.client.scope import Field, Scope, Value
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slots
from opreplay_database.client.tree import Node
from opreplay_database.client.unknown_names import discreet
from opreplay_database.nesting import DEEPEST, TooDeep, depth_of, with_room
from opreplay_runtime.errors import BadInput
from opreplay_runtime.grammar import OLDEST_VERSION, Requoted

LONGEST_SCRIPT = 16 << 20

_QUERIES = (ast.SelectStmt, ast.InsertStmt, ast.UpdateStmt, ast.DeleteStmt, ast.MergeStmt)
_WRITES = (
    ast.InsertStmt,
    ast.UpdateStmt,
    ast.MergeStmt,
    ast.IntoClause,
    ast.CreateStmt,
    ast.AlterTableStmt,
    ast.CallStmt,
    ast.CreateDomainStmt,
    ast.AlterDomainStmt,
    ast.CreateFunctionStmt,
)


class Statement(NamedTuple):
    line: int
    node: Node
    source: Requoted
    """The whole script."""
    depth: int
    """At least its own, as nesting.py counts."""
    span: slice
    """Its place in the script."""


class Rewritten(NamedTuple):
    text: str
    stores_constant: bool
    """If so, rows that it is run for share a ciphertext."""


def parse(text: str, parameters: Parameters | None = None, version: int = OLDEST_VERSION) -> list[Statement]:
    """Reads the text as a server of this major version does."""
    if len(text) > LONGEST_SCRIPT:
        raise Refused(f"the SQL is longer than {LONGEST_SCRIPT >> 20} MiB", "send it in parts", "54000")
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
        node = bind(raw.stmt, values) if values else raw.stmt
        statements.append(Statement(line, node, source, depth, part))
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
    statement: Statement,
    catalog: Catalog,
    sealer: Sealer,
    slots: Slots | None = None,
    finish: Callable[[Node], None] = lambda node: None,
) -> Rewritten:
    """The statement as it may be sent. Its tree is used up. With `slots`, it may have parameters.

    `finish` may change the checked tree before it is printed.
    """
    try:
        return with_room(
            statement.depth, lambda: _rewritten(statement, catalog, sealer, slots or Slots(), finish)
        )
    except RecursionError:
        raise _too_deep() from None


def _rewritten(
    statement: Statement, catalog: Catalog, sealer: Sealer, slots: Slots, finish: Callable[[Node], None]
) -> Rewritten:
    node, written = statement.node, statement.source.text[statement.span]
    if kinds.is_harmless(node):
        hash_password(node)
        return Rewritten(printed(node, catalog, written), stores_constant=False)
    stores = any(isinstance(each, _WRITES) for each in tree.walk(node))
    rewrite = Rewrite(catalog, sealer, _query, stores=stores, slots=slots)
    rewrite.is_kept = definitions.is_kept(node)
    try:
        node = _encrypt(node, rewrite)
    except UnknownName as error:
        raise discreet(error, node, statement.source, stores=stores) from None
    slots.number(node)
    finish(node)
    return Rewritten(printed(node, catalog, written), rewrite.stores_constant)


def printed(node: Node, catalog: Catalog, written: str = "") -> str:
    """pglast drops a few parentheses and quotes, and the server must not get another statement.

    If nothing in the statement has been changed, the words in which it was `written` serve instead.
    """
    if _reads_as(text := _for_postgres_15(RawStream()(node)), node, catalog):
        return text
    tokens = [token for token in pglast.parser.scan(written) if "COMMENT" not in token.name]
    if _reads_as(text := " ".join(written[token.start : token.end + 1] for token in tokens), node, catalog):
        return text
    raise Refused(
        "the client cannot write this statement out without changing its meaning",
        "write it another way; or if it holds no secret, send it with `opreplay sql --verbatim`",
    )


def _reads_as(text: str, node: Node, catalog: Catalog) -> bool:
    # Otherwise a backslash would end a string elsewhere for the server than for the client.
    if "\\" in text and catalog.setting("standard_conforming_strings") != "on":
        raise Refused("the client needs standard_conforming_strings", "SET it to on")
    try:
        return [each.stmt for each in pglast.parse_sql(Requoted(text, catalog.version).text)] == [node]
    except pglast.parser.ParseError:
        return False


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
    if not (_constants(node) <= rewrite.seen and rewrite.settled):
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


def _constants(node: Node) -> set[int]:
    nodes = tree.walk(node, skip=(ast.TypeName, ast.DefElem))
    return {id(each) for each in nodes if isinstance(each, ast.A_Const)}


def _left_plain(outer: Rewrite, node: Node, scope: Scope) -> list[Value]:
    """The outputs of a statement in a body, which is sent as it is written."""
    if any(isinstance(each, ast.DefElem) and each.defname == "password" for each in tree.walk(node)):
        raise Refused("a password in a body cannot be hashed")
    if kinds.is_harmless(node):
        return []
    rewrite, outputs = outer.scratch(), []
    if isinstance(node, _QUERIES):
        outputs = [each.value for each in rewrite.query(node, scope)]
    else:
        _walk(rewrite, node)
    unchanged = {id(each) for each in tree.remaining(node, rewrite.changes)}
    if rewrite.marks or not _constants(node) <= rewrite.seen & unchanged:
        raise Refused("a constant in a body must be encrypted")
    return outputs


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
        case _ if isinstance(node, _QUERIES):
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
        case ast.CreateFunctionStmt() | ast.DoStmt():
            objects.routine(rewrite, node, functools.partial(_left_plain, rewrite))
        case ast.CreateTrigStmt():
            objects.trigger(rewrite, node)
        case ast.CreatePolicyStmt() | ast.AlterPolicyStmt():
            objects.policy(rewrite, node)
        case ast.CreateStatsStmt():
            objects.statistics(rewrite, node)
        case ast.CreateDomainStmt() | ast.AlterDomainStmt():
            objects.domain(rewrite, node)
        case _:
            raise kinds.cannot_check(node)
