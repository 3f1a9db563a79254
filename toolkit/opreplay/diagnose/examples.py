"""Calls with what they give and what they should give, for the owner to read."""

from collections.abc import Sequence

from opreplay.diagnose.model import Example
from opreplay.diagnose.scanner import Judging
from opreplay.oracle.batches import OK, join, split
from opreplay_replay.anonymized.entry import WRONG_RESULT, WRONG_STATUS
from opreplay_replay.failures import Expected, Failure
from opreplay_replay.workbench.runner import trace
from opreplay_runtime.messages.oracle_pb2 import Batch
from opreplay_runtime.messages.scan_pb2 import RealCall
from opreplay_runtime.outcomes import STATUSES, Outcome
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.values import Json, decode


def ask_about(operator: Operator, calls: Sequence[Sequence[bytes]], judge: Judging) -> list[Expected | None]:
    """The oracles' opinion on each call's arguments, if they have one."""
    columns = [
        join(argument.type, [call[at] for call in calls]) for at, argument in enumerate(operator.arguments)
    ]
    opinions = judge(Batch(op=operator.name, calls=len(calls), arguments=columns))
    results = iter(split(operator.result, opinions.results))
    return [
        Expected(status, next(results) if status == OK else b"") if status < len(STATUSES) else None
        for status in opinions.statuses
    ]


def of_stand_in(pack: Pack, failure: Failure) -> Example:
    operator = pack.operator(failure.op)
    behaviour = trace(pack, operator, [argument.encoded for argument in failure.arguments]).behaviour
    name = _as_shown(behaviour.outcome, failure.symptom).name
    return Example(
        [argument.value for argument in failure.arguments],
        behaviour.result if name == STATUSES[OK] and behaviour.result is not None else {"status": name},
        _expected(operator, failure.expected),
    )


def of_real_calls(
    operator: Operator, symptom: str, calls: Sequence[RealCall], judge: Judging
) -> list[Example]:
    opinions = ask_about(operator, [call.values for call in calls], judge)
    return [
        Example(
            [decode(each.type, value) for each, value in zip(operator.arguments, call.values, strict=True)],
            _ending(operator, _as_shown(Outcome(call.status, call.fault), symptom), call.result),
            _expected(operator, opinion),
        )
        for call, opinion in zip(calls, opinions, strict=True)
    ]


def _as_shown(outcome: Outcome, symptom: str) -> Outcome:
    """A call that an oracle objects to may leak too, but what it gave is the point."""
    return Outcome(outcome.status) if symptom in (WRONG_RESULT, WRONG_STATUS) else outcome


def _expected(operator: Operator, expected: Expected | None) -> Json | None:
    return _ending(operator, Outcome(expected.status), expected.result) if expected else None


def _ending(operator: Operator, outcome: Outcome, result: bytes) -> Json:
    return decode(operator.result, result) if outcome.name == STATUSES[OK] else {"status": outcome.name}
