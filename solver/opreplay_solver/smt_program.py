"""The SMT solvers in a process of their own: they load only when needed, and a crash costs one footprint.

The messages are those of worker/smt.cpp.
"""

import ctypes
import signal
import sys

from opreplay_runtime.program import PROTOCOL_VERSION, read_message, write_message
from opreplay_runtime.wire import Reader, Writer
from opreplay_solver.smt import Impossible, Query, Solved, solve

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE = 1, 4


def reply_to(message: bytes) -> bytes:
    reader = Reader(message)
    has_floats, want_core, script = bool(reader.byte()), bool(reader.byte()), reader.text()
    variables = {f"v{reader.number()}": reader.number() for _ in range(reader.number())}
    writer = Writer()
    match solve(Query(script, variables, has_floats, want_core)):
        case Solved(values):
            writer.byte(0).raw(b"".join(value.to_bytes(16, "little") for value in values))
        case Impossible(core):
            writer.byte(1)
            for number in core:
                writer.number(number)
        case _:
            writer.byte(2)
    return bytes(writer)


def main() -> None:
    # A query can imply a secret, and a long one must not outlive a command that was killed.
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_DUMPABLE, 0)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    write_message(sys.stdout.buffer, "V", bytes(Writer().number(PROTOCOL_VERSION)))
    while message := read_message(sys.stdin.buffer):
        write_message(sys.stdout.buffer, "S", reply_to(message[1]))


if __name__ == "__main__":
    main()
