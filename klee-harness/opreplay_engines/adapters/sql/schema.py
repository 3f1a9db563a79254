"""The functions and types that an extension's scripts leave behind."""

from collections.abc import Sequence
from dataclasses import dataclass, field

CATALOG = "pg_catalog"
DEFAULT_SCHEMA = "public"


@dataclass(eq=False)
class OwnType:
    schema: str
    name: str
    input: "SqlFunction | None" = None
    output: "SqlFunction | None" = None
    base: "SqlType | None" = None
    """What a domain is made of."""
    is_collatable: bool = False


SqlType = OwnType | str
"""Any type that the scripts do not define is its name, as the server spells it: int4, or text[]."""


def type_name(type_: SqlType) -> str:
    return type_ if isinstance(type_, str) else type_.name


@dataclass(eq=False)
class SqlFunction:
    schema: str
    name: str
    argument_types: tuple[SqlType, ...]
    argument_names: tuple[str, ...]
    """Empty for an argument that has none."""
    result: SqlType
    returns_set: bool
    language: str
    symbol: str
    """The C function, if the language is c or internal."""

    def __str__(self) -> str:
        schema = "" if self.schema == DEFAULT_SCHEMA else f"{self.schema}."
        return f"{schema}{self.name}({', '.join(map(type_name, self.argument_types))})"


@dataclass
class Schema:
    """A name here is a sequence of words, as in `oracle.date`."""

    functions: list[SqlFunction] = field(default_factory=list)
    """In the order in which they were first created."""
    types: list[OwnType] = field(default_factory=list)
    search_path: Sequence[str] = (DEFAULT_SCHEMA,)

    def place_of_new(self, name: Sequence[str]) -> tuple[str, str]:
        return self._schemas_for(name)[0], name[-1]

    def own_type(self, name: Sequence[str]) -> OwnType | None:
        found = (each for schema in self._schemas_for(name) for each in self.types if each.schema == schema)
        return next((each for each in found if each.name == name[-1]), None)

    def functions_named(
        self, name: Sequence[str], argument_types: Sequence[SqlType] | None = None
    ) -> list[SqlFunction]:
        """With no types, all overloads."""
        return [
            each
            for schema in self._schemas_for(name)
            for each in self.functions
            if (each.schema, each.name) == (schema, name[-1])
            and (argument_types is None or each.argument_types == tuple(argument_types))
        ]

    def create(self, function: SqlFunction) -> None:
        """One that is replaced keeps its place, and stays its type's input or output function."""
        if earlier := self.functions_named((function.schema, function.name), function.argument_types):
            vars(earlier[0]).update(vars(function))
        else:
            self.functions.append(function)

    def drop_type(self, type_: OwnType) -> None:
        """With the functions that depend on it, without which the server would not have dropped it."""
        self.types.remove(type_)
        self.functions = [each for each in self.functions if type_ not in (each.result, *each.argument_types)]

    def _schemas_for(self, name: Sequence[str]) -> Sequence[str]:
        return name[-2:-1] or self.search_path
