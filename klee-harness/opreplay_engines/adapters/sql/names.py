"""Operators have no schemas and no overloads, so some functions need a longer name than SQL gives them.

Names are given in the order of the scripts, and whether a function is skipped plays no part. So neither an
upgrade script that adds functions nor a later opreplay that skips fewer changes a name.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from opreplay_engines.adapters.sql.schema import SqlFunction, type_name

# What the C of a wrapper cannot use for a parameter.
_RESERVED = re.compile(
    "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|inline|int|long"
    "|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile"
    r"|while|asm|typeof|bool|true|false|linux|unix|offsetof|\w*_t"
)


def operator_names(functions: Sequence[SqlFunction]) -> dict[str, SqlFunction]:
    first_schemas: dict[str, str] = {}
    named: dict[str, SqlFunction] = {}
    for function in functions:
        is_of_first = first_schemas.setdefault(function.name, function.schema) == function.schema
        stem = function.name if is_of_first else f"{function.schema}_{function.name}"
        named[next(name for name in _choices(stem, function) if name not in named)] = function
    return named


def _choices(stem: str, function: SqlFunction) -> Iterator[str]:
    yield _identifier(stem)
    types = [type_name(each).replace("[]", "_array") for each in function.argument_types]
    typed = _identifier("_".join([stem, *(types or ["void"])]))
    yield typed
    yield from (f"{typed}_{number}" for number in count(2))


def _identifier(name: str) -> str:
    """SQL allows any character in a quoted name."""
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)


def argument_names(function: SqlFunction) -> list[str]:
    """SQL's, where C can have them."""
    names: list[str] = []
    for position, given in enumerate(function.argument_names, 1):
        name = given if re.fullmatch(r"(?!op_)[a-z][a-z0-9_]*", given) else f"argument{position}"
        while _RESERVED.fullmatch(name) or name in names:
            name += "_"
        names.append(name)
    return names
