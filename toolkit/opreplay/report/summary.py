"""The report on the terminal's standard error."""

from opreplay.report import verdict, wording
from opreplay.report.model import Report
from opreplay_runtime.terminal import count, print_table, printable, say

# The summary should fit a screen. The report's files hold everything.
_MOST_ROWS = 12
_MOST_CAUSES_OF_A_REASON = 3


def print_summary(report: Report) -> None:
    say(printable(verdict.headline(report)))
    totals = report.totals
    of_log = f" selected from {totals.calls:,}" if totals.selected != totals.calls else ""
    say(
        f"{count(totals.selected, 'call')}{of_log}: {totals.released:,} released"
        f" ({wording.share(totals.released, totals.selected)}), {totals.withheld:,} withheld;"
        f" {count(totals.footprints, 'footprint')}, {totals.seconds:.1f} s"
    )
    _print_columns(report)
    _print_exposures(report)
    for reason, calls in report.withheld_by_reason.items():
        say(f"withheld {calls:,}, {reason}: {wording.MEANINGS[reason]}")
        causes = [(row, each) for row, each in wording.causes(report) if each.reason is reason]
        for row, each in causes[:_MOST_CAUSES_OF_A_REASON]:
            where = f"{wording.argument(row)} at {each.site}" if each.site else wording.argument(row)
            say(f"  {each.calls:,} by {row.label} in {where}: {each.detail}".removesuffix(": "))
    _say_some("note", wording.remarks(report))
    _say_some("hint", wording.hints(report))
    # The warnings come last, where a long summary does not push them off the screen.
    for warning in verdict.warnings(report):
        say(f"warning: {printable(warning.text)}")


def _print_columns(report: Report) -> None:
    columns = sorted(report.columns, key=lambda row: (-row.caused, -row.path_bits.most, -row.rule_bits.most))
    if not columns:
        return
    rows = [
        (
            *(row.label, str(row.type), wording.rule(row.rule, row.level), row.released, row.withheld_calls),
            *(wording.most_bits(bits, row.released) for bits in (row.rule_bits, row.path_bits)),
            wording.candidates(row.fewest_candidates),
        )
        for row in columns[:_MOST_ROWS]
    ]
    headings = (
        "column",
        "type",
        "rule",
        "released",
        "withheld",
        "rule bits",
        "path bits",
        "candidates in one call",
    )
    print_table(headings, rows, stderr=True)
    if len(columns) > _MOST_ROWS:
        say(f"and {len(columns) - _MOST_ROWS:,} more; --report FILE lists them all")
    say(f"(each column's worst call, taken by itself; {wording.SIGNS})")


def _print_exposures(report: Report) -> None:
    columns = [column for column in verdict.most_exposed_first(report) if column.calls > 1]
    if not columns:
        return
    rows = [
        (
            column.label,
            str(column.type),
            column.calls,
            verdict.alone_in_words(column.alone),
            ", ".join(verdict.disclosures(report, column)),
        )
        for column in columns[:_MOST_ROWS]
    ]
    print_table(("over the whole log", "type", "calls", "values alone", "warnings"), rows, stderr=True)
    if len(columns) > _MOST_ROWS:
        say(f"and {len(columns) - _MOST_ROWS:,} more; --report FILE lists them all")
    say(f"({verdict.ALONE_MEANS})")


def _say_some(kind: str, lines: list[str]) -> None:
    for line in lines[:_MOST_ROWS]:
        say(f"{kind}: {line}")
    if len(lines) > _MOST_ROWS:
        say(f"{kind}: and {len(lines) - _MOST_ROWS:,} more; --report FILE lists them all")
