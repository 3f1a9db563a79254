"""One native solver with its SMT process. It turns batches of footprints into batches of verdicts."""

import sys
from typing import NamedTuple

from opreplay_runtime.installed import installed
from opreplay_runtime.program import Program, ProgramDied
from opreplay_runtime.wire import Reader, Writer
from opreplay_solver.settings import PROGRAM, SolverSettings


class Verdicts(NamedTuple):
    serialized: bytes
    queries: int
    """How many SMT queries they took."""


class Worker:
    """Its processes start when they are first needed. One thread uses it, and it ends with that thread."""

    def __init__(self, settings: SolverSettings) -> None:
        self._settings = settings
        self._solver: Program | None = None
        self._smt: Program | None = None
        self._queries = 0
        self._closed = False

    def solve(self, batch: bytes) -> Verdicts:
        """A footprint that kills a solver gets an empty verdict, and costs no other."""
        before = self._queries
        serialized = self._attempt(batch)
        if serialized is None:
            reader, parts = Reader(batch), []
            while not reader.done():
                parts.append(self._attempt(bytes(Writer().blob(reader.blob()))) or bytes(Writer().blob(b"")))
            serialized = b"".join(parts)
        return Verdicts(serialized, self._queries - before)

    def close(self) -> None:
        """Any thread may call it; a solve() that is under way then fails."""
        self._closed = True
        self._stop()

    def _attempt(self, batch: bytes) -> bytes | None:
        try:
            return (self._solver or self._start()).request("B", batch, {"S": self._ask_smt})[1]
        except ProgramDied:
            self._stop()
            self._start()  # If it cannot even start, no footprint is to blame.
            return None

    def _start(self) -> Program:
        if self._closed:
            raise ProgramDied("the solver was stopped")
        self._solver = solver = Program([installed(PROGRAM)])
        solver.request("O", bytes(self._settings))
        return solver

    def _ask_smt(self, query: bytes) -> bytes:
        self._queries += 1
        self._smt = smt = self._smt or Program(
            [sys.executable, "-P", "-m", "opreplay_solver.smt_program"], "the SMT solver"
        )
        return smt.request("S", query)[1]

    def _stop(self) -> None:
        programs, self._solver, self._smt = (self._solver, self._smt), None, None
        for program in filter(None, programs):
            program.kill()
            program.close()
