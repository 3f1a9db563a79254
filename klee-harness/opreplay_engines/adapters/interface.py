"""An adapter makes operators of the functions of one calling convention.

A build asks each adapter twice. Before anything is compiled, `support` says what the sources need. Once they
are compiled, `wrap` is shown their functions, and answers with C in the convention of operator.h. For
`int twice(int a)` that could be

    op_status op_export_twice(int32_t a, int32_t *out) { *out = twice(a); return OP_OK; }

and `Adapted("twice", symbol="op_export_twice", function="twice")`. Wrappers and support code are
instrumented like the user's own, and the pack keeps them, but its digest leaves them out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from opreplay_engines.functions import Function
from opreplay_engines.units import Language


@dataclass(frozen=True)
class Support:
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Searched for headers, after the user's. The pack keeps what is used of each, in opr_support/NAME/."""
    units: tuple[Path, ...] = ()
    """C or C++ files in those folders. What no operator reaches is dropped, and a user's definition wins."""
    flags: Mapping[Language, tuple[str, ...]] = field(default_factory=dict)
    """For every unit of that language. They name no path, since the pack keeps them."""
    roots: tuple[str, ...] = ()
    """Symbols to keep although nothing refers to them, for the instrumenter to call."""


@dataclass(frozen=True)
class Program:
    """The user's units, compiled."""

    folder: Path
    """The pack's src/, to which the paths in the options are relative."""
    functions: tuple[Function, ...]
    """Those that they define."""


@dataclass(frozen=True)
class Adapted:
    name: str
    """The operator's, which must be a C identifier."""
    symbol: str
    """Of a non-static function that returns op_status. Its parameters give the operator's signature."""
    function: str
    """The symbol of the user's function behind it, which gives the operator's file and line."""
    is_optional: bool = False
    """Whether it is skipped, in place of failing the build, if it reaches something missing or refused."""
    convention: str = ""
    """How the user's function is called, if the user may want to check that. `build` prints it."""


@dataclass(frozen=True)
class Wrapping:
    operators: tuple[Adapted, ...] = ()
    source: str = ""
    """C. It may include operator.h, system headers, and headers that a user's or a support unit includes."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """For each operator that the adapter itself left out, the reason."""
    refused: tuple[str, ...] = ()
    """Errors, each as "FILE:LINE: why". They are reported together with the build's others."""
    initializers: tuple[str, ...] = ()
    """Symbols of functions `void f(void)`, to run in this order after the constructors."""
    cxx_source: str = ""
    """More wrappers, in C++. Their symbols are `extern "C"`."""


class Adapter(Protocol):
    name: str

    def support(self) -> Support: ...

    def wrap(self, program: Program) -> Wrapping: ...
