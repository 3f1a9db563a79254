"""The messages of PostgreSQL's protocol, version 3. Reading is safe on hostile input, and quotes none of it.

A message is a letter, its length and a body. Names and texts stay bytes here, since their encoding is the
session's.
"""

import functools
import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

_UINT16, _INT32 = struct.Struct("!H"), struct.Struct("!i")
_COLUMN = struct.Struct("!IhIhih")
_NULL = _INT32.pack(-1)

TEXT, BINARY = 0, 1

# A driver sends the same few names and formats with nearly every statement.
_remembered = functools.lru_cache(maxsize=64)


class Fatal(Exception):
    """Ends the connection, after the application has been told why."""

    def __init__(self, cause: str, sqlstate: str = "08P01", hint: str = "") -> None:
        super().__init__(cause)
        self.cause, self.sqlstate, self.hint = cause, sqlstate, hint


class Message(NamedTuple):
    kind: bytes
    body: bytes


def message(kind: bytes, body: bytes = b"") -> bytes:
    return kind + _INT32.pack(len(body) + 4) + body


SYNC, FLUSH = message(b"S"), message(b"H")


def _malformed(what: str) -> Fatal:
    return Fatal(f"a message is malformed: {what}")


@_remembered
def _layout(count: int, code: str) -> struct.Struct:
    return struct.Struct(f"!{count}{code}")


class Body:
    """Reads a message's body from left to right."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def raw(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if size < 0 or self._at > len(self._data):
            raise _malformed("it ends too early")
        return self._data[start : self._at]

    def count(self) -> int:
        return int.from_bytes(self.raw(2))

    def int32(self) -> int:
        return int.from_bytes(self.raw(4), signed=True)

    def numbers(self, code: str) -> tuple[int, ...]:
        """A count, and that many numbers of this code of `struct`."""
        layout = _layout(self.count(), code)
        return layout.unpack(self.raw(layout.size))

    def string(self) -> bytes:
        start, end = self._at, self._data.find(b"\0", self._at)
        if end < 0:
            raise _malformed("a string has no end")
        self._at = end + 1
        return self._data[start:end]

    def values(self) -> list[bytes | None]:
        """The parameters of Bind, or the cells of a row."""
        count, data, at = self.count(), self._data, self._at
        values: list[bytes | None] = []
        try:
            for _ in range(count):
                (size,) = _INT32.unpack_from(data, at)
                at += 4
                if size >= 0:
                    values.append(data[at : at + size])
                    at += size
                elif size == -1:
                    values.append(None)
                else:
                    raise _malformed("a value has a negative length")
        except struct.error:
            raise _malformed("it ends too early") from None
        if at > len(data):
            raise _malformed("it ends too early")
        self._at = at
        return values

    def end(self) -> None:
        if self._at != len(self._data):
            raise _malformed("it has bytes after its end")


def numbers(code: str, values: Sequence[int]) -> bytes:
    return _UINT16.pack(len(values)) + _layout(len(values), code).pack(*values)


def values(cells: Sequence[bytes | None]) -> bytes:
    parts = [_NULL if cell is None else _INT32.pack(len(cell)) + cell for cell in cells]
    return _UINT16.pack(len(cells)) + b"".join(parts)


def read_query(data: bytes) -> bytes:
    body = Body(data)
    text = body.string()
    body.end()
    return text


def query(text: bytes) -> bytes:
    return message(b"Q", text + b"\0")


class Parse(NamedTuple):
    name: bytes
    text: bytes
    types: tuple[int, ...] = ()

    @classmethod
    def read(cls, data: bytes) -> Self:
        body = Body(data)
        parsed = cls(body.string(), body.string(), body.numbers("I"))
        body.end()
        return parsed

    def write(self) -> bytes:
        return message(b"P", b"%s\0%s\0%s" % (self.name, self.text, numbers("I", self.types)))


class Bind(NamedTuple):
    portal: bytes
    statement: bytes
    formats: Sequence[int]
    """One for each value."""
    values: Sequence[bytes | None]
    result_formats: Sequence[int] = ()

    @classmethod
    def read(cls, data: bytes) -> Self:
        body = Body(data)
        portal, statement, formats, given = body.string(), body.string(), body.numbers("h"), body.values()
        result_formats = body.numbers("h")
        body.end()
        if len(formats) <= 1:
            formats = (formats or (TEXT,)) * len(given)
        if len(formats) != len(given) or not {*formats, *result_formats} <= {TEXT, BINARY}:
            raise _malformed("its formats do not fit its values")
        return cls(portal, statement, formats, given, result_formats)

    def write(self) -> bytes:
        rest = numbers("h", self.formats) + values(self.values) + numbers("h", self.result_formats)
        return message(b"B", b"%s\0%s\0%s" % (self.portal, self.statement, rest))


class Target(NamedTuple):
    """What Describe or Close is about."""

    is_portal: bool
    name: bytes

    @classmethod
    @_remembered
    def read(cls, data: bytes) -> Self:
        body = Body(data)
        kind, name = body.raw(1), body.string()
        body.end()
        if kind not in (b"P", b"S"):
            raise _malformed("it names neither a statement nor a portal")
        return cls(kind == b"P", name)

    @_remembered
    def describe(self) -> bytes:
        return message(b"D", self._body())

    def close(self) -> bytes:
        return message(b"C", self._body())

    def _body(self) -> bytes:
        return b"%s%s\0" % (b"P" if self.is_portal else b"S", self.name)


class Execute(NamedTuple):
    portal: bytes
    most_rows: int = 0

    @classmethod
    @_remembered
    def read(cls, data: bytes) -> Self:
        body = Body(data)
        parsed = cls(body.string(), body.int32())
        body.end()
        return parsed

    def write(self) -> bytes:
        return message(b"E", self.portal + b"\0" + _INT32.pack(self.most_rows))


class Column(NamedTuple):
    name: bytes
    table: int
    number: int
    type: int
    size: int
    modifier: int
    format: int


def read_columns(data: bytes) -> list[Column]:
    body = Body(data)
    return [Column(body.string(), *_COLUMN.unpack(body.raw(_COLUMN.size))) for _ in range(body.count())]


def write_columns(columns: Sequence[Column]) -> bytes:
    described = (column.name + b"\0" + _COLUMN.pack(*column[1:]) for column in columns)
    return message(b"T", _UINT16.pack(len(columns)) + b"".join(described))


def read_fields(data: bytes) -> dict[bytes, bytes]:
    """Of an error or a notice, by their letters."""
    return {field[:1]: field[1:] for field in data.split(b"\0") if field}


def write_fields(kind: bytes, fields: Mapping[bytes, bytes]) -> bytes:
    return message(kind, b"".join(letter + text + b"\0" for letter, text in fields.items()) + b"\0")


def error_fields(severity: str, sqlstate: str, cause: str, hint: str, encoding: str) -> dict[bytes, bytes]:
    texts = {b"S": severity, b"V": severity, b"C": sqlstate, b"M": cause, b"H": hint}
    return {
        letter: text.encode(encoding, "replace").replace(b"\0", b"") for letter, text in texts.items() if text
    }
