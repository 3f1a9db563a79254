"""The state of one statement's rewriting, and the rules for values that meet.

The rewriter walks the statement as PostgreSQL's analyzer would, and gives each expression a Value. A
constant that meets an encrypted value is encrypted on the spot. One that gets there by a longer way (a
subquery, a VALUES list, a function) is *marked*, and the walk starts again with it encrypted from the
outset; so all its other uses are checked too. Any other plain value that meets an encrypted one is
refused. Changes are only noted during a walk, and are made after the last.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, time
from typing import NamedTuple

from opreplay_database.client import tree
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.constants import Constant, convert
from opreplay_database.client.plain_values import require_fit
from opreplay_database.client.refusal import Refused
from opreplay_database.client.requirements import require_cast_to_text, require_operator
from opreplay_database.client.scope import PLAIN, Field, Scope, Value, made_of, sources
from opreplay_database.client.sealer import SCHEMA, Sealer, type_name
from opreplay_database.client.slots import Slot, Slots
from opreplay_database.client.tree import Node
from opreplay_database.sql_types import MOMENTS, NUMBERS, UNRELATED
from opreplay_runtime.labels import CONSTANT, Label
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode

STORED = ""
"""The role of a constant that goes into a table: it is labelled like any other value of its column."""
_MAYBE_STORED = "value"
_SEVERAL = "several"
"""The role of a constant that has more than one, so that no rule for just one of them makes it public."""

_CASTS = {
    *((a, b) for family in (NUMBERS, MOMENTS) for a in family for b in family),
    *((source, Type.TEXT) for source in NUMBERS + MOMENTS),
    *((Type.TEXT, exact) for exact in NUMBERS if not exact.is_float),
}


class Encryption(NamedTuple):
    type: Type
    """For a quoted string or NULL; any other constant keeps its own."""
    columns: frozenset[str]
    role: str

    def joined(self, other: "Encryption") -> "Encryption":
        """One ciphertext serves all uses of a constant. No rule for just one of them may make it public."""
        roles = {self.role, other.role}
        role = STORED if STORED in roles else _SEVERAL if len(roles) > 1 else self.role
        return Encryption(self.type, self.columns | other.columns, role)


class Rewrite:
    def __init__(
        self,
        catalog: Catalog,
        sealer: Sealer,
        query: Callable[["Rewrite", Node, Scope], list[Field]],
        *,
        stores: bool = False,
        slots: Slots | None = None,
    ) -> None:
        self.slots = slots or Slots()
        self.catalog = catalog
        self.sealer = sealer
        self._query = query
        self.marks: dict[int, Encryption] = {}
        self.encrypted_parameters: dict[int, Encryption] = {}
        self.changes: dict[int, Node] = {}
        self.seen: set[int] = set()
        self.settled = True
        """False once the present walk has met a plain value that should have been encrypted."""
        self.stores = stores
        """Whether the statement writes, so that the constants in a CASE, say, may end up in a table."""
        self.stores_constant = False
        """Whether the text has a ciphertext that goes into a table, and so should not be sent twice."""
        self._sealed: dict[tuple[Type, str, bytes], str] = {}

    @property
    def result_role(self) -> str:
        """The role of a constant that may itself become the result of its expression."""
        return _MAYBE_STORED if self.stores else "constant"

    def query(self, node: Node, scope: Scope) -> list[Field]:
        return self._query(self, node, scope)

    def scratch(self) -> "Rewrite":
        """For following a tree that is not part of the statement."""
        return Rewrite(self.catalog, self.sealer, self._query)

    def call(self, node: Node, operator: str, *arguments: Node) -> None:
        """Puts one of the pack's operators in the place of `node`."""
        self.changes[id(node)] = tree.call((SCHEMA, operator), *arguments)

    def wrap(self, node: Node, operator: str) -> None:
        self.call(node, operator, self.changes.get(id(node), node))

    def literal(
        self,
        constant: Constant,
        type_: Type,
        columns: frozenset[str],
        role: str,
        *,
        fresh: bool = False,
        array: bool = False,
    ) -> Node:
        """Equal constants share a ciphertext unless `fresh`, so that GROUP BY can match an expression."""
        name = type_name(type_)
        if constant.is_null:
            return tree.cast(tree.null(), *name)
        label, value = str(self._label(columns, role)), convert(constant, type_).value
        if constant.is_parameter:
            self.encrypted_parameters[value.number] = Encryption(type_, columns, role)
            return tree.cast(
                self.slots.add(Slot(value, type_, label, array), fresh=fresh), *name, array=array
            )
        self.stores_constant |= role in (STORED, _MAYBE_STORED)
        key = (type_, label, encode(type_, value))
        if fresh or key not in self._sealed:
            self._sealed[key] = self.sealer.seal(*key)
        return tree.cast(tree.string(self._sealed[key]), *name)

    def coerce(self, value: Value, type_: Type, columns: frozenset[str], role: str = "constant") -> None:
        """Makes the value an encrypted `type_`. A constant is labelled with `columns` and `role`."""
        for origin in value.marked:
            self.marks[origin] = self.marks[origin].joined(Encryption(type_, columns, role))
        if value.constant is not None and value.node is not None:
            self.changes[id(value.node)] = self.literal(
                value.constant, type_, columns, role, fresh=role == STORED
            )
        elif value.kind == "opaque":
            raise cannot_tell("part of an array or a row")
        elif value.type is None:
            self._mark(value, Encryption(type_, columns, role))
        elif value.type is not type_:
            if (value.type, type_) not in _CASTS:
                raise Refused(f"there is no cast from encrypted {value.type} to {type_}", sqlstate="42846")
            if type_ is Type.TEXT:
                require_cast_to_text(self.catalog, value.type)
            elif value.type is Type.TEXT:
                require_operator(self.catalog, f"text_to_{type_}")
            if value.node is not None:  # otherwise the server's implicit cast does it
                self.wrap(value.node, f"{value.type}_to_{type_}")

    def compare(self, values: Sequence[Value], *, role: str = "constant", as_list: bool = False) -> Value:
        """Brings the operands of comparisons to one type. PostgreSQL types an IN list like a CASE."""
        for value in values[1:]:
            self._require_fit(value, values[0])
            self._require_fit(values[0], value)
        if all(value.type is not Type.TIMESTAMP for value in values):
            values = [_midnight_as_date(value) for value in values]
        return self._unify(values, role, for_operator=not as_list)

    def merge(self, values: Sequence[Value]) -> Value:
        """The same for alternatives: the arms of a CASE or of a UNION, say."""
        return self._unify(values, self.result_role, for_operator=False)

    def assign(self, value: Value, column: Value) -> None:
        if column.type is not None:
            if value.type is Type.TEXT and column.type is not Type.TEXT:
                raise Refused(f"encrypted text is assigned to a column of {column.type}", "cast it", "42804")
            self.coerce(value, column.type, column.columns, STORED)
        elif column.is_plain and not value.is_plain:
            raise Refused("an encrypted value is assigned to a plain column", sqlstate="42804")
        elif not column.is_plain:
            self.merge([value, column])
        else:
            self._require_fit(value, column)

    def _require_fit(self, value: Value, column: Value) -> None:
        if column.attribute and value.constant:
            if value.constant.is_parameter:
                self.slots.plain_columns[value.constant.value.number] = column.attribute
            elif isinstance(value.constant.value, str):
                require_fit(value.constant.value, column.attribute)

    def _label(self, columns: frozenset[str], role: str) -> Label:
        """Only a constant that is stored shares its label with data. A rule for any other reveals no row."""
        if columns:
            return Label(tuple(sorted(columns)), role, computed=role == STORED and len(columns) > 1)
        if role in ("position", "pattern"):
            return Label((CONSTANT,), role)
        return Label((CONSTANT,), _MAYBE_STORED if self.stores else "")

    def _unify(self, values: Sequence[Value], role: str, *, for_operator: bool) -> Value:
        if all(value.is_plain for value in values):
            return PLAIN if for_operator else made_of(values, unchanged=True)
        if any(value.kind == "opaque" for value in values):
            if any(value.loose or (value.is_plain and not value.is_null) for value in values):
                raise cannot_tell("an array, a row or a part of one")
            return Value("opaque")
        type_, columns = common_type(values, for_operator=for_operator), sources(values)
        for value in values:
            self.coerce(value, type_, columns, role)
        return Value(type_, columns=columns, marked=frozenset().union(*(value.marked for value in values)))

    def _mark(self, value: Value, mark: Encryption) -> None:
        if not value.origins:
            raise Refused(
                f"a plain value meets {describe(mark.columns)}, and the server cannot encrypt it",
                "pass a constant or a parameter (a time with no zone); for count(*), write sum(1::enc_int4)",
            )
        self.settled = False
        for origin, unchanged in value.origins.items():
            new = mark if unchanged else mark._replace(type=Type.TEXT)
            self.marks[origin] = self.marks.get(origin, new).joined(new)


def describe(columns: frozenset[str]) -> str:
    return f"the encrypted {', '.join(sorted(columns)) or 'value'}"


def cannot_tell(what: str) -> Refused:
    arrays = "; write an array as ARRAY['a'::enc_text, 'b']" if "array" in what else ""
    return Refused(
        f"cannot tell whether a value that meets {what} must be encrypted",
        f"cast both sides, as in 'x'::enc_text{arrays}",
    )


def type_of(value: Value) -> Type | None:
    return value.type or (value.constant.type if value.constant else None)


def common_type(values: Sequence[Value], *, for_operator: bool) -> Type:
    types = {type_ for value in values if (type_ := type_of(value))}
    for family in (NUMBERS, MOMENTS, *((type_,) for type_ in UNRELATED)):
        if types <= set(family):
            widest = max(types, key=family.index)
            # PostgreSQL's operators take a real with any other number as double precision.
            return Type.FLOAT8 if for_operator and widest is Type.FLOAT4 and len(types) > 1 else widest
    raise Refused(f"the types {' and '.join(sorted(map(str, types)))} do not match", sqlstate="42804")


def _midnight_as_date(value: Value) -> Value:
    """A date plus an interval is a timestamp. Comparing dates instead saves a cast on every row."""
    moment = value.constant.value if value.constant else None
    if isinstance(moment, datetime) and moment.time() == time():
        return replace(value, constant=Constant(Type.DATE, moment.date()))
    return value
