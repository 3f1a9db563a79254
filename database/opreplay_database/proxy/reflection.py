"""Makes the server's catalog show the plain types, by changing the queries that read it.

    SELECT format_type(a.atttypid, a.atttypmod) FROM pg_attribute a

gets, in the place of pg_attribute, a subquery in which each encrypted type's OID is that of its twin. A view
of information_schema that reads such a column is replaced by its own definition, and then treated alike.

A session with an empty search path sees the catalog as it is. That is how pg_dump reads it, and a dump with
the plain types would restore as plain columns.
"""

import pglast
import psycopg
from pglast import ast
from psycopg import sql

from opreplay_database.client import tree
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.tree import Node
from opreplay_runtime.grammar import Requoted

# For each table, the column with a type's OID, and the one with its modifier.
_TYPED = {"pg_attribute": ("atttypid", "atttypmod"), "pg_type": ("typbasetype", "typtypmod")}
# The columns that repeat a property of that type, with the property's name in pg_type.
_PROPERTIES = {
    **{f"att{name}": f"typ{name}" for name in ("len", "byval", "align", "storage", "collation")},
    "typcollation": "typcollation",
}
_SYSTEM_COLUMNS = ("tableoid", "xmin", "ctid")
_PRINTERS = frozenset(
    f"pg_get_{name}"
    for name in (
        *("expr", "constraintdef", "indexdef", "viewdef", "triggerdef", "ruledef", "partkeydef"),
        *("partition_constraintdef", "statisticsobjdef", "statisticsobjdef_columns"),
    )
)
_QUERIES = (ast.SelectStmt, ast.DeclareCursorStmt)
_SCHEMAS = ("pg_catalog", "information_schema")


class Reflection:
    """For one statement."""

    def __init__(self, catalog: Catalog) -> None:
        self.shows_definitions = False
        """Whether its rows may have SQL that the server has printed (see plain_definitions.py)."""
        self._catalog = catalog

    def apply(self, statement: Node) -> None:
        """Only a query that stores nothing is changed, so no view or table depends on the proxy."""
        if not isinstance(statement, _QUERIES):
            return
        nodes = list(tree.walk(statement))
        if any(isinstance(each, ast.IntoClause) for each in nodes):
            return
        shadowed = {each.ctename for each in nodes if isinstance(each, ast.CommonTableExpr)}
        # FOR UPDATE OF has the same kind of node for what is only an alias.
        locked = {
            id(table)
            for each in nodes
            if isinstance(each, ast.LockingClause)
            for table in each.lockedRels or ()
        }
        tables = [
            each
            for each in nodes
            if isinstance(each, ast.RangeVar)
            and id(each) not in locked
            and (each.schemaname or each.relname not in shadowed)
            and self._is_of_the_catalog(each)
        ]
        prints = any(isinstance(each, ast.FuncCall) and each.funcname[-1].sval in _PRINTERS for each in nodes)
        if not (tables or prints) or not self._catalog.has_search_path():
            return
        self.shows_definitions |= prints
        self._replace(statement, tables, [each for each in nodes if isinstance(each, ast.ColumnRef)])

    def _is_of_the_catalog(self, table: Node) -> bool:
        name = tree.table_name(table)
        relation = self._catalog.relation(name)
        is_candidate = relation is not None and (relation.view is not None or table.relname in _TYPED)
        return is_candidate and self._catalog.schema_of(name) in _SCHEMAS

    def _replace(self, statement: Node, tables: list[Node], references: list[Node]) -> None:
        mentioned = {getattr(each.fields[-1], "sval", "*") for each in references}
        replacements, renamed = {}, set()
        for table in tables:
            if query := self._stand_in(table, mentioned):
                alias = table.alias or ast.Alias(aliasname=table.relname)
                replacements[id(table)] = ast.RangeSubselect(lateral=False, subquery=query, alias=alias)
                renamed.add(table.relname)
        # A subquery has no schema to go by, as pg_catalog.pg_attribute.attname does.
        for reference in references:
            match reference.fields:
                case (ast.String(sval=schema), ast.String(sval=name), _) if schema in _SCHEMAS:
                    if name in renamed:
                        reference.fields = reference.fields[1:]
        tree.substitute(statement, lambda each: replacements.pop(id(each), None))

    def _stand_in(self, table: Node, mentioned: set[str]) -> Node | None:
        relation = self._catalog.relation(tree.table_name(table))
        assert relation is not None
        if relation.view is None:
            columns = [each.name for each in relation.attributes]
            is_whole = (table.alias.aliasname if table.alias else table.relname) in mentioned
            return self._with_twins(table.relname, columns, mentioned | {"*"} if is_whole else mentioned)
        self.shows_definitions |= any(name in relation.view for name in _PRINTERS)
        if not any(column in relation.view for column, _ in _TYPED.values()):
            return None
        query = self._parsed(relation.view)
        self.apply(query)
        return query

    def _with_twins(self, table: str, columns: list[str], mentioned: set[str]) -> Node | None:
        typed, modifier = _TYPED[table]
        twin = self._twin_of(f"real.{typed}", f"real.{modifier}")
        lookup = "(SELECT twin.{} FROM pg_catalog.pg_type twin WHERE twin.oid = {})"
        changed = {typed: twin} | {
            column: lookup.format(_PROPERTIES[column], twin) for column in columns if column in _PROPERTIES
        }
        if "*" not in mentioned:
            changed = {column: value for column, value in changed.items() if column in mentioned}
            columns += [column for column in _SYSTEM_COLUMNS if column in mentioned]
        if not changed:
            return None
        outputs = (
            f"coalesce({changed[column]}, real.{column}) AS {column}"
            if column in changed
            else sql.Identifier("real", column).as_string()
            for column in columns
        )
        return self._parsed(f"SELECT {', '.join(outputs)} FROM pg_catalog.{table} AS real")

    def _twin_of(self, oid: str, modifier: str) -> str:
        """An expression that is NULL for a plain type. With a modifier, the twin of a text is a varchar."""
        types, arrays = self._catalog.encrypted_types()
        rows = [
            (encrypted, *(_oid(name, array=group is arrays) for name in (twin, _sized(twin))))
            for group in (types, arrays)
            for encrypted, type_ in group.items()
            if (twin := type_.sql_twin)
        ]
        known, usual, sized = (
            f"'{{{','.join(map(str, column))}}}'::pg_catalog.oid[]" for column in zip(*rows, strict=True)
        )
        position = f"pg_catalog.array_position({known}, {oid})"
        return f"(CASE WHEN {modifier} < 0 THEN {usual} ELSE {sized} END)[{position}]"

    def _parsed(self, text: str) -> Node:
        return pglast.parse_sql(Requoted(text, self._catalog.version).text)[0].stmt


def _sized(twin: str) -> str:
    return "varchar" if twin == "text" else twin


def _oid(name: str, *, array: bool) -> int:
    known = psycopg.postgres.types[name]
    return known.array_oid if array else known.oid
