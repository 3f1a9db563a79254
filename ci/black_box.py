"""Makes a black box of a bug's fixed version: compiled plainly, and reached only through one C function.

A Python oracle and libFuzzer can then be given the same knowledge of what is right.
"""

import os
import subprocess
from pathlib import Path

from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Operator
from opreplay_runtime.types import Type

CLANG = f"clang-{os.environ.get('OPREPLAY_LLVM', '16')}"

_ENTRY = """\
#include <string.h>
#include "{source}"
int {entry}(const uint8_t **values, const uint32_t *sizes, uint8_t *result, uint32_t *size) {{
{body}
}}
"""

_ORACLE = """\
import ctypes

from opreplay.oracle import OperatorError
from opreplay_runtime.outcomes import STATUSES
from opreplay_runtime.types import Type
from opreplay_runtime.values import LARGEST_TEXT, decode, encode

_right = ctypes.CDLL({library!r}).right
_types, _result_type = [Type(code) for code in {types}], Type({result})
_values, _sizes = (ctypes.c_char_p * len(_types))(), (ctypes.c_uint32 * len(_types))()
_result, _size = ctypes.create_string_buffer(LARGEST_TEXT), (ctypes.c_uint32 * 1)()


def {name}(*arguments):
    for at, type_ in enumerate(_types):
        _values[at] = encoded = encode(type_, arguments[at])
        _sizes[at] = len(encoded)
    if status := _right(_values, _sizes, _result, _size):
        raise OperatorError(STATUSES[status])
    return decode(_result_type, _result[: _size[0]])
"""


def entry_source(source: Path, operator: Operator, entry: str) -> str:
    """C that includes `source`, and defines `entry` to call the operator on encoded values."""
    lines = [_unpacking(at, argument.type) for at, argument in enumerate(operator.arguments)]
    call = f"{operator.name}({''.join(f'a{at}, ' for at in range(len(lines)))}&out)"
    if operator.result.varies_in_length:
        lines += ["op_text_buf out = {result, 0, OP_TEXT_MAX};", f"int status = {call};", "*size = out.len;"]
    else:
        lines += [f"{operator.result.c_type} out = {{0}};", f"int status = {call};"]
        lines.append(f"memcpy(result, &out, *size = {operator.result.size});")
    body = "\n".join(f"    {line}" for line in (*lines, "return status;"))
    return _ENTRY.format(source=source.resolve(), entry=entry, body=body)


def compile_c(source: str, *options: str | Path) -> None:
    flags: list[str | Path] = ["-O1", "-ffp-contract=off", "-fPIC", "-I", installed("include")]
    subprocess.run([CLANG, *flags, *options, "-x", "c", "-"], input=source.encode(), check=True)


def write_oracle(fixed: Path, operator: Operator, folder: Path) -> Path:
    """Leaves the black box in right.so, and returns a Python oracle that asks it."""
    library, oracle = folder.resolve() / "right.so", folder / "oracle.py"
    compile_c(
        entry_source(fixed, operator, "right"),
        "-shared",
        "-Wl,-Bsymbolic",
        "-Wl,--no-as-needed",
        "-lm",
        "-o",
        library,
    )
    types = [int(argument.type) for argument in operator.arguments]
    oracle.write_text(
        _ORACLE.format(library=str(library), types=types, result=int(operator.result), name=operator.name)
    )
    return oracle


def _unpacking(at: int, type_: Type) -> str:
    if type_.varies_in_length:
        return f"op_text a{at} = {{values[{at}], sizes[{at}]}};"
    return f"{type_.c_type} a{at} = {{0}}; memcpy(&a{at}, values[{at}], sizes[{at}]);"
