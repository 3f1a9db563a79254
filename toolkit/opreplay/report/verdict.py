"""The report's headline and warnings: what the output gives away as a whole."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from opreplay.report.exposure import Alone, Answers, Exposure
from opreplay.report.model import Report
from opreplay_runtime.terminal import count

ALONE_MEANS = (
    "alone: no other value of the column has the same footprints over the log. The others are not safe:"
    " a sort, the places of the calls and other logs tell apart values that share their footprints"
)
# A warning stays readable with this many names. Its `columns` has them all.
_MOST_NAMED_COLUMNS = 5
_SHORT_DIGEST = 12


class Disclosure(StrEnum):
    TIED_TO_ROWS = "tied-to-rows"
    PUBLIC_VALUES = "public-values"
    ORDER = "order"
    EQUALITY = "equality"
    PUBLIC_ANSWERS = "answers-to-public"
    HIDDEN_ANSWERS = "answers-to-hidden"


_SENTENCES = {
    Disclosure.TIED_TO_ROWS: (
        "the calls on {columns} keep their order, so they can be tied to rows, and what they show of a row"
        " adds up, also across logs and rule files. `opreplay diagnose` and `opreplay anonymize --unlinked`"
        " write stand-ins that cannot be tied to rows"
    ),
    Disclosure.PUBLIC_VALUES: "the output shows each row's real value of the public {columns}",
    Disclosure.ORDER: (
        "the output shows the order of the rows by {columns}, as far as its calls compare them;"
        " a sort, an index or ANALYZE compares them all"
    ),
    Disclosure.EQUALITY: "the output shows which rows are equal in {columns}",
    Disclosure.PUBLIC_ANSWERS: "the output shows each row's answer to a public constant, for {columns}{gaps}",
    Disclosure.HIDDEN_ANSWERS: (
        "the output shows each row's answer to a hidden constant, which a reader may know or guess,"
        " for {columns}{gaps}"
    ),
}
_ANSWERS: dict[Disclosure, Callable[[Exposure], Answers]] = {
    Disclosure.PUBLIC_ANSWERS: lambda column: column.public_answers,
    Disclosure.HIDDEN_ANSWERS: lambda column: column.hidden_answers,
}


@dataclass(frozen=True)
class OutputWarning:
    kind: Disclosure
    columns: tuple[str, ...]
    text: str


def disclosures(report: Report, column: Exposure) -> list[Disclosure]:
    """Withheld calls count too, since their gaps show between the released ones."""
    if column.calls + column.calls_under_other_labels < 2 or not report.totals.released:
        return []
    if column.is_public:
        return [Disclosure.TIED_TO_ROWS, Disclosure.PUBLIC_VALUES]
    calls = {
        Disclosure.TIED_TO_ROWS: column.calls,
        Disclosure.ORDER: column.order_tests,
        Disclosure.EQUALITY: column.equality_tests,
        Disclosure.PUBLIC_ANSWERS: column.public_answers.calls,
        Disclosure.HIDDEN_ANSWERS: column.hidden_answers.calls,
    }
    return [kind for kind, number in calls.items() if number]


def most_exposed_first(report: Report) -> list[Exposure]:
    def rank(column: Exposure) -> tuple[bool, int, int]:
        return column.is_public, -column.alone.alone * column.alone.one_in, -column.calls

    return sorted(report.exposures, key=rank)


def warnings(report: Report) -> list[OutputWarning]:
    found = []
    ranked = most_exposed_first(report)
    for kind, sentence in _SENTENCES.items():
        columns = [column for column in ranked if kind in disclosures(report, column)]
        if not columns:
            continue
        labels = tuple(dict.fromkeys(column.label for column in columns))
        gaps = sum(_ANSWERS[kind](column).gaps for column in columns) if kind in _ANSWERS else 0
        of_gaps = f"; a gap shows an answer too, and withholding left {count(gaps, 'gap')}" if gaps else ""
        found.append(OutputWarning(kind, labels, sentence.format(columns=_named(labels), gaps=of_gaps)))
    return found


def headline(report: Report) -> str:
    log = report.about.get("log", "the log")
    rules, pack = report.about.get("rules", "default"), report.about.get("pack", "unknown")
    source = f"{log} (rules: {rules}; pack: {pack[:_SHORT_DIGEST]})"
    if not report.totals.released:
        return f"Nothing is released from {source}."
    tied = [column for column in most_exposed_first(report) if disclosures(report, column)]
    if not tied:
        return (
            f"Single calls: no column has more than one in the output of {source}."
            " Each shows its position, and what the figures for one call say."
        )
    verdict = (
        f"Not anonymous: the output of {source} can be tied to rows, so give it only to a trusted reader."
    )
    worst = tied[0]
    if worst.is_public or not worst.alone.alone:
        return verdict
    return f"{verdict} Values of {worst.label} that are alone: {alone_in_words(worst.alone)}."


def alone_in_words(figure: Alone) -> str:
    if not figure.values:
        return "unknown: too many footprints"
    counts = f"{figure.alone:,} of {figure.values:,}"
    return f"{counts} sampled from ~{figure.values * figure.one_in:,}" if figure.is_sampled else counts


def _named(labels: tuple[str, ...]) -> str:
    named = ", ".join(labels[:_MOST_NAMED_COLUMNS])
    left = len(labels) - _MOST_NAMED_COLUMNS
    return f"{named} and {left:,} more" if left > 0 else named
