"""The sentences in which a diagnosis is told, on the terminal and in a report alike."""

from collections.abc import Sequence

from opreplay.anonymize.figures import reason_of
from opreplay.diagnose.model import Diagnosis, Example, SymptomReport
from opreplay.report.wording import HELPED_BY_EFFORT, MEANINGS
from opreplay_replay.anonymized.entry import WRONG_RESULT, WRONG_STATUS
from opreplay_replay.workbench.wording import call_in_words, value_in_words
from opreplay_runtime.messages.scan_pb2 import CheckedPath
from opreplay_runtime.messages.symptom_pb2 import Symptom
from opreplay_runtime.outcomes import FAULTS
from opreplay_runtime.statuses import STATUSES, status_in_words
from opreplay_runtime.terminal import count
from opreplay_runtime.values import Json
from opreplay_solver.settings import MOST_EFFORT

OUTSIDE_DOMAINS = "No input inside the declared domains was found to fail so; these lie outside them."
MAY_BE_QUIRK = (
    "The stand-in is a text that is not UTF-8, which a Python oracle gets as bytes. Check that the oracle"
    " is right about it; if not, let it return NotImplemented for bytes."
)
SHORT_HANG = "The stand-in passes the step budget but could not be made to run far past it."
NOT_REPEATABLE = "An input failed during the search and not when it was run again, so it was left out."
TOO_FEW_FAIL = "So few inputs on the real call's path fail that a stand-in would give the call away."
_EQUAL_BY_CHANCE = (
    "A stand-in happens to equal a real failing call. It was not made from that call, but a reader may guess"
    " as much; --strict refuses to write such a bundle."
)
_EQUAL_AS_GIVEN = (
    "A stand-in equals a real failing call: the search was given what the rules let out of that call, such as"
    " its public arguments. --strict refuses to write such a bundle."
)
NEEDS_ORACLE = (
    "A wrong result can be found only with an oracle, which knows the right answer. Add --oracle postgres for"
    " the shipped operators, --oracle FILE.py for Python functions named after your operators, or --oracle"
    " PACK for another build."
)
RELAX_RULES = (
    'if the DBA may see this call, give its columns rule = "public" in a rule file, and pass it with --rules'
)
_NEXT_STEP = {
    "symptom": "--reveal shape also gives the search one failing call's lengths, scales and public arguments",
    "shape": "--reveal path also gives the search one failing call's path, if the release check passes it",
    "path": RELAX_RULES,
}
_REVEALS = {
    "symptom": "from the code alone; the bundle tells only that some call failed so",
    "shape": "with one failing call's lengths, scales and public arguments, which the bundle may tell",
    "path": "on one failing call's path; the bundle tells that path, and what the rules keep of that call",
}


def outcome_name(symptom: Symptom) -> str:
    if symptom.kind == Symptom.FAULT:
        return FAULTS[symptom.code]
    if symptom.kind == Symptom.STATUS:
        return STATUSES[symptom.code]
    return WRONG_RESULT if symptom.kind == Symptom.WRONG_RESULT else WRONG_STATUS


def path_withheld(path: CheckedPath, labels: Sequence[str], effort: float) -> str:
    blamed = f" for {labels[path.blamed_argument]}" if path.HasField("blamed_argument") else ""
    reason = reason_of(path.reason)
    assert reason
    more = " A higher --effort allows more." if reason in HELPED_BY_EFFORT and effort < MOST_EFFORT else ""
    return f"The release check withheld the real path{blamed}: {MEANINGS[reason]}.{more}"


def going_further(level: str) -> str:
    return f"{_NEXT_STEP[level]}; a higher --effort searches for longer, and reveals nothing more"


def mask_in_the_way(labels: Sequence[str]) -> str:
    columns = " and ".join(dict.fromkeys(labels))
    return f'the mask on {columns} is in the way: add fallback = ["hide"] to its rule'


def headline(diagnosis: Diagnosis) -> str:
    if diagnosis.symptoms:
        ways = count(len(diagnosis.symptoms), "way")
        return f"{diagnosis.failing:,} of {count(diagnosis.calls, 'call')} failed, in {ways}."
    calls, unjudged_calls = count(diagnosis.calls, "call"), sum(diagnosis.unjudged.values())
    if not diagnosis.has_oracle:
        return f"No fault was found in {calls}."
    return f"No failure was found in {calls}" + (
        f", but {unjudged_calls:,} went unjudged." if unjudged_calls else "."
    )


def what_failed(symptom: SymptomReport) -> str:
    if symptom.outcome == WRONG_RESULT:
        how = "gives a wrong result"
    elif symptom.outcome == WRONG_STATUS:
        how = "ends with another status than the oracle's"
    elif symptom.outcome in STATUSES:
        how = f"ends with {status_in_words(symptom.outcome)}"
    else:
        how = f"has the fault {symptom.outcome}" + (f" at {symptom.site}" if symptom.site else "")
    return f"{symptom.op} {how} in {count(symptom.calls, 'call')}"


def how_far(symptom: SymptomReport) -> str:
    if symptom.level:
        return f"Reproduced at the level {symptom.level}: {_REVEALS[symptom.level]}."
    return f"Not reproduced. The search went as far as the level {symptom.reached}."


def remarks(symptom: SymptomReport) -> list[str]:
    if not symptom.equals_real_call:
        return symptom.remarks
    return [*symptom.remarks, _EQUAL_BY_CHANCE if symptom.level == "symptom" else _EQUAL_AS_GIVEN]


def example(op: str, call: Example) -> str:
    words = f"{call_in_words(op, call.args)} gives {_ending(call.gives)}"
    is_other = call.expected is not None and value_in_words(call.expected) != value_in_words(call.gives)
    return (
        f"{words}, but should give {_ending(call.expected)}"
        if call.expected is not None and is_other
        else words
    )


def unjudged(diagnosis: Diagnosis) -> str:
    """What the scan could not have found, or nothing if every call was judged."""
    if not diagnosis.has_oracle:
        return NEEDS_ORACLE
    listed = ", ".join(f"{op} ({count(calls, 'call')})" for op, calls in diagnosis.unjudged.items())
    return (
        f"No oracle could judge these, so a wrong result there would be missed: {listed}." if listed else ""
    )


def _ending(ending: Json) -> str:
    if isinstance(ending, dict) and "status" in ending:
        name = ending["status"]
        return status_in_words(name) if name in STATUSES else f"the fault {name}"
    return value_in_words(ending)
