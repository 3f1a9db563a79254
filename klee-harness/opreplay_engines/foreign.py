"""Sources that are not C or C++: LLVM bitcode, and files of other types, which are refused."""

import json
from collections.abc import Sequence
from pathlib import Path

from opreplay_engines import toolchain
from opreplay_engines.units import Language, language_of
from opreplay_runtime.errors import BadInput

_TYPES = "a source is C (.c), C++ (.cc, .cpp, .cxx) or LLVM bitcode (.bc)"
_BITCODE_STARTS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_COMPILED_STARTS = (b"\x7fELF", b"!<arch>\n")


def refuse_other_types(path: Path, flags: Sequence[str]) -> None:
    """A file with an unknown suffix is still taken if it compiles as C with these flags."""
    with path.open("rb") as file:
        start = file.read(max(map(len, _COMPILED_STARTS)))
    is_bitcode = start.startswith(_BITCODE_STARTS)
    if start.startswith(_COMPILED_STARTS):
        raise BadInput(f"{path} is machine code, which cannot be traced", _TYPES)
    if language_of(path) == Language.BITCODE:
        if not is_bitcode:
            raise BadInput(f"{path} is not LLVM bitcode", _how_to_compile())
        _inspect(path)
    elif is_bitcode:
        raise BadInput(f"{path} is LLVM bitcode, but is not named so", "end its name in .bc")
    elif language_of(path) == Language.C and path.suffix != ".c" and not toolchain.is_c(path, flags):
        hints = {
            ".sql": "give an extension's script with --sql",
            ".ll": f"make bitcode of it with `llvm-as-{toolchain.llvm_version()}`",
        }
        raise BadInput(
            f"{path} is of a type that cannot be built, and does not compile as C",
            hints.get(path.suffix, _TYPES),
        )


def bitcode_warnings(units: Sequence[Path], folder: Path) -> list[str]:
    warnings = []
    for unit in units:
        if language_of(unit) != Language.BITCODE:
            continue
        found = _inspect(folder / unit)
        if not found["has_types"]:
            warnings.append(
                f"{unit} has no types in its debug information, so none of its functions can be an operator; "
                "compile it with -g"
            )
        if found["is_optimized"]:
            warnings.append(
                f"{unit} is optimized, so branches may be gone and its arithmetic is not checked; "
                "compile it with -O0"
            )
    return warnings


def _inspect(path: Path) -> dict[str, bool]:
    try:
        found: dict[str, bool] = json.loads(
            toolchain.run_instrumenter(["inspect", path], None, f"{path} cannot be used")
        )
    except BadInput as error:
        raise BadInput(error.cause, _how_to_compile()) from None
    return found


def _how_to_compile() -> str:
    return f"make it with `clang-{toolchain.llvm_version()} -O0 -g -c -emit-llvm`"
