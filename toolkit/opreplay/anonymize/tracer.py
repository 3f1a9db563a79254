"""Drives one native tracer (toolkit/tracer), and answers its questions."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opreplay.anonymize.settings import Settings
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Chunk, Log
from opreplay_runtime.installed import installed
from opreplay_runtime.program import Program, ProgramDied
from opreplay_runtime.types import Type
from opreplay_runtime.wire import Reader, Writer
from opreplay_solver.pool import Pool
from opreplay_solver.settings import SolverSettings


@dataclass(frozen=True)
class Setup:
    """What all the tracers of one run share."""

    key: Key
    log: Log | None
    settings: Settings
    solver: SolverSettings
    context: bytes
    pool: Pool
    cache: Path | None


class Finished(NamedTuple):
    """One chunk of a log, anonymized."""

    chunks: list[bytes]
    cache_trouble: str
    cache_damaged: bool
    tally: bytes
    queries: int

    @classmethod
    def parse(cls, data: bytes) -> "Finished":
        reader = Reader(data, "finished chunk")
        queries = reader.number()
        chunks = [reader.blob() for _ in range(reader.number())]
        return cls(chunks, reader.text(), bool(reader.byte()), reader.rest(), queries)


class Tracer:
    """One thread may use it at a time, but any may close it."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._program: Program | None = None
        self._queries = 0
        self._closed = False

    def anonymize(self, chunk: Chunk) -> bytes:
        """For Finished.parse."""
        self._queries = 0
        # After one death, the same again. After two, an operator that killed the enclave is killing the
        # tracer too, and the last try leaves such calls out.
        for _ in range(2):
            with contextlib.suppress(ProgramDied):
                return self._anonymize(chunk, careful=False)
        return self._anonymize(chunk, careful=True)

    def reveal(self, chunk: Chunk) -> bytes:
        return self.request("D", self._place_of(chunk))

    def request(self, kind: str, body: Writer) -> bytes:
        try:
            program = self._program or self._start()
            answerers = {"R": self._rule, "Y": self._setup.settings.rules.answer, "B": self._solve}
            return program.request(kind, bytes(body), answerers)[1]
        except BaseException:
            self._stop()
            raise

    def close(self, *, wait: bool = False) -> None:
        """`wait` lets an idle tracer close the cache in good order."""
        self._closed = True
        if wait and self._program:
            self._program.close()
        self._stop()

    def _anonymize(self, chunk: Chunk, *, careful: bool) -> bytes:
        reply = self.request("A", self._place_of(chunk).byte(careful))
        return bytes(Writer().number(self._queries).raw(reply))

    def _start(self) -> Program:
        if self._closed:
            raise ProgramDied("the tracer was stopped")
        setup = self._setup
        writer = setup.solver.write_packs(Writer().blob(setup.key.secret))
        writer.byte(bool(setup.log and setup.log.pack == setup.solver.pack.digest))
        writer.text(setup.cache or "").blob(setup.context).number(setup.pool.size)
        self._program = program = Program([installed("bin/opreplay-tracer")])
        program.request(
            "O", bytes(writer.raw(setup.settings.selection.message_for(setup.log).SerializeToString()))
        )
        return program

    def _stop(self) -> None:
        program, self._program = self._program, None
        if program:
            program.kill()
            program.close()

    def _place_of(self, chunk: Chunk) -> Writer:
        assert self._setup.log
        return Writer().text(self._setup.log.path).number(chunk.offset).raw(chunk.digest)

    def _rule(self, question: bytes) -> bytes:
        reader, settings = Reader(question), self._setup.settings
        type_, label = Type(reader.byte()), reader.text()
        return bytes([settings.selection.has_column(label)]) + settings.rules.specification(label, type_)

    def _solve(self, question: bytes) -> bytes:
        reader, batches = Reader(question), []
        while not reader.done():
            batches.append(reader.blob())
        solved = self._setup.pool.solve(batches)
        self._queries += sum(each.queries for each in solved)
        return b"".join(each.serialized for each in solved)
