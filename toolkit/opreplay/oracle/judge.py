"""Asks the oracles in turn, and keeps one call's crash or hang from costing other calls their opinions."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from opreplay.oracle.batches import Slicer, abstain, abstentions, concatenate, fill_in, take
from opreplay.oracle.interface import Oracle, Purpose, Session
from opreplay_runtime.messages.oracle_pb2 import ORACLE_FAILED, Batch, Opinions
from opreplay_runtime.messages.oracle_programs_pb2 import OracleReply, OracleStop
from opreplay_runtime.pack import Pack

SECONDS_TO_LOSE = {Purpose.REAL_CALLS: 120, Purpose.SEARCH: 20}
"""Once its stops on one operator have cost this much, an oracle is asked no more about that operator."""
# A stop is charged a fixed price and its patience, so the machine's load does not decide when to give up.
_SECONDS_TO_RESTART = 0.003
# After a stop, the rest of a batch goes in pieces of this many calls, so that further stops are cheap.
_PIECE = 256


class Trouble(NamedTuple):
    """A way in which an oracle failed. It quotes no value."""

    oracle: str
    op: str
    what: str
    """Such as "raised ZeroDivisionError at line 7"."""

    def __str__(self) -> str:
        return f"on {self.op}, the oracle {self.oracle} {self.what}"


class Judge:
    """Gives opinions on batches. It shares no process with another judge. One thread may use it at a time."""

    def __init__(self, oracles: Sequence[Oracle], pack: Pack, purpose: Purpose) -> None:
        self.troubles: Counter[Trouble] = Counter()
        """On how many calls each trouble has arisen so far."""
        self._pack = pack
        self._consultations = [_Consultation(oracle, pack, purpose, self.troubles) for oracle in oracles]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.ExitStack() as cleanup:
            for consultation in self._consultations:
                cleanup.callback(consultation.close)

    def __call__(self, batch: Batch) -> Opinions:
        """For each call, the opinion of the first oracle that has one."""
        able = [each for each in self._consultations if batch.op in each.oracle.operators]
        if not able or batch.calls == 0:
            return abstain(batch.calls)
        operator = self._pack.operators[batch.op]
        opinions = able[0].opinions(batch)
        for consultation in able[1:]:
            if calls := abstentions(opinions):
                further = consultation.opinions(take(operator, batch, calls))
                opinions = fill_in(operator.result, opinions, calls, further)
        return opinions


class _Consultation:
    """One judge's dealings with one oracle."""

    def __init__(self, oracle: Oracle, pack: Pack, purpose: Purpose, troubles: Counter[Trouble]) -> None:
        self.oracle = oracle
        self._pack = pack
        self._purpose = purpose
        self._troubles = troubles
        self._seconds_lost: defaultdict[str, float] = defaultdict(float)
        self._session: Session | None = None

    def opinions(self, batch: Batch) -> Opinions:
        if self._has_given_up(batch.op):
            return self._leave_out(batch.op, batch.calls)
        reply = self._ask(batch)
        if not reply.HasField("stop"):
            return reply.opinions
        slicer = Slicer(self._pack.operators[batch.op], batch)
        return concatenate(self._after_stop(batch.op, slicer, reply.stop, range(batch.calls)))

    def close(self) -> None:
        if self._session:
            self._session.close()

    def _after_stop(self, op: str, slicer: Slicer, stop: OracleStop, calls: range) -> Iterator[Opinions]:
        """The opinions on `calls`, in order, given that asking about all of them ended in `stop`."""
        if not stop.HasField("call") and len(calls) > 1:
            size = _PIECE if len(calls) > _PIECE else 1
            for start in range(0, len(calls), size):
                yield from self._in_pieces(op, slicer, calls[start : start + size])
            return
        yield from self._in_pieces(op, slicer, calls[: stop.call])
        yield self._blame(op, stop)
        yield from self._in_pieces(op, slicer, calls[stop.call + 1 :])

    def _in_pieces(self, op: str, slicer: Slicer, calls: range) -> Iterator[Opinions]:
        while calls and not self._has_given_up(op):
            piece = calls[:_PIECE]
            reply = self._ask(slicer.cut(piece))
            if reply.stop.HasField("call"):
                # This loop goes on after the call at fault, so that many crashes need no deep recursion.
                piece = piece[: reply.stop.call + 1]
            if reply.HasField("stop"):
                yield from self._after_stop(op, slicer, reply.stop, piece)
            else:
                yield reply.opinions
            calls = calls[len(piece) :]
        if calls:
            yield self._leave_out(op, len(calls))

    def _ask(self, batch: Batch) -> OracleReply:
        self._session = self._session or self.oracle.start(self._purpose)
        reply = self._session.ask(batch)
        for what, calls in reply.troubles.items():
            self._troubles[Trouble(self.oracle.name, batch.op, what)] += calls
        return reply

    def _blame(self, op: str, stop: OracleStop) -> Opinions:
        self._troubles[Trouble(self.oracle.name, op, stop.how)] += 1
        self._seconds_lost[op] += _SECONDS_TO_RESTART + stop.waited_seconds
        return abstain(1, ORACLE_FAILED)

    def _leave_out(self, op: str, calls: int) -> Opinions:
        self._troubles[Trouble(self.oracle.name, op, "was not asked, having hung or crashed too often")] += (
            calls
        )
        return abstain(calls, ORACLE_FAILED)

    def _has_given_up(self, op: str) -> bool:
        return self._seconds_lost[op] >= SECONDS_TO_LOSE[self._purpose]
