"""Runs an oracle file's top level, and checks what it defines. Only a worker does this."""

import decimal
import inspect
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType, NoneType
from typing import Any

from opreplay_runtime.errors import BadInput
from opreplay_runtime.messages.oracle_programs_pb2 import FileDescription, OracleFile
from opreplay_runtime.terminal import count, printable

# A file's own name might hide a module that it imports, as decimal.py would.
_MODULE = "opreplay_oracle_file"
# A product of two decimals has up to 76 digits, and so has a sum at their common scale. This leaves room
# for several such steps.
_DECIMAL_PRECISION = 200


def load(file: OracleFile) -> dict[str, Any]:
    """Returns the file's global names."""
    path = os.fsdecode(file.path)
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(path).parent))
    sys.argv = [path]
    decimal.DefaultContext.prec = decimal.getcontext().prec = _DECIMAL_PRECISION
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = path
    exec(compile(file.source, path, "exec"), vars(module))
    return vars(module)


def raised(error: BaseException, file: OracleFile) -> str:
    """Names an exception's type and line. Its message may quote a secret."""
    line = _line_of(error, file)
    return f"raised {type_name(error)}{f' at line {line}' if line else ''}"


def type_name(value: object) -> str:
    """Names its nearest type that a module defines. One made on the spot may be named after a secret."""
    return next(
        each.__name__
        for each in type(value).__mro__
        if getattr(sys.modules.get(each.__module__), each.__name__, None) is each or each is NoneType
    )


def describe(file: OracleFile) -> FileDescription:
    try:
        return _checked(_load_or_explain(file), file)
    except BadInput as error:
        return FileDescription(fault=os.fsencode(error.cause), hint=os.fsencode(error.hint))


def _line_of(error: BaseException, file: OracleFile) -> int | None:
    """The innermost line of the file itself that led to the exception."""
    path = os.fsdecode(file.path)
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == path]
    return lines[-1] if lines else None


def _place(file: OracleFile, line: int | None) -> str:
    return f"{os.fsdecode(file.name)}{f':{line}' if line else ''}"


def _load_or_explain(file: OracleFile) -> dict[str, Any]:
    """This process has seen no call, so an exception's message is safe to show."""
    if b"\0" in file.source:
        raise BadInput(f"{_place(file, None)} is not Python source in UTF-8", "save it as UTF-8")
    try:
        return load(file)
    except BaseException as error:
        line = _line_of(error, file)
        if isinstance(error, SyntaxError) and line is None:
            raise BadInput(f"{_place(file, error.lineno)}: {error.msg}") from None
        raise BadInput(f"{_place(file, line)}: {type(error).__name__}: {printable(str(error))}") from None


def _checked(names: dict[str, Any], file: OracleFile) -> FileDescription:
    sql = names.get("SQL", {})
    if not isinstance(sql, dict) or not all(isinstance(each, str) for pair in sql.items() for each in pair):
        raise BadInput(
            f"{_place(file, None)}: SQL must map operators' names to expressions",
            'write it as SQL = {"my_op": "lpad($1, $2)"}',
        )
    description = FileDescription(sql=sql)
    for name, value in names.items():
        if name in file.operators and callable(value):
            _check_parameters(name, value, file)
            description.operators.append(name)
        elif _is_own_function(value) and not name.startswith("_"):
            description.other_functions.append(name)
    return description


def _is_own_function(value: object) -> bool:
    return inspect.isfunction(value) and value.__module__ == _MODULE


def _check_parameters(name: str, function: Any, file: OracleFile) -> None:
    arity = len(file.operators[name].argument_types)
    try:
        inspect.signature(function).bind(*range(arity))
    except ValueError:
        return  # A function that is written in C need not declare its parameters.
    except TypeError:
        line = function.__code__.co_firstlineno if _is_own_function(function) else None
        raise BadInput(
            f"{_place(file, line)}: {name} must take {count(arity, 'argument')}, as the operator does",
            "give it one parameter for each argument, and return the result",
        ) from None
