"""Opens the logs and the oracles, finds the failing calls, reproduces them, and writes the bundle."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opreplay.anonymize.doubts import settings_for_logs
from opreplay.anonymize.pipeline import open_for_tracing
from opreplay.anonymize.selection import Selection
from opreplay.anonymize.settings import Settings
from opreplay.diagnose.inquiry import Inquiry
from opreplay.diagnose.model import Diagnosis
from opreplay.diagnose.scan import Findings, scan
from opreplay.diagnose.scanner import ScanJob
from opreplay.oracle import open_oracles
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log
from opreplay_runtime.errors import BadInput, CallsWithheld
from opreplay_runtime.files import check_writable, spare_inputs
from opreplay_runtime.pack import Pack
from opreplay_runtime.progress import Meter
from opreplay_runtime.terminal import count


class EqualsRealCall(CallsWithheld):
    """Under `strict`, a stand-in happened to equal a real failing call, so nothing was written."""

    diagnosis: Diagnosis


def diagnose(
    log_paths: Sequence[Path],
    pack: Pack,
    key: Key,
    out: Path,
    settings: Settings | None = None,
    inquiry: Inquiry | None = None,
    *,
    meter: Meter | None = None,
) -> Diagnosis:
    """Writes a bundle to `out` if some symptom is reproduced. What it returns is for the owner alone."""
    settings, inquiry, meter = settings or Settings(), inquiry or Inquiry(), meter or Meter()
    if inquiry.effort != 1:
        settings = replace(settings, effort=inquiry.effort)
    if settings.reference or settings.selection.outcomes:
        raise BadInput("diagnose takes no reference pack and selects no outcome", "give an oracle instead")
    counted, solver = inquiry.counted_statuses(), settings.for_solver(pack)
    spare_inputs(out, *log_paths, *map(Path, inquiry.oracles))
    check_writable(out)
    logs = _open_logs(log_paths, pack, key, settings)
    settings = settings_for_logs(settings, *logs)

    with open_oracles(inquiry.oracles, pack) as oracles:
        job = ScanJob(key, settings, solver, counted, oracles.operators)
        findings = scan(logs, job, oracles, meter.stage("scanning", "call"))
        diagnosis = Diagnosis(
            calls=findings.calls.total(),
            symptoms=[],
            has_oracle=bool(inquiry.oracles),
            unjudged=dict(sorted((+findings.unjudged).items())),
            notes=[*oracles.notes, *_notes(logs, findings), *_own_oracle(pack, inquiry)],
            about=_about(logs, pack, settings, inquiry),
            bundle=None,
        )
        if not findings.symptoms:
            return diagnosis
        # The search and the bundle take a while to load, and a scan that finds nothing does without them.
        from opreplay.diagnose.reproduce import reproduce_all
        from opreplay_replay.failures import write_failures

        reproductions = reproduce_all(
            findings.symptoms, job, oracles, inquiry, meter.stage("reproducing", "symptom")
        )

    diagnosis = replace(diagnosis, symptoms=[each.report for each in reproductions])
    if settings.strict and any(symptom.equals_real_call for symptom in diagnosis.symptoms):
        refusal = EqualsRealCall(
            "a stand-in equals a real failing call, so nothing was written",
            "leave out --strict if that value may be shared, or leave out its operator with --op",
        )
        # Here the stand-in is a secret that stays with the owner, so no summary may quote it.
        symptoms = [
            replace(each, stand_ins=[]) if each.equals_real_call else each for each in diagnosis.symptoms
        ]
        refusal.diagnosis = replace(diagnosis, symptoms=symptoms)
        raise refusal
    failures = [failure for each in reproductions for failure in each.failures]
    if not failures:
        return diagnosis
    write_failures(out, pack, failures, seed=settings.seed, sign=key.sign, signer=key.signer)
    return replace(diagnosis, bundle=out)


def _open_logs(paths: Sequence[Path], pack: Pack, key: Key, settings: Settings) -> list[Log]:
    if not paths:
        raise BadInput("no log was given")
    unselected = replace(settings, selection=Selection())
    # A log that is named twice, or is a copy of another, counts once.
    opened = (open_for_tracing(path, pack, key, unselected) for path in paths)
    logs = list({log.digest: log for log in opened}.values())
    settings.selection.check(*logs, has_reference=False)
    return logs


def _notes(logs: Sequence[Log], findings: Findings) -> list[str]:
    notes = [f"{log.path} was cut; only its sealed chunks were read" for log in logs if not log.finished]
    for op, calls in sorted((+findings.not_run).items()):
        notes.append(
            f"{count(calls, 'call')} of {op} went unchecked: this pack has no such operator of those types"
        )
    notes += [f"{trouble} ({count(calls, 'call')})" for trouble, calls in sorted(findings.troubles.items())]
    return notes


def _own_oracle(pack: Pack, inquiry: Inquiry) -> list[str]:
    folders = [Path(name) for name in inquiry.oracles if name != "postgres" and Path(name).is_dir()]
    return [
        f"the oracle {folder} has the sources of the pack that it judges, so it agrees with every bug in them"
        for folder in folders
        if Pack.open(folder).digest == pack.digest
    ]


def _about(logs: Sequence[Log], pack: Pack, settings: Settings, inquiry: Inquiry) -> dict[str, str]:
    about = {
        "logs": ", ".join(str(log.path) for log in logs),
        "pack": pack.digest,
        "rules": settings.rules.name,
        "oracles": ", ".join(os.fspath(name) for name in inquiry.oracles) or "none",
        "seed": str(settings.seed),
    }
    if others := sorted({log.pack for log in logs} - {pack.digest}):
        about["recorded with"] = ", ".join(others)
    return about
