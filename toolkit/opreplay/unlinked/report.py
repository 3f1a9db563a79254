"""The owner's report of paths: on the terminal, and as JSON, CSV or one HTML page, by the name's ending."""

import csv
import io
import json
from dataclasses import asdict
from pathlib import Path

from opreplay.report.files import check_report_name, inert
from opreplay.unlinked import wording
from opreplay.unlinked.model import PathReport
from opreplay_runtime.files import PRIVATE, atomic_file
from opreplay_runtime.terminal import printable, say

FORMAT = 1


def print_summary(report: PathReport) -> None:
    lines = [f"{wording.headline(report)}, in {report.totals.seconds:.1f} s"]
    lines += [*wording.fate_lines(report), *wording.outcome_lines(report)]
    lines += [f"note: {note}" for note in report.notes]
    lines += [f"hint: {hint}" for hint in wording.effort_hints(report)]
    for line in lines:
        say(printable(line))


def write_report(report: PathReport, path: Path) -> None:
    check_report_name(path)
    writer = {".json": _json, ".csv": _csv}.get(path.suffix.lower(), _html)
    with atomic_file(path, PRIVATE) as file:
        file.write(writer(report).encode(errors="backslashreplace"))


def _json(report: PathReport) -> str:
    return json.dumps({"format": FORMAT, "holds": "paths", **asdict(report)}, indent=1) + "\n"


def _csv(report: PathReport) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(("op", "columns", "fate", "cause", "calls", "footprints"))
    for row in report.fates:
        texts = (row.op, ", ".join(row.columns), row.fate, row.cause or "")
        writer.writerow((*map(inert, texts), row.calls, row.footprints))
    for each in report.outcomes:
        if each.source != "crowd":
            fate = "from-code" if each.source else "not-represented"
            writer.writerow((inert(each.op), "", fate, inert(wording.outcome(each)), "", ""))
    return out.getvalue()


def _html(report: PathReport) -> str:
    from opreplay.report.page import fill_template

    return fill_template(Path(__file__).with_name("page.html"), report=report, wording=wording)
