"""Files of calls: JSON Lines, or a CSV table of one operator's arguments. No message quotes a value."""

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, cast

from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.labels import CONSTANT, BadLabel, Label
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.textfiles import Column, CsvOptions, read_lines, read_table
from opreplay_runtime.values import BadValue, encode

_KEYS = ("op", "args", "columns")
_KEYS_OF_SHOW = ("call", "outcome")
_EXAMPLE = 'a call looks like {"op": "int4_lt", "args": [1, 2], "columns": ["t.a", "t.b"]}'


class Call(NamedTuple):
    operator: Operator
    arguments: tuple[bytes, ...]
    """In the value encoding."""
    labels: tuple[str, ...]
    line: int


def read_calls(
    path: Path,
    pack: Pack,
    *,
    op: str | None = None,
    labels: Sequence[str | None] = (),
    options: CsvOptions | None = None,
) -> Iterator[Call]:
    """Streams JSON Lines; or, given `op`, a CSV table whose header has each argument's name or label."""
    if op is not None:
        return _from_table(path, _operator(pack, op), labels, options)
    if labels:
        raise BadInput("labels apply to a CSV file", 'give --op too, or put "columns" in each line')
    return _from_json_lines(path, pack, options)


def _operator(pack: Pack, name: str) -> Operator:
    return pack.operators.get(name) or pack.operators.get(name.strip().lower()) or pack.operator(name)


def _labels(operator: Operator, given: Sequence[object]) -> tuple[str, ...]:
    arity = len(operator.arguments)
    if len(given) > arity:
        raise BadInput(f"there are more labels than the {arity} arguments of {operator.name}")
    labels = []
    for argument, label in zip_longest(operator.arguments, given):
        try:
            if not isinstance(label, str | None):
                raise BadLabel("is neither a string nor null")
            labels.append(CONSTANT if label is None else str(Label.parse(label.strip())))
        except BadLabel as error:
            raise BadInput(f'the label of argument "{argument.name}" {error}') from None
    return tuple(labels)


def _from_table(
    path: Path, operator: Operator, given: Sequence[str | None], options: CsvOptions | None
) -> Iterator[Call]:
    labels = _labels(operator, given)
    if not labels:
        raise BadInput(f"{operator.name} takes no arguments, so its calls make no table", "use JSON Lines")
    columns = [
        Column(argument.name, argument.type, aliases=(label, label.rpartition(".")[2]))
        for argument, label in zip(operator.arguments, labels, strict=True)
    ]
    for line, values in read_table(path, columns, options).rows:
        yield Call(operator, cast(tuple[bytes, ...], tuple(values)), labels, line)


def _from_json_lines(path: Path, pack: Pack, options: CsvOptions | None) -> Iterator[Call]:
    # Decimal keeps every digit of a number, and its scale.
    decode = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_object).decode
    known: dict[tuple[Any, ...], tuple[Operator, tuple[str, ...]]] = {}
    for number, line in read_lines(path, options.encoding if options else None):
        # Each of several joined files may begin with a byte-order mark.
        line = line.lstrip("\ufeff")
        if line.isspace() or not line:
            continue
        try:
            name, values, columns = _fields(decode(line))
            key = (name, *columns)
            if key not in known:
                operator = _operator(pack, name)
                known[key] = operator, _labels(operator, columns)
            operator, labels = known[key]
            call = Call(operator, _arguments(operator, values), labels, number)
        except BadInput as error:
            raise BadInput(f"{path}:{number}: {error.cause}", error.hint) from None
        except json.JSONDecodeError as error:
            # Only the commands that can read a table have options for one.
            may_be_table = options is not None and line.lstrip()[:1] not in "[{"
            hint = "for a CSV file, name the operator with --op" if may_be_table else _EXAMPLE
            raise BadInput(
                f"{path}:{number}: the line is not one JSON object (at character {error.pos + 1})", hint
            ) from None
        except (RecursionError, ValueError, ArithmeticError, TypeError):
            raise BadInput(
                f"{path}:{number}: the line has too long a number, or nests too deeply", _EXAMPLE
            ) from None
        yield call


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {key.lower(): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise BadInput("a key is repeated")
    return fields


def _fields(call: object) -> tuple[str, list[Any], list[Any]]:
    if not isinstance(call, dict):
        raise BadInput("the line is not a JSON object", _EXAMPLE)
    # A misspelt "columns" would silently turn every argument into a constant.
    for key in call:
        if key not in _KEYS and key not in _KEYS_OF_SHOW:
            raise BadInput('a key is not "op", "args" or "columns"', did_you_mean(key, _KEYS) or _EXAMPLE)
    name, values, columns = call.get("op"), call.get("args"), call.get("columns")
    if not isinstance(name, str):
        raise BadInput('"op" is missing or is not a string', _EXAMPLE)
    if not isinstance(values, list):
        raise BadInput('"args" is missing or is not a list', _EXAMPLE)
    if columns is not None and not isinstance(columns, list):
        raise BadInput('"columns" is not a list', _EXAMPLE)
    return name, values, columns or []


def _arguments(operator: Operator, values: list[Any]) -> tuple[bytes, ...]:
    if len(values) != len(operator.arguments):
        names = ", ".join(argument.name for argument in operator.arguments)
        raise BadInput(f"{operator.name} takes ({names}), but the line has {len(values)} arguments")
    encoded = []
    for argument, value in zip(operator.arguments, values, strict=True):
        try:
            encoded.append(encode(argument.type, value))
        except BadValue as error:
            raise BadInput(f'argument "{argument.name}" of {operator.name} {error}') from None
    return tuple(encoded)
