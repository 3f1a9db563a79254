"""Puts calls to oracles, with values as JSON spells them."""

from opreplay.oracle import Purpose, open_oracles
from opreplay.oracle.batches import join, split
from opreplay_runtime.messages.oracle_pb2 import NO_OPINION, ORACLE_FAILED, Batch
from opreplay_runtime.outcomes import STATUSES
from opreplay_runtime.values import decode, encode

SILENT, FAILED = "!no opinion", "!failed"
_WITHOUT_RESULT = {NO_OPINION: SILENT, ORACLE_FAILED: FAILED} | {
    code: f"!{status}" for code, status in enumerate(STATUSES) if code
}


def batch_of(operator, calls):
    columns = [
        join(argument.type, [encode(argument.type, call[at]) for call in calls])
        for at, argument in enumerate(operator.arguments)
    ]
    return Batch(op=operator.name, calls=len(calls), arguments=columns)


def ask(judge, operator, calls):
    """For each call: its result, a status such as "!overflow", SILENT or FAILED."""
    opinions = judge(batch_of(operator, calls))
    results = split(operator.result, opinions.results)
    assert (len(opinions.statuses), len(results)) == (len(calls), opinions.statuses.count(0))
    decoded = (decode(operator.result, each) for each in results)
    return [_WITHOUT_RESULT[status] if status else next(decoded) for status in opinions.statuses]


def judged(names, pack, op, calls, purpose=Purpose.SEARCH):
    """The opinions of a new judge, and on how many calls each of its troubles arose."""
    with open_oracles(names, pack) as oracles, oracles.judge(purpose) as judge:
        opinions = ask(judge, pack.operator(op), calls)
        return opinions, {trouble.what: count for trouble, count in judge.troubles.items()}
