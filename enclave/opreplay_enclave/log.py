"""Authenticated logs. The layout is defined once, in enclave/log; this asks the program built from it."""

import os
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
from opreplay_runtime.messages import to_bytes, to_text
from opreplay_runtime.messages.log_pb2 import EncryptedCalls, LogContents, LogOutline, LogReply, LogRequest
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.pack import Pack
from opreplay_runtime.program import Program
from opreplay_runtime.types import Type

_PROGRAM = "bin/opreplay-log"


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
    """The calls of one operator that ended in one way."""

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

    @cached_property
    def operators(self) -> list[str]:
        return [to_text(name) for name in self._contents.operators]

    @cached_property
    def labels(self) -> list[tuple[Type, str]]:
        """Of arguments and results."""
        return [(Type(each.type), to_text(each.label)) for each in self._contents.labels]

    @cached_property
    def queries(self) -> list[Query]:
        return [Query(each.id, to_text(each.text)) for each in self._contents.queries]

    def require_pack(self, pack: Pack) -> None:
        if pack.digest != self.pack:
            raise CheckFailed(
                f"wrong pack: {self.path} was recorded with the pack {self.pack[:12]}, "
                f"and {pack.folder} is {pack.digest[:12]}",
                f"a cluster keeps it in its folder, as packs/{self.pack[:12]}; "
                "or build it from the sources that were in use then",
            )

    def require_finished(self) -> None:
        if not self.finished:
            raise CheckFailed(
                f"{self.path} was cut, or is still being written: it lacks its signed last chunk",
                f"its sealed chunks verify, and hold {self.calls:,} of its calls",
            )

    def tally(self) -> list[Tally]:
        """Reads and verifies every call, and counts them by operator and outcome."""
        totals = _ask(self.path, LogRequest(tallies=LogRequest.WholeLog())).tallies.totals
        return [
            Tally(
                to_text(each.op),
                Outcome.of_message(each.outcome).name,
                each.calls,
                each.nanoseconds,
                each.raw_bytes,
            )
            for each in totals
        ]

    def uses(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each query's text with the labels of a call's arguments, once. It reads every call."""
        texts = {query.id: query.text for query in self.queries}
        found = _ask(self.path, LogRequest(uses=LogRequest.WholeLog())).uses.uses
        return [(texts.get(each.query, ""), tuple(map(to_text, each.labels))) for each in found]

    def read_calls(self) -> Iterator[RecordedCall]:
        """For samples and tests: whatever goes through a whole large log should be native."""
        for chunk in self.chunks:
            place = LogRequest.OneChunk(offset=chunk.offset, digest=chunk.digest)
            yield from _recorded_calls(_ask(self.path, LogRequest(calls=place)).calls)

    def prune(self, numbers: Iterable[int], key: Key, who: str) -> None:
        """Erases these chunks' calls from the file, and appends a signed record. Open the log again after."""
        with atomic_file(self.path, self.path.stat().st_mode & 0o777, is_log=True) as file:
            prune = LogRequest.Prune(
                key=key.secret, into=os.fsencode(name_of(file)), who=to_bytes(who), chunks=numbers
            )
            _ask(self.path, LogRequest(prune=prune))

    @cached_property
    def _contents(self) -> LogContents:
        return _ask(self.path, LogRequest(contents=LogRequest.WholeLog())).contents


def microseconds(moment: datetime) -> int:
    """As a log counts time. A moment with no zone is local."""
    # In the years 1 and 9999, the local zone's offset cannot always be looked up.
    zoned = moment if moment.tzinfo or 1 < moment.year < 9999 else moment.replace(tzinfo=UTC)
    return max(0, round(zoned.timestamp() * 1e6))


def open_log(
    path: Path, key: Key | None = None, signer: bytes | None = None, *, allow_cut: bool = False
) -> Log:
    """Given neither a key nor a signer, it trusts the signer that the log itself names."""
    with Program([installed(_PROGRAM)]) as program:
        program.send_message(LogRequest(path=os.fsencode(path), outline=LogRequest.WholeLog()))
        # Finding a key's signer loads a large library, so it is done while the program verifies the chain.
        signer_of_key = key.signer if key else None
        outline = program.receive_message(LogReply).outline
    log = Log(
        path=path,
        signer=outline.signer,
        pack=to_text(outline.pack),
        created=outline.created,
        follows=outline.follows,
        finished=outline.finished,
        calls=outline.calls,
        digest=outline.digest,
        size=outline.size,
        chain=tuple(map(_chunk, outline.chain)),
        erasures=tuple(
            Erasure(to_text(each.who), each.time, tuple(each.chunks)) for each in outline.erasures
        ),
    )
    if key and signer_of_key != log.signer:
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


def _ask(path: Path, request: LogRequest) -> LogReply:
    request.path = os.fsencode(path)
    with Program([installed(_PROGRAM)]) as program:
        return program.exchange(request, LogReply)


def _chunk(outline: LogOutline.ChunkOutline) -> Chunk:
    return Chunk(
        number=outline.number,
        offset=outline.offset,
        size=outline.size,
        digest=outline.digest,
        first=outline.first,
        calls=outline.calls,
        begin=outline.begin,
        end=outline.end,
        erased=outline.erased,
    )


def _recorded_calls(chunk: EncryptedCalls) -> Iterator[RecordedCall]:
    ciphertexts = list(chunk.ciphertexts)
    for call in chunk.calls:
        yield RecordedCall(
            position=call.position,
            op=to_text(call.op),
            arguments=tuple(ciphertexts[number] for number in call.arguments),
            result=ciphertexts[call.result] if call.HasField("result") else None,
            outcome=Outcome.of_message(call.outcome),
            query=call.query,
            time=call.time,
            nanoseconds=call.nanoseconds,
        )
