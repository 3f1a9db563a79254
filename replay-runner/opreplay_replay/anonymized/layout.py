"""The frame around a log's chunks, which Python writes. anonymized/log.cpp reads it."""

import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

from opreplay_runtime.pack import Pack
from opreplay_runtime.wire import Reader, Writer

MAGIC = b"OPRANON\n"
END_MAGIC = b"OPRAEND\n"
PREAMBLE = struct.Struct("<8sI")
TRAILER = struct.Struct("<Q8s")
SECTION_HEAD = struct.Struct("<cI")
CHECKSUM = struct.Struct("<I")


def section(kind: bytes, body: bytes) -> bytes:
    return SECTION_HEAD.pack(kind, len(body)) + body + CHECKSUM.pack(zlib.crc32(body))


class Holds(IntEnum):
    """What a log has a stand-in for. Only calls keep their positions; the others are numbered from 0."""

    CALLS = 0
    FAILURES = 1
    PATHS = 2


class PackName(NamedTuple):
    digest: str
    build: str

    @classmethod
    def of(cls, pack: Pack) -> Self:
        return cls(pack.digest, pack.build)


@dataclass(frozen=True)
class Header:
    pack: PackName
    reference: PackName | None = None
    seed: int = 0
    holds: Holds = Holds.CALLS

    @property
    def format(self) -> int:
        """The oldest that can hold the log, so that an older opreplay can read all that it understands."""
        return 1 if self.holds is Holds.CALLS else 2

    @classmethod
    def of(cls, pack: Pack, reference: Pack | None, seed: int, holds: Holds = Holds.CALLS) -> Self:
        return cls(PackName.of(pack), PackName.of(reference) if reference else None, seed, holds)

    def __bytes__(self) -> bytes:
        writer = Writer().text(self.pack.digest).text(self.pack.build).byte(self.reference is not None)
        for part in self.reference or ():
            writer.text(part)
        writer.number(self.seed)
        if self.format >= 2:
            writer.byte(self.holds)
        return bytes(writer)


class Extent(NamedTuple):
    """Which calls a chunk holds."""

    first: int
    last: int
    calls: int

    @classmethod
    def of_chunk(cls, chunk: bytes) -> Self:
        reader = Reader(chunk, "chunk")
        return cls(first=reader.number(), last=reader.number(), calls=reader.number())
