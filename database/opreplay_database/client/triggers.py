"""What a trigger assigns to the columns of NEW.

A function does not know its tables, and one often serves several. So `NEW.seen := now()` is sent as

    NEW.seen := opreplay."for column"(NEW.seen, now(), TG_RELID, 'seen')

which encrypts the value if the column is encrypted (catalog_triggers.py). Other assignments are checked when
the function and a table first come together: PL/pgSQL would convert a misfit by its text, at every write.
"""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import pglast
from pglast.stream import RawStream

from opreplay_database.catalog_triggers import FOR_COLUMN
from opreplay_database.client import tree
from opreplay_database.client.body_words import Source, Word, Words, as_sql, pieces
from opreplay_database.client.common_types import needs_client_cast, require_assignable, type_of
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Field, Scope, Value
from opreplay_database.client.sealer import SCHEMA
from opreplay_database.nesting import with_room
from opreplay_runtime.grammar import Requoted
from opreplay_runtime.types import Type


class Assignment(NamedTuple):
    column: Word
    value: Words
    is_adapted: bool
    """Whether the value is written inside a call of "for column"."""


def assignment_in(words: Words) -> Assignment | None:
    match [word.name for word in words]:
        case ["new", ".", column, ":=" | "=", *value] if value:
            head = [SCHEMA, ".", FOR_COLUMN, "(", "new", ".", column, ","]
            tail = [",", "tg_relid", ",", _quoted(column), ")"]
            ends = [*value[-len(tail) : -2], *(word.text for word in words[-2:])]
            if value[: len(head)] == head and ends == tail:
                return Assignment(words[2], words[4 + len(head) : -len(tail)], True)
            return Assignment(words[2], words[4:], False)
    return None


def adapt(source: Source, assignment: Assignment) -> None:
    if not assignment.is_adapted:
        first, last = assignment.value[0].place, assignment.value[-1].place
        before, after = _call_around(assignment.column)
        source.parts[first] = before + source.parts[first]
        source.parts[last] += after


def require_workable(rewrite: Rewrite, body: str, fields: Sequence[Field]) -> None:
    """For a trigger's function, on a table with these columns."""
    columns = dict(fields)
    if all(each.is_plain for each in columns.values()):
        return
    source = Source(body)
    scope = Scope(tables={"old": list(fields), "new": list(fields)})
    for assignment in filter(None, map(assignment_in, pieces(source.words))):
        column = columns.get(assignment.column.name)
        if column and (value := _value_of(rewrite, assignment, scope, source.depth)):
            _require_fit(assignment, value, column)


def _value_of(rewrite: Rewrite, assignment: Assignment, scope: Scope, depth: int) -> Value | None:
    """None if the client cannot follow it, as when it has a variable."""
    with contextlib.suppress(Refused, pglast.parser.ParseError):
        text = Requoted(f"SELECT {as_sql(assignment.value)}", rewrite.catalog.version).text
        outputs = with_room(depth, lambda: rewrite.scratch().query(pglast.parse_sql(text)[0].stmt, scope))
        is_null = [word.name for word in assignment.value] == ["null"]
        return outputs[0].value if len(outputs) == 1 and not is_null else None
    return None


def _require_fit(assignment: Assignment, value: Value, column: Value) -> None:
    name = assignment.column
    where = f"line {name.line} of the trigger's function"
    elsewhere = "set the column in the statement that writes the row"
    # The server has a cast from an encrypted truth to a plain one.
    is_revealed = value.type is Type.BOOL and column.attribute and column.attribute.plain_type == "bool"
    if column.is_plain and value.type and not is_revealed:
        raise Refused(f'{where} gives the plain column "{name.name}" an encrypted value', sqlstate="42804")
    if column.type is None or value.kind == "opaque":
        return
    require_assignable(type_of(value), column.type)
    if value.is_plain and not (assignment.is_adapted and column.type.sql_twin):
        hint = f"if the server may know it, write NEW.{name.text} := {'...'.join(_call_around(name))}"
        raise Refused(
            f'{where} gives the encrypted column "{name.name}" a plain value',
            hint if column.type.sql_twin else elsewhere,
            "42804",
        )
    if value.type and assignment.is_adapted:
        raise Refused(f'{where} gives "{FOR_COLUMN}" an encrypted value', "leave the call out", "42804")
    if needs_client_cast(value.type, column.type):
        raise Refused(
            f"{where} needs a cast from {value.type} to {column.type}, which only the client makes", elsewhere
        )


def _call_around(column: Word) -> tuple[str, str]:
    return f'{SCHEMA}."{FOR_COLUMN}"(NEW.{column.text}, ', f", TG_RELID, {_quoted(column.name)})"


def _quoted(name: str) -> str:
    return str(RawStream()(tree.string(name)))
