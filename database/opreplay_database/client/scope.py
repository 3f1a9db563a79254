"""What the rewriter knows of an expression, and the names that are visible at a place in a statement."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opreplay_database.client.catalog import Attribute, Kind
from opreplay_database.client.constants import Constant
from opreplay_database.client.plain_types import LazyType, widest
from opreplay_database.client.refusal import Refused, UnknownName
from opreplay_database.client.tree import Node
from opreplay_database.modifiers import NO_MODIFIER
from opreplay_runtime.errors import did_you_mean
from opreplay_runtime.types import Type

_SYSTEM_COLUMNS = ("ctid", "xmin", "xmax", "cmin", "cmax", "tableoid")


@dataclass(frozen=True)
class Value:
    kind: Kind = "plain"
    node: Node = None
    """The expression, if it can be rewritten from where the value is used."""
    columns: frozenset[str] = frozenset()
    """The labels of the encrypted columns that it comes from."""
    constant: Constant | None = None
    origins: Mapping[int, bool] | None = None
    """For a plain value that is made of constants and known values alone: the id of each one's node, and
    whether it arrives unchanged (through a subquery or a CASE, say) and so may take its type from what it
    meets."""
    marked: frozenset[int] = frozenset()
    """For an encrypted value that may be a marked constant: their ids, so that every use adds to the mark."""
    unchanged: frozenset[str] = frozenset()
    """The placeholders among its columns (landings.py) whose constants it may be, as they are."""
    attribute: Attribute | None = None
    """If it is read straight from a table."""
    modifier: int = NO_MODIFIER
    """Of an encrypted column, for what is assigned to it."""
    is_varchar: bool = False
    """Whether it may be a varchar to PostgreSQL, which compares one with a char(n) in its own way."""
    loose: bool = False
    """Whether it is opaque, and has a plain member that may be a constant."""
    known: LazyType | None = None
    """If it is plain and no constant went into it, its type. Only then may the server encrypt it."""
    from_server: bool = False
    """Whether it is plain, and a known value is among its origins."""

    @property
    def type(self) -> Type | None:
        """Its encrypted type."""
        return self.kind if isinstance(self.kind, Type) else None

    @property
    def is_plain(self) -> bool:
        return self.kind == "plain"

    @property
    def is_null(self) -> bool:
        return self.constant is not None and self.constant.is_null

    @property
    def is_quoted(self) -> bool:
        return self.constant is not None and isinstance(self.constant.value, str)


PLAIN = Value()


def sources(values: Iterable[Value]) -> frozenset[str]:
    return frozenset().union(*(value.columns for value in values))


def made_of(values: Sequence[Value], *, unchanged: bool) -> Value:
    """The plain value that results from these."""
    arms = [value for value in values if not value.is_null]
    known = _widest_of(arms) if unchanged and arms and all(value.known for value in arms) else None
    if any(value.origins is None for value in values):
        return Value(known=known)
    # A quoted string or NULL needs no mark if a neighbour has one: it will meet that, and take its type.
    typed = [value for value in values if value.origins and not (value.constant and not value.constant.type)]
    marked = (origin for value in typed or values for origin in (value.origins or {}).items())
    origins = {key: unchanged and was for key, was in marked}
    return Value(origins=origins, known=known, from_server=any(value.from_server for value in values))


def _widest_of(arms: Sequence[Value]) -> LazyType:
    return functools.cache(lambda: widest(value.known() for value in arms if value.known))


def known_at(value: Value, node: Node) -> Value:
    """The value as that node gives it. If it is known, that is where the server would encrypt it."""
    return replace(value, origins={id(node): True}, from_server=True) if value.known else value


def container_of(values: Iterable[Value]) -> Value:
    """A row or an array."""
    members = list(values)
    if all(member.is_plain for member in members):
        return PLAIN
    plain = (member for member in members if member.is_plain and not member.is_null)
    loose = any(member.loose for member in members) or any(not member.attribute for member in plain)
    return Value("opaque", loose=loose)


class Field(NamedTuple):
    name: str
    value: Value


@dataclass
class Scope:
    outer: "Scope | None" = None
    fields: list[Field] = field(default_factory=list)
    """What `*` stands for, and what a bare name can mean."""
    tables: dict[str, list[Field]] = field(default_factory=dict)
    queries: dict[str, list[Field] | None] = field(default_factory=dict)
    """Those of a WITH clause. WITH RECURSIVE makes a name visible before its columns are known."""
    reads: int = 0
    """How often one of its own columns has been named."""

    def add(self, name: str, fields: list[Field]) -> None:
        self.fields += fields
        self.tables[name] = fields

    def include(self, other: "Scope") -> None:
        if twice := (self.tables.keys() & other.tables.keys()) - {""}:
            raise _named_twice(min(twice))
        self.fields += other.fields
        self.tables |= other.tables

    def levels(self) -> list["Scope"]:
        return [self, *(self.outer.levels() if self.outer else [])]

    def table(self, *parts: str) -> list[Field]:
        *schema, name = parts
        found = [level.tables[name] for level in self.levels() if name in level.tables]
        if not found:
            raise UnknownName("table", name, f'the statement has no table "{name}" in scope', "", "42P01")
        # A table's name may stand at several levels, and it makes no difference which of those is meant.
        if schema and any(_outline(each) != _outline(found[0]) for each in found[1:]):
            raise _named_twice(name)
        return found[0]

    def column(self, *parts: str) -> Value:
        """An unknown name is refused here: the server's error would come after it had seen the constants."""
        *table, name = parts
        levels = [self.table(*table)] if table else [level.fields for level in self.levels()]
        owners = [level for level in self.levels() if not table or table[-1] in level.tables]
        for owner, fields in zip(owners, levels, strict=False):
            found = [each.value for each in fields if each.name == name]
            if len(found) > 1:
                raise Refused(f'the column "{name}" is ambiguous', "name its table", "42702")
            if found:
                owner.reads += 1
                return found[0]
        if not table and any(name in level.tables for level in self.levels()):
            return container_of(each.value for each in self.table(name))
        if name in _SYSTEM_COLUMNS:
            return PLAIN
        known = (each.name for fields in levels for each in fields)
        hint = did_you_mean(name, known) or ("" if table else "if it is a text, put it in single quotes")
        raise UnknownName("column", name, f'there is no column "{name}"', hint, "42703")


def _outline(fields: list[Field]) -> list[object]:
    return [(name, value.kind, value.columns, value.attribute) for name, value in fields]


def _named_twice(name: str) -> Refused:
    return Refused(f'two tables of the statement are named "{name}"', "give each an alias", "42712")


def renamed(fields: list[Field], names: list[str]) -> list[Field]:
    if len(names) > len(fields):
        raise Refused("an alias has more columns than its table", sqlstate="42P10")
    return [Field(name, each.value) for name, each in zip(names, fields, strict=False)] + fields[len(names) :]
