"""Parameters become constants in the tree, so one set of rules covers both, and recorded SQL is whole."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pglast
from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.refusal import Refused
from opreplay_database.client.tree import Node

Parameters = Sequence[object] | Mapping[str, object]

_PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?(.?)", re.S)


def number_placeholders(text: str, parameters: Parameters | None) -> tuple[str, list[object]]:
    """Turns psycopg's %s and %(name)s into $1, $2 and so on. A text that has those already is left alone."""
    if parameters is None:
        return text, []
    if isinstance(parameters, str | bytes):
        raise Refused("the parameters must be a sequence or a mapping", sqlstate="42P02")
    named = parameters if isinstance(parameters, Mapping) else {}
    values = [] if isinstance(parameters, Mapping) else list(parameters)
    if _numbers_in(text):
        return text, values
    count = 0

    def number(found: re.Match[str]) -> str:
        nonlocal count
        if found[0] == "%%":
            return "%"
        if found[2] != "s":
            raise Refused("a % is not part of %s or %(name)s", "write a percent sign as %%", "42601")
        if found[1]:
            if found[1] not in named:
                raise Refused(f'there is no value for the parameter "{found[1]}"', sqlstate="42P02")
            values.append(named[found[1]])
        count += 1
        return f"${count}"

    text = _PLACEHOLDER.sub(number, text)
    if count != len(values):
        raise Refused(f"the SQL has {count} placeholders for {len(values)} parameters", sqlstate="42P02")
    return text, values


def require_used(text: str, values: list[object]) -> None:
    """A placeholder in quotes would be stored as the text $1."""
    if unused := set(range(1, len(values) + 1)) - _numbers_in(text):
        raise Refused(f"parameter {min(unused)} is not used", "put no quotes around a placeholder", "42P18")


def _numbers_in(text: str) -> set[int]:
    with contextlib.suppress(pglast.parser.ParseError):
        tokens = (token for token in pglast.parser.scan(text) if token.name == "PARAM")
        return {int(text[token.start + 1 : token.end + 1][:20]) for token in tokens}
    return set()


def bind(statement: Node, values: list[object]) -> Node:
    def replacement(node: Node) -> Node | None:
        known = isinstance(node, ast.ParamRef) and 1 <= node.number <= len(values)
        return _constant(values[node.number - 1]) if known else None

    return tree.substitute(statement, replacement)


def _constant(value: object) -> Node:
    match value:
        case None:
            return tree.null()
        case str():
            if "\0" in value:
                raise UnicodeError
            return tree.string(value.encode().decode())
        case list():
            return ast.A_ArrayExpr(elements=tuple(map(_constant, value))) if value else tree.string("{}")
        case bool():
            type_, text = "bool", str(value)
        case int():
            bits = (value if value >= 0 else ~value).bit_length()
            type_, text = "int4" if bits < 32 else "int8" if bits < 64 else "numeric", str(Decimal(value))
        case float():
            type_, text = "float8", repr(float(value))
        case Decimal():
            type_, text = "numeric", str(value)
        case datetime():
            type_, text = "timestamptz" if value.tzinfo else "timestamp", value.isoformat()
        case date():
            type_, text = "date", value.isoformat()
        case time():
            type_, text = "timetz" if value.tzinfo else "time", value.isoformat()
        case timedelta():
            type_, text = "interval", f"{value.days} days +{value.seconds}.{value.microseconds:06} seconds"
        case bytes():
            type_, text = "bytea", "\\x" + value.hex()
        case UUID():
            type_, text = "uuid", str(value)
        case _:
            raise Refused(f"a parameter cannot be a {type(value).__name__}", "pass it as a string")
    return tree.cast(tree.string(text), "pg_catalog", type_)
