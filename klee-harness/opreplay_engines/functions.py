"""The functions that compiled units define, as their debug information describes them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from opreplay_engines import toolchain


@dataclass(frozen=True)
class CType:
    kind: str
    """void, pointer, other, or the name of a number's type in the table of types, such as int4 or bool.
    C++ adds reference, rvalue, string, string_view and optional."""
    spelling: str
    """As the source has it."""
    is_const: bool
    target: "CType | None"
    """What a pointer points to, a reference refers to, or an optional holds."""

    @classmethod
    def described(cls, entry: dict[str, Any]) -> Self:
        target = cls.described(entry["target"]) if "target" in entry else None
        return cls(entry["kind"], entry["spelling"], entry["const"], target)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: CType


@dataclass(frozen=True)
class Function:
    name: str
    qualified_name: str
    """With its namespaces and classes."""
    symbol: str
    """The linker's name for it. In C that is the name."""
    file: str
    line: int
    is_static: bool
    is_variadic: bool
    parameters: tuple[Parameter, ...]
    result: CType
    signature: dict[str, Any] | None
    """If it is an operator in the convention of operator.h: its arguments and result, as in a manifest."""
    problem: str
    """If it is meant as such an operator but cannot be one: why."""

    @classmethod
    def described(cls, entry: dict[str, Any]) -> Self:
        parameters = (Parameter(each["name"], CType.described(each["type"])) for each in entry["parameters"])
        return cls(
            entry["name"],
            entry["qualified"],
            entry["symbol"],
            entry["file"],
            entry["line"],
            entry["static"],
            entry["variadic"],
            tuple(parameters),
            CType.described(entry["result"]),
            entry.get("signature"),
            entry.get("problem", ""),
        )

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def defined_functions(bitcode: Sequence[Path]) -> tuple[Function, ...]:
    described = json.loads(toolchain.run_instrumenter(["describe", *bitcode], None))
    return tuple(map(Function.described, described))
