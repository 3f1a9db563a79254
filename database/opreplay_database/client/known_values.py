"""How a plain value that the server has (see server_values.py) is encrypted: where, and as which type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pglast import ast

from opreplay_database.client import local_times, tree
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.padding import padding
from opreplay_database.client.plain_types import assigns, keeps_order, twin_of, widens
from opreplay_database.client.refusal import WORK_IT_OUT, Refused
from opreplay_database.client.scope import Value
from opreplay_database.client.tree import Node
from opreplay_database.sql_types import NUMBERS
from opreplay_runtime.types import Type


@dataclass
class KnownValues:
    """What one statement's walks have found out about them. Nodes go by their ids."""

    catalog: Catalog
    values: Mapping[int, Value]
    compared: set[int] = field(default_factory=set)
    """The outputs that their own queries sort or group."""
    removed: list[Node] = field(default_factory=list)
    """Marked nodes that have left the tree. They are kept so that no new node takes the id of one."""
    subqueries: dict[int, Node] = field(default_factory=dict)
    """What takes the place of each marked table."""
    mixed_keys: set[int] = field(default_factory=set)
    """The keys of GROUP BY and its kin, and their parts, that are made of constants and of known values."""
    grouped: set[int] = field(default_factory=set)
    """The constants in those and in their copies, which must share a ciphertext."""
    constants_make_rows: bool = False
    """Whether a constant may decide how many rows there are, so that no count is known."""
    _read_as: dict[int, str] = field(default_factory=dict)
    """The moments that are given or lose a time zone, with the type that they then have."""
    _padded: set[int] = field(default_factory=set)

    def compared_as(self, values: Sequence[Value]) -> list[Value]:
        """The operands of a comparison, with the types that they will have when they are encrypted."""
        self._read_as |= local_times.kinds_for(values, self.values, self.catalog, is_compared=True)
        return [self._as_read(value) for value in values]

    def assign(self, value: Value, column: Type) -> None:
        if value.known and (name := value.known()) and not assigns(name, column.sql_twin):
            raise Refused(f"a plain {name} is assigned to a column of {column}", "cast it", "42804")
        self._read_as |= local_times.kinds_for(
            [value, Value(column)], self.values, self.catalog, is_compared=False
        )

    def is_whole(self, value: Value) -> bool:
        """Whether each of its origins has the value just as it is, so that a cast can be made there."""
        arms = (self.values.get(origin) for origin in value.origins or ())
        return value.known is not None and len({arm.known() for arm in arms if arm and arm.known}) <= 1

    def require_unpadded(self, value: Value, use: str) -> None:
        """For a use of a value that has just been encrypted, if spaces at its end would count."""
        if id(value.node) in self._padded:
            raise padding(use)

    def form(self, value: Value, plain: Node, wanted: Type | None, *, stores: bool) -> tuple[Type, Node]:
        """The type that it is encrypted as, and `plain` with a cast to that type's twin if it needs one.

        `wanted` is None if the value is only a part of what meets the encrypted one.
        """
        place, name = id(value.node), value.known() if value.known else None
        own = twin_of(self._read_as.get(place, name))
        if own is None and name and wanted is None:
            raise Refused(
                f"a value that must be encrypted is made of a constant and the type {name}, "
                "which has no encrypted form",
                WORK_IT_OUT,
                "42804",
            )
        if own is None:
            cause = (
                f"is of the type {name}, which has no encrypted form"
                if name
                else "is of no type that is sure"
            )
            raise Refused(
                f"a plain value that meets an encrypted one {cause}",
                "cast it to a type that has one, as in (...)::text",
                "42804",
            )
        if name == "bpchar" and wanted is None:
            raise padding("the expression")
        if name == "bpchar":
            self._padded.add(place)
        if wanted is None or (place in self.compared and not keeps_order(name, wanted.sql_twin)):
            type_ = own
        elif isinstance(value.node, ast.ColumnRef) and not stores and {own, wanted} <= set(NUMBERS):
            # A scan asks for a page of calls only if their plain arguments come straight from its columns.
            type_ = own
        else:
            type_ = wanted
        is_fit = name == type_.sql_twin or (type_.is_text and widens(name, "text"))
        return type_, plain if is_fit else tree.cast(plain, "pg_catalog", str(type_.sql_twin))

    def _as_read(self, value: Value) -> Value:
        kinds = [self._read_as[origin] for origin in value.origins or () if origin in self._read_as]
        return replace(value, known=lambda: kinds[0]) if value.known and kinds else value
