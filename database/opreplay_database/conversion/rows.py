"""Converts the values of one table's columns.

The client reads them in batches, and writes each row's new values into a temporary table, under the row's
address. ALTER TABLE then rewrites the table, and looks each row up there. Unlike an UPDATE, that fires no
trigger, keeps each column's place, and leaves no old value in a dead row.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import psycopg

from opreplay_database.conversion.columns import Column
from opreplay_database.conversion.values import from_postgres, to_postgres
from opreplay_database.progress import meter
from opreplay_enclave.cipher import Cipher
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.terminal import count
from opreplay_runtime.values import BadValue

_BATCH_BYTES = 8 << 20
_BATCH_ROWS = 5000

# STRICT makes a row that is missing an error, where it would otherwise become NULL.
_LOOKUP = """
CREATE FUNCTION pg_temp.opreplay_value_{at}(oid, tid) RETURNS {type} LANGUAGE plpgsql STABLE AS $$
DECLARE found_value {type};
BEGIN
    SELECT value_{at} INTO STRICT found_value FROM pg_temp.opreplay_values WHERE part = $1 AND place = $2;
    RETURN found_value;
END $$"""


def convert_table(connection: psycopg.Connection[Any], cipher: Cipher, columns: Sequence[Column]) -> int:
    """The table is locked, and the columns' dependents are dropped. Returns the number of rows."""

    def run(sql: str) -> None:
        connection.execute(sql.encode())

    table, query = columns[0].table_sql, "SELECT relforcerowsecurity FROM pg_class WHERE oid = %s"
    hides_rows_from_owner = connection.execute(query, [columns[0].table_oid]).fetchall()[0][0]
    if hides_rows_from_owner:
        run(f"ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY")
    fields = ", ".join(f"value_{at} {_staged_type(column)}" for at, column in enumerate(columns))
    run(f"CREATE TEMPORARY TABLE opreplay_values (part oid, place tid, {fields})")
    rows = _stage(connection, cipher, columns)
    run("ALTER TABLE pg_temp.opreplay_values ADD PRIMARY KEY (part, place)")
    changes = []
    for at, column in enumerate(columns):
        run(_LOOKUP.format(at=at, type=column.unlimited_type))
        lookup = f"pg_temp.opreplay_value_{at}(tableoid, ctid)"
        changes.append(f"ALTER {column.name_sql} TYPE {column.new_type} USING {lookup}")
    with meter(f"Rewriting {table.removeprefix('public.')} and its indexes", 0, "rows"):
        run(f"ALTER TABLE {table} {', '.join(changes)}")
    if hides_rows_from_owner:
        run(f"ALTER TABLE {table} FORCE ROW LEVEL SECURITY")
    for at in range(len(columns)):
        run(f"DROP FUNCTION pg_temp.opreplay_value_{at}")
    run("DROP TABLE pg_temp.opreplay_values")
    return rows


def _staged_type(column: Column) -> str:
    return "text" if column.is_encrypted and column.type.is_decimal else column.unlimited_type


def _selected(column: Column) -> str:
    return (
        f"{column.name_sql}::text" if column.type.is_decimal and not column.is_encrypted else column.name_sql
    )


def _size(column: Column) -> str:
    # A plain text may be stored compressed, and a ciphertext never is.
    is_text = not column.is_encrypted and (column.type.varies_in_length or column.type.is_decimal)
    return f"coalesce({'octet_length' if is_text else 'pg_column_size'}({_selected(column)}), 0)::int8"


def _stage(connection: psycopg.Connection[Any], cipher: Cipher, columns: Sequence[Column]) -> int:
    table = columns[0].table_sql
    survey = f"SELECT count(*), coalesce(max({' + '.join(map(_size, columns))}), 0) FROM {table}"
    rows, widest = connection.execute(survey.encode()).fetchall()[0]
    batch = max(1, min(_BATCH_ROWS, _BATCH_BYTES // (widest + 1)))
    converters = [_converter(cipher, column) for column in columns]
    query = f"SELECT tableoid, ctid, {', '.join(map(_selected, columns))} FROM {table}"
    connection.execute(f"DECLARE opreplay_rows NO SCROLL CURSOR FOR {query}".encode())
    job = f"Converting {count(len(columns), 'column')} of {table.removeprefix('public.')}"
    with meter(job, rows, "rows") as advance:
        while fetched := _fetch(connection, batch):
            # A refusal comes before COPY begins, which would otherwise tell the server of it.
            converted = [_converted(row, columns, converters) for row in fetched]
            with connection.cursor().copy("COPY pg_temp.opreplay_values FROM STDIN (FORMAT binary)") as copy:
                # As bytea, each field's bytes are sent as they are.
                copy.set_types(["bytea"] * (2 + len(columns)))
                for row in converted:
                    copy.write_row(row)
            advance(len(fetched))
    connection.execute("CLOSE opreplay_rows")
    return int(rows)


def _fetch(connection: psycopg.Connection[Any], size: int) -> list[list[Any]]:
    """Each field's binary form, or None."""
    result = connection.execute(f"FETCH {size} FROM opreplay_rows".encode(), binary=True).pgresult
    assert result is not None
    return [[result.get_value(row, at) for at in range(result.nfields)] for row in range(result.ntuples)]


def _converter(cipher: Cipher, column: Column) -> Callable[[bytes], bytes]:
    def encrypted(sent: bytes) -> bytes:
        return cipher.encrypt(column.type, column.label, from_postgres(column.type, sent))

    def decrypted(sent: bytes) -> bytes:
        try:
            return to_postgres(column.type, cipher.decrypt(sent).value)
        except CheckFailed:
            raise BadValue("was changed, or is under another key") from None

    return decrypted if column.is_encrypted else encrypted


def _converted(
    row: list[Any], columns: Sequence[Column], converters: Sequence[Callable[[bytes], bytes]]
) -> list[bytes | None]:
    part, place, *values = row
    converted = [part, place]
    for column, convert, value in zip(columns, converters, values, strict=True):
        try:
            converted.append(None if value is None else convert(value))
        except BadValue as error:
            block, item = struct.unpack(">IH", place)
            raise BadInput(
                f"a value of {column} {error}", f"change it first: its row has ctid = '({block},{item})'"
            ) from None
    return converted
