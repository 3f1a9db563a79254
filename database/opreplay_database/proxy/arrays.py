"""The elements of an array, in either format."""

import math
import re
import struct
from typing import NamedTuple

from opreplay_database.client.refusal import Refused
from opreplay_database.proxy.messages import Body, Fatal

_MOST_DIMENSIONS = 6
_BOUNDS = re.compile(r"\s*((?:\[(?:[+-]?\d{1,10}:)?[+-]?\d{1,10}\]\s*)+)=", re.ASCII)
_TOKEN = re.compile(
    r'\s*+(?:([{},])|"((?:[^"\\]|\\.)*+)"|((?:\s*+(?:[^\s{},"\\]|\\.))++))\s*+', re.ASCII | re.DOTALL
)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


class BinaryArray(NamedTuple):
    element: int
    dimensions: list[tuple[int, int]]
    """The length of each, and its first index."""
    cells: list[bytes | None]
    has_null: bool = False

    def write(self) -> bytes:
        has_null = self.has_null or None in self.cells
        header = struct.pack("!iiI", len(self.dimensions), has_null, self.element)
        bounds = (struct.pack("!ii", *each) for each in self.dimensions)
        return b"".join((header, *bounds, *map(with_length, self.cells)))


def with_length(cell: bytes | None) -> bytes:
    return b"\xff\xff\xff\xff" if cell is None else len(cell).to_bytes(4) + cell


def next_cell(body: Body) -> bytes | None:
    size = body.int32()
    return None if size == -1 else body.raw(size)


def from_binary(data: bytes) -> BinaryArray | None:
    """None if it is no array."""
    body = Body(data)
    try:
        count, has_null, element = struct.unpack("!IiI", body.raw(12))
        if count > _MOST_DIMENSIONS or has_null not in (0, 1):
            return None
        dimensions = [(body.int32(), body.int32()) for _ in range(count)]
        if any(length < 0 for length, _ in dimensions):
            return None
        cells = [
            next_cell(body) for _ in range(math.prod(length for length, _ in dimensions) if count else 0)
        ]
        body.end()
    except Fatal:
        return None
    return BinaryArray(element, dimensions, cells, bool(has_null))


def from_text(text: str) -> list[str | None]:
    bounds = _BOUNDS.match(text)
    at = bounds.end() if bounds else 0
    elements: list[str | None] = []
    # The text with an x for each element, such as {{x,x},{x,x}}.
    marks: list[str] = []
    while token := _TOKEN.match(text, at):
        mark, quoted, bare = token.groups()
        at = token.end()
        marks.append(mark or "x")
        if not mark:
            elements.append(None if bare and bare.upper() == "NULL" else _ESCAPED.sub(r"\1", bare or quoted))
    lengths = _lengths("".join(marks)) if at == len(text) else None
    if bounds:
        declared = re.findall(r"\[(?:([^:\]]+):)?([^\]]+)", bounds[1])
        lengths = (
            lengths if lengths == [int(last) - int(first or 1) + 1 for first, last in declared] else None
        )
    if lengths is None:
        raise Refused("a value is not a valid array", sqlstate="22P02")
    return elements


def _lengths(shape: str) -> list[int] | None:
    """Of the dimensions, if all parts of each level are alike."""
    if shape == "{}":
        return []
    lengths: list[int] = []
    while len(lengths) < _MOST_DIMENSIONS and (innermost := re.search(r"\{x(?:,x)*+\}", shape)):
        if "x" in shape.replace(innermost[0], ""):
            return None
        lengths.insert(0, innermost[0].count("x"))
        shape = shape.replace(innermost[0], "x")
    return lengths if shape == "x" and lengths else None
