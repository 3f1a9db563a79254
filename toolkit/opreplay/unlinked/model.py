"""What `anonymize --unlinked` tells the owner. Its counts say something about the data, so it stays there."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from opreplay.report import Reason

PUBLISHED, NO_CROWD = "published", "no-crowd"


@dataclass(frozen=True)
class PathTotals:
    calls: int
    """In the whole log."""
    selected: int
    released: int
    """The selected calls whose footprint was published."""
    withheld: int
    """All the others, with or without a crowd."""
    footprints: int
    """One that occurred on several sets of columns counts once for each."""
    stand_ins: int
    """In the output, with those from the code alone."""
    passes: int
    """How often the log was read."""
    smt_queries: int
    seconds: float


@dataclass(frozen=True)
class Fate:
    """The calls of one operator, on the same columns, that came to the same end."""

    op: str
    columns: list[str]
    fate: str
    """PUBLISHED, NO_CROWD, or the Reason why a footprint with a crowd was withheld."""
    cause: str | None
    """The label of the first argument that had no crowd, or of the one that the release check blamed."""
    calls: int
    footprints: int


@dataclass(frozen=True)
class OutcomeRow:
    """One way in which some selected call ended."""

    op: str
    outcome: str
    """A status or a fault."""
    result: bool | int | None
    """If it is a plaintext."""
    site: str | None
    disagree: bool
    """Whether the reference pack ended otherwise."""
    source: Literal["crowd", "code"] | None
    """Where its stand-ins come from: from footprints with a crowd, or from the code alone. None for none."""


@dataclass(frozen=True)
class PathReport:
    totals: PathTotals
    fates: list[Fate]
    outcomes: list[OutcomeRow]
    notes: list[str]
    about: dict[str, str]
    """The log, the packs, the rules and the seed."""

    @property
    def no_crowd(self) -> int:
        """How many calls were on footprints without a crowd."""
        return sum(row.calls for row in self.fates if row.fate == NO_CROWD)

    @property
    def withheld_by_reason(self) -> dict[Reason, int]:
        """The other calls whose footprint was not published."""
        calls: Counter[str] = Counter()
        for row in self.fates:
            calls[row.fate] += row.calls
        return {reason: calls[reason] for reason in Reason if calls[reason]}
