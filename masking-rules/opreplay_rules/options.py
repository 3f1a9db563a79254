"""One table of a rule file, with getters whose errors name the file and the line. None quotes a value."""

import contextlib
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self

from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.textfiles import parse_value
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue, encode

_KEY = r"""(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')"""
_KEYS = rf"{_KEY}(?:\s*\.\s*{_KEY})*"
_STATEMENT = re.compile(rf"\s*(?:\[\[?\s*(?P<header>{_KEYS})\s*\]|(?P<key>{_KEYS})\s*=)")


@dataclass(frozen=True)
class Source:
    path: Path
    text: str = field(repr=False)
    is_shipped: bool = False

    def line_of(self, keys: tuple[str, ...]) -> int:
        """The first line that sets the most of these nested keys. tomllib keeps no positions."""
        wanted = tuple(key.casefold() for key in keys)
        return next(
            (self._lines[wanted[:n]] for n in range(len(keys), 0, -1) if wanted[:n] in self._lines), 1
        )

    @cached_property
    def _lines(self) -> dict[tuple[str, ...], int]:
        lines: dict[tuple[str, ...], int] = {}
        table: tuple[str, ...] = ()
        for number, text in enumerate(self.text.split("\n"), 1):
            if statement := _STATEMENT.match(text):
                table = _split(statement["header"]) if statement["header"] else table
                keys = table + (_split(statement["key"]) if statement["key"] else ())
                for size in range(len(keys)):
                    lines.setdefault(keys[: size + 1], number)
        return lines


def _split(dotted: str) -> tuple[str, ...]:
    keys = []
    with contextlib.suppress(tomllib.TOMLDecodeError):
        table = tomllib.loads(f"{dotted} = 0")
        while isinstance(table, dict):
            ((key, table),) = table.items()
            keys.append(key.strip().casefold())
    return tuple(keys)


def encode_value(type_: Type, value: object) -> bytes:
    """A TOML value as a value of this type. Raises BadValue."""
    if isinstance(value, str):
        return parse_value(type_, value)
    if type_.is_instant and isinstance(value, date):
        return parse_value(type_, value.isoformat())
    if type_.is_moment and isinstance(value, int):
        raise BadValue(f"is not a {type_} such as 2024-01-31")
    whole = isinstance(value, Decimal) and value.is_finite() and value.adjusted() < 40 and value == int(value)
    if type_.is_integer and isinstance(value, Decimal) and whole:
        value = int(value)
    return encode(type_, value)


@dataclass(frozen=True)
class Options:
    table: Mapping[str, Any]
    """With its keys in lower case."""
    source: Source
    keys: tuple[str, ...] = ()
    """Where the table is in its file."""

    def __contains__(self, key: str) -> bool:
        return key in self.table

    def place(self, *keys: str) -> str:
        return f"{self.source.path}:{self.source.line_of(self.keys + keys)}"

    def fail(self, key: str | None, cause: str, hint: str = "") -> NoReturn:
        raise BadInput(f"{self.place(*filter(None, [key]))}: {cause}", hint)

    def nested(self, table: object, *keys: str) -> Self:
        inner = replace(self, table={}, keys=self.keys + keys)
        if not isinstance(table, dict):
            inner.fail(None, f'"{keys[-1]}" must be a table of keys and values')
        folded: dict[str, Any] = {}
        for key, value in table.items():
            if key.strip().casefold() in folded:
                inner.fail(key, f'"{key}" is set twice', "letter case does not count in names")
            folded[key.strip().casefold()] = value
        return replace(inner, table=folded)

    def child(self, key: str) -> Self:
        return self.nested(self.table.get(key, {}), key)

    def only(self, known: Collection[str], hints: Mapping[str, str] | None = None) -> None:
        for key in self.table:
            if key not in known:
                hint = (hints or {}).get(key) or did_you_mean(key, known)
                self.fail(key, f'unknown key "{key}"', hint or f"the keys here are {', '.join(known)}")

    def required(self, key: str) -> Any:
        if key not in self.table:
            self.fail(None, f'this rule needs the key "{key}"')
        return self.table[key]

    def count(self, key: str, default: int = 0, least: int = 0) -> int:
        value = self.table.get(key, default)
        if type(value) is not int or not least <= value < 1 << 32:
            self.fail(key, f"{key} must be a whole number from {least} to {(1 << 32) - 1}, without quotes")
        return value

    def number(self, key: str, default: float | None = None, most: float = 1e308) -> float:
        value = self.required(key) if default is None else self.table.get(key, default)
        if type(value) not in (int, float, Decimal) or not 0 <= float(Decimal(value)) <= most:
            limit = f"from 0 to {most:g}" if most < 1e308 else "of at least 0"
            self.fail(key, f"{key} must be a number {limit}, without quotes")
        return float(value)

    def flag(self, key: str) -> bool:
        value = self.table.get(key, False)
        if not isinstance(value, bool):
            self.fail(key, f"{key} must be true or false, without quotes")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        value = self.required(key) if default is None else self.table.get(key, default)
        if not isinstance(value, str) or "\0" in value:
            self.fail(key, f"{key} must be a text in quotes")
        return value

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        word = self.text(key, default).strip().lower()
        if word not in choices:
            hint = did_you_mean(word, choices) or f"choose from {', '.join(choices)}"
            self.fail(key, f'unknown {key} "{word}"', hint)
        return word

    def items(self, key: str) -> list[Any]:
        """A list, of which a single item may stand without brackets."""
        value = self.table.get(key, [])
        return value if isinstance(value, list) else [value]

    def value(self, key: str, type_: Type) -> bytes:
        try:
            return encode_value(type_, self.required(key))
        except BadValue as error:
            self.fail(key, f"{key} does not fit {type_}: it {error}")

    def path(self, name: str) -> Path:
        return self.source.path.parent / name
