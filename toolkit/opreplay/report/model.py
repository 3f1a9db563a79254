"""The report's data. `+` merges two parts of the same thing."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import zip_longest
from typing import Self

from opreplay.report.exposure import Exposure
from opreplay_runtime.types import Type

MOST_POSITIONS = 128


class Reason(StrEnum):
    TOO_FEW_CANDIDATES = "too-few-candidates"
    SPAN_TOO_NARROW = "span-too-narrow"
    TOO_MANY_PINNED = "too-many-pinned"
    TOO_MANY_BITS = "too-many-bits"
    MASK_CONFLICT = "mask-conflict"
    NO_MODEL = "no-model"
    UNSOLVED = "unsolved"
    NOT_VERIFIED = "not-verified"
    NOT_REPRODUCED = "not-reproduced"
    TOO_FEW_PLAUSIBLE = "too-few-plausible"
    NOT_LISTED = "not-listed"
    RELATION_KEPT = "relation-kept"
    OUT_OF_WORK = "out-of-work"


class Accuracy(StrEnum):
    """A bound errs on the safe side: no more bits are revealed, and no fewer candidates are left."""

    EXACT = "exact"
    BOUND = "bound"
    ESTIMATE = "estimate"

    def weakest(self, other: "Accuracy") -> "Accuracy":
        return [each for each in Accuracy if each in (self, other)][-1]


@dataclass(frozen=True)
class Figure:
    """A number of candidates, as a base-2 logarithm."""

    value: float
    accuracy: Accuracy = Accuracy.EXACT

    def fewest(self, other: "Figure") -> "Figure":
        """What was proven of the call with the fewest stays a bound, however the others were counted."""
        value = min(self.value, other.value)
        if Figure(value, Accuracy.BOUND) in (self, other):
            return Figure(value, Accuracy.BOUND)
        return Figure(value, self.accuracy.weakest(other.accuracy))

    def above_proof(self, min_candidates: int) -> "Figure":
        """An estimate that says no more than the release check has proven gives way to that bound."""
        if self.accuracy is Accuracy.ESTIMATE and self.value < math.log2(min_candidates + 1):
            return Figure(min(self.value, math.log2(min_candidates)), Accuracy.BOUND)
        return self


@dataclass(frozen=True)
class Bits:
    """Bits revealed, over the released calls."""

    total: float = 0.0
    most: float = 0.0
    accuracy: Accuracy = Accuracy.EXACT

    def __add__(self, other: Self) -> Self:
        accuracy = self.accuracy.weakest(other.accuracy)
        return type(self)(self.total + other.total, max(self.most, other.most), accuracy)


@dataclass(frozen=True)
class Withheld:
    reason: Reason
    calls: int
    is_cause: bool = False
    """Whether this argument was the cause."""
    site: str = ""
    """file:line"""
    detail: str = ""


@dataclass(frozen=True)
class Positions:
    """For each of a text's first MOST_POSITIONS bytes, in how many released calls it was each of these."""

    present: tuple[int, ...] = ()
    kept: tuple[int, ...] = ()
    masked: tuple[int, ...] = ()
    pinned: tuple[int, ...] = ()

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(tuple(map(sum, zip_longest(a, b, fillvalue=0))) for a, b in pairs))


@dataclass(frozen=True)
class ArgumentRow:
    """The calls of one operator in which one argument had one label and ended at one level of its rule."""

    operator: str
    index: int
    label: str
    type: Type
    rule: str
    level: int = 0
    name: str = ""
    """The parameter's name."""
    released: int = 0
    withheld: tuple[Withheld, ...] = ()
    allowed: int = 0
    """Released only because the value is on the `allow` list."""
    boundary_would_release: int = 0
    not_preferred: int = 0
    """The stand-in is not the one that the rule prefers: for `pseudonym`, the exceptions."""
    equal_to_public: int = 0
    related: int = 0
    """Released calls whose path gives the value to whoever knows the call's other hidden arguments."""
    rule_bits: Bits = Bits()
    path_bits: Bits = Bits()
    fewest_candidates: Figure | None = None
    """In any one call. Several calls on a value can leave far fewer."""
    positions: Positions = Positions()
    min_candidates: int = 1
    """The limit that the release check held each call to."""

    @property
    def withheld_calls(self) -> int:
        return sum(each.calls for each in self.withheld)

    @property
    def caused(self) -> int:
        return sum(each.calls for each in self.withheld if each.is_cause)

    def __add__(self, other: Self) -> Self:
        """Keeps this row's names."""
        withheld: Counter[Withheld] = Counter()
        for each in self.withheld + other.withheld:
            withheld[replace(each, calls=0)] += each.calls
        fewest = self.fewest_candidates or other.fewest_candidates
        if (a := self.fewest_candidates) and (b := other.fewest_candidates):
            fewest = a.fewest(b).above_proof(self.min_candidates)
        return replace(
            self,
            withheld=tuple(replace(each, calls=calls) for each, calls in withheld.most_common()),
            fewest_candidates=fewest,
            **{name: getattr(self, name) + getattr(other, name) for name in _SUMMED},
        )


_SUMMED = (
    *("released", "allowed", "boundary_would_release", "not_preferred", "equal_to_public", "related"),
    *("rule_bits", "path_bits", "positions"),
)


@dataclass(frozen=True)
class OperatorRow:
    name: str
    engine: str = ""
    released: int = 0
    withheld: dict[Reason, int] = field(default_factory=dict)
    """Each withheld call counts once."""
    solved_by: dict[str, int] = field(default_factory=dict)
    """Footprints, by "cache", "search", "byte sets", "SMT" and "withheld"."""


@dataclass(frozen=True)
class Totals:
    calls: int = 0
    selected: int = 0
    released: int = 0
    withheld: int = 0
    footprints: int = 0
    solver_queries: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Report:
    totals: Totals
    operators: list[OperatorRow]
    arguments: list[ArgumentRow]
    about: dict[str, str] = field(default_factory=dict)
    """What was run, such as the log's name, the rules and the pack's digest."""
    collisions: dict[str, int] = field(default_factory=dict)
    """For each column under `pseudonym`, the distinct values whose stand-in another value got too."""
    exposures: list[Exposure] = field(default_factory=list)

    @property
    def withheld_by_reason(self) -> dict[Reason, int]:
        reasons: Counter[Reason] = Counter()
        for operator in self.operators:
            reasons.update(operator.withheld)
        return dict((+reasons).most_common())

    @property
    def columns(self) -> list[ArgumentRow]:
        """The arguments merged by label, type and level. A call counts once for each use of a column."""
        merged: dict[tuple[str, Type, int, str], ArgumentRow] = {}
        for row in self.arguments:
            key = (row.label, row.type, row.level, row.rule)
            merged[key] = merged[key] + row if key in merged else replace(row, operator="", index=0, name="")
        return [merged[key] for key in sorted(merged)]
