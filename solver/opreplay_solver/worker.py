"""One native solver with its SMT process. It turns batches of footprints into batches of verdicts."""

import os
from typing import NamedTuple

from opreplay_runtime.installed import installed
from opreplay_runtime.messages.smt_pb2 import SmtQuery
from opreplay_runtime.messages.solver_pb2 import SolverReply, SolverRequest, SolverSetup
from opreplay_runtime.program import Answerer, Program, ProgramDied
from opreplay_runtime.wire import Reader, Writer
from opreplay_solver.settings import PROGRAM, SolverSettings
from opreplay_solver.smt_process import SmtProcess

# A batch of one verdict that is empty, which tells the tracer that the footprint killed a solver.
_NO_VERDICT = bytes(Writer().blob(b""))


class Verdicts(NamedTuple):
    serialized: bytes
    queries: int
    """How many SMT queries they took."""


class SolverWorker:
    """Its processes start when they are first needed. One thread uses it."""

    def __init__(self, settings: SolverSettings) -> None:
        self.solved = 0
        """How many footprints the solver has reported as done."""
        self._settings = settings
        self._solver: Program | None = None
        self._is_set_up = False
        self._smt = SmtProcess(settings.most_memory, settings.most_query_seconds)
        self._closed = False

    def launch(self) -> Program:
        """Starts the solver's process if it is not running, and does not wait for it."""
        if self._closed:
            raise ProgramDied("the solver was stopped")
        solver = self._solver
        if solver is None:
            self._is_set_up = False
            self._solver = solver = Program([installed(PROGRAM)])
        return solver

    def solve(self, batch: bytes) -> Verdicts:
        """A footprint that kills a solver gets an empty verdict, and costs no other."""
        before = self._smt.queries
        serialized = self._attempt(batch)
        if serialized is None:
            serialized = self._solve_one_by_one(batch)
        return Verdicts(serialized, self._smt.queries - before)

    def close(self) -> None:
        """Any thread may call it; a solve() that is under way then fails."""
        self._closed = True
        self._stop()

    def _solve_one_by_one(self, batch: bytes) -> bytes:
        entries, lists, verdicts = Reader(batch), b"", []
        while not entries.done():
            if footprint := entries.blob():
                verdicts.append(self._attempt(lists + bytes(Writer().blob(footprint))) or _NO_VERDICT)
            else:  # A list of values follows, which later footprints need (see worker/job.hpp).
                lists += bytes(Writer().blob(b"").blob(entries.blob()))
        return b"".join(verdicts)

    def _attempt(self, batch: bytes) -> bytes | None:
        """The batch's verdicts, or None if it killed one of the two processes."""
        solved_before = self.solved
        try:
            solver = self._ready_solver()
            answerer = Answerer(SmtQuery, self._smt.answer)
            solver.send_message(SolverRequest(footprints=batch))
            while True:
                reply = solver.receive_message(SolverReply, answerer)
                self.solved = solved_before + reply.solved
                if reply.HasField("verdicts"):
                    return reply.verdicts
        except ProgramDied:
            self.solved = solved_before
            self._stop()
            self._ready_solver()  # If it cannot even start, no footprint is to blame.
            return None

    def _ready_solver(self) -> Program:
        solver = self.launch()
        if not self._is_set_up:
            solver.exchange(SolverRequest(setup=_setup(self._settings)), SolverReply)
            self._is_set_up = True
        return solver

    def _stop(self) -> None:
        solver, self._solver = self._solver, None
        if solver:
            solver.kill()
            solver.close()
        self._smt.close()


def _setup(settings: SolverSettings) -> SolverSetup:
    return SolverSetup(
        pack=os.fsencode(settings.pack.folder),
        reference=os.fsencode(settings.reference.folder if settings.reference else ""),
        seed=settings.seed,
        search=settings.search,
        klee=os.fsencode(settings.klee or ""),
        effort=settings.effort,
        most_memory=settings.most_memory,
    )
