"""Takes batches and opinions apart, and puts them together (see messages/oracle.proto)."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from opreplay_runtime.messages.oracle_pb2 import NO_OPINION, ORACLE_FAILED, Batch, Opinions, Values
from opreplay_runtime.outcomes import STATUSES
from opreplay_runtime.pack import Operator
from opreplay_runtime.types import Type

OK = STATUSES.index("ok")
_SIZE_BYTES = 4


def _offsets(type_: Type, values: Values) -> Sequence[int]:
    """Where each value starts, and where the last one ends."""
    if type_.varies_in_length:
        return list(accumulate(array("I", values.sizes), initial=0))
    return range(0, len(values.encoded) + 1, type_.size)


def split(type_: Type, values: Values) -> list[bytes]:
    encoded = values.encoded
    return [encoded[start:end] for start, end in pairwise(_offsets(type_, values))]


def join(type_: Type, each: Sequence[bytes]) -> Values:
    sizes = array("I", map(len, each)).tobytes() if type_.varies_in_length else b""
    return Values(encoded=b"".join(each), sizes=sizes)


def take(operator: Operator, batch: Batch, calls: Sequence[int]) -> Batch:
    """A batch of only these calls."""
    taken = Batch(op=batch.op, calls=len(calls))
    for argument, values in zip(operator.arguments, batch.arguments, strict=True):
        each = split(argument.type, values)
        taken.arguments.append(join(argument.type, [each[call] for call in calls]))
    return taken


class Slicer:
    """Cuts runs of calls out of one batch, each at a cost that does not depend on the batch's size."""

    def __init__(self, operator: Operator, batch: Batch) -> None:
        self._op = batch.op
        self._columns = [
            (values.encoded, values.sizes, _offsets(argument.type, values))
            for argument, values in zip(operator.arguments, batch.arguments, strict=True)
        ]

    def cut(self, calls: range) -> Batch:
        arguments = [
            Values(
                encoded=encoded[offsets[calls.start] : offsets[calls.stop]],
                sizes=sizes[_SIZE_BYTES * calls.start : _SIZE_BYTES * calls.stop],
            )
            for encoded, sizes, offsets in self._columns
        ]
        return Batch(op=self._op, calls=len(calls), arguments=arguments)


def abstain(calls: int, why: int = NO_OPINION) -> Opinions:
    return Opinions(statuses=bytes([why]) * calls)


def concatenate(parts: Iterable[Opinions]) -> Opinions:
    parts = list(parts)
    encoded = b"".join(part.results.encoded for part in parts)
    sizes = b"".join(part.results.sizes for part in parts)
    statuses = b"".join(part.statuses for part in parts)
    return Opinions(statuses=statuses, results=Values(encoded=encoded, sizes=sizes))


def abstentions(opinions: Opinions) -> list[int]:
    """The calls on which there is no opinion, for whatever reason."""
    statuses = opinions.statuses
    if NO_OPINION not in statuses and ORACLE_FAILED not in statuses:
        return []
    return [call for call, status in enumerate(statuses) if status in (NO_OPINION, ORACLE_FAILED)]


def fill_in(result: Type, opinions: Opinions, calls: Sequence[int], further: Opinions) -> Opinions:
    """Adds `further` opinions, which are on some `calls` that had none. A failure stays if none comes."""
    statuses = bytearray(opinions.statuses)
    for call, status in zip(calls, further.statuses, strict=True):
        if status != NO_OPINION:
            statuses[call] = status
    earlier, later = iter(split(result, opinions.results)), iter(split(result, further.results))
    results = [
        next(earlier if before == OK else later)
        for before, after in zip(opinions.statuses, statuses, strict=True)
        if after == OK
    ]
    return Opinions(statuses=bytes(statuses), results=join(result, results))
