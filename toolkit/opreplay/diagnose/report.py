"""The owner's summary as data, and as a file: JSON, CSV or one HTML page, by the name's ending."""

import csv
import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from opreplay.diagnose import wording
from opreplay.diagnose.model import Diagnosis, SymptomReport
from opreplay.report.files import check_report_name, inert
from opreplay_runtime.files import PRIVATE, atomic_file

FORMAT = 1
_CSV_COLUMNS = ("op", "outcome", "site", "calls", "level", "reached", "equals_real_call")


def as_data(diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "about": diagnosis.about,
        "calls": diagnosis.calls,
        "failing": diagnosis.failing,
        "symptoms": [_symptom_data(symptom) for symptom in diagnosis.symptoms],
        "unjudged": diagnosis.unjudged,
        "notes": diagnosis.notes if diagnosis.has_oracle else [*diagnosis.notes, wording.NEEDS_ORACLE],
        "bundle": str(diagnosis.bundle) if diagnosis.bundle else None,
    }


def write_report(diagnosis: Diagnosis, path: Path) -> None:
    check_report_name(path)
    writer = {".json": _json, ".csv": _csv}.get(path.suffix.lower(), _html)
    with atomic_file(path, PRIVATE) as file:
        file.write(writer(diagnosis).encode(errors="backslashreplace"))


def _symptom_data(symptom: SymptomReport) -> dict[str, Any]:
    data = asdict(symptom)
    del data["real_calls"]
    return data


def _json(diagnosis: Diagnosis) -> str:
    return json.dumps(as_data(diagnosis), indent=1) + "\n"


def _csv(diagnosis: Diagnosis) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow((*_CSV_COLUMNS, "statements", "stand_ins"))
    for symptom in diagnosis.symptoms:
        cells = [getattr(symptom, name) for name in _CSV_COLUMNS]
        cells.append("; ".join(symptom.statements))
        cells.append("; ".join(wording.example(symptom.op, each) for each in symptom.stand_ins))
        writer.writerow(inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return out.getvalue()


def _html(diagnosis: Diagnosis) -> str:
    from opreplay.report.page import fill_template

    return fill_template(Path(__file__).with_name("page.html"), diagnosis=diagnosis, wording=wording)
