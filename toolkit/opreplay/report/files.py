"""The report as a file: JSON, CSV or one HTML page, by the name's ending."""

import csv
import io
import json
import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from opreplay.report import verdict
from opreplay.report.exposure import Exposure
from opreplay.report.model import Accuracy, ArgumentRow, Reason, Report
from opreplay_runtime.errors import BadInput
from opreplay_runtime.files import PRIVATE, atomic_file
from opreplay_runtime.terminal import printable

FORMAT = 1


def check_report_name(path: Path) -> None:
    """For a command to call before it does the work."""
    if path.suffix.lower() not in _WRITERS:
        raise BadInput(f"cannot tell which kind of report {path} is", "end its name in .html, .json or .csv")


def write_report(report: Report, path: Path) -> None:
    check_report_name(path)
    text = _WRITERS[path.suffix.lower()](report)
    with atomic_file(path, PRIVATE) as file:
        file.write(text.encode(errors="backslashreplace"))


def as_data(report: Report) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "verdict": verdict.headline(report),
        "warnings": [asdict(warning) for warning in verdict.warnings(report)],
        "about": report.about,
        "totals": asdict(report.totals),
        "withheld": report.withheld_by_reason,
        "collisions": report.collisions,
        "operators": [asdict(row) for row in report.operators],
        "columns": [_row_data(row, leave_out=("operator", "index", "name")) for row in report.columns],
        "arguments": [_row_data(row) for row in report.arguments],
        "whole_log": [_exposure_data(report, column) for column in report.exposures],
    }


def _exposure_data(report: Report, column: Exposure) -> dict[str, Any]:
    data = asdict(column)
    data |= {"type": str(column.type), "warnings": verdict.disclosures(report, column)}
    data["alone"]["accuracy"] = _accuracy_of_alone(column)
    return data


def _accuracy_of_alone(column: Exposure) -> Accuracy:
    return Accuracy.ESTIMATE if column.alone.is_sampled else Accuracy.EXACT


def _row_data(row: ArgumentRow, leave_out: tuple[str, ...] = ()) -> dict[str, Any]:
    data: dict[str, Any] = asdict(row) | {"type": str(row.type)}
    fewest = data.pop("fewest_candidates")
    data["fewest_candidates_log2"] = fewest if fewest and math.isfinite(fewest["value"]) else None
    return {key: value for key, value in data.items() if key not in leave_out}


def _json(report: Report) -> str:
    return json.dumps(as_data(report), indent=1) + "\n"


def _csv(report: Report) -> str:
    names = ("operator", "index", "name", "label", "type", "rule", "level", "released")
    counts = ("allowed", "not_preferred", "equal_to_public", "related")
    figures = [f"{whose}_bits_{part}" for whose in ("rule", "path") for part in ("total", "most", "accuracy")]
    out = io.StringIO()
    writer = csv.writer(out)
    of_one_call = (*figures, "fewest_candidates_log2", "candidates_accuracy")
    of_column = ("alone", "values", "values_one_in", "alone_accuracy", "warnings")
    writer.writerow((*names, *Reason, *counts, *of_one_call, "column_collisions", *of_column, "verdict"))
    exposures = {(column.label, column.type): column for column in report.exposures}
    headline = verdict.headline(report)
    for row in report.arguments:
        cells = [getattr(row, name) for name in names]
        cells += [sum(each.calls for each in row.withheld if each.reason is reason) for reason in Reason]
        cells += [getattr(row, name) for name in counts]
        cells += [*vars(row.rule_bits).values(), *vars(row.path_bits).values()]
        cells += vars(row.fewest_candidates).values() if row.fewest_candidates else ("", "")
        cells.append(report.collisions.get(row.label, ""))
        if column := exposures.get((row.label, row.type)):
            cells += [
                column.alone.alone,
                column.alone.values,
                column.alone.one_in,
                _accuracy_of_alone(column),
            ]
            cells.append(" ".join(verdict.disclosures(report, column)))
        else:
            cells += [""] * len(of_column)
        cells.append(headline)
        writer.writerow(inert(cell) if isinstance(cell, str) else str(cell) for cell in cells)
    return out.getvalue()


def inert(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula, as a computed value's label does."""
    text = printable(str(text))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _html(report: Report) -> str:
    from opreplay.report.page import render

    return render(report)


_WRITERS: dict[str, Callable[[Report], str]] = {".html": _html, ".htm": _html, ".json": _json, ".csv": _csv}
