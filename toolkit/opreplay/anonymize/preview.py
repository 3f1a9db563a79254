"""What becomes of single calls under some rules. Unlike the rest of anonymizing, this handles plaintext."""

import contextlib
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from opreplay.anonymize.pipeline import open_for_tracing
from opreplay.anonymize.selection import Selection
from opreplay.anonymize.settings import Settings
from opreplay.anonymize.tally import ACCURACIES, REASONS, site_name
from opreplay.anonymize.tracer import Setup, Tracer
from opreplay.calls import Call
from opreplay.report import Accuracy, Reason
from opreplay_enclave.keys import Key
from opreplay_rules import Rules
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.pack import Pack
from opreplay_runtime.wire import Reader, Writer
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
        self._setup = Setup(key or Key.generate(), None, settings, solver, b"", LocalPool(solver, 1), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._setup.pool.close()

    def preview(self, calls: Iterable[Call], rules: Rules | None = None) -> list[Previewed]:
        calls, request = list(calls), Writer()
        for call in calls:
            request.number(call.operator.index)
            for label, value in zip(call.labels, call.arguments, strict=True):
                request.text(label).blob(value)
        settings = replace(
            self._setup.settings, rules=rules or self._setup.settings.rules, selection=Selection()
        )
        with contextlib.closing(Tracer(replace(self._setup, settings=settings))) as tracer:
            reader = Reader(tracer.request("P", request))
        return [self._read(reader, call) for call in calls]

    def calls_of(self, log_path: Path) -> Iterator[Call]:
        """The selected calls of a log, decrypted. A call's `line` is its position."""
        setup, pack = self._setup, self._setup.solver.pack
        log = open_for_tracing(log_path, pack, setup.key, setup.settings)
        with contextlib.closing(Tracer(replace(setup, log=log))) as tracer:
            for chunk in filter(setup.settings.selection.may_have, log.chunks):
                reader = Reader(tracer.reveal(chunk))
                while not reader.done():
                    position, operator = reader.number(), pack.operator(reader.text())
                    pairs = [(reader.text(), reader.blob()) for _ in range(reader.number())]
                    yield Call(
                        operator,
                        tuple(value for _, value in pairs),
                        tuple(label for label, _ in pairs),
                        position,
                    )

    def _read(self, reader: Reader, call: Call) -> Previewed:
        outcome, reason, cause, detail = (
            Outcome.read(reader),
            REASONS[reader.byte()],
            reader.number(),
            reader.text(),
        )
        sites = dict.fromkeys(site_name(self._setup.solver, reader.number()) for _ in range(reader.number()))
        arguments = tuple(_read_argument(reader, released=reason is None) for _ in call.arguments)
        return Previewed(call, outcome, reason, cause - 1 if cause else None, detail, tuple(sites), arguments)


def _read_argument(reader: Reader, *, released: bool) -> PreviewedArgument:
    rule, level, allowed = reader.text(), reader.number(), bool(reader.byte())
    if not released:
        return PreviewedArgument(rule, level, allowed)
    stand_in, marks = reader.blob(), reader.blob()
    pinned = frozenset(at for at, bit in enumerate(reversed(reader.text())) if bit == "1")
    rule_bits, path_bits, candidate_bits, accuracy = struct.unpack("<fffB", reader.raw(13))
    return PreviewedArgument(
        rule,
        level,
        allowed,
        stand_in,
        marks,
        pinned,
        rule_bits,
        path_bits,
        candidate_bits,
        ACCURACIES[accuracy],
    )
