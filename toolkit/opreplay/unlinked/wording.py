"""How the report of paths reads, on the terminal and on the page alike."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from opreplay.report import Reason
from opreplay.report.wording import MEANINGS, more_effort, share
from opreplay.unlinked.model import NO_CROWD, PUBLISHED, OutcomeRow, PathReport
from opreplay_runtime.terminal import count

WHAT_IT_TELLS = (
    "The output has no position, count or time, so it cannot be tied to rows. It tells that these paths and"
    " outcomes occurred, with their lengths, their public constants and what the rules keep."
)
UNLABELLED = "a call that names no column may hold real rows, so its unlabelled values need a crowd too"
_MOST_NAMED = 6


def headline(report: PathReport) -> str:
    totals = report.totals
    of_log = f" selected from {totals.calls:,}" if totals.selected != totals.calls else ""
    return (
        f"{count(totals.selected, 'call')}{of_log} on {count(totals.footprints, 'footprint')}:"
        f" {count(totals.stand_ins, 'stand-in')}"
    )


def fate_lines(report: PathReport) -> Iterator[str]:
    """One line for each fate that some call had, with the columns that were most often its cause."""
    for fate in (PUBLISHED, NO_CROWD, *Reason):
        rows = [row for row in report.fates if row.fate == fate]
        if not rows:
            continue
        calls, footprints = sum(row.calls for row in rows), sum(row.footprints for row in rows)
        amount = f"{count(calls, 'call')} ({share(calls, report.totals.selected)})"
        if footprints:
            amount = f"{count(footprints, 'footprint')} of {amount}"
        causes: Counter[str] = Counter()
        for row in rows:
            if row.cause:
                causes[row.cause] += row.calls
        where = f"; for {listed([label for label, _ in causes.most_common()])}" if causes else ""
        if fate == PUBLISHED:
            yield f"published: {amount}"
        elif fate == NO_CROWD:
            yield f"no crowd: {amount} had fewer distinct values than min_crowd{where}"
        else:
            yield f"withheld, {fate}: {amount}, since {MEANINGS[Reason(fate)]}{where}"


def effort_hints(report: PathReport, option: str = "--effort") -> list[str]:
    return more_effort(((row.op, row.fate) for row in report.fates), report.about, option)


def outcome_lines(report: PathReport) -> Iterator[str]:
    if from_code := [outcome(row) for row in report.outcomes if row.source == "code"]:
        yield f"from the code alone: {count(len(from_code), 'stand-in')}, for {listed(from_code)}"
    if lacking := [outcome(row) for row in report.outcomes if row.source is None]:
        yield f"not represented: no input was found from the code alone for {listed(lacking)}"


def outcome(row: OutcomeRow) -> str:
    words = [row.op]
    if row.outcome != "ok" or row.result is None:
        words.append(row.outcome)
    if row.result is not None:
        words.append(f"= {json.dumps(row.result)}")
    if row.site:
        words.append(f"at {row.site}")
    if row.disagree:
        words.append("against the reference")
    return " ".join(words)


def listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest


def set_aside(labels: Sequence[str]) -> str:
    return (
        f"{listed(labels)}: hidden here, since public, pseudonym and noise would show single values,"
        " and so which rows were called"
    )


def crowd_of_one(labels: Sequence[str]) -> str:
    return f"{listed(labels)}: min_crowd is 1, so a stand-in can stand for a single row"


def without_masks(row: OutcomeRow) -> str:
    return f"the stand-in for {outcome(row)} does not obey the masks, which left no input that ends so"
