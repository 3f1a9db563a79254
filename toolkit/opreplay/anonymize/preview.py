"""What becomes of single calls under some rules. Unlike the rest of anonymizing, this handles plaintext."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from opreplay.anonymize.figures import accuracy_of, reason_of, site_name
from opreplay.anonymize.pipeline import open_for_tracing
from opreplay.anonymize.selection import Selection
from opreplay.anonymize.settings import Settings
from opreplay.anonymize.tracer import Tracer, TracingJob, place_of
from opreplay.calls import Call
from opreplay.report import Accuracy, Reason
from opreplay_enclave.keys import Key
from opreplay_rules import Rules
from opreplay_runtime.messages import to_bytes, to_text
from opreplay_runtime.messages.tracer_pb2 import ArgumentFate, CallFate, PlaintextCalls
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.pack import Pack
from opreplay_solver.pool import LocalPool


@dataclass(frozen=True)
class PreviewedArgument:
    rule: str
    level: int
    allowed: bool
    """Shown as it is, because `allow` lists its value."""
    # The rest is set only if the call is released.
    stand_in: bytes = b""
    marks: bytes = b""
    """As in an anonymized log."""
    pinned: frozenset[int] = frozenset()
    """The bytes, among a text's first 128, that the path pins."""
    rule_bits: float = 0.0
    path_bits: float = 0.0
    candidate_bits: float = 0.0
    accuracy: Accuracy = Accuracy.EXACT


@dataclass(frozen=True)
class Previewed:
    call: Call
    outcome: Outcome
    reason: Reason | None
    """None if the call is released."""
    cause: int | None
    """The argument to blame."""
    detail: str
    sites: tuple[str, ...]
    """file:line of the decisions that conflict with the mask, or that narrowed the argument last."""
    arguments: tuple[PreviewedArgument, ...]


class Previewer:
    """Keeps a solver running from one preview to the next. It caches nothing."""

    def __init__(self, pack: Pack, key: Key | None = None, settings: Settings | None = None) -> None:
        """Without the owner's key, keyed rules give other stand-ins than `anonymize` will."""
        settings = settings or Settings()
        solver = settings.for_solver(pack)
        self._job = TracingJob(key or Key.generate(), None, settings, solver, b"", LocalPool(solver, 1), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._job.pool.close()

    def preview(self, calls: Iterable[Call], rules: Rules | None = None) -> list[Previewed]:
        calls, request = list(calls), PlaintextCalls()
        for call in calls:
            request.calls.add(op=call.operator.name, labels=map(to_bytes, call.labels), values=call.arguments)
        settings = replace(self._job.settings, rules=rules or self._job.settings.rules, selection=Selection())
        with contextlib.closing(Tracer(replace(self._job, settings=settings))) as tracer:
            fates = tracer.preview(request)
        return [self._previewed(call, fate) for call, fate in zip(calls, fates.calls, strict=True)]

    def calls_of(self, log_path: Path) -> Iterator[Call]:
        """The selected calls of a log, decrypted. A call's `line` is its position."""
        job, pack = self._job, self._job.solver.pack
        log = open_for_tracing(log_path, pack, job.key, job.settings)
        with contextlib.closing(Tracer(replace(job, log=log))) as tracer:
            for chunk in filter(job.settings.selection.may_have, log.chunks):
                for call in tracer.reveal(place_of(log, chunk)).calls:
                    labels = tuple(map(to_text, call.labels))
                    yield Call(pack.operator(call.op), tuple(call.values), labels, call.position)

    def _previewed(self, call: Call, fate: CallFate) -> Previewed:
        sites = dict.fromkeys(site_name(self._job.solver, site) for site in fate.blamed_sites)
        return Previewed(
            call,
            Outcome.of_message(fate.outcome),
            reason_of(fate.reason),
            fate.blamed_argument if fate.HasField("blamed_argument") else None,
            to_text(fate.detail),
            tuple(sites),
            tuple(map(_previewed_argument, fate.arguments)),
        )


def _previewed_argument(fate: ArgumentFate) -> PreviewedArgument:
    return PreviewedArgument(
        rule=to_text(fate.rule),
        level=fate.level,
        allowed=fate.allowed,
        stand_in=fate.stand_in,
        marks=fate.marks,
        pinned=frozenset(fate.pinned_bytes),
        rule_bits=fate.rule_bits,
        path_bits=fate.path_bits,
        candidate_bits=fate.candidate_bits,
        accuracy=accuracy_of(fate.precision),
    )
