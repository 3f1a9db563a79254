"""Authenticated logs. The layout is defined once, in enclave/log; this asks the program built from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

from opreplay_enclave.keys import Key
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.files import atomic_file
from opreplay_runtime.installed import installed
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.pack import Pack
from opreplay_runtime.program import Program
from opreplay_runtime.types import Type
from opreplay_runtime.wire import Reader, Writer


class Chunk(NamedTuple):
    number: int
    offset: int
    size: int
    digest: bytes
    first: int
    """The position of its first call in the log."""
    calls: int
    begin: int
    """When its first call began. Times are microseconds since 1970."""
    end: int
    erased: bool


class Erasure(NamedTuple):
    who: str
    time: int
    chunks: tuple[int, ...]


class Query(NamedTuple):
    id: int
    """A digest of the text."""
    text: str


class Tally(NamedTuple):
    op: str
    outcome: str
    calls: int
    nanoseconds: int
    raw_bytes: int
    """What the calls would take with every ciphertext written out."""


class RecordedCall(NamedTuple):
    position: int
    op: str
    arguments: tuple[bytes, ...]
    """Ciphertexts."""
    result: bytes | None
    outcome: Outcome
    query: int
    """A query's id, or 0."""
    time: int
    nanoseconds: int


class _Contents(NamedTuple):
    operators: list[str]
    labels: list[tuple[Type, str]]
    queries: list[Query]


@dataclass(frozen=True)
class Log:
    """A log whose header, chain and signatures hold. A chunk's content is verified when it is read."""

    path: Path
    signer: bytes
    pack: str
    created: int
    follows: bytes
    """The digest of the log that was rotated into this one, or zeros."""
    finished: bool
    calls: int
    """With the erased ones."""
    digest: bytes
    """Of the last chunk, and so of the whole log."""
    size: int
    chain: tuple[Chunk, ...]
    """Every chunk: also the erased ones, the last one, and the records of erasures."""
    erasures: tuple[Erasure, ...]

    @property
    def chunks(self) -> list[Chunk]:
        """The chunks whose calls can be read."""
        return [chunk for chunk in self.chain if chunk.calls and not chunk.erased]

    @property
    def operators(self) -> list[str]:
        return self._contents.operators

    @property
    def labels(self) -> list[tuple[Type, str]]:
        """Of arguments and results."""
        return self._contents.labels

    @property
    def queries(self) -> list[Query]:
        return self._contents.queries

    def require_pack(self, pack: Pack) -> None:
        if pack.digest != self.pack:
            raise CheckFailed(
                f"wrong pack: {self.path} was recorded with the pack {self.pack[:12]}, "
                f"and {pack.folder} is {pack.digest[:12]}",
                "build the pack from the sources that were in use then",
            )

    def require_finished(self) -> None:
        if not self.finished:
            raise CheckFailed(
                f"{self.path} was cut, or is still being written: it lacks its signed last chunk",
                f"its sealed chunks verify, and hold {self.calls:,} of its calls",
            )

    def tally(self) -> list[Tally]:
        """Reads and verifies every call, and counts them by operator and outcome."""
        reader, tallies = _ask("t", self.path), []
        while not reader.done():
            op, outcome = reader.text(), Outcome.read(reader).name
            tallies.append(Tally(op, outcome, reader.number(), reader.number(), reader.number()))
        return tallies

    def read_calls(self) -> Iterator[RecordedCall]:
        """For samples and tests: whatever goes through a whole large log should be native."""
        for chunk in self.chunks:
            yield from _calls(_ask("c", self.path, Writer().number(chunk.offset).raw(chunk.digest)))

    def prune(self, numbers: Iterable[int], key: Key, who: str) -> None:
        """Erases these chunks' calls from the file, and appends a signed record. Open the log again after."""
        with atomic_file(self.path, self.path.stat().st_mode & 0o777, is_log=True) as file:
            request = Writer().blob(key.secret).text(name_of(file)).text(who)
            for number in numbers:
                request.number(number)
            _ask("p", self.path, request)

    @cached_property
    def _contents(self) -> _Contents:
        reader, contents = _ask("n", self.path), _Contents([], [], [])
        while not reader.done():
            match reader.raw(1):
                case b"o":
                    contents.operators.append(reader.text())
                case b"l":
                    contents.labels.append((Type(reader.byte()), reader.text()))
                case _:
                    contents.queries.append(Query(reader.number(), reader.text()))
        return contents


def microseconds(moment: datetime) -> int:
    """As a log counts time. A moment with no zone is local."""
    # In the years 1 and 9999, the local zone's offset cannot always be looked up.
    zoned = moment if moment.tzinfo or 1 < moment.year < 9999 else moment.replace(tzinfo=UTC)
    return max(0, round(zoned.timestamp() * 1e6))


def open_log(
    path: Path, key: Key | None = None, signer: bytes | None = None, *, allow_cut: bool = False
) -> Log:
    """Given neither a key nor a signer, it trusts the signer that the log itself names."""
    reader = _ask("i", path)
    log = Log(
        path=path,
        signer=reader.raw(32),
        pack=reader.text(),
        created=reader.number(),
        follows=reader.raw(32),
        finished=bool(reader.byte()),
        calls=reader.number(),
        digest=reader.raw(32),
        size=reader.number(),
        chain=tuple(_chunk(reader) for _ in range(reader.number())),
        erasures=tuple(
            Erasure(reader.text(), reader.number(), tuple(reader.number() for _ in range(reader.number())))
            for _ in range(reader.number())
        ),
    )
    if key and key.signer != log.signer:
        raise CheckFailed(f"wrong key: {path} was recorded with another key")
    if signer and signer != log.signer:
        raise CheckFailed(
            f"wrong signer: {path} is signed by {log.signer.hex()[:16]}, not by {signer.hex()[:16]}"
        )
    if not allow_cut:
        log.require_finished()
    return log


def name_of(file: BinaryIO) -> str:
    """Where an open file is, for the native program that writes it."""
    return str(Path(f"/proc/self/fd/{file.fileno()}").readlink())


def _ask(kind: str, path: Path, details: Writer | None = None) -> Reader:
    with Program([installed("bin/opreplay-log")]) as program:
        return Reader(program.request(kind, bytes(Writer().text(path)) + bytes(details or Writer()))[1])


def _chunk(reader: Reader) -> Chunk:
    number = reader.number
    return Chunk(
        number(), number(), number(), reader.raw(32), number(), number(), number(), number(), bool(number())
    )


def _calls(reader: Reader) -> Iterator[RecordedCall]:
    values: list[bytes] = []

    def value() -> bytes:
        number = reader.number()
        if number == len(values):
            values.append(reader.blob())
        return values[number]

    while not reader.done():
        position, op = reader.number(), reader.text()
        arguments = tuple(value() for _ in range(reader.number()))
        result, outcome = value() if reader.byte() else None, Outcome.read(reader)
        yield RecordedCall(
            position, op, arguments, result, outcome, reader.number(), reader.number(), reader.number()
        )
