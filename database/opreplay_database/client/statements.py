"""Turns SQL text and its parameters into statements with no plaintext for an encrypted column.

Only known kinds of statement pass, and only if the walk has accounted for every constant in them. What is
sent has no comments, and must parse as the checked tree again.
"""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import pglast
from pglast import ast
from pglast.stream import RawStream

from opreplay_database.client import kinds, tree, walks
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.parameters import Parameters, bind, number_placeholders, require_used
from opreplay_database.client.printing import printed
from opreplay_database.client.refusal import Refused, UnknownName
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.role_passwords import hash_password
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slots
from opreplay_database.client.tree import Node
from opreplay_database.client.unknown_names import discreet
from opreplay_database.nesting import DEEPEST, TooDeep, depth_of, with_room
from opreplay_runtime.errors import BadInput
from opreplay_runtime.grammar import OLDEST_VERSION, Requoted

LONGEST_SCRIPT = 16 << 20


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
    try:
        rewrite = walks.settled(node, catalog, sealer, slots)
    except UnknownName as error:
        raise discreet(error, node, statement.source, stores=walks.stores(node)) from None
    node, rewrite = _changed(node, rewrite)
    slots.number(node)
    finish(node)
    return Rewritten(printed(node, catalog, written), rewrite.stores_constant)


def _changed(node: Node, rewrite: Rewrite) -> tuple[Node, Rewrite]:
    # Constants may be equal by chance, so that is never a reason to refuse a statement.
    with contextlib.suppress(Refused):
        if hidden := walks.with_repeats_hidden(node, rewrite):
            twin = walks.changed(*hidden)
            printed(twin, rewrite.catalog)
            return twin, hidden[1]
    return walks.changed(node, rewrite), rewrite


def _too_deep(where: str = "") -> Refused:
    return Refused(
        f"the statement nests too deeply{where}: the limit is {DEEPEST:,} levels",
        "each pair of brackets, UNION, JOIN and chained operator is a level; for many rows, write VALUES",
        "54001",
    )
