"""Writes bundles of failures whose stand-ins a test chooses."""

from opreplay_replay.failures import Expected, Failure, write_failures
from opreplay_runtime.outcomes import STATUSES
from opreplay_runtime.values import encode
from support.logs import KEY
from support.stand_ins import argument


def failure(pack, op, values, symptom, expected=None, level="symptom", statements=()):
    """`expected` is spelled as `show --json` spells it."""
    operator = pack.operator(op)
    arguments = tuple(
        argument(each.type, encode(each.type, value), column="", rule="")
        for each, value in zip(operator.arguments, values, strict=True)
    )
    if isinstance(expected, dict):
        expected = Expected(STATUSES.index(expected["status"]))
    elif expected is not None:
        expected = Expected(0, encode(operator.result, expected))
    return Failure(op, arguments, symptom, level, expected, tuple(statements))


def write_bundle(path, pack, failures, key=KEY):
    write_failures(path, pack, failures, seed=7, sign=key.sign, signer=key.signer)
    return path
