"""The part of the catalog that lets a trigger store a value such as now(): see client/triggers.py."""

from collections.abc import Iterator

from opreplay_database.ddl import enc, function_sql, named
from opreplay_database.sql_types import SQL_TYPES, encrypting

FOR_COLUMN = "for column"

_LABEL_OF = "label of column"
_TABLE = """(SELECT relname FROM pg_catalog.pg_class
    WHERE oid OPERATOR(pg_catalog.=) coalesce(pg_catalog.pg_partition_root($1)::oid, $1))"""


def trigger_statements() -> Iterator[str]:
    """The arguments are the column's present value, the new one, the table and the column's name."""
    label = f"pg_catalog.concat_ws('.', {_escaped(_TABLE)}, {_escaped('$2')})"
    yield function_sql(_LABEL_OF, "oid, name", "text", _body(label))
    yield function_sql(FOR_COLUMN, "anyelement, anycompatible, oid, name", "anycompatible", _body("$2"))
    for type_ in SQL_TYPES:
        value = f'{named(encrypting(type_))}($2::pg_catalog."{type_.sql_twin}", {named(_LABEL_OF)}($3, $4))'
        yield function_sql(FOR_COLUMN, f"{enc(type_)}, anycompatible, oid, name", enc(type_), _body(value))


def _escaped(name: str) -> str:
    """As in column_label."""
    for character in "%:+=.":
        name = f"pg_catalog.replace({name}, '{character}', '%{ord(character):02X}')"
    return name


def _body(expression: str) -> str:
    return f"LANGUAGE sql STABLE PARALLEL SAFE AS $body$ SELECT {expression} $body$"
