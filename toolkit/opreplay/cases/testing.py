"""Takes a case through record, anonymize or diagnose, and run."""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from opreplay.anonymize import Settings, anonymize
from opreplay.calls import Call
from opreplay.cases.case import DESCRIPTION, Case, gives
from opreplay.diagnose import Inquiry, diagnose
from opreplay.record import record
from opreplay_enclave.keys import Key
from opreplay_replay.anonymized import AnonymizedLog, Behaviour
from opreplay_replay.anonymized.entry import WRONG_RESULT
from opreplay_replay.workbench.replay import open_replay
from opreplay_replay.workbench.runner import Query, list_calls, trace
from opreplay_replay.workbench.wording import call_in_words, ending_in_words, replayed_in_words
from opreplay_rules import Rules, load_rules
from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.scratch import scratch_folder
from opreplay_runtime.values import BadValue, Json, encode


@dataclass(frozen=True)
class CaseResult:
    case: str
    state: Literal["passed", "open", "failure", "error"]
    """As in JUnit: an error is a case that could not be tested. An open one has no fix to test yet."""
    message: str
    seconds: float
    stand_in: list[Json] = field(default_factory=list)


def run_case(folder: Path, current: Pack | None = None) -> CaseResult:
    """If `current` has the case's operator, it takes the place of the fixed version."""
    name, started = folder.resolve().name, time.monotonic()
    try:
        with scratch_folder("case") as work:
            case = Case.read(folder)
            if not case.has_fix and not (current and case.function in current.operators):
                message = _test_open(case, current, work)
                return CaseResult(name, "open", message, time.monotonic() - started, case.trigger)
            message, stand_in = _test(case, current, work)
        return CaseResult(name, "passed", message, time.monotonic() - started, stand_in)
    except OpreplayError as error:
        state: Literal["failure", "error"] = "error" if isinstance(error, BadInput) else "failure"
        message = f"{error.cause}\nhint: {error.hint}" if error.hint else error.cause
        return CaseResult(name, state, message, time.monotonic() - started)


def _test_open(case: Case, current: Pack | None, work: Path) -> str:
    """With no fix at hand, all that can be shown is that the bug is there."""
    buggy = case.build("buggy", work / "buggy")
    operator = buggy.operator(case.function)
    behaviour = trace(buggy, operator, _encoded(case, operator, case.trigger)).behaviour
    if not case.is_failure(operator, behaviour):
        raise CheckFailed("the buggy version does not fail on the trigger")
    shown = f"{call_in_words(case.function, case.trigger)} {_gives_in_words(case, behaviour)}"
    if current:
        return f"{shown}; the given pack has no {case.function}, so no fix was tested"
    place = case.folder / ("fixed" if (case.folder / "buggy").is_dir() else "fixed.c")
    return f"{shown}; to test a fix, give --ops PACK, or put the mended sources in {place}"


def _gives_in_words(case: Case, behaviour: Behaviour) -> str:
    expected = "" if case.right is None else f", not {json.dumps(case.right)}"
    return f"gives {json.dumps(gives(behaviour))}{expected}"


def _test(case: Case, current: Pack | None, work: Path) -> tuple[str, list[Json]]:
    buggy = case.build("buggy", work / "buggy")
    if current and case.function in current.operators:
        fixed, version = current, "the given pack"
    else:
        fixed, version = case.build("fixed", work / "fixed"), "the fixed version"
    operator = buggy.operator(case.function)
    trigger = _encoded(case, operator, case.trigger)

    mended = trace(fixed, operator, trigger).behaviour
    if case.is_failure(operator, mended):
        raise CheckFailed(f"{version} fails: the trigger {_gives_in_words(case, mended)}")
    if not _fails(trace(buggy, operator, trigger).behaviour, mended):
        raise CheckFailed("the buggy version does not fail on the trigger")
    if case.benign is not None:
        benign = _encoded(case, operator, case.benign)
        if _fails(*(trace(pack, operator, benign).behaviour for pack in (buggy, fixed))):
            raise CheckFailed(f"the benign arguments fail, or {version} changes their result")

    key = Key.generate()
    labels = tuple(f"case.{argument.name}" for argument in operator.arguments)
    record([Call(operator, trigger, labels, 1)], buggy, key, work / "log")
    # A fault must reproduce with no fix at hand; only a silent wrong result may use one.
    reference = fixed if case.symptom == WRONG_RESULT else None
    settings = Settings(rules=_rules(case, operator, work), reference=reference, jobs=1, cache=None)
    with _stand_ins(buggy, key, settings, work) as log:
        # The reference runs again, since the log may leave its result out.
        query = Query(log, reference=reference.folder if reference else None)
        before, after = (
            list_calls(replace(query, sites=pack, pack=pack.folder))[0] for pack in (buggy, fixed)
        )
        entry = log.call(0).entry
    shown = replayed_in_words(before)
    if before["verdict"] != "as-recorded" or not (entry.recorded.outcome.fault or before.get("disagree")):
        raise CheckFailed(f"the stand-in does not show the bug: {shown}")
    if after["verdict"] != "fixed":
        raise CheckFailed(f"{version} fails on the stand-in too, with {ending_in_words(after)}: {shown}")
    if entry.diagnosis:
        shown += "; the trigger's path is withheld, so diagnose found this"
    if current and fixed is not current:
        shown += f"; the given pack has no {case.function}, so the fixed version was tested"
    return shown, before["args"]


def _fails(behaviour: Behaviour, right: Behaviour) -> bool:
    return bool(behaviour.outcome.fault) or behaviour.ending != right.ending


def _encoded(case: Case, operator: Operator, values: Sequence[Any]) -> tuple[bytes, ...]:
    where = case.folder / DESCRIPTION
    if len(values) != len(operator.arguments):
        raise BadInput(f"{where}: {operator.name} takes {len(operator.arguments)} arguments")
    try:
        return tuple(encode(each.type, value) for each, value in zip(operator.arguments, values, strict=True))
    except BadValue as error:
        raise BadInput(f"{where}: an argument {error}") from None


def _rules(case: Case, operator: Operator, work: Path) -> Rules:
    if unknown := set(case.public) - {argument.name for argument in operator.arguments}:
        raise BadInput(f'{case.folder / DESCRIPTION}: {operator.name} has no argument "{min(unknown)}"')
    public = "".join(f'[columns."case.{name}"]\nrule = "public"\n' for name in set(case.public))
    (work / "rules.toml").write_text(f'[defaults]\nallow = ["boundary"]\n{public}')
    return load_rules(work / "rules.toml")


@contextlib.contextmanager
def _stand_ins(pack: Pack, key: Key, settings: Settings, work: Path) -> Iterator[AnonymizedLog]:
    """A stand-in on the trigger's path; or if that is withheld, those that a search from the code finds."""
    report = anonymize(work / "log", pack, key, work / "out", settings)
    if not report.totals.withheld:
        yield AnonymizedLog(work / "out")
        return
    inquiry = Inquiry(oracles=[settings.reference.folder] if settings.reference else [])
    if diagnose(
        [work / "log"], pack, key, work / "bundle", replace(settings, reference=None), inquiry
    ).bundle:
        with open_replay(work / "bundle") as replay:
            yield replay.log
        return
    reasons = {
        " ".join(filter(None, (row.name if each.is_cause else "", each.reason, each.detail, each.site)))
        for row in report.arguments
        for each in row.withheld
    }
    raise CheckFailed(
        f"diagnose finds no stand-in, and the trigger is withheld: {'; '.join(sorted(reasons))}",
        f'if the bug needs one exact argument, list it under "public" in {DESCRIPTION}',
    )
