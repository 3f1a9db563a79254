"""What depends on the columns, and must be dropped before their types change and made again afterwards.

ALTER TABLE rebuilds keys and indexes of bare columns by itself. It would also rebuild checks and expressions,
but from their old text, with the constants of the old type.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import psycopg

from opreplay_database.conversion import definitions
from opreplay_database.conversion.columns import Column
from opreplay_runtime.errors import BadInput


class Stage(IntEnum):
    """Objects are made in this order, and dropped in the opposite one."""

    GENERATED = 1
    DEFAULT = 2
    KEY = 3
    """Also checks, and the indexes of tables."""
    FOREIGN_KEY = 4
    VIEW = 5
    VIEW_INDEX = 6


@dataclass(frozen=True)
class Dependent:
    description: str
    drop: str
    create: str
    """It has the constants of the old types."""
    afterwards: Sequence[str]
    """Statements with no constants, for its owner, rights, comments and the like."""
    fills: Column | None = None
    """The converted column that its expression gives a value."""


# A column of a table, and the same column of all that inherit from it.
_FAMILY = """
WITH RECURSIVE family (oid) AS (
    SELECT %s::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
SELECT attrelid, attnum FROM pg_attribute JOIN family ON attrelid = family.oid WHERE attname = %s
"""
_DEPENDING = """
SELECT DISTINCT classid::regclass::text, objid, pg_describe_object(classid, objid, objsubid) FROM pg_depend
WHERE refclassid = 'pg_class'::regclass AND refobjid = %(relation)s AND deptype IN ('n', 'a')
    AND refobjsubid = coalesce(%(column)s, refobjsubid)
ORDER BY 2
"""
_DEFAULT = """
SELECT adrelid, adnum, attname::text, attgenerated <> '', attinhcount > 0
FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE pg_attrdef.oid = %s
"""
_LATER_COLUMNS = """
SELECT attnum, attname::text, attgenerated <> '' FROM pg_attribute
WHERE attrelid = %s AND attnum > %s AND NOT attisdropped ORDER BY attnum
"""
_INDEX = """
SELECT indexprs IS NOT NULL OR indpred IS NOT NULL
        OR EXISTS (SELECT FROM pg_opclass WHERE oid = ANY (indclass) AND opcname ~ '_pattern_ops$'),
    c.relispartition, t.relkind = 'm',
    (SELECT oid FROM pg_constraint WHERE conindid = indexrelid AND contype IN ('p', 'u', 'x'))
FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_class t ON t.oid = indrelid WHERE indexrelid = %s
"""


class Survey:
    """Collects the dependents of some columns, and refuses any that it could not make again."""

    def __init__(self, connection: psycopg.Connection[Any], columns: Sequence[Column], reorder: bool) -> None:
        self._connection, self._reorder = connection, reorder
        self._found: dict[tuple[Stage, tuple[int, ...]], Dependent] = {}
        self._depths: dict[int, int] = {}
        self._converted = {
            place: column for column in columns for place in self._ask(_FAMILY, column.table_oid, column.name)
        }
        for (relation, number), column in self._converted.items():
            self._follow(relation, number, str(column), is_dropped=False)

    def in_order(self) -> Iterator[Dependent]:
        def rank(key: tuple[Stage, tuple[int, ...]]) -> tuple[int, ...]:
            stage, identity = key
            return stage, self._depths[identity[0]] if stage is Stage.VIEW else 0, *identity

        return (self._found[key] for key in sorted(self._found, key=rank))

    def _ask(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query.encode(), parameters).fetchall()

    def _add(self, stage: Stage, query: str, *identity: int, fills: Column | None = None) -> None:
        description, drop, create, afterwards = self._ask(query, *identity)[0]
        self._found[stage, identity] = Dependent(
            description, drop, create, list(filter(None, afterwards)), fills
        )

    def _follow(self, relation: int, number: int | None, subject: str, *, is_dropped: bool) -> None:
        """Follows one column, or with no number a whole view."""
        found = self._connection.execute(_DEPENDING, {"relation": relation, "column": number}).fetchall()
        for catalog, oid, description in found:
            if catalog == "pg_constraint":
                is_handled = self._constraint(oid, is_dropped)
            elif catalog == "pg_class":
                is_handled = self._index(oid, is_dropped)
            elif catalog == "pg_attrdef":
                is_handled = number is not None and self._default(oid)
            elif catalog == "pg_rewrite":
                is_handled = self._view(oid, relation)
            else:
                is_handled = catalog == "pg_statistic_ext" and not is_dropped
            if not is_handled:
                raise BadInput(
                    f"{description} depends on {subject}", "drop it first, and create it again afterwards"
                )

    def _constraint(self, oid: int, is_dropped: bool) -> bool:
        query = "SELECT contype, coninhcount > 0 OR conparentid <> 0 FROM pg_constraint WHERE oid = %s"
        kind, is_inherited = self._ask(query, oid)[0]
        if not is_inherited and (kind in "cfx" or (kind in "pu" and is_dropped)):
            self._add(Stage.FOREIGN_KEY if kind == "f" else Stage.KEY, definitions.CONSTRAINT, oid)
        return bool(kind != "t")

    def _index(self, oid: int, is_dropped: bool) -> bool:
        for needs_rewriting, is_part, is_on_view, constraint in self._ask(_INDEX, oid):
            if constraint:
                return self._constraint(constraint, is_dropped)
            if not is_part and (needs_rewriting or is_dropped):
                self._add(Stage.VIEW_INDEX if is_on_view else Stage.KEY, definitions.INDEX, oid)
            return True
        return False

    def _default(self, oid: int) -> bool:
        table, number, name, is_generated, is_inherited = self._ask(_DEFAULT, oid)[0]
        if not is_generated:
            if (table, number) in self._converted:
                self._add(
                    Stage.DEFAULT, definitions.DEFAULT, table, number, fills=self._converted[table, number]
                )
        elif not is_inherited:
            self._generated(table, number, name)
        return True

    def _generated(self, table: int, number: int, name: str) -> None:
        """PostgreSQL cannot give a column an expression again, so the column is dropped and added."""
        if (Stage.GENERATED, (table, number)) in self._found:
            return
        self._add(
            Stage.GENERATED, definitions.GENERATED, table, number, fills=self._converted.get((table, number))
        )
        description = self._found[Stage.GENERATED, (table, number)].description
        family = self._ask(_FAMILY, table, name)
        if len({self._ask(definitions.EXPRESSION, *place)[0] for place in family}) > 1:
            raise BadInput(
                f"{description} has another expression in a table that inherits it", "drop it first"
            )
        for relation, inherited in family:
            self._follow(relation, inherited, description, is_dropped=True)
        later = self._ask(_LATER_COLUMNS, table, number)
        if all(is_generated for _, _, is_generated in later):
            # Adding these again too keeps the order.
            for later_number, later_name, _ in later:
                self._generated(table, later_number, later_name)
        elif not self._reorder:
            raise BadInput(
                f"{description} is generated, and must be added again, which makes it the last column",
                "if nothing relies on the order of the columns, give --reorder",
            )

    def _view(self, rule: int, beneath: int) -> bool:
        query = "SELECT ev_class, rulename = '_RETURN' FROM pg_rewrite WHERE oid = %s"
        view, is_definition = self._ask(query, rule)[0]
        depth = self._depths.get(beneath, 0) + 1
        if is_definition and view != beneath and depth > self._depths.get(view, 0):
            self._depths[view] = depth
            self._add(Stage.VIEW, definitions.VIEW, view)
            description = self._found[Stage.VIEW, (view,)].description
            if depth > len(self._depths):
                raise BadInput(f"{description} depends on itself", "drop it first")
            self._follow(view, None, description, is_dropped=True)
        return bool(is_definition)
