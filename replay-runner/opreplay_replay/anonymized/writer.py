"""Writes an anonymized log from chunks that native code has finished (anonymized/chunk.hpp)."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from opreplay_replay.anonymized.layout import (
    END_MAGIC,
    MAGIC,
    PREAMBLE,
    TRAILER,
    Extent,
    Header,
    section,
)
from opreplay_runtime.files import atomic_file
from opreplay_runtime.wire import Writer


@contextlib.contextmanager
def write_log(path: Path, header: Header) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that takes the chunks in order, and ignores empty ones.

    The file appears only if the block ends without an exception.
    """
    index = Writer()
    following = 0

    def add(chunk: bytes) -> None:
        nonlocal following
        if not chunk:
            return
        extent = Extent.of_chunk(chunk)
        if extent.first < following:
            raise ValueError("chunks must come in the order of their calls")
        following = extent.last + 1
        for number in (file.tell(), *extent):
            index.number(number)
        file.write(section(b"C", chunk))

    with atomic_file(path) as file:
        file.write(PREAMBLE.pack(MAGIC, header.format) + section(b"H", bytes(header)))
        yield add
        file.write(section(b"I", bytes(index)) + TRAILER.pack(file.tell(), END_MAGIC))
