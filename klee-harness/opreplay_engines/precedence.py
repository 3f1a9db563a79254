"""A user's names go before those that opreplay has taken since its first release.

A shipped unit gives way by a macro that renames the word in it, so the shipped operators still call one
another. One that calls a library function whose name the user has taken then lacks it, and is skipped.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from opreplay_engines import toolchain
from opreplay_engines.functions import defined_functions
from opreplay_runtime.shipped import FIRST_OPERATORS

DISPLACED = "op_displaced_"
"""The prefix of a name that has given way."""
OWN_UNIT = "OP_OWN_UNIT"
"""The macro that is defined in a user's units."""

_LATER_TYPES = ("op_bytea", "op_bytea_buf", "op_timestamptz", "op_uuid")


def renaming_flags(
    folder: Path, shipped: Mapping[Path, Path], own: Sequence[Path], *, exports: bool
) -> dict[Path, dict[str, str]]:
    """By shipped unit, and by the name that it gives up. It takes those units' bitcode, and the user's."""
    taken = set(toolchain.external_symbols(own))
    if exports:
        # A static function may be exported, and is then found by its symbol.
        taken |= {each.symbol for each in defined_functions(own)}
    taken -= FIRST_OPERATORS
    operators = taken.intersection(toolchain.external_symbols(list(shipped.values())))
    renamings = {}
    for unit, bitcode in shipped.items():
        called = taken.intersection(re.findall(r"(\w+)\(", (folder / unit).read_text(errors="replace")))
        if not (operators or called or exports):
            continue
        defined = {each.symbol for each in defined_functions([bitcode])}
        names = operators & {*defined, *toolchain.external_symbols([bitcode], "--undefined-only")}
        if exports:
            names |= taken & defined
        flags = {name: f"-D{name}={DISPLACED}{name}" for name in sorted(names)}
        # The first operators have always called a user's function in the place of the library's.
        if defined.isdisjoint(FIRST_OPERATORS):
            # Only calls are renamed, since the library's headers make other words of these names.
            library = sorted(called - defined - names)
            flags |= {name: f"-D{name}(...)={DISPLACED}{name}(__VA_ARGS__)" for name in library}
        if flags:
            renamings[unit] = flags
    return renamings


def explained(refusal: str) -> str:
    """The instrumenter knows only that the renamed function is missing."""
    return re.sub(
        rf"{DISPLACED}(\w+) is not defined", r"it calls \1, and your sources have that name", refusal
    )


def own_types(files: Mapping[Path, bytes]) -> bytes:
    """What operator.h needs at its end if these files declare a type that it has come to declare too."""
    text = b"".join(files.values())
    renamings = "".join(
        f"#define {name} own_{name}\n"
        for name in _LATER_TYPES
        if re.search(rb"(?:\btypedef\b[^;{}]*|\}\s*)\b%b\s*(?:\[\w*\]\s*)?;" % name.encode(), text)
    )
    return f"#ifdef {OWN_UNIT}\n{renamings}#endif\n".encode() if renamings else b""
