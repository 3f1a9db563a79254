"""A session with an oracle that is a program: a Batch goes in, and an OracleReply comes out."""

import signal
from collections.abc import Callable

from opreplay_runtime.messages.oracle_pb2 import Batch
from opreplay_runtime.messages.oracle_programs_pb2 import OracleReply, OracleStop
from opreplay_runtime.program import Program, ProgramDied

_SIGNAL_NAMES = {each.value: each.name for each in signal.Signals}


def how_it_ended(exit_code: int) -> str:
    """An exit status could be computed from a secret, so it is left out."""
    if exit_code >= 0:
        return "ended its process"
    return f"was killed by {_SIGNAL_NAMES.get(-exit_code, 'a signal')}"


class ProgramSession:
    """Starts the program when it is first needed, and again whenever it has died."""

    def __init__(self, start: Callable[[], Program]) -> None:
        self._start = start
        self._program: Program | None = None

    def ask(self, batch: Batch) -> OracleReply:
        program = self._program = self._program or self._start()
        try:
            reply = program.exchange(batch, OracleReply)
        except ProgramDied:
            reply = OracleReply(stop=OracleStop(how=how_it_ended(program.process.returncode), has_ended=True))
        if reply.stop.has_ended:
            self.close()
        return reply

    def close(self) -> None:
        if self._program:
            self._program.close()
            self._program = None
