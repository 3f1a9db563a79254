"""What the writer and the reader agree on."""

import struct
import zlib
from dataclasses import dataclass
from typing import NamedTuple, Self

from opreplay_runtime.pack import Pack
from opreplay_runtime.wire import Reader, Writer

FORMAT = 1
MAGIC = b"OPRANON\n"
END_MAGIC = b"OPRAEND\n"
PREAMBLE = struct.Struct("<8sI")
TRAILER = struct.Struct("<Q8s")
SECTION_HEAD = struct.Struct("<cI")
CHECKSUM = struct.Struct("<I")

LARGEST_CHUNK = 256 << 20
LARGEST_SECTION = LARGEST_CHUNK + (2 << 20)
MOST_CALLS = 1 << 22
MOST_ENTRIES = 1 << 20
POSITIONS = 1 << 62


def section(kind: bytes, body: bytes) -> bytes:
    return SECTION_HEAD.pack(kind, len(body)) + body + CHECKSUM.pack(zlib.crc32(body))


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

    @classmethod
    def of(cls, pack: Pack, reference: Pack | None, seed: int) -> Self:
        return cls(PackName.of(pack), PackName.of(reference) if reference else None, seed)

    def __bytes__(self) -> bytes:
        writer = Writer().text(self.pack.digest).text(self.pack.build).byte(self.reference is not None)
        for part in self.reference or ():
            writer.text(part)
        return bytes(writer.number(self.seed))

    @classmethod
    def read(cls, reader: Reader) -> Self:
        pack = PackName(reader.text(), reader.text())
        reference = PackName(reader.text(), reader.text()) if reader.number() else None
        return cls(pack, reference, reader.number())


class Extent(NamedTuple):
    """Which calls a chunk holds."""

    first: int
    last: int
    calls: int

    @classmethod
    def read(cls, reader: Reader) -> Self:
        first, last, calls = reader.number(), reader.number(), reader.number()
        if not (0 < calls <= MOST_CALLS and first + calls - 1 <= last < POSITIONS):
            reader.fail("holds an impossible range of calls")
        return cls(first, last, calls)
