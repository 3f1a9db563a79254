"""Makes one value an encrypted one of a given type, and keeps the marks and changes that this takes."""

from dataclasses import replace
from typing import NamedTuple

from opreplay_database.client import tree
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.common_types import needs_client_cast, needs_zone
from opreplay_database.client.constants import Constant, convert
from opreplay_database.client.known_values import KnownValues
from opreplay_database.client.landings import MAYBE_STORED, Landings, label_for, real
from opreplay_database.client.refusal import WORK_IT_OUT, Refused
from opreplay_database.client.requirements import (
    require_cast_to_text,
    require_operator,
    require_usual_spelling,
)
from opreplay_database.client.scope import Value
from opreplay_database.client.sealer import SCHEMA, Sealer, type_name
from opreplay_database.client.slots import Slot, Slots
from opreplay_database.client.tree import Node
from opreplay_database.client.zone_constants import zone_constant
from opreplay_database.sql_types import MOMENTS, NUMBERS, encrypting
from opreplay_database.twins import LATER_OPERATORS
from opreplay_database.zone_tables import SESSION_ZONE
from opreplay_runtime.labels import CONSTANT, Label
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode

STORED = ""
"""The role of a constant that goes into a table: it is labelled like any other value of its column."""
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


class Coercion:
    def __init__(
        self,
        catalog: Catalog,
        sealer: Sealer,
        *,
        stores: bool = False,
        slots: Slots | None = None,
    ) -> None:
        self.slots = slots or Slots()
        self.catalog = catalog
        self.sealer = sealer
        self.marks: dict[int, Encryption] = {}
        self.encrypted_parameters: dict[int, Encryption] = {}
        self.encrypted_constants: dict[int, Encryption] = {}
        """By their nodes' ids."""
        self.changes: dict[int, Node] = {}
        self.seen: set[int] = set()
        self.copies: dict[tuple[int, int], Node] = {}
        """Of the nodes that the rewritten statement has several times, by their ids and numbers."""
        self.read_as: dict[int, Type] = {}
        """The quoted strings and NULLs that a plain function or operator gives a type."""
        self.sizes: dict[int, tuple[Type, int]] = {}
        """The modifiers of constants and of plain columns."""
        self.amounts: set[int] = set()
        """The operands of + and -, which may be multiples of an interval."""
        self.values: dict[int, Value] = {}
        """Those of the nodes that have been evaluated. A node that was then encrypted has its new one."""
        self.known = KnownValues(catalog, self.values)
        self.landings = Landings()
        self.followed_bodies: dict[int, Landings | None] = {}
        """By their functions' OIDs. None if the body cannot be followed."""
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
        return MAYBE_STORED if self.stores else "constant"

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
        self.stores_constant |= role in (STORED, MAYBE_STORED)
        key = (type_, label, encode(type_, value))
        if not fresh and key not in self._sealed:
            self._sealed[key] = self.sealer.seal(*key)
        return tree.cast(tree.string(self.sealer.seal(*key) if fresh else self._sealed[key]), *name)

    def session_zone(self) -> Constant | None:
        """None in a definition, where the server must give the zone of each session that uses it."""
        return None if self.is_kept else zone_constant(self.catalog.setting("TimeZone"))

    def zone(self, zone: Constant | None, columns: frozenset[str]) -> Node:
        if zone is not None:
            return self.literal(zone, Type.BYTEA, columns, "position")
        label = Label(tuple(sorted(real(columns))) or (CONSTANT,), "position" if self.stores else _PLAIN)
        offsets = tree.call((SCHEMA, SESSION_ZONE))
        return tree.call((SCHEMA, encrypting(Type.BYTEA)), offsets, tree.string(str(label)))

    def to_zone(self, moment: Value, zone: Constant | None) -> Type:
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
        if self.is_kept and value.constant and value.constant.type and needs_zone(value.constant.type, type_):
            self.coerce(value, value.constant.type, columns, role)
            value = Value(value.constant.type, value.node, columns)
        if value.constant is not None and value.node is not None:
            self.changes[id(value.node)] = self.literal(
                value.constant, type_, columns, role, fresh=role == STORED
            )
            self.values[id(value.node)] = Value(type_, value.node)
            self.encrypted_constants[id(value.node)] = Encryption(type_, columns, role)
        elif value.kind == "opaque":
            raise cannot_tell("part of an array or a row")
        elif value.type is None:
            self._mark(value, Encryption(type_, columns, role))
        elif value.node is None and needs_client_cast(value.type, type_):
            raise Refused(
                f"a subquery's encrypted {value.type} is needed as {type_}", "cast it there", "42804"
            )
        elif needs_zone(value.type, type_):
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
        role = STORED if wanted.role == STORED else MAYBE_STORED if self.stores else _PLAIN
        label = (
            self._label(wanted.columns, role) if wanted.columns or self.stores else Label((CONSTANT,), role)
        )
        self.call(node, encrypting(type_), plain, tree.string(str(label)))
        self.values[id(node)] = Value(type_, node, wanted.columns)
        return self.values[id(node)]

    def _cast_in_zone(self, value: Value, type_: Type) -> None:
        if value.type is Type.DATE:
            self.wrap(value.node, "date_to_timestamp")
            value = replace(value, kind=Type.TIMESTAMP)
        self.to_zone(value, self.session_zone())
        if type_ is Type.DATE:
            self.wrap(value.node, "timestamp_to_date")

    def _spell_in_zone(self, value: Value) -> None:
        zone = self.zone(self.session_zone(), value.columns)
        require_operator(self.catalog, "timestamptz_spell")
        require_usual_spelling(self.catalog, Type.TIMESTAMPTZ, is_kept=self.is_kept)
        self.call(value.node, "timestamptz_spell", self.changes.get(id(value.node), value.node), zone)

    def _label(self, columns: frozenset[str], role: str) -> Label:
        """Only a constant that is stored shares its label with data. A rule for any other reveals no row."""
        if met := real(columns):
            return Label(tuple(sorted(met)), role, computed=role == STORED and len(met) > 1)
        if role in ("position", "pattern"):
            return Label((CONSTANT,), role)
        return label_for(self.landings.of(columns)[0] if self.stores else frozenset())

    def _mark(self, value: Value, mark: Encryption) -> None:
        if not value.origins:
            counts = "; to count rows, write sum(1::enc_int4)" if self.known.constants_make_rows else ""
            raise Refused(
                f"a plain value meets {describe(mark.columns)}, and a constant may have gone into it",
                WORK_IT_OUT + counts,
            )
        mark = mark._replace(is_whole=self.known.is_whole(value))
        self.settled = False
        for origin, unchanged in value.origins.items():
            new = mark if unchanged else mark._replace(type=Type.TEXT, is_whole=False)
            self.marks[origin] = self.marks.get(origin, new).joined(new)


def lacks_cast_from_text(type_: Type) -> bool:
    return type_ is not Type.TEXT and (Type.TEXT, type_) not in _CASTS


def describe(columns: frozenset[str]) -> str:
    return f"the encrypted {', '.join(sorted(real(columns))) or 'value'}"


def cannot_tell(what: str) -> Refused:
    arrays = "; unless it is '{}', write an array as ARRAY['a'::enc_text, 'b']" if "array" in what else ""
    return Refused(
        f"cannot tell whether a value that meets {what} must be encrypted",
        f"cast both sides, as in 'x'::enc_text{arrays}",
    )
