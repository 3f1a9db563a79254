"""Takes each symptom up the ladder, and describes what came of it."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opreplay.diagnose import examples, wording
from opreplay.diagnose.inquiry import Inquiry
from opreplay.diagnose.ladder import Ladder
from opreplay.diagnose.model import SymptomReport
from opreplay.diagnose.scan import SymptomCalls
from opreplay.diagnose.scanner import ScanJob, Scanner
from opreplay.diagnose.workers import share_out
from opreplay.oracle import Purpose
from opreplay.oracle.opening import Oracles
from opreplay_replay.failures import Failure
from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.symptom_pb2 import MarkedInput
from opreplay_runtime.progress import Advance
from opreplay_solver.hunter import site_of


class Reproduction(NamedTuple):
    failures: list[Failure]
    """For the bundle."""
    report: SymptomReport
    """For the owner."""


def reproduce_all(
    symptoms: Sequence[SymptomCalls], job: ScanJob, oracles: Oracles, inquiry: Inquiry, advance: Advance
) -> list[Reproduction]:
    done: dict[int, Reproduction] = {}
    advance(0, len(symptoms))

    def work(share: Iterator[int]) -> None:
        with contextlib.closing(Scanner(job)) as scanner:
            for number in share:
                done[number] = _reproduce(symptoms[number], job, scanner, oracles, inquiry)
                advance(len(done), len(symptoms))

    share_out(range(len(symptoms)), job.settings.jobs, work)
    return [done[number] for number in range(len(symptoms))]


def _reproduce(
    calls: SymptomCalls, job: ScanJob, scanner: Scanner, oracles: Oracles, inquiry: Inquiry
) -> Reproduction:
    pack = job.solver.pack
    climb = Ladder(calls, job, scanner, oracles, inquiry).climb()

    # The stand-ins are settled by now. What follows looks at real calls, and only the owner is told of it.
    found = [MarkedInput(values=[each.encoded for each in failure.arguments]) for failure in climb.failures]
    real_calls = list(scanner.real_calls(calls.places, inquiry.real_calls))
    outcome = wording.outcome_name(calls.symptom)
    with oracles.judge(Purpose.REAL_CALLS) as judge:
        real_examples = examples.of_real_calls(pack.operator(calls.symptom.op), outcome, real_calls, judge)
    site = site_of(pack, climb.symptom)
    report = SymptomReport(
        op=calls.symptom.op,
        outcome=outcome,
        site=str(site) if site else None,
        calls=calls.calls,
        level=climb.reached if climb.failures else None,
        reached=climb.reached,
        statements=dict(sorted(calls.statements.items(), key=lambda each: (-each[1], each[0]))),
        columns=[[to_text(label) for label in labels] for labels in sorted(calls.columns)],
        stand_ins=[examples.of_stand_in(pack, failure) for failure in climb.failures],
        equals_real_call=bool(found) and scanner.has_call(calls.places, found),
        remarks=climb.remarks,
        hint=climb.hint,
        real_calls=real_examples,
    )
    return Reproduction(climb.failures, report)
