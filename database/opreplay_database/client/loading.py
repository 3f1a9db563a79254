"""Bulk loads: a CSV file is read and encrypted here, and streams to the server through COPY."""

import functools
import re
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from psycopg import sql

from opreplay_database.client.casts import PLAIN_TYPES
from opreplay_database.client.catalog import Attribute, Catalog
from opreplay_database.client.modified import as_stored
from opreplay_database.client.plain_values import respeller
from opreplay_database.client.refusal import server_error
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.spelling import spell
from opreplay_database.client.zones import zone_named
from opreplay_runtime.errors import BadInput
from opreplay_runtime.labels import column_label
from opreplay_runtime.textfiles import Column, CsvOptions, read_table
from opreplay_runtime.types import Type

# Plain columns of these types are read as leniently as encrypted ones. The server reads all others.
_TYPES = {
    psycopg.postgres.types[name].oid: type_
    for name, type_ in PLAIN_TYPES.items()
    if type_.is_text or not (type_.is_bytes or type_.is_instant)
}


class Loaded(NamedTuple):
    rows: int
    omitted: list[str]
    """The columns that the file left to their defaults."""


def load(
    connection: psycopg.Connection[Any],
    catalog: Catalog,
    sealer: Sealer,
    name: list[str],
    path: Path,
    options: CsvOptions | None,
) -> Loaded:
    relation = catalog.relation(name)
    if relation is None or relation.view or not relation.attributes:
        raise BadInput(f"there is no table {'.'.join(name)} to load into")
    attributes = {each.name: each for each in relation.attributes if not each.generated}
    has_instants = any(each.kind is Type.TIMESTAMPTZ for each in attributes.values())
    zone = zone_named(catalog.setting("TimeZone")) if has_instants else None
    table = read_table(path, [_column(catalog, each) for each in attributes.values()], options, zone)
    writers = [
        _writer(sealer, relation.name, attributes[column.name], column.type) for column in table.columns
    ]

    target = sql.Identifier(*name)
    columns = sql.SQL(", ").join(sql.Identifier(column.name) for column in table.columns)
    lines = array("Q")
    try:
        with connection.cursor().copy(sql.SQL("COPY {} ({}) FROM STDIN").format(target, columns)) as copy:
            for line, values in table.rows:
                lines.append(line)
                copy.write_row(
                    [None if v is None else write(v) for write, v in zip(writers, values, strict=True)]
                )
    except psycopg.Error as error:
        row = re.search(r"^COPY .*?, line (\d+)(?:, column (.*?): )?", error.diag.context or "", re.M)
        known = row is not None and 0 < int(row[1]) <= len(lines)
        where = f"{path}:{lines[int(row[1]) - 1]}" if row and known else str(path)
        if row and row[2] in attributes:
            where += f': column "{row[2]}"'
        raise server_error(error, where) from None
    # Autovacuum has no key, so it cannot gather the statistics of encrypted columns.
    connection.execute(sql.SQL("ANALYZE {}").format(target))
    given = {column.name for column in table.columns}
    return Loaded(len(lines), [each for each in attributes if each not in given])


def _column(catalog: Catalog, attribute: Attribute) -> Column:
    respell = None
    if isinstance(attribute.kind, Type):
        type_ = attribute.kind
    else:
        itself, inside = catalog.parts(attribute.oid)
        type_ = next((_TYPES[oid] for oid in itself if oid in _TYPES), Type.TEXT)
        respell = respeller(itself, inside) if type_.is_text else None
    # An empty cell of a text column that is NOT NULL stays NULL, for the server to refuse.
    nullable = type_.is_text or not attribute.not_null
    return Column(attribute.name, type_, nullable=nullable, optional=True, respell=respell)


def _writer(sealer: Sealer, table: str, attribute: Attribute, type_: Type) -> Callable[[bytes], str]:
    if attribute.kind == "opaque":
        raise BadInput(
            f'the column "{attribute.name}" holds encrypted values in an array or a row', "use INSERT"
        )
    if attribute.kind == "plain":
        return functools.partial(spell, type_)
    label = column_label(table, attribute.name)
    return lambda value: sealer.seal(type_, label, as_stored(type_, value, attribute.modifier))
