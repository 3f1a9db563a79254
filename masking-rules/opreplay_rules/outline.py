"""What a column's rules ask of a stand-in when nothing of the secret is known.

That is its declared domain, and the masks of `constant`, `range` and `partial`. The other rules start from
the secret, so a stand-in that is found from the code alone has nothing of theirs to obey.

A declared list of values is left out on purpose. It may have been exported from the column itself, so a
search that drew on it could put a real value into the bundle.
"""

from typing import NamedTuple

from opreplay_rules.policy import Level, Policy
from opreplay_runtime.messages.hunt_pb2 import ArgumentSpace
from opreplay_runtime.wire import Reader


class Mask(NamedTuple):
    rule: str
    space: ArgumentSpace


NO_MASK = Mask("hide", ArgumentSpace())


def declared_domain(policy: Policy) -> ArgumentSpace:
    if policy.borrows_domain:
        return ArgumentSpace()
    space = ArgumentSpace(alphabet=policy.alphabet)
    if policy.low or policy.high:
        space.ranges.add(low=policy.low, high=policy.high)
    return space


def masks(policy: Policy) -> list[Mask]:
    """The rule's and then each fallback's, up to the first that leaves every value free."""
    found = []
    for level in policy.levels:
        found.append(_mask_of(level))
        if found[-1] is NO_MASK:
            break
    return found


def _mask_of(level: Level) -> Mask:
    """Reads the options as kinds.py wrote them."""
    options = Reader(level.options)
    if level.rule == "constant":
        _padding, value = options.blob(), options.blob()
        return Mask(level.rule, ArgumentSpace(constant=value))
    if level.rule == "range":
        bounds = ArgumentSpace.Range(low=options.blob(), high=options.blob())
        return Mask(level.rule, ArgumentSpace(ranges=[bounds]))
    if level.rule == "partial":
        keep_first, keep_last, mask_first, mask_last = (options.number() for _ in range(4))
        if mask_first or mask_last:
            front = ArgumentSpace.MaskedEnd(free=keep_first, masked=mask_first)
            back = ArgumentSpace.MaskedEnd(free=keep_last, masked=mask_last)
            return Mask(level.rule, ArgumentSpace(mask=options.blob(), front=front, back=back))
    return NO_MASK
