"""Converts columns in one transaction, so that a refusal, an error or a kill leaves everything as it was."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg
from pglast import ast, enums

from opreplay_database.client import statements, tree
from opreplay_database.client.catalog import asking, users_operators
from opreplay_database.client.connection import Connection
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.cluster import Cluster
from opreplay_database.connect import connect
from opreplay_database.conversion.columns import Column, describe, find_table
from opreplay_database.conversion.dependents import Dependent, Survey
from opreplay_database.conversion.plain_sql import as_plain, unrecognized, without_idle_casts
from opreplay_database.conversion.rows import convert_table
from opreplay_database.progress import meter
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.values import BadValue

# Whatever the database's settings, definitions are printed exactly, and no policy hides a row.
_SETTINGS = """
SET client_encoding = UTF8; SET standard_conforming_strings = on; SET DateStyle = ISO;
SET IntervalStyle = postgres; SET extra_float_digits = 3; SET row_security = off;
SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0;
SET idle_in_transaction_session_timeout = 0; SET client_connection_check_interval = 500
"""
_OTHER_SIDES = """
SELECT conname::text, format('%%s.%%I', other.attrelid::regclass, other.attname),
    other.attrelid, other.attname::text
FROM pg_constraint, unnest(conkey, confkey) pair (own, referenced),
    LATERAL (VALUES (conrelid, own, confrelid, referenced), (confrelid, referenced, conrelid, own))
        side (this_table, this_column, other_table, other_column),
    pg_attribute this, pg_attribute other
WHERE contype = 'f' AND conparentid = 0 AND this_table = %s AND this.attname = %s
    AND (this.attrelid, this.attnum) = (this_table, this_column)
    AND (other.attrelid, other.attnum) = (other_table, other_column) AND other.attinhcount = 0
"""


@dataclass
class Converted:
    columns: list[Column] = field(default_factory=list)
    """As they were."""
    skipped: list[Column] = field(default_factory=list)
    """These had the wanted type already."""
    warnings: list[str] = field(default_factory=list)


def convert(
    folder: Path, key: Key, names: Sequence[str], *, encrypt: bool, reorder: bool = False
) -> Converted:
    """Encrypts or decrypts each TABLE.COLUMN. With `reorder`, a generated column may become the last."""
    with connect(Cluster.open(folder), key) as raw:
        try:
            raw.execute(_SETTINGS)
            with raw.transaction():
                result = _convert(raw, key, names, encrypt, reorder)
        except psycopg.Error as error:
            # The details of the server's error may quote a row.
            cause = error.diag.message_primary or "the connection to the server was lost"
            raise CheckFailed(
                cause, "no data is lost; once the cause is gone, run the command again"
            ) from None
        if encrypt:
            result.warnings += _erase_old_statistics(raw)
    return result


def _convert(
    raw: psycopg.Connection[Any], key: Key, names: Sequence[str], encrypt: bool, reorder: bool
) -> Converted:
    places = sorted({find_table(raw, name) for name in names})
    # From here on, PostgreSQL prints every name with its schema.
    raw.execute("SET LOCAL search_path = opreplay")
    for table in sorted({table for table, _ in places}):
        lock = raw.execute("SELECT format('LOCK TABLE %%s', %s::oid::regclass)", [table]).fetchall()[0][0]
        raw.execute(lock.encode())
    result = Converted()
    for place in places:
        column = describe(raw, *place)
        (result.skipped if column.is_encrypted == encrypt else result.columns).append(column)
    _require_both_sides(raw, result.columns)
    dependents = list(Survey(raw, result.columns, reorder).in_order())

    for dependent in reversed(dependents):
        raw.execute(dependent.drop.encode())
    cipher, stored = Cipher(key), [column for column in result.columns if not column.is_generated]
    for _, columns in itertools.groupby(stored, lambda column: column.table_oid):
        convert_table(raw, cipher, list(columns))
    if dependents:
        client = Connection(raw, key)
        with meter("Rebuilding what depends on them", len(dependents), "objects") as advance:
            for dependent in dependents:
                _recreate(client, Sealer(cipher), dependent, encrypt)
                advance(1)
    for table_sql in sorted({column.table_sql for column in result.columns}):
        raw.execute(f"ANALYZE {table_sql}".encode())
    result.warnings += [
        f"{column} was {column.declared}; new values are no longer limited or rounded to that size"
        for column in result.columns
        if column.loses_limit
    ]
    result.warnings += [
        f"{column} cannot be compared, since the cluster's pack has no operator {column.type}_eq"
        for column in result.columns
        if encrypt
        and raw.execute("SELECT to_regproc(%s)", [f"opreplay.{column.type}_eq"]).fetchone() == (None,)
    ]
    return result


def _require_both_sides(raw: psycopg.Connection[Any], columns: Sequence[Column]) -> None:
    named = {(column.table_oid, column.name) for column in columns}
    for column in columns:
        for constraint, shown, *other in raw.execute(_OTHER_SIDES, [column.table_oid, column.name]):
            if tuple(other) not in named:
                shown = shown.removeprefix("public.")
                raise BadInput(f"the foreign key {constraint} ties {column} to {shown}", "name both columns")


def _recreate(client: Connection, sealer: Sealer, dependent: Dependent, encrypt: bool) -> None:
    try:
        (statement,) = statements.parse(dependent.create)
        with unrecognized(statement.node, users_operators(asking(client.raw))):
            node = _adapted(statement.node, sealer, dependent.fills, encrypt)
        client.run(statement._replace(node=node))
    except (Refused, BadValue, psycopg.ProgrammingError, psycopg.NotSupportedError) as error:
        if isinstance(error, psycopg.Error):
            cause = error.diag.message_primary
        else:
            cause = f"a constant {error}" if isinstance(error, BadValue) else error.cause
        raise BadInput(
            f"{dependent.description} cannot be kept: {cause}",
            "nothing was changed; name the other columns that it involves too, or drop it first",
        ) from None
    for sql in dependent.afterwards:
        client.raw.execute(sql.encode())


def _adapted(statement: tree.Node, sealer: Sealer, fills: Column | None, encrypt: bool) -> tree.Node:
    """The statement as one would write it for the new types, with its constants in plaintext."""
    stored = []
    if isinstance(statement, ast.IndexStmt):
        # That of a partitioned table is printed with ONLY.
        statement.relation.inh = True
    if fills:
        definition = statement.cmds[0].def_
        if isinstance(definition, ast.ColumnDef):
            definition.typeName = (
                statements.parse(f"SELECT NULL::{fills.new_type}")[0].node.targetList[0].val.typeName
            )
            definition.collClause = None
            generated = enums.ConstrType.CONSTR_GENERATED
            stored = [each.raw_expr for each in definition.constraints if each.contype == generated]
        else:
            stored = [definition]
    return without_idle_casts(statement) if encrypt else as_plain(statement, sealer, stored)


def _erase_old_statistics(raw: psycopg.Connection[Any]) -> list[str]:
    """The columns' most common values would otherwise stay in dead rows. Returns a warning if they do."""
    try:
        raw.execute("SET lock_timeout = '10s'")
        raw.execute("VACUUM FULL pg_catalog.pg_statistic, pg_catalog.pg_statistic_ext_data")
    except psycopg.Error:
        return ["the old statistics are still on disk; run the command again to erase them"]
    return []
