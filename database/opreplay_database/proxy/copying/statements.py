"""Rewrites a COPY statement, and notes what must be done to its rows."""

from typing import NamedTuple

from pglast import parse_sql
from pglast.stream import RawStream
from psycopg import sql

from opreplay_database.client import statements, tree
from opreplay_database.client.catalog import Attribute, Catalog, Relation
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.statements import Statement
from opreplay_database.proxy.copying.options import Given, Options, column_list, given_options, written


class Copy(NamedTuple):
    """With neither columns nor a query, the rows pass as they are."""

    text: str
    """For the server."""
    given: Given
    table: str = ""
    columns: tuple[Attribute, ...] = ()
    """Of a COPY FROM, if any of them is encrypted."""
    query: str = ""
    """One with the columns of a COPY TO."""
    stores_constant: bool = False


def rewritten_copy(statement: Statement, catalog: Catalog, sealer: Sealer) -> Copy:
    node = statement.node
    if node.filename is not None:
        raise Refused(
            "the proxy cannot encrypt or decrypt a file or a program of the server",
            "use STDIN or STDOUT, as psql's \\copy does",
        )
    given = given_options(node.options)
    if node.query is not None:
        query, stores_constant = statements.rewritten(statement._replace(node=node.query), catalog, sealer)
        return Copy(
            f"COPY ({query}) TO STDOUT{written(given)}", given, query=query, stores_constant=stores_constant
        )
    relation = catalog.relation(tree.table_name(node.relation))
    if relation is None:
        raise Refused(f'there is no table "{node.relation.relname}"', sqlstate="42P01")
    columns = _columns(relation, tree.names(node.attlist))
    names = [each.name for each in columns]
    # The columns are always named, so that one that is added meanwhile gets no cell.
    table, listed = sql.Identifier(*tree.table_name(node.relation)).as_string(), column_list(names)
    is_plain = all(each.kind == "plain" for each in columns)
    if not node.is_from:
        query = "" if is_plain else f"SELECT {listed[1:-1]} FROM ONLY {table}"
        return Copy(f"COPY {table} {listed} TO STDOUT{written(given)}", given, query=query)
    start, where = f"COPY {table} {listed} FROM STDIN", _where(statement, catalog, sealer)
    if is_plain:
        return Copy(start + written(given) + where, given)
    if relation.view:
        raise Refused(
            "the proxy cannot COPY into a view of encrypted columns", "name its table, or use INSERT"
        )
    # The server gets every row in one plain form, so it cannot split a line otherwise than the proxy has.
    is_binary = Options.of(given, names, is_from=True).format == "binary"
    sent = {"format": "binary"} if is_binary else {"encoding": "UTF8"}
    sent |= {"freeze": given["freeze"]} if "freeze" in given else {}
    return Copy(start + written(sent) + where, given, relation.name, columns)


def _columns(relation: Relation, names: list[str]) -> tuple[Attribute, ...]:
    if not names:
        return tuple(each for each in relation.attributes if not each.generated)
    known = {each.name: each for each in relation.attributes}
    for name in names:
        if name not in known:
            raise Refused(f'there is no column "{name}"', sqlstate="42703")
    return tuple(known[name] for name in names)


def _where(statement: Statement, catalog: Catalog, sealer: Sealer) -> str:
    node = statement.node
    if node.whereClause is None:
        return ""
    start = f"SELECT FROM {RawStream()(node.relation)}"
    (parsed,) = parse_sql(start)
    query = parsed.stmt
    query.whereClause = node.whereClause
    text = statements.rewritten(statement._replace(node=query), catalog, sealer).text
    if not text.startswith(f"{start} WHERE "):
        raise Refused("the proxy cannot follow the WHERE of this COPY")
    return text.removeprefix(start)
