"""The state of one statement's rewriting, and the rules for values that meet.

The rewriter walks the statement as PostgreSQL's analyzer would, and gives each expression a Value. A
constant that meets an encrypted value is encrypted on the spot. One that gets there by a longer way (a
subquery, a VALUES list, a function) is *marked*, and the walk starts again with it encrypted from the
outset; so all its other uses are checked too. A plain value with no constant in it (see server_values.py)
is encrypted in the same two ways, but by the server. One that mixes the two has all its parts marked. Any
other plain value that meets an encrypted one is refused. Changes are only noted during a walk, and are made
after the last.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, time

from opreplay_database.client import empty_arrays
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.coercion import STORED, Coercion, cannot_tell
from opreplay_database.client.common_types import (
    common_type,
    is_interval,
    is_untyped,
    require_assignable,
    type_of,
)
from opreplay_database.client.conditions import is_condition, require_truths
from opreplay_database.client.constants import convert
from opreplay_database.client.landings import ANYWHERE
from opreplay_database.client.modified import modified
from opreplay_database.client.padding import is_varchar, require_no_padding, require_unpadded_result
from opreplay_database.client.plain_values import require_fit
from opreplay_database.client.refusal import Refused
from opreplay_database.client.scope import PLAIN, Field, Scope, Value, made_of, sources
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slots
from opreplay_database.client.tree import Node
from opreplay_database.modifiers import NO_MODIFIER
from opreplay_runtime.types import Type


class Rewrite(Coercion):
    def __init__(
        self,
        catalog: Catalog,
        sealer: Sealer,
        query: Callable[["Rewrite", Node, Scope], list[Field]],
        *,
        stores: bool = False,
        slots: Slots | None = None,
    ) -> None:
        super().__init__(catalog, sealer, stores=stores, slots=slots)
        self._query = query

    def query(self, node: Node, scope: Scope) -> list[Field]:
        return self._query(self, node, scope)

    def scratch(self) -> "Rewrite":
        """For following a tree that is not part of the statement."""
        scratch = Rewrite(self.catalog, self.sealer, self._query)
        scratch.followed_bodies = self.followed_bodies
        return scratch

    def compare(
        self,
        values: Sequence[Value],
        *,
        role: str = "constant",
        among: Sequence[Value] = (),
        keeps_zones: bool = False,
    ) -> Value:
        """Brings the operands of comparisons to one type. The first is compared with each of the others.

        If they are only some `among` the operands of a list, they are as secret as the rest.
        """
        has_text = any(value.type is Type.TEXT for value in (*values, *among))
        for value in values[1:]:
            self._require_fit(value, values[0])
            self._require_fit(values[0], value)
            if has_text:
                require_no_padding(values[0], value)
        if not keeps_zones:
            values = self.known.compared_as(values)
        if all(value.type is not Type.TIMESTAMP for value in values):
            values = [_midnight_as_date(value) for value in values]
        return self._unify(values, role, for_operator=True, among=among)

    def merge(self, values: Sequence[Value]) -> Value:
        """The same for alternatives, such as the arms of a UNION. A CASE has its ELSE first."""
        first = next((value for value in values if not is_untyped(value)), PLAIN)
        if any(value.type is Type.TEXT for value in values):
            require_unpadded_result(first)
        merged = self._unify(values, self.result_role, for_operator=False)
        return replace(merged, is_varchar=is_varchar(first)) if merged.type is Type.TEXT else merged

    def assign(self, value: Value, column: Value) -> None:
        if not column.is_plain:
            self.landings.note(value, column.columns or ANYWHERE)
        if column.type is not None:
            self.known.assign(value, column.type)
            if is_interval(value):
                raise Refused(f"an interval is assigned to a column of {column.type}", sqlstate="42804")
            # Unlike PostgreSQL, the first release read a constant of the type text as the column's type.
            if not (value.is_plain and value.is_quoted):
                require_assignable(type_of(value), column.type)
            self.coerce(self._as_stored(value, column), column.type, column.columns, STORED)
        elif column.is_plain and not value.is_plain:
            raise Refused("an encrypted value is assigned to a plain column", sqlstate="42804")
        elif not column.is_plain:
            self.merge([value, column])
        else:
            self._require_fit(value, column)

    def _as_stored(self, value: Value, column: Value) -> Value:
        """The server would apply the column's modifier too, but would label its result as computed."""
        if value.constant is None or column.type is None or column.modifier == NO_MODIFIER:
            return value
        given = convert(value.constant, column.type)
        stored = modified(given, column.modifier, False)
        # A default keeps its digits, since its column may be widened.
        return value if self.is_kept and stored != given else replace(value, constant=stored)

    def _require_fit(self, value: Value, column: Value) -> None:
        if column.attribute and value.constant:
            if value.constant.is_parameter:
                self.slots.plain_columns[value.constant.value.number] = column.attribute
            elif isinstance(value.constant.value, str):
                require_fit(value.constant.value, column.attribute)

    def _unify(
        self, values: Sequence[Value], role: str, *, for_operator: bool, among: Sequence[Value] = ()
    ) -> Value:
        if all(value.is_plain for value in values):
            if any(is_condition(value.node) for value in values):
                require_truths(self.slots, values, "a condition is compared with")
            if not among or all(value.known for value in values):
                return PLAIN if for_operator else made_of(values, unchanged=True)
        if any(value.kind == "opaque" for value in values):
            for value in values:
                if empty := empty_arrays.as_encrypted(value.node):
                    self.changes[id(value.node)] = empty
                elif value.loose or (value.is_plain and not value.is_null):
                    raise cannot_tell("an array, a row or a part of one")
            return Value("opaque")
        type_, columns = common_type(values, for_operator=for_operator), sources(among or values)
        for value in values:
            self.coerce(value, type_, columns, role)
        marked = frozenset().union(*(value.marked for value in values))
        unchanged = frozenset().union(*(value.unchanged for value in values))
        return Value(type_, columns=columns, marked=marked, unchanged=unchanged)


def _midnight_as_date(value: Value) -> Value:
    """A date plus an interval is a timestamp. Comparing dates instead saves a cast on every row."""
    moment = value.constant.value if value.constant else None
    if value.constant and isinstance(moment, datetime) and not moment.tzinfo and moment.time() == time():
        return replace(value, constant=replace(value.constant, type=Type.DATE, value=moment.date()))
    return value
