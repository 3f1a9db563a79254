"""Which calls of a log to anonymize. The tracer applies it (tracer/selection.cpp)."""

from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from opreplay_enclave.log import Chunk, Log, microseconds
from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.labels import Label
from opreplay_runtime.outcomes import FAULTS, SELECTABLE, STATUSES, spelled_out
from opreplay_runtime.wire import Writer

DISAGREE = "disagree"
OUTCOMES = (*SELECTABLE, DISAGREE)
_LAST = 2**64 - 1


@dataclass(frozen=True)
class Selection:
    """A call must meet every field that is given, by matching any one of its items."""

    operators: tuple[str, ...] = ()
    """Names, which may have * and ? in them."""
    columns: tuple[str, ...] = ()
    """Likewise. A column's constants, and values that are computed from it, count as the column."""
    outcomes: tuple[str, ...] = ()
    """Of OUTCOMES."""
    positions: tuple[range, ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is left out."""
    queries: tuple[int, ...] = ()

    def check(self, log: Log, *, has_reference: bool) -> None:
        """Refuses a name that matches nothing: it is more likely a slip than a wish for an empty log."""
        for pattern in self.operators:
            if not any(fnmatchcase(name, pattern) for name in log.operators):
                raise BadInput(f'{log.path} has no call of "{pattern}"', did_you_mean(pattern, log.operators))
        for pattern in self.columns:
            labels = [label for _, label in log.labels]
            if not any(_is_of_column(label, pattern) for label in labels):
                raise BadInput(f'{log.path} has no column "{pattern}"', did_you_mean(pattern, labels))
        for outcome in self.outcomes:
            if outcome not in OUTCOMES:
                raise BadInput(
                    f'unknown outcome "{outcome}"',
                    did_you_mean(outcome, OUTCOMES) or f"one of {', '.join(OUTCOMES)}",
                )
        if DISAGREE in self.outcomes and not has_reference:
            raise BadInput(f'the outcome "{DISAGREE}" needs a reference pack', "add --reference PACK")
        if not all(span.step == 1 and 0 <= span.start < span.stop for span in self.positions):
            raise BadInput("a range of positions must not be empty, start below 0, or have a step")
        for query in self.queries:
            if not any(each.id == query for each in log.queries):
                raise BadInput(f"{log.path} has no query {query}", "`opreplay log queries --json` lists them")

    def has_column(self, label: str) -> bool:
        return not self.columns or any(_is_of_column(label, pattern) for pattern in self.columns)

    def may_have(self, chunk: Chunk) -> bool:
        spans = self.positions or (range(_LAST),)
        return any(span.start < chunk.first + chunk.calls and span.stop > chunk.first for span in spans)

    def write(self, writer: Writer, log: Log | None) -> Writer:
        known = log.operators if log and self.operators else []
        names = [name for name in known if any(fnmatchcase(name, pattern) for pattern in self.operators)]
        writer.number(len(names))
        for name in names:
            writer.text(name)
        outcomes = spelled_out(self.outcomes)
        statuses, faults = (
            [code for code, name in enumerate(names) if name in outcomes] for names in (STATUSES, FAULTS)
        )
        for numbers in (statuses, faults, self.queries):
            writer.number(len(numbers))
            for number in numbers:
                writer.number(number)
        writer.byte(DISAGREE in self.outcomes).number(len(self.positions))
        for span in self.positions:
            writer.number(min(span.start, _LAST)).number(min(span.stop - 1, _LAST))
        return writer.number(microseconds(self.since) if self.since else 0).number(
            microseconds(self.until) if self.until else _LAST
        )


def _is_of_column(label: str, pattern: str) -> bool:
    return any(
        fnmatchcase(name.casefold(), pattern.casefold()) for name in (label, *Label.parse(label).columns)
    )
