"""Drives one native tracer (toolkit/tracer)."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from opreplay.anonymize.host import TracerHost
from opreplay.anonymize.settings import Settings
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Chunk, Log
from opreplay_runtime.installed import installed
from opreplay_runtime.messages.figures_pb2 import AloneCounts
from opreplay_runtime.messages.tracer_pb2 import (
    CallFates,
    ChunkPlace,
    FinishedChunk,
    PlaintextCalls,
    TracerReply,
    TracerRequest,
    TracerSetup,
)
from opreplay_runtime.program import Program, ProgramDied
from opreplay_solver.pool import Pool
from opreplay_solver.settings import SolverSettings

# One death may be the machine's doing. After two, an operator that killed the enclave is taken to be killing
# the tracer too, and one last try leaves such calls out.
_TRIES_WITH_EVERY_CALL = 2


@dataclass(frozen=True)
class TracingJob:
    """What all the tracers of one run share."""

    key: Key
    log: Log | None
    settings: Settings
    solver: SolverSettings
    context: bytes
    pool: Pool
    cache: Path | None

    def setup(self) -> TracerSetup:
        pack, reference = self.solver.pack, self.solver.reference
        return TracerSetup(
            key=self.key.secret,
            pack=os.fsencode(pack.folder),
            reference=os.fsencode(reference.folder if reference else ""),
            same_pack=self.log is not None and self.log.pack == pack.digest,
            cache=os.fsencode(self.cache or ""),
            context=self.context,
            solvers=self.pool.size,
            selection=self.settings.selection.message_for(self.log),
        )


def place_of(log: Log, chunk: Chunk) -> ChunkPlace:
    return ChunkPlace(log=os.fsencode(log.path), offset=chunk.offset, digest=chunk.digest)


def _request_behind(place: ChunkPlace, finished: FinishedChunk) -> TracerRequest.Anonymize:
    return TracerRequest.Anonymize(chunk=place, skip_fatal_calls=finished.skipped_fatal_calls)


class Tracer:
    """Its process starts when it is first needed. One thread may use it at a time, but any may close it."""

    def __init__(self, job: TracingJob) -> None:
        self._job = job
        self._host = TracerHost(job.settings.rules, job.settings.selection, job.pool)
        self._program: Program | None = None
        self._closed = False
        # Samples of values exist only in the process's memory. These are the chunks that it has in them, and
        # those that an earlier process took with it when it died.
        self._sampled: list[TracerRequest.Anonymize] = []
        self._lost: list[TracerRequest.Anonymize] = []

    def anonymize(self, place: ChunkPlace) -> FinishedChunk:
        queries_before = self._host.smt_queries
        finished = self._anonymize(place)
        self._sampled.append(_request_behind(place, finished))
        finished.smt_queries = self._host.smt_queries - queries_before
        return finished

    def sample(self, place: ChunkPlace, saved: FinishedChunk) -> None:
        """Adds the values of a chunk that an earlier run has anonymized to the samples."""
        self._lost.append(_request_behind(place, saved))
        # If the process dies, the chunk stays on the list and is sampled before the samples are used.
        with contextlib.suppress(ProgramDied):
            self._sample_lost()

    @property
    def has_samples(self) -> bool:
        return bool(self._sampled or self._lost)

    def share_samples(self) -> bytes:
        """Keyed hashes of real values: for `add_samples` of another tracer, and never to be stored."""
        self._sample_lost()
        return self._exchange(TracerRequest(share_samples=True)).share_samples

    def add_samples(self, shared: bytes) -> None:
        self._exchange(TracerRequest(add_samples=shared))

    def count_alone(self) -> AloneCounts:
        self._sample_lost()
        return self._exchange(TracerRequest(count_alone=True)).count_alone

    def reveal(self, place: ChunkPlace) -> PlaintextCalls:
        return self._exchange(TracerRequest(reveal=place)).reveal

    def preview(self, calls: PlaintextCalls) -> CallFates:
        return self._exchange(TracerRequest(preview=calls)).preview

    def close(self, *, wait: bool = False) -> None:
        """`wait` lets an idle tracer close the cache in good order."""
        self._closed = True
        if wait and self._program:
            self._program.close()
        self._stop()

    def _anonymize(self, place: ChunkPlace) -> FinishedChunk:
        request = TracerRequest(anonymize=TracerRequest.Anonymize(chunk=place))
        for _ in range(_TRIES_WITH_EVERY_CALL):
            with contextlib.suppress(ProgramDied):
                return self._exchange(request).anonymize
        request.anonymize.skip_fatal_calls = True
        finished = self._exchange(request).anonymize
        finished.skipped_fatal_calls = True
        return finished

    def _sample_lost(self) -> None:
        while self._lost:
            self._exchange(TracerRequest(sample=self._lost[-1]))
            self._sampled.append(self._lost.pop())

    def _exchange(self, request: TracerRequest) -> TracerReply:
        try:
            program = self._program or self._start()
            return program.exchange(request, TracerReply, self._host.answerer)
        except BaseException:
            self._stop()
            raise

    def _start(self) -> Program:
        if self._closed:
            raise ProgramDied("the tracer was stopped")
        self._program = program = Program([installed("bin/opreplay-tracer")])
        program.exchange(TracerRequest(setup=self._job.setup()), TracerReply)
        return program

    def _stop(self) -> None:
        self._lost += self._sampled
        self._sampled = []
        program, self._program = self._program, None
        if program:
            program.kill()
            program.close()
