"""Drives one native scanner (toolkit/scanner), which is the only part of `diagnose` that decrypts."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opreplay.anonymize.host import TracerHost
from opreplay.anonymize.settings import Settings
from opreplay.anonymize.tracer import place_of
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Chunk, Log
from opreplay_runtime.installed import installed
from opreplay_runtime.messages.oracle_pb2 import Batch, Opinions
from opreplay_runtime.messages.scan_pb2 import (
    CheckedPath,
    FailingCalls,
    Labels,
    RealCall,
    ScannedChunk,
    ScannerReply,
    ScannerRequest,
    ScannerSetup,
    Shape,
)
from opreplay_runtime.messages.symptom_pb2 import MarkedInput
from opreplay_runtime.messages.tracer_pb2 import TracerSetup
from opreplay_runtime.program import Program, ProgramDied
from opreplay_solver.pool import LocalPool
from opreplay_solver.settings import SolverSettings

Judging = Callable[[Batch], Opinions]


@dataclass(frozen=True)
class ScanJob:
    """What all the scanners of one run share."""

    key: Key
    settings: Settings
    solver: SolverSettings
    counted_statuses: Sequence[int]
    judged_operators: Collection[str]

    def setup(self, log: Log) -> ScannerSetup:
        tracing = TracerSetup(
            key=self.key.secret,
            pack=os.fsencode(self.solver.pack.folder),
            same_pack=log.pack == self.solver.pack.digest,
            solvers=1,
            selection=self.settings.selection.message_for(log),
        )
        return ScannerSetup(
            tracing=tracing, counted_statuses=self.counted_statuses, judged_operators=self.judged_operators
        )


class Place(NamedTuple):
    """Some failing calls of one chunk."""

    log: Log
    chunk: Chunk
    which: bytes

    def message(self, columns: Labels | None = None) -> FailingCalls:
        return FailingCalls(chunk=place_of(self.log, self.chunk), which=self.which, columns=columns)


class Scanner:
    """Its process starts when it is first needed, and again for each log. One thread uses and closes it."""

    def __init__(self, job: ScanJob) -> None:
        self._job = job
        self._pool = LocalPool(job.solver, 1)
        self._host = TracerHost(job.settings.rules, job.settings.selection, self._pool)
        self._program: Program | None = None
        self._log: Log | None = None

    def close(self) -> None:
        self._stop()
        self._pool.close()

    def scan(self, log: Log, chunk: Chunk, judge: Judging) -> ScannedChunk:
        request = ScannerRequest(scan=ScannerRequest.Scan(chunk=place_of(log, chunk)))
        try:
            reply = self._exchange(log, request)
        except ProgramDied:
            # A call that killed the enclave can kill the scanner too, if it is run again.
            request.scan.skip_fatal_calls = True
            reply = self._exchange(log, request)
        if reply.HasField("to_judge"):
            judgements = ScannerRequest.Judgements(
                opinions=[judge(batch) for batch in reply.to_judge.batches]
            )
            reply = self._exchange(log, ScannerRequest(judgements=judgements))
        return reply.scanned

    def first_shape(self, places: Sequence[Place], columns: Labels) -> Shape | None:
        shapes = (
            self._exchange(place.log, ScannerRequest(first_shape=place.message(columns))).first_shape
            for place in places
        )
        return min((shape for shape in shapes if shape.order), key=lambda shape: shape.order, default=None)

    def first_paths(self, places: Sequence[Place], columns: Labels, most: int) -> list[CheckedPath]:
        """What the release check makes of the first `most` footprints, in their fixed order."""
        paths: dict[tuple[bytes, bytes], CheckedPath] = {}
        for place in places:
            orders = sorted({order for order, _ in paths})
            last = orders[most - 1] if len(orders) >= most else b""
            request = ScannerRequest.Paths(calls=place.message(columns), most=most, last_order=last)
            # A call that kills the scanner has no path to give.
            with contextlib.suppress(ProgramDied):
                for path in self._exchange(place.log, ScannerRequest(paths=request)).paths.paths:
                    paths[path.order, path.SerializeToString()] = path
        wanted = sorted({order for order, _ in paths})[:most]
        return [paths[key] for key in sorted(paths) if key[0] in wanted]

    def has_call(self, places: Sequence[Place], stand_ins: Sequence[MarkedInput]) -> bool:
        """Whether one of the stand-ins has the very arguments of one of the calls."""
        for place in places:
            request = ScannerRequest.Equal(calls=place.message(), stand_ins=stand_ins)
            if self._exchange(place.log, ScannerRequest(equal=request)).equal:
                return True
        return False

    def real_calls(self, places: Sequence[Place], most: int) -> Iterator[RealCall]:
        for place in places:
            if most == 0:
                return
            request = ScannerRequest.Reveal(calls=place.message(), most=most)
            calls = self._exchange(place.log, ScannerRequest(reveal=request)).reveal.calls
            most -= len(calls)
            yield from calls

    def _exchange(self, log: Log, request: ScannerRequest) -> ScannerReply:
        try:
            if self._program is None or log is not self._log:
                self._stop()
                self._program, self._log = Program([installed("bin/opreplay-scanner")]), log
                self._program.exchange(ScannerRequest(setup=self._job.setup(log)), ScannerReply)
            return self._program.exchange(request, ScannerReply, self._host.answerer)
        except BaseException:
            self._stop()
            raise

    def _stop(self) -> None:
        program, self._program = self._program, None
        if program:
            program.kill()
            program.close()
