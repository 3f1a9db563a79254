"""The changes to a column's rule that may release a call, and how much each gives away."""

import string
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Any

from opreplay.report import Reason
from opreplay_rules import Rules
from opreplay_rules.policy import RELATIONS, Limits, Policy
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode

Ladder = list[dict[str, Any]]
"""Changes of one kind, from the smallest step to the largest. A key that is set to None is removed."""

_CLASSES = {"0-9": string.digits, "a-z": string.ascii_lowercase, "A-Z": string.ascii_uppercase}
# Without constraints the search is blind, and whatever narrows the values helps it.
_BLIND = (Reason.NO_MODEL, Reason.UNSOLVED, Reason.OUT_OF_WORK)
_MOST_KEPT_CHARACTERS = 32
# The largest max_bits that is offered, and the steps in which max_pinned is raised from 0 to 1.
_MOST_BITS = 4096
_PINNED_STEPS = 20


class Cost(IntEnum):
    """What a change reveals, from the least to the most."""

    NOTHING = 0
    WHAT_THE_PATH_NEEDS = 1
    SHAPE = 2
    PART = 3
    ONE_VALUE = 4
    EVERY_VALUE = 5


def ladders(
    rules: Rules, label: str, type_: Type, value: bytes, reason: Reason
) -> Iterator[tuple[Cost, Ladder]]:
    """Among those of one cost, the mildest comes first."""
    policy, table = rules.choose(label, type_).policy, rules.table_of(label, type_)
    rule = policy.levels[0].rule
    if rule == "public":
        return
    if reason is Reason.MASK_CONFLICT:
        yield from ((Cost.NOTHING, ladder) for ladder in _looser_masks(rule, table, value))
    elif reason is Reason.NOT_LISTED:
        if isinstance(table.get("values"), list):
            yield Cost.NOTHING, [{"values": [*table["values"], decode(type_, value)]}]
        yield Cost.WHAT_THE_PATH_NEEDS, [{"values": None}]
    elif type_.is_text and value and value.isascii() and not policy.has_domain:
        yield Cost.NOTHING, [{"alphabet": _alphabet_of(value.decode())}]
    if not policy.allows_boundary:
        yield Cost.WHAT_THE_PATH_NEEDS, [{"allow": ["boundary", *policy.allow_list]}]
    yield Cost.WHAT_THE_PATH_NEEDS, _looser_limit(policy.limits, value, reason)
    if rule == "hide" and type_.is_text:
        yield Cost.SHAPE, [{"rule": "format"}]
    if reason in _BLIND:
        yield from ((Cost.PART, ladder) for ladder in _kept_parts(policy, value))
    yield Cost.ONE_VALUE, [allowing(policy, value)]
    yield Cost.EVERY_VALUE, [dict.fromkeys(table) | {"rule": "public"}]


def allowing(policy: Policy, value: bytes) -> dict[str, Any]:
    return {"allow": [*policy.allow_list, decode(policy.type, value)]}


def _looser_masks(rule: str, table: Mapping[str, Any], value: bytes) -> Iterator[Ladder]:
    for key in ("mask_first", "mask_last"):
        yield [{key: count} for count in reversed(range(1, min(table.get(key, 0), len(value))))]
    if rule in ("constant", "substitute") and "pad" not in table:
        yield [{"pad": " "}]
    fallbacks = table.get("fallback", [])
    yield [{"fallback": [*(fallbacks if isinstance(fallbacks, list) else [fallbacks]), "hide"]}]
    for key in sorted(table.keys() & {"min", "max", "alphabet"}):
        yield [{key: None}]


def _alphabet_of(text: str) -> str:
    """Whole classes, so that it suits the column's other values and does not spell this one."""
    classes = [name for name, members in _CLASSES.items() if set(text) & set(members)]
    others = {character for character in text if not character.isalnum()}
    # A hyphen is itself only in the last place.
    return "".join(classes + sorted(others, key=lambda character: (character == "-", character)))


def _looser_limit(limits: Limits, value: bytes, reason: Reason) -> Ladder:
    """No ladder goes so far as to switch its check off: allowing the one value reveals less."""
    match reason:
        case Reason.TOO_FEW_CANDIDATES | Reason.TOO_FEW_PLAUSIBLE:
            counts = [
                *range(2, 100),
                *(digit * 10**power for power in range(2, 10) for digit in range(1, 10)),
            ]
            return [{"min_candidates": count} for count in reversed(counts) if count < limits.min_candidates]
        case Reason.SPAN_TOO_NARROW:
            spans = [float(f"{digit}e{power}") for power in range(-6, 1) for digit in (1, 2, 5)]
            return [{"min_span": span} for span in reversed(spans) if span < limits.min_span]
        case Reason.TOO_MANY_PINNED:
            shares = [step / _PINNED_STEPS for step in range(1, _PINNED_STEPS)]
            return [{"max_pinned": share} for share in shares if share > limits.max_pinned]
        case Reason.TOO_MANY_BITS:
            return [
                {"max_bits": bits}
                for bits in range(min(8 * len(value), _MOST_BITS))
                if bits > (limits.max_bits or 0)
            ]
        case Reason.RELATION_KEPT:
            looser = RELATIONS[: RELATIONS.index(limits.max_relation)]
            return [{"max_relation": relation} for relation in reversed(looser)]
    return []


def _kept_parts(policy: Policy, value: bytes) -> Iterator[Ladder]:
    """Up to half of a text, a number's bucket, or a moment's period."""
    type_, rule = policy.type, policy.levels[0].rule
    if type_.is_text and rule in ("hide", "format"):
        counts = range(1, min(len(value) // 2, _MOST_KEPT_CHARACTERS) + 1)
        for key in ("keep_first", "keep_last"):
            yield [{"rule": "format", key: count} for count in counts]
    elif rule == "hide" and type_.is_moment:
        yield [{"rule": "truncate", "unit": unit} for unit in ("year", "month")]
    elif rule == "hide":
        # A size that does not fit the type makes no valid rule, and is passed over.
        sizes = [10**power for power in range(18, 0, -1) if 10**power >= policy.limits.min_candidates]
        yield [{"rule": "bucket", "size": size} for size in sizes]
