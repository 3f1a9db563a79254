"""How figures, reasons and remarks read, on the terminal and on the page alike."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from opreplay.report.model import Accuracy, ArgumentRow, Bits, Figure, Reason, Report, Withheld
from opreplay_runtime.terminal import count
from opreplay_solver.settings import MOST_EFFORT

MEANINGS = {
    Reason.TOO_FEW_CANDIDATES: "the path leaves fewer values than min_candidates",
    Reason.SPAN_TOO_NARROW: "the values that the path leaves lie too close together (min_span)",
    Reason.TOO_MANY_PINNED: "the path fixes too many of the hidden characters (max_pinned)",
    Reason.TOO_MANY_BITS: "the rule and the path together reveal more than max_bits",
    Reason.MASK_CONFLICT: "no value that obeys the rule takes the same path",
    Reason.NO_MODEL: "the path goes through a function with no model, and the search found nothing",
    Reason.UNSOLVED: "the solver gave up",
    Reason.NOT_VERIFIED: "the stand-in did not take the same path when it was run",
    Reason.NOT_REPRODUCED: "the recorded call did not behave as recorded when it was run again",
    Reason.TOO_FEW_PLAUSIBLE: "the path leaves too few values of an everyday size, and no domain is declared",
    Reason.NOT_LISTED: "the value is not on the column's list of values",
    Reason.RELATION_KEPT: "the path ties hidden arguments together more closely than max_relation",
    Reason.OUT_OF_WORK: "solving the path takes more work than a footprint's budget",
}
SIGNS = '= exact, ≤ or "at least" a bound on the safe side, ~ an estimate'
# From about a million on, a number of candidates is easier to read as a power of two.
_BITS_SHOWN_AS_POWER = 20
# The logarithm was rounded to a float, so without this an exact count could be shown as one too few.
_ROUNDING_ERROR = 1e-6
# A hint offers this many times the effort that was not enough.
_EFFORT_STEP = 8
_GIVEN_UP = (Reason.UNSOLVED, Reason.NO_MODEL)
HELPED_BY_EFFORT = (Reason.OUT_OF_WORK, *_GIVEN_UP)


def share(part: int, whole: int) -> str:
    """Never rounds to 0% or 100% what is not."""
    if part in (0, whole):
        return "100%" if part else "0%"
    return f"{min(max(100 * part / whole, 0.01), 99.99):.2f}%"


def bits(value: float, accuracy: Accuracy) -> str:
    if accuracy is Accuracy.BOUND:
        return f"≤{math.ceil(round(value * 10, 6)) / 10:.1f}"
    return f"{'=' if accuracy is Accuracy.EXACT else '~'}{value:.1f}"


def mean_bits(figure: Bits, calls: int) -> str:
    return bits(figure.total / calls, figure.accuracy) if calls else "-"


def most_bits(figure: Bits, calls: int) -> str:
    return bits(figure.most, figure.accuracy) if calls else "-"


def candidates(figure: Figure | None) -> str:
    if figure is None:
        return "-"
    sign = {Accuracy.EXACT: "=", Accuracy.BOUND: "at least ", Accuracy.ESTIMATE: "~"}[figure.accuracy]
    if figure.value >= _BITS_SHOWN_AS_POWER:
        return f"{sign}2^{math.floor(figure.value * 10) / 10:g}"
    return f"{sign}{math.floor(2**figure.value * (1 + _ROUNDING_ERROR)):,}"


def rule(name: str, level: int) -> str:
    return f"{name} (level {level})" if level else name


def argument(row: ArgumentRow) -> str:
    return f"{row.operator}({row.name or f'#{row.index + 1}'})"


def causes(report: Report) -> list[tuple[ArgumentRow, Withheld]]:
    """One for each argument, reason and site, with its commonest detail; the most calls first."""
    found = []
    for row in report.arguments:
        alike = defaultdict(list)
        for each in row.withheld:
            if each.is_cause:
                alike[each.reason, each.site].append(each)
        for group in alike.values():
            commonest = max(group, key=lambda each: each.calls).detail
            detail = f"for example, {commonest}" if len(group) > 1 else commonest
            found.append((row, replace(group[0], calls=sum(each.calls for each in group), detail=detail)))
    return sorted(found, key=lambda pair: -pair[1].calls)


def remarks(report: Report) -> list[str]:
    """What the owner should know beyond the figures, a sentence each."""
    found = []
    for row in report.columns:
        if row.allowed:
            found.append(f"{row.label}: {count(row.allowed, 'value')} released unchanged, through allow")
        if row.equal_to_public and row.rule != "public":
            calls = count(row.equal_to_public, "call")
            found.append(
                f"{row.label}: values compared equal to a public argument in {calls}, which reveals them"
            )
        if row.rule == "pseudonym" and row.released:
            exceptions = f"{count(row.not_preferred, 'exception')} where the path forbade the pseudonym"
            found.append(f"{row.label}: pseudonyms show which values are equal; {exceptions}")
        if row.rule == "noise" and row.released:
            found.append(f"{row.label}: noise moves equal values alike, and so shows which are equal")
    found = list(dict.fromkeys(found))  # Noise has a row for each of its two levels.
    found += [f"{label}: {collisions(values)}" for label, values in report.collisions.items() if values]
    return _relations(report) + found


def _relations(report: Report) -> list[str]:
    related = defaultdict(list)
    for row in report.arguments:
        if row.related:
            related[row.operator].append(row)
    found = []
    for operator, rows in related.items():
        calls_by_index: Counter[int] = Counter()
        for row in rows:
            calls_by_index[row.index] += row.related
        labels = " and ".join(dict.fromkeys(row.label for row in rows))
        calls = "at least " * (len(calls_by_index) > 1) + count(max(calls_by_index.values()), "call")
        found.append(
            f"{operator} keeps an exact relation between hidden arguments in {calls}: {labels} can be worked"
            ' out from the rest of the call; max_relation = "equality" withholds such calls'
        )
    return found


def collisions(values: int) -> str:
    return f"{count(values, 'value')} got the same pseudonym as another value"


def more_effort(withheld: Iterable[tuple[str, str]], about: Mapping[str, str], option: str) -> list[str]:
    """Takes operators, each with a reason for which it had calls withheld. `about` is a report's."""
    pairs, used = set(withheld), float(about.get("effort", 1))
    starved = sorted({name for name, reason in pairs if reason == Reason.OUT_OF_WORK})
    stuck = sorted({name for name, reason in pairs if reason in _GIVEN_UP})

    def advice(effort: float, effect: str) -> str:
        more = f"{option} {min(effort, MOST_EFFORT):g} {effect}, and " if used < MOST_EFFORT else ""
        return f"{more}a declared domain or a public argument leaves less to search"

    found = []
    if starved:
        found.append(f"{', '.join(starved)} ran out of work; {advice(_EFFORT_STEP * used, 'allows more')}")
    if stuck:
        # The limits of a search and of a query are the same at every effort up to 1.
        longer = advice(_EFFORT_STEP * max(used, 1), "tries for longer")
        found.append(f"the solver gave up on {', '.join(stuck)}; {longer}")
    return found


def effort_hints(report: Report, option: str = "--effort") -> list[str]:
    withheld = (
        (row.name, reason) for row in report.operators for reason, calls in row.withheld.items() if calls
    )
    return more_effort(withheld, report.about, option)


def hints(report: Report) -> list[str]:
    found = effort_hints(report)
    found += [
        f'allow = ["boundary"] for {row.label} would release {count(row.boundary_would_release, "call")}'
        for row in report.columns
        if row.boundary_would_release
    ]
    for row in report.columns:
        reasons = {each.reason for each in row.withheld if each.is_cause}
        if Reason.TOO_FEW_PLAUSIBLE in reasons:
            found.append(f"if {row.label} really ranges widely, declare its min and max")
        if Reason.NOT_LISTED in reasons:
            found.append(f"add the missing values to the list of {row.label}; letter case and spaces count")
    if any(row.caused for row in report.arguments):
        found.append("`opreplay rules preview` shows the smallest change to the rules that releases a call")
    return found
