"""The process in which the owner's Python runs. python_host.py forks it and watches it."""

import mmap
import os
from collections import Counter
from collections.abc import Callable
from itertools import repeat

from opreplay.oracle.batches import join
from opreplay.oracle.interface import OperatorError
from opreplay.oracle.python_forms import encoder, python_values
from opreplay.oracle.python_loading import describe, load, raised, type_name
from opreplay_runtime.messages.oracle_pb2 import NO_OPINION, ORACLE_FAILED, Batch, Opinions
from opreplay_runtime.messages.oracle_programs_pb2 import OracleFile, OracleReply
from opreplay_runtime.program import ParentChannel
from opreplay_runtime.statuses import NULL, STATUSES
from opreplay_runtime.types import Type

IDLE, LOADING = -1, -2
"""What stands in `Progress.call` while no call is running."""


class Channel(ParentChannel):
    """Takes over standard input and output. The three standard streams then lead nowhere."""

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)


def _shared_number() -> memoryview:
    return memoryview(mmap.mmap(-1, 8)).cast("q")


class Progress:
    """What a worker is doing, in memory that it shares with its host."""

    def __init__(self) -> None:
        self._batch = _shared_number()
        self.call_cell = _shared_number()
        """Holds `call`. The loop over a batch writes to it directly, which is quicker."""
        self.call = IDLE

    @property
    def call(self) -> int:
        return self.call_cell[0]

    @call.setter
    def call(self, call: int) -> None:
        self.call_cell[0] = call

    @property
    def mark(self) -> tuple[int, int]:
        """The numbers of the batch and the call, which stay the same only while one call runs."""
        return self._batch[0], self.call

    def begin_batch(self) -> None:
        self._batch[0] += 1


def work(file: OracleFile, channel: Channel, progress: Progress) -> None:
    if file.only_describe:
        progress.call = LOADING
        description = describe(file)
        progress.call = IDLE
        channel.send(description)
        return
    names = None
    while batch := channel.receive(Batch):
        progress.begin_batch()
        if names is None:
            progress.call = LOADING
            names = load(file)
        reply = _judge(names[batch.op], file, batch, progress)
        progress.call = IDLE
        channel.send(reply)


def _judge(
    function: Callable[..., object], file: OracleFile, batch: Batch, progress: Progress
) -> OracleReply:
    signature = file.operators[batch.op]
    result_type = Type(signature.result_type)
    encode = encoder(result_type)
    columns = list(map(python_values, map(Type, signature.argument_types), batch.arguments))
    statuses = bytearray(batch.calls)
    results = []
    troubles: Counter[str] = Counter()

    def fail(call: int, what: str) -> None:
        statuses[call] = ORACLE_FAILED
        troubles[what] += 1

    running = progress.call_cell
    for call, arguments in enumerate(zip(*columns, strict=True) if columns else repeat((), batch.calls)):
        running[0] = call
        try:
            result = function(*arguments)
        except OperatorError as error:
            if error.status in STATUSES[1:]:
                statuses[call] = STATUSES.index(error.status)
            else:
                fail(call, f"{raised(error, file)} with an unknown status")
            continue
        except BaseException as error:
            fail(call, raised(error, file))
            continue
        if result is NotImplemented:
            statuses[call] = NO_OPINION
            continue
        if result is None:
            statuses[call] = STATUSES.index(NULL)
            continue
        try:
            results.append(encode(result))
        except Exception:
            fail(call, f"returned a value of type {type_name(result)} that does not fit {result_type}")
    opinions = Opinions(statuses=bytes(statuses), results=join(result_type, results))
    return OracleReply(opinions=opinions, troubles=troubles)
