"""Reads single calls of an anonymized log. Whatever touches every call belongs in the native runner."""

import bisect
import contextlib
import functools
import itertools
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import zstandard

from opreplay_replay.anonymized import layout
from opreplay_replay.anonymized.entry import Entry
from opreplay_replay.anonymized.layout import CHECKSUM, PREAMBLE, SECTION_HEAD, TRAILER, Extent, Header
from opreplay_runtime.errors import BadInput, CheckFailed, require_format
from opreplay_runtime.wire import Reader

COPY_AGAIN = "get a whole copy from the data's owner"


class Call(NamedTuple):
    position: int
    entry: Entry


class AnonymizedLog:
    """Safe on hostile input: a cut or damaged file raises CheckFailed, and any other file BadInput."""

    def __init__(self, path: Path, name: str = "") -> None:
        self.path = path
        self.name = name or str(path)
        size = path.stat().st_size
        if not path.is_file() or size < PREAMBLE.size or self._read(0, len(layout.MAGIC)) != layout.MAGIC:
            raise BadInput(f"{self.name} is not an anonymized log", "make one with `opreplay anonymize`")
        require_format(self.name, PREAMBLE.unpack(self._read(0, PREAMBLE.size))[1], layout.FORMAT)
        end = size - TRAILER.size
        if end < PREAMBLE.size or not self._read(end, TRAILER.size).endswith(layout.END_MAGIC):
            raise CheckFailed(f"{self.name} is cut short: its end is missing", COPY_AGAIN)
        index_offset = TRAILER.unpack(self._read(end, TRAILER.size))[0]

        self._chunk = functools.lru_cache(1)(self._read_chunk)
        self._offsets: list[int] = []
        self.extents: list[Extent] = []
        with self._naming_damage():
            index = self._section(b"I", index_offset, end, "index")
            while not index.done():
                self._offsets.append(index.number())
                self.extents.append(Extent.read(index))
            self._offsets.append(index_offset)
            in_order = all(one.last < other.first for one, other in itertools.pairwise(self.extents))
            if not in_order or self._offsets != sorted(self._offsets):
                index.fail("is out of order")
            self.header = Header.read(self._section(b"H", PREAMBLE.size, self._offsets[0], "header"))

    def __len__(self) -> int:
        return sum(extent.calls for extent in self.extents)

    def __iter__(self) -> Iterator[Call]:
        return self.calls()

    def calls(self, start: int = 0) -> Iterator[Call]:
        """The released calls from this position on."""
        for number in range(bisect.bisect_left(self.extents, start, key=lambda e: e.last), len(self.extents)):
            with self._naming_damage():
                table, positions, uses = self._chunk(number)
                parsed: dict[int, Entry] = {}
                for at in range(bisect.bisect_left(positions, start), len(positions)):
                    if uses[at] not in parsed:
                        parsed[uses[at]] = Entry.parse(table[uses[at]])
                    yield Call(positions[at], parsed[uses[at]])

    def call(self, position: int) -> Call:
        found = next(self.calls(position), None)
        if found is None or found.position != position:
            raise BadInput(
                f"{self.name} has no call {position}: it was withheld, not selected, or never made",
                f"the next released call is {found.position}" if found else "`opreplay show` lists the calls",
            )
        return found

    def before(self, position: int) -> int | None:
        """The position of the last released call before this one."""
        number = bisect.bisect_left(self.extents, position, key=lambda extent: extent.first) - 1
        if number < 0:
            return None
        with self._naming_damage():
            positions = self._chunk(number)[1]
        return positions[bisect.bisect_left(positions, position) - 1]

    def _read_chunk(self, number: int) -> tuple[list[bytes], list[int], list[int]]:
        extent = self.extents[number]
        what = f"chunk of calls {extent.first} to {extent.last}"
        outer = self._section(b"C", self._offsets[number], self._offsets[number + 1], what)
        if Extent.read(outer) != extent:
            outer.fail("is not the one that the index names")
        frame = outer.rest()
        try:
            if not 0 <= zstandard.frame_content_size(frame) <= layout.LARGEST_CHUNK:
                outer.fail("does not state a size of at most 256 MiB")
            reader = Reader(zstandard.ZstdDecompressor().decompress(frame, allow_extra_data=False), what)
        except zstandard.ZstdError:
            outer.fail("does not decompress")
        size = reader.number()
        if size > layout.MOST_ENTRIES:
            reader.fail("has too many stand-ins")
        table = [reader.blob() for _ in range(size)]
        steps = (reader.number() + 1 for _ in range(extent.calls))
        positions = list(itertools.accumulate(steps, initial=extent.first - 1))[1:]
        uses = [reader.number() for _ in positions]
        if (positions[0], positions[-1]) != extent[:2] or max(uses) >= size or not reader.done():
            reader.fail("does not hold the calls that it claims")
        return table, positions, uses

    def _section(self, kind: bytes, offset: int, end: int, what: str) -> Reader:
        size = end - offset - SECTION_HEAD.size - CHECKSUM.size
        fits = 0 <= size <= layout.LARGEST_SECTION
        if not fits or self._read(offset, SECTION_HEAD.size) != SECTION_HEAD.pack(kind, size):
            raise BadInput(f"the {what} is not where it should be")
        body = self._read(offset + SECTION_HEAD.size, size)
        if self._read(end - CHECKSUM.size, CHECKSUM.size) != CHECKSUM.pack(zlib.crc32(body)):
            raise BadInput(f"the {what} fails its checksum")
        return Reader(body, what)

    def _read(self, offset: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)

    @contextlib.contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            raise CheckFailed(f"{self.name} is damaged: {error.cause}", COPY_AGAIN) from None
