"""What `--op`, `--column`, `--outcome` and `--call` mean, for every command that takes them.

Names are matched here and nowhere else. Native programs get the result (messages/selection.proto), and
apply it to each call with core/selection.
"""

import contextlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.labels import BadLabel, Label
from opreplay_runtime.messages import selection_pb2
from opreplay_runtime.outcomes import FAULTS, SELECTABLE, STATUSES, spelled_out
from opreplay_runtime.statuses import STATUS_ROWS

DISAGREE = "disagree"
OUTCOMES = (*SELECTABLE, DISAGREE)
_RARE_STATUSES = {row.name for row in STATUS_ROWS if not row.is_in_header}
_COMMON_OUTCOMES = tuple(name for name in OUTCOMES if name not in _RARE_STATUSES)
POSITIONS = 1 << 62
"""Every call's position is below this."""


@dataclass(frozen=True)
class BaseSelection:
    """A call must meet every field that is given, by matching any one of its items. Letter case is ignored.

    Each kind of log has a subclass, which adds what only that kind knows about a call.
    """

    operators: Sequence[str] = ()
    """Names, which may have * and ? in them."""
    columns: Sequence[str] = ()
    """Likewise. A column's constants, and values that are computed from it, count as the column."""
    outcomes: Sequence[str] = ()
    """Of OUTCOMES."""
    positions: Sequence[range] = ()

    def has_operator(self, name: str) -> bool:
        return not self.operators or any(matches(name, pattern) for pattern in self.operators)

    def has_column(self, label: str) -> bool:
        return not self.columns or any(is_of_column(label, pattern) for pattern in self.columns)

    def overlaps(self, positions: range) -> bool:
        spans = self.positions or (range(POSITIONS),)
        return any(span.start < positions.stop and span.stop > positions.start for span in spans)

    def message(self) -> selection_pb2.Selection:
        """All but the operators, whose names depend on the log. It refuses what no log could match."""
        message = selection_pb2.Selection(by_column=bool(self.columns))
        for span in self.positions:
            if span.step != 1 or not 0 <= span.start < span.stop:
                raise BadInput("a range of positions must not be empty, start below 0, or have a step")
            message.positions.add(first=min(span.start, POSITIONS), last=min(span.stop - 1, POSITIONS))
        if self.outcomes:
            names = spelled_out(map(parse_outcome, self.outcomes))
            message.outcomes.statuses.extend(_codes(STATUSES, names))
            message.outcomes.faults.extend(_codes(FAULTS, names))
            message.outcomes.disagreement = DISAGREE in names
        return message


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name.casefold(), pattern.casefold())


def is_of_column(label: str, pattern: str) -> bool:
    """`t.note` also means `t.note:pattern` and `=t.name+t.note`."""
    names = [label]
    # An anonymized log comes from someone else, and may hold any text as a label.
    with contextlib.suppress(BadLabel):
        names += Label.parse(label).columns
    return any(matches(name, pattern) for name in names)


def parse_outcome(text: str) -> str:
    if text.lower() not in OUTCOMES:
        hint = did_you_mean(text, OUTCOMES) or f"one of {', '.join(_COMMON_OUTCOMES)}, or as `show` prints it"
        raise BadInput(f'unknown outcome "{text}"', hint)
    return text.lower()


def parse_span(text: str) -> range:
    """Positions as a user types them: 17, 100-199, 100..199, 100- or -199."""
    match = re.fullmatch(r"(\d{0,18})(?:(-|\.\.)(\d{0,18}))?", text.replace(",", ""), re.ASCII)
    if match and match[0]:
        first = int(match[1] or 0)
        last = int(match[3] or POSITIONS - 1) if match[2] else first
        if first <= last:
            return range(first, last + 1)
    raise ValueError("expected a position such as 17, or a range such as 100-199 or 100-")


def _codes(known: Iterable[str], wanted: Sequence[str]) -> list[int]:
    return [code for code, name in enumerate(known) if name in wanted]
