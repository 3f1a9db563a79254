"""One stand-in as an anonymized log holds it: the twin of anonymized/entry.hpp."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from opreplay_runtime import values
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.types import Type
from opreplay_runtime.wire import Reader

MOST_ARGUMENTS = 8
_C_NAME = re.compile(r"[\w$]+", re.ASCII)


class Mark(IntEnum):
    """Where a byte of a text, or the whole of any other value, came from."""

    HIDDEN = 0
    PUBLIC = 1
    KEPT = 2
    MASKED = 3


@dataclass(frozen=True, slots=True)
class Argument:
    type: Type
    encoded: bytes
    column: str
    rule: str
    marks: bytes
    """One Mark for each byte of a text; one for any other value."""

    @property
    def value(self) -> values.Json:
        return values.decode(self.type, self.encoded)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        type_ = _read_type(reader)
        encoded = _read_encoded(reader, type_)
        column, rule = reader.text(), reader.text()
        marks = reader.raw(len(encoded) if type_ is Type.TEXT else 1)
        if max(marks, default=0) > Mark.MASKED:
            reader.fail("holds an unknown mark")
        return cls(type_, encoded, column, rule, marks)


@dataclass(frozen=True, slots=True)
class Behaviour:
    """What one pack did with the stand-in."""

    outcome: Outcome
    path: int
    """The digest of the path."""
    decisions: int
    leaked: int
    result: values.Json | None

    @property
    def ending(self) -> tuple[str, str]:
        """Equal for two behaviours unless they disagree. Unlike ==, it tells -0.0 from 0.0."""
        return self.outcome.name, repr(self.result)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        outcome, path = Outcome.read(reader), int.from_bytes(reader.raw(8), "little")
        decisions, leaked = reader.number(), reader.number()
        type_, left_out = _read_type(reader), reader.byte()
        if outcome.has_result and not left_out:
            return cls(outcome, path, decisions, leaked, values.decode(type_, _read_encoded(reader, type_)))
        if left_out > 1 or reader.blob():
            reader.fail("holds a result where there can be none")
        return cls(outcome, path, decisions, leaked, None)


@dataclass(frozen=True, slots=True)
class Entry:
    op: str
    arguments: tuple[Argument, ...]
    recorded: Behaviour
    reference: Behaviour | None = None
    disagree: bool = False

    @property
    def args(self) -> list[values.Json]:
        return [argument.value for argument in self.arguments]

    @classmethod
    def parse(cls, serialized: bytes) -> Self:
        reader = Reader(serialized, "stand-in")
        op, arity = reader.text(), reader.number()
        if not _C_NAME.fullmatch(op):
            reader.fail("has an operator whose name is not a C name")
        if arity > MOST_ARGUMENTS:
            reader.fail("has too many arguments")
        arguments = tuple(Argument.read(reader) for _ in range(arity))
        recorded, compared = Behaviour.read(reader), reader.number()
        reference = Behaviour.read(reader) if compared else None
        if compared > 2 or not reader.done():
            reader.fail("has bytes left over")
        return cls(op, arguments, recorded, reference, compared == 2)


def _read_type(reader: Reader) -> Type:
    try:
        return Type(reader.byte())
    except ValueError:
        reader.fail("names an unknown type")


def _read_encoded(reader: Reader, type_: Type) -> bytes:
    encoded = reader.blob()
    try:
        values.encode(type_, encoded if type_ is Type.TEXT else values.decode(type_, encoded))
        if type_ is Type.BOOL and encoded > b"\1":
            raise ValueError
    except ValueError:
        reader.fail("holds a value that does not fit its type")
    return encoded
