"""The elements of an array, in binary."""

import math
import struct
from typing import NamedTuple

from opreplay_database.client.array_texts import MOST_DIMENSIONS
from opreplay_database.proxy.messages import Body, Fatal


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
        if count > MOST_DIMENSIONS or has_null not in (0, 1):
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
