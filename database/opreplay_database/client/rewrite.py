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
from typing import NamedTuple

from opreplay_database.client import tree
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.constants import Constant, convert
from opreplay_database.client.known_values import KnownValues
from opreplay_database.client.modified import modified
from opreplay_database.client.plain_types import twin_of
from opreplay_database.client.plain_values import require_fit
from opreplay_database.client.refusal import Refused
from opreplay_database.client.requirements import (
    require_cast_to_text,
    require_operator,
    require_usual_spelling,
)
from opreplay_database.client.scope import PLAIN, Field, Scope, Value, made_of, sources
from opreplay_database.client.sealer import SCHEMA, Sealer, type_name
from opreplay_database.client.slots import Slot, Slots
from opreplay_database.client.tree import Node
from opreplay_database.client.zone_constants import zone_constant
from opreplay_database.modifiers import NO_MODIFIER
from opreplay_database.sql_types import ALL_MOMENTS, MOMENTS, NUMBERS, UNRELATED, encrypting
from opreplay_database.twins import LATER_OPERATORS
from opreplay_runtime.labels import CONSTANT, Label
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode

STORED = ""
"""The role of a constant that goes into a table: it is labelled like any other value of its column."""
_MAYBE_STORED = "value"
_PLAIN = "plain"
"""The role of every value that the server has encrypted, in a statement that stores nothing."""
_SEVERAL = "several"
"""The role of a constant that has more than one, so that no rule for just one of them makes it public."""

_CASTS = {
    (Type.BOOL, Type.INT4),
    (Type.UUID, Type.TEXT),
    *((a, b) for family in (NUMBERS, MOMENTS) for a in family for b in family),
    *((source, Type.TEXT) for source in (*NUMBERS, *MOMENTS, Type.BOOL)),
    *((Type.TEXT, exact) for exact in NUMBERS if not exact.is_float),
}


class Encryption(NamedTuple):
    type: Type
    """For a quoted string or NULL; any other constant keeps its own."""
    columns: frozenset[str]
    role: str
    is_whole: bool = False
    """Whether a known value is all that met the encrypted one, and so may be cast before it is encrypted."""

    def joined(self, other: "Encryption") -> "Encryption":
        """One ciphertext serves all uses of a constant. No rule for just one of them may make it public."""
        roles = {self.role, other.role}
        role = STORED if STORED in roles else _SEVERAL if len(roles) > 1 else self.role
        return Encryption(self.type, self.columns | other.columns, role, self.is_whole and other.is_whole)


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
        self.values: dict[int, Value] = {}
        """Those of the nodes that have been evaluated. A node that was then encrypted has its new one."""
        self.known = KnownValues(catalog, self.values)
        self.settled = True
        """False once the present walk has met a plain value that should have been encrypted."""
        self.stores = stores
        """Whether the statement writes, so that the constants in a CASE, say, may end up in a table."""
        self.is_kept = False
        """Whether it is a definition, such as a view, that other sessions will use."""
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
        if operator in LATER_OPERATORS:
            require_operator(self.catalog, operator)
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

    def session_zone(self) -> Constant:
        self._require_own_session()
        return zone_constant(self.catalog.setting("TimeZone"))

    def zone(self, zone: Constant, columns: frozenset[str]) -> Node:
        return self.literal(zone, Type.BYTEA, columns, "position")

    def to_zone(self, moment: Value, zone: Constant) -> Type:
        """AT TIME ZONE, at the node of an encrypted timestamp of either kind. Returns the other kind."""
        operator, node = f"{moment.type}_at_zone", moment.node
        require_operator(self.catalog, operator)
        self.call(node, operator, self.changes.get(id(node), node), self.zone(zone, moment.columns))
        return Type.TIMESTAMP if moment.type is Type.TIMESTAMPTZ else Type.TIMESTAMPTZ

    def coerce(self, value: Value, type_: Type, columns: frozenset[str], role: str = "constant") -> None:
        """Makes the value an encrypted `type_`. A constant is labelled with `columns` and `role`."""
        if value.known and value.node is not None:
            value = self.encrypt_known(value, Encryption(type_, columns, role, is_whole=True))
        for origin in value.marked:
            self.marks[origin] = self.marks[origin].joined(Encryption(type_, columns, role))
        if value.constant is not None and value.node is not None:
            if _needs_zone(value.constant.type, type_):
                self._require_own_session()
            self.changes[id(value.node)] = self.literal(
                value.constant, type_, columns, role, fresh=role == STORED
            )
            self.values[id(value.node)] = Value(type_, value.node)
        elif value.kind == "opaque":
            raise cannot_tell("part of an array or a row")
        elif value.type is None:
            self._mark(value, Encryption(type_, columns, role))
        elif _needs_zone(value.type, type_):
            self._cast_in_zone(value, type_)
        elif (value.type, type_) == (Type.TIMESTAMPTZ, Type.TEXT):
            self._spell_in_zone(value)
        elif value.type is not type_:
            if (value.type, type_) not in _CASTS:
                raise Refused(f"there is no cast from encrypted {value.type} to {type_}", sqlstate="42846")
            if type_ is Type.TEXT:
                require_cast_to_text(self.catalog, value.type, is_kept=self.is_kept)
            elif {value.type, type_} & {Type.TEXT, Type.INT2, Type.BOOL}:
                require_operator(self.catalog, f"{value.type}_to_{type_}")
            if value.node is not None:  # otherwise the server's implicit cast does it
                self.wrap(value.node, f"{value.type}_to_{type_}")

    def encrypt_known(self, value: Value, wanted: Encryption) -> Value:
        """Has the server encrypt a value at its node. The result may yet need the enclave's cast."""
        node, value = value.node, self.values.get(id(value.node), value)
        if value.known is None:
            return value
        whole = wanted.type if wanted.is_whole else None
        type_, plain = self.known.form(value, self.changes.get(id(node), node), whole, stores=self.stores)
        role = STORED if wanted.role == STORED else _MAYBE_STORED if self.stores else _PLAIN
        label = self._label(wanted.columns, role) if wanted.columns else Label((CONSTANT,), role)
        self.call(node, encrypting(type_), plain, tree.string(str(label)))
        self.values[id(node)] = Value(type_, node, wanted.columns)
        return self.values[id(node)]

    def compare(self, values: Sequence[Value], *, role: str = "constant", as_list: bool = False) -> Value:
        """Brings the operands of comparisons to one type. PostgreSQL types an IN list like a CASE."""
        for value in values[1:]:
            self._require_fit(value, values[0])
            self._require_fit(values[0], value)
        values = self.known.compared_as(values)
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
            if type_of(value) is Type.BOOL and column.type.is_number:
                raise Refused(f"a bool is assigned to a column of {column.type}", "cast it", "42804")
            self.known.assign(value, column.type)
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

    def _cast_in_zone(self, value: Value, type_: Type) -> None:
        if value.node is None:
            raise Refused(
                f"a subquery's encrypted {value.type} is needed as {type_}", "cast it there", "42804"
            )
        if value.type is Type.DATE:
            self.wrap(value.node, "date_to_timestamp")
            value = replace(value, kind=Type.TIMESTAMP)
        self.to_zone(value, self.session_zone())
        if type_ is Type.DATE:
            self.wrap(value.node, "timestamp_to_date")

    def _spell_in_zone(self, value: Value) -> None:
        if value.node is None:
            raise Refused("a subquery's encrypted timestamptz is needed as text", "cast it there", "42804")
        zone = self.zone(self.session_zone(), value.columns)
        require_operator(self.catalog, "timestamptz_spell")
        require_usual_spelling(self.catalog, Type.TIMESTAMPTZ)
        self.call(value.node, "timestamptz_spell", self.changes.get(id(value.node), value.node), zone)

    def _require_own_session(self) -> None:
        if self.is_kept:
            raise Refused(
                "a definition on encrypted values cannot follow the time zone of each session that uses it",
                "name the zone, as in (seen AT TIME ZONE 'Europe/Paris')::date",
            )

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
                f"a plain value meets {describe(mark.columns)}, and a constant may have gone into it",
                "work it out first and pass it as a parameter; to count rows, write sum(1::enc_int4)",
            )
        mark = mark._replace(is_whole=self.known.is_whole(value))
        self.settled = False
        for origin, unchanged in value.origins.items():
            new = mark if unchanged else mark._replace(type=Type.TEXT, is_whole=False)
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
    if value.known:
        return twin_of(value.known())
    return value.type or (value.constant.type if value.constant else None)


def common_type(values: Sequence[Value], *, for_operator: bool) -> Type:
    types = {type_ for value in values if (type_ := type_of(value))}
    for family in (NUMBERS, ALL_MOMENTS, *((type_,) for type_ in UNRELATED)):
        if types <= set(family):
            widest = max(types, key=family.index)
            # PostgreSQL's operators take a real with any other number as double precision.
            return Type.FLOAT8 if for_operator and widest is Type.FLOAT4 and len(types) > 1 else widest
    raise Refused(f"the types {' and '.join(sorted(map(str, types)))} do not match", sqlstate="42804")


def _needs_zone(source: Type | None, target: Type) -> bool:
    return (
        source is not None
        and source.is_moment
        and target.is_moment
        and source.is_instant != target.is_instant
    )


def _midnight_as_date(value: Value) -> Value:
    """A date plus an interval is a timestamp. Comparing dates instead saves a cast on every row."""
    moment = value.constant.value if value.constant else None
    if value.constant and isinstance(moment, datetime) and not moment.tzinfo and moment.time() == time():
        return replace(value, constant=replace(value.constant, type=Type.DATE, value=moment.date()))
    return value
