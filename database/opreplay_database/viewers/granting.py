"""`db grant` and `db revoke`: from the names that the owner types to the columns that they mean."""

import re
from collections.abc import Sequence
from typing import Any

import psycopg
from pglast import parse_sql
from psycopg import sql

from opreplay_database.cluster import Cluster
from opreplay_database.viewers.grants import Column, changing
from opreplay_database.viewers.passwords import accept, password_command, verifier_of
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.terminal import say

_WORD = r'(?:[^\W\d][\w$]*|"(?:[^"\ud800-\udfff]|"")+")'
_NAME = re.compile(rf"(?:{_WORD}\.){{1,2}}(?:{_WORD}|\*)")
# A partition's values carry the name of its table.
_TABLE = """
select n.nspname::text, root.relname::text, root.relkind in ('r', 'p', 'm', 'f')
from pg_catalog.pg_class c
    join pg_catalog.pg_class root on root.oid = coalesce(pg_catalog.pg_partition_root(c.oid), c.oid)
    join pg_catalog.pg_namespace n on n.oid = root.relnamespace
where c.oid = pg_catalog.to_regclass(%s)
"""
_ENCRYPTED_COLUMNS_IN_ANY_SCHEMA = """
select n.nspname::text, a.attname::text
from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
    join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
where c.relname = %s and c.relkind in ('r', 'p', 'm', 'f') and not c.relispartition
    and c.relpersistence <> 't' and opreplay."holds ciphertext"(a.atttypid)
"""


def grant(
    cluster: Cluster,
    key: Key,
    server: psycopg.Connection[Any],
    role: str,
    names: Sequence[str],
    *,
    former: bool = False,
    address: str = "",
) -> list[Column]:
    """`server` is the owner's authenticated connection, to `address` if that is not the cluster's own.

    Returns the columns that the names stand for. A role's first grant accepts its password (passwords.py).
    """
    command = password_command(cluster, role, address)
    if role == server.info.user:
        raise BadInput(f"{role} sees every column already")
    if not server.execute("select from pg_catalog.pg_roles where rolname = %s", [role]).rowcount:
        raise BadInput(f'there is no role "{role}"', f"`{command}` creates it")
    columns = sorted({each for name in names for each in (_former if former else _present)(server, name)})
    details = {"role": role, "database": server.info.dbname, "columns": list(map(str, columns))}
    verifier = verifier_of(server, role)
    with changing(cluster, key, "grant", details) as grants:
        is_accepted = verifier is not None and grants.verifiers.get(role) == verifier.digest
        if verifier and not is_accepted and (role in grants.verifiers or grants.columns.get(role)):
            raise CheckFailed(
                f"{role} has a password that the owner has not accepted",
                f"first set or accept one with `{command}`",
            )
        granted = grants.columns.setdefault(role, set())
        granted.update(columns)
        for column in columns:
            _require_namesakes(server, column, granted)
    if verifier and not is_accepted:
        accept(cluster, key, role, verifier)
        say(f"note: the password that {role} has now is accepted.")
    return columns


def revoke(cluster: Cluster, key: Key, role: str, names: Sequence[str]) -> list[Column]:
    """Needs no server. A name goes in every database and schema, since they all share its label."""
    details: dict[str, Any] = {"role": role}
    with changing(cluster, key, "revoke", details) as grants:
        granted, columns = grants.columns.get(role, set()), set[Column]()
        for name in names:
            *_, table, column = _split(name)
            meant = {each for each in granted if each.table == table and column in (None, each.name)}
            if not meant:
                raise BadInput(f"{role} has no grant of {name}", "`opreplay db grants DIR` lists them")
            columns |= meant
        granted -= columns
        details["columns"] = list(map(str, sorted(columns)))
    return sorted(columns)


def _split(name: str) -> list[Any]:
    """The parts of a name as SQL reads them. A last part of * is None."""
    if not _NAME.fullmatch(name):
        raise BadInput(f"{name} does not name a column", "write TABLE.COLUMN, SCHEMA.TABLE.COLUMN or TABLE.*")
    # After a dot, no word is a keyword.
    (statement,) = parse_sql(f"SELECT first.{name}")
    return [getattr(part, "sval", None) for part in statement.stmt.targetList[0].val.fields[1:]]


def _former(server: psycopg.Connection[Any], name: str) -> list[Column]:
    *_, table, column = _split(name)
    if column is None:
        raise BadInput(f"{name} does not name a column", "with --former, list each one")
    if any(each.name == column for each in _named(server, table)):
        raise BadInput(f"{name} is the present name of a column", "grant it by itself, without --former")
    return [Column(server.info.dbname, "", table, column)]


def _present(server: psycopg.Connection[Any], name: str) -> list[Column]:
    *relation, column = _split(name)
    renamed = "for a name that only the values' labels still have, add --former"
    row = server.execute(_TABLE, [sql.Identifier(*relation).as_string()]).fetchone()
    if not row:
        raise BadInput(f"there is no table {'.'.join(relation)}", renamed)
    schema, table, stores = row
    if not stores:
        raise BadInput(f"{'.'.join(relation)} is not a table", "for a view, grant the columns that it reads")
    found = [each for each in _named(server, table) if each.schema == schema and column in (None, each.name)]
    if not found:
        raise BadInput(f"{name} is no encrypted column", f"a plain one needs only SQL's GRANT; {renamed}")
    return found


def _named(server: psycopg.Connection[Any], table: str) -> list[Column]:
    rows = server.execute(_ENCRYPTED_COLUMNS_IN_ANY_SCHEMA, [table])
    return [Column(server.info.dbname, schema, table, name) for schema, name in rows]


def _require_namesakes(server: psycopg.Connection[Any], column: Column, granted: set[Column]) -> None:
    """A label has no schema, so the enclave would open the other table's values too."""
    for other in _named(server, column.table):
        if other.name == column.name and other not in granted:
            raise BadInput(
                f"the values of {other} carry the label {column.label} too",
                "grant that column as well, or keep such tables under different names",
            )
