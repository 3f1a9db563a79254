"""The owner's summary, on the terminal."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from opreplay.diagnose import wording
from opreplay.diagnose.model import Diagnosis, SymptomReport
from opreplay_replay.workbench.wording import shortened
from opreplay_runtime.terminal import count

_STATEMENTS_SHOWN, _COLUMNS_SHOWN = 5, 3
_LONGEST_STATEMENT, _KEPT_AT_STATEMENT_END = 300, 60


def summary_lines(diagnosis: Diagnosis, out: Path) -> Iterator[str]:
    """They hold no secret. They do hold users' text, which the caller must make printable."""
    yield wording.headline(diagnosis)
    for symptom in diagnosis.symptoms:
        yield ""
        yield f"{wording.what_failed(symptom)}."
        yield from (f"  {line}" for line in _details(symptom))
    if diagnosis.symptoms:
        yield ""
    if sentence := wording.unjudged(diagnosis):
        yield sentence
    yield from (f"note: {note}" for note in diagnosis.notes)
    if diagnosis.bundle:
        stand_ins = count(sum(len(symptom.stand_ins) for symptom in diagnosis.symptoms), "stand-in")
        yield f"Wrote {stand_ins} to {out}. The DBA starts with: opreplay show {shlex.quote(str(out))}"
    else:
        yield "No bundle was written" + (f"; {out} is from before." if out.exists() else ".")


def real_call_lines(diagnosis: Diagnosis) -> Iterator[str]:
    """These hold secrets."""
    for symptom in diagnosis.symptoms:
        yield f"Real calls, for the owner alone ({len(symptom.real_calls):,} of {symptom.calls:,}):"
        yield from (f"  {wording.example(symptom.op, call)}" for call in symptom.real_calls)


def _details(symptom: SymptomReport) -> Iterator[str]:
    for labels in symptom.columns[:_COLUMNS_SHOWN]:
        yield f"on: {', '.join(labels)}"
    if len(symptom.columns) > _COLUMNS_SHOWN:
        yield f"on: {len(symptom.columns) - _COLUMNS_SHOWN:,} more, which --report lists"
    for statement, calls in list(symptom.statements.items())[:_STATEMENTS_SHOWN]:
        text = shortened(statement, _LONGEST_STATEMENT, _KEPT_AT_STATEMENT_END)
        yield f"in: {text}  ({count(calls, 'call')})"
    if len(symptom.statements) > _STATEMENTS_SHOWN:
        yield f"in: {len(symptom.statements) - _STATEMENTS_SHOWN:,} more, which --report lists"
    yield wording.how_far(symptom)
    yield from (f"  {wording.example(symptom.op, stand_in)}" for stand_in in symptom.stand_ins)
    yield from wording.remarks(symptom)
    if symptom.hint:
        yield f"hint: {symptom.hint}"
