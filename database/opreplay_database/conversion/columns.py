"""Finds the columns that a command names, and the types that they will have."""

from dataclasses import dataclass
from typing import Any

import psycopg

from opreplay_database.ddl import enc
from opreplay_database.modifiers import MODIFIED_AS, NO_MODIFIER
from opreplay_database.sql_types import TWINS
from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.labels import column_label
from opreplay_runtime.types import Type

_PLAIN = TWINS | {"varchar": Type.TEXT}
_ENCRYPTED = {f"enc_{type_}": type_ for type_ in Type}
_DEFAULT_COLLATIONS = (None, "default", "C", "POSIX")

_TABLE = """
SELECT oid, relkind IN ('r', 'p'),
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
FROM pg_class c
WHERE oid = to_regclass((SELECT string_agg(quote_ident(part), '.') FROM unnest(%s::text[]) part))
"""
_COLUMN = """
SELECT format('%%I.%%I', n.nspname, c.relname), quote_ident(attname), t.typname::text,
    t.typnamespace::regnamespace::text, format_type(atttypid, atttypmod), atttypmod, attinhcount > 0,
    attgenerated <> '', (SELECT collname::text FROM pg_collation WHERE oid = attcollation)
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_type t ON t.oid = atttypid
WHERE attrelid = %s AND attname = %s
"""
# A cluster whose pack lacks the operators for modifiers has types that take none.
_TAKES_MODIFIER = "SELECT typmodin::oid <> 0 FROM pg_type WHERE oid = %s::regtype"


@dataclass(frozen=True)
class Column:
    table_oid: int
    name: str
    table_sql: str
    name_sql: str
    label: str
    type: Type
    is_encrypted: bool
    """Now. The conversion makes it the opposite."""
    declared: str
    """Its present type, as SQL spells it."""
    kept_limit: str
    """Such as "(12,2)", if the new type has that too."""
    loses_limit: bool
    is_generated: bool

    @property
    def new_type(self) -> str:
        if self.kept_limit and self.is_encrypted:
            return f"pg_catalog.{MODIFIED_AS[self.type]}{self.kept_limit}"
        return self.unlimited_type + self.kept_limit

    @property
    def unlimited_type(self) -> str:
        return f"pg_catalog.{self.type.sql_twin}" if self.is_encrypted else enc(self.type)

    def __str__(self) -> str:
        return f"{self.table_sql.removeprefix('public.')}.{self.name_sql}"


def find_table(connection: psycopg.Connection[Any], given: str) -> tuple[int, str]:
    """The table and the column's name. `given` is TABLE.COLUMN or SCHEMA.TABLE.COLUMN, read as SQL would."""
    try:
        with connection.transaction():
            parts = connection.execute("SELECT parse_ident(%s)", [given]).fetchall()[0][0]
    except psycopg.DataError:
        parts = []
    if len(parts) not in (2, 3):
        raise BadInput(f"{given} is not TABLE.COLUMN", "put an unusual name in double quotes")
    *table, name = parts
    for oid, is_table, names in connection.execute(_TABLE, [table]):
        if not is_table:
            raise BadInput(f"{'.'.join(table)} is not a table")
        if name not in names:
            raise BadInput(f'{".".join(table)} has no column "{name}"', did_you_mean(name, names))
        return oid, name
    raise BadInput(f"there is no table {'.'.join(table)}")


def describe(connection: psycopg.Connection[Any], table_oid: int, name: str) -> Column:
    """The table must be locked. Refuses a column whose type has no twin."""
    table_sql, name_sql, type_name, schema, declared, modifier, inherited, generated, collation = (
        connection.execute(_COLUMN, [table_oid, name]).fetchall()[0]
    )
    shown = f"{table_sql.removeprefix('public.')}.{name_sql}"
    if inherited:
        raise BadInput(f"{shown} is inherited", "name the column of the table that it belongs to")
    type_ = {"pg_catalog": _PLAIN, "opreplay": _ENCRYPTED}.get(schema, {}).get(type_name)
    if type_ is None or not type_.sql_twin:
        raise BadInput(
            f"{shown} has the type {declared}, which cannot be converted",
            f"these can: {', '.join(_PLAIN)}",
        )
    if collation not in _DEFAULT_COLLATIONS:
        raise BadInput(
            f"{shown} has the collation {collation}, and encrypted text sorts by its bytes",
            'if that will do, first give it the collation "C"',
        )
    table = connection.execute("SELECT relname::text FROM pg_class WHERE oid = %s", [table_oid]).fetchall()[
        0
    ][0]
    label = column_label(table, name)
    has_limit = modifier != NO_MODIFIER
    keeps_limit = has_limit and connection.execute(_TAKES_MODIFIER, [enc(type_)]).fetchall()[0][0]
    return Column(
        table_oid,
        name,
        table_sql,
        name_sql,
        label,
        type_,
        schema == "opreplay",
        declared,
        declared[declared.index("(") :] if keeps_limit else "",
        has_limit and not keeps_limit,
        generated,
    )
