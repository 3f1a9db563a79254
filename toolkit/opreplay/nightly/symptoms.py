"""How a log's calls failed, in the few fields that a run's summary and its state keep."""

from collections.abc import Sequence
from dataclasses import dataclass

from opreplay.anonymize import Settings
from opreplay.diagnose import Diagnosis
from opreplay.diagnose.scan import scan
from opreplay.diagnose.scanner import ScanJob
from opreplay.diagnose.wording import outcome_name
from opreplay.oracle import open_oracles
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log
from opreplay_replay.anonymized.entry import WRONG_RESULT, WRONG_STATUS
from opreplay_runtime.pack import Pack
from opreplay_runtime.progress import Meter
from opreplay_solver.hunter import site_of


@dataclass(frozen=True)
class LogSymptom:
    op: str
    outcome: str
    """A fault, "wrong-result" or "wrong-status"."""
    site: str | None
    calls: int
    level: str | None = None
    """Where it was reproduced. None if it was not, or if no search was made."""

    @property
    def name(self) -> str:
        """The same for one symptom in any log."""
        return f"{self.op} {self.outcome}" + (f" at {self.site}" if self.site else "")

    @property
    def is_fault(self) -> bool:
        return self.outcome not in (WRONG_RESULT, WRONG_STATUS)


def symptoms_of(diagnosis: Diagnosis) -> list[LogSymptom]:
    return [
        LogSymptom(each.op, each.outcome, each.site, each.calls, each.level) for each in diagnosis.symptoms
    ]


def count_symptoms(
    log: Log, pack: Pack, key: Key, settings: Settings, oracles: Sequence[str], meter: Meter
) -> tuple[list[LogSymptom], list[str]]:
    """The first half of `diagnose`, with no search. Also returns how the oracles failed, if they did."""
    with open_oracles(oracles, pack) as opened:
        job = ScanJob(key, settings, settings.for_solver(pack), (), opened.operators)
        findings = scan([log], job, opened, meter.stage("scanning", "call"))
    symptoms = []
    for each in findings.symptoms:
        site = site_of(pack, each.symptom)
        symptoms.append(
            LogSymptom(each.symptom.op, outcome_name(each.symptom), str(site) if site else None, each.calls)
        )
    return symptoms, [*opened.notes, *sorted(findings.troubles)]
