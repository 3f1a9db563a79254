"""The report on the terminal's standard error."""

from opreplay.report import wording
from opreplay.report.model import Report
from opreplay_runtime.terminal import count, print_table, say

# The summary should fit a screen. The report's files hold everything.
_MOST_ROWS = 12
_MOST_CAUSES_OF_A_REASON = 3


def print_summary(report: Report) -> None:
    totals = report.totals
    of_log = f" selected from {totals.calls:,}" if totals.selected != totals.calls else ""
    say(
        f"{count(totals.selected, 'call')}{of_log}: {totals.released:,} released"
        f" ({wording.share(totals.released, totals.selected)}), {totals.withheld:,} withheld;"
        f" {count(totals.footprints, 'footprint')}, {totals.seconds:.1f} s"
    )
    _print_columns(report)
    for reason, calls in report.withheld_by_reason.items():
        say(f"withheld {calls:,}, {reason}: {wording.MEANINGS[reason]}")
        causes = [(row, each) for row, each in wording.causes(report) if each.reason is reason]
        for row, each in causes[:_MOST_CAUSES_OF_A_REASON]:
            where = f"{wording.argument(row)} at {each.site}" if each.site else wording.argument(row)
            say(f"  {each.calls:,} by {row.label} in {where}: {each.detail}".removesuffix(": "))
    _say_some("note", wording.remarks(report))
    _say_some("hint", wording.hints(report))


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
    headings = ("column", "type", "rule", "released", "withheld", "rule bits", "path bits", "candidates")
    print_table(headings, rows, stderr=True)
    if len(columns) > _MOST_ROWS:
        say(f"and {len(columns) - _MOST_ROWS:,} more; --report FILE lists them all")
    say(f"(the worst call of each; {wording.SIGNS})")


def _say_some(kind: str, lines: list[str]) -> None:
    for line in lines[:_MOST_ROWS]:
        say(f"{kind}: {line}")
    if len(lines) > _MOST_ROWS:
        say(f"{kind}: and {len(lines) - _MOST_ROWS:,} more; --report FILE lists them all")
