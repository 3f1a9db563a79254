"""The program that SmtProcess starts. It answers each SmtQuery with an SmtAnswer.

Its arguments are the most memory that it may take, in bytes, and the most processor time for one query, in
seconds. It dies beyond either.
"""

import signal
import sys

from opreplay_runtime.confinement import forbid_core_dumps, limit_memory
from opreplay_runtime.messages.smt_pb2 import SmtAnswer, SmtQuery
from opreplay_runtime.program import ParentChannel
from opreplay_solver.smt import FULL_WORK_PERCENT, Account, Impossible, Query, Solved, solve

_BYTES_OF_VALUE = 16


def answer(message: SmtQuery) -> SmtAnswer:
    query = Query(
        message.script,
        {variable.name: variable.width for variable in message.variables},
        message.has_floats,
        message.want_core,
        message.work_percent if message.HasField("work_percent") else FULL_WORK_PERCENT,
    )
    account = Account(message.gates, message.work_left if message.HasField("work_left") else None)
    match solve(query, account):
        case Solved(values):
            encoded = [value.to_bytes(_BYTES_OF_VALUE, "little") for value in values]
            return SmtAnswer(solved=SmtAnswer.Model(values=encoded), work=account.spent)
        case Impossible(core):
            return SmtAnswer(impossible=SmtAnswer.Core(assertions=core), work=account.spent)
        case _:
            return SmtAnswer(gave_up=SmtAnswer.GaveUp(), work=account.spent)


def main() -> None:
    # A query can imply a secret.
    forbid_core_dumps()
    most_memory, most_seconds = int(sys.argv[1]), float(sys.argv[2])
    limit_memory(most_memory)
    channel = ParentChannel(sys.stdin.buffer, sys.stdout.buffer)
    while query := channel.receive(SmtQuery):
        # The timer's signal has no handler, so it ends the process even inside a solver's native code.
        signal.setitimer(signal.ITIMER_PROF, most_seconds)
        channel.send(answer(query))


if __name__ == "__main__":
    main()
