"""A cluster's encrypted columns, and the labels of the values in each. A label is read without the key."""

from typing import Any

import psycopg
from psycopg import sql

from opreplay_database.client.catalog import Catalog
from opreplay_database.client.refusal import server_error
from opreplay_database.client.sealer import SCHEMA, type_name
from opreplay_database.cluster import Cluster
from opreplay_enclave.cipher import describe
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.labels import column_label
from opreplay_runtime.types import Type

_TYPES = "select typname, oid from pg_catalog.pg_type where typnamespace = to_regnamespace(%s)"
# A partition is read through its table, whose name its labels have.
_TABLES = """
select n.nspname, c.relname
from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'm') and c.relispopulated and not c.relispartition and c.relpersistence <> 't'
    and n.nspname not in ('pg_catalog', 'information_schema')
"""
# A ciphertext begins with its format, its type and its label's length, a byte each, and then the label.
_ONE_FOR_EACH_LABEL = sql.SQL("""
select min(hex collate "C") from (select {column}::text from {table}) as stored (hex) where hex is not null
group by left(hex, 2 * (3 + get_byte(decode(substr(hex, 5, 2), 'hex'), 0)))
""")


def stored_labels(cluster: Cluster) -> dict[tuple[Type, str], set[str]]:
    """Scans every encrypted column. A renamed or copied value has another label than its column."""
    try:
        connection = psycopg.connect(cluster.url(), autocommit=True)
    except psycopg.OperationalError as error:
        cause = str(error).partition("\n")[0]
        raise CheckFailed(f"cannot connect to {cluster.folder}: {cause}", "is it started?") from None
    try:
        with connection:
            return _scan(connection)
    except psycopg.Error as error:
        raise server_error(error) from None


def _scan(connection: psycopg.Connection[Any]) -> dict[tuple[Type, str], set[str]]:
    by_name = {type_name(type_)[-1]: type_ for type_ in Type}
    types = connection.execute(_TYPES, [SCHEMA]).fetchall()
    catalog = Catalog.of(connection, {oid: by_name[name] for name, oid in types if name in by_name})
    found: dict[tuple[Type, str], set[str]] = {}
    for name in connection.execute(_TABLES).fetchall():
        relation = catalog.relation(name)
        for column in relation.attributes if relation else ():
            if isinstance(column.kind, Type):
                query = _ONE_FOR_EACH_LABEL.format(
                    column=sql.Identifier(column.name), table=sql.Identifier(*name)
                )
                labels = found.setdefault((column.kind, column_label(name[-1], column.name)), set())
                labels.update(describe(bytes.fromhex(text)).label for (text,) in connection.execute(query))
    return found
