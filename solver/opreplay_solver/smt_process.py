"""Answers SMT queries in a process of its own: the solvers load only when needed, and a crash stays there."""

import sys

from opreplay_runtime.messages.smt_pb2 import SmtAnswer, SmtQuery
from opreplay_runtime.program import Program, ProgramDied

_COMMAND = (sys.executable, "-P", "-m", "opreplay_solver.smt_program")


class SmtProcess:
    """The process starts with the first query. One thread asks."""

    def __init__(self, most_memory: int, most_seconds: float) -> None:
        self._command = (*_COMMAND, str(most_memory), str(most_seconds))
        self.queries = 0
        """How many queries it has been given."""
        self._program: Program | None = None

    def answer(self, query: SmtQuery) -> SmtAnswer:
        """Raises ProgramDied if the query kills the process. The next query then starts a new one."""
        self.queries += 1
        self._program = program = self._program or Program(self._command, "the SMT solver")
        try:
            return program.exchange(query, SmtAnswer)
        except ProgramDied:
            self.close()
            raise

    def close(self) -> None:
        """Ends the process at once. Any thread may call it; an answer() that is under way then fails."""
        program, self._program = self._program, None
        if program:
            program.kill()
            program.close()
