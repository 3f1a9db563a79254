"""Single calls of an anonymized log, for Python. The native runner reads and checks the file, a chunk at a
time; whatever touches every call of a large log belongs there too."""

import bisect
import functools
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opreplay_replay.anonymized.entry import Entry
from opreplay_replay.anonymized.layout import Extent, Header, Holds, PackName
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.messages import runner_pb2, to_text
from opreplay_runtime.program import Program

RUNNER = "bin/opreplay-runner"
COPY_AGAIN = "get a whole copy from the data's owner"


class Call(NamedTuple):
    position: int
    entry: Entry


class AnonymizedLog:
    """Safe on hostile input: a cut or damaged file raises CheckFailed, and any other file BadInput."""

    def __init__(self, path: Path, name: str = "") -> None:
        self.path = path
        self.name = name or str(path)
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadInput(f"{self.name} is not an anonymized log", "make one with `opreplay anonymize`")
        index = ask_runner(runner_pb2.Request(read_index=self.message())).index
        reference = _pack_name(index.reference) if index.HasField("reference") else None
        self.header = Header(_pack_name(index.pack), reference, index.seed, Holds(index.holds))
        self.extents = [Extent(each.first, each.last, each.calls) for each in index.extents]
        self._chunk = functools.lru_cache(1)(self._read_chunk)

    def __len__(self) -> int:
        return sum(extent.calls for extent in self.extents)

    def __iter__(self) -> Iterator[Call]:
        return self.calls()

    def calls(self, start: int = 0) -> Iterator[Call]:
        """The released calls from this position on."""
        for number in range(bisect.bisect_left(self.extents, start, key=lambda e: e.last), len(self.extents)):
            chunk = self._chunk(number)
            entries: dict[int, Entry] = {}
            positions, uses = chunk.positions, chunk.uses
            for at in range(bisect.bisect_left(positions, start), len(positions)):
                use = uses[at]
                if use not in entries:
                    entries[use] = Entry.from_message(chunk.entries[use])
                yield Call(positions[at], entries[use])

    def call(self, position: int) -> Call:
        found = next(self.calls(position), None)
        if found is None and self.header.holds is not Holds.CALLS:
            raise BadInput(
                f"{self.name} has no stand-in {position}", f"it has {len(self):,}, numbered from 0"
            )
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
        positions = self._chunk(number).positions
        return positions[bisect.bisect_left(positions, position) - 1]

    def message(self) -> runner_pb2.LogFile:
        return runner_pb2.LogFile(path=os.fsencode(self.path), name=os.fsencode(self.name))

    def _read_chunk(self, number: int) -> runner_pb2.Chunk:
        request = runner_pb2.ReadChunk(log=self.message(), number=number)
        return ask_runner(runner_pb2.Request(read_chunk=request)).chunk


def ask_runner(request: runner_pb2.Request) -> runner_pb2.Reply:
    """Each request gets a runner of its own, so that a log has nothing to close and threads can share it."""
    with Program([installed(RUNNER)], "the runner") as runner:
        return runner.exchange(request, runner_pb2.Reply)


def _pack_name(message: runner_pb2.Index.PackName) -> PackName:
    return PackName(to_text(message.digest), to_text(message.build))
