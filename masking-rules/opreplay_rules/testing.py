"""Tests a custom rule from pytest, with no key, log or pack."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import z3

from opreplay_rules.custom import CustomRule, RuleTerms
from opreplay_runtime.types import Type
from opreplay_runtime.values import Json, decode, encode


@dataclass(frozen=True)
class Checked:
    value: object
    kept: list[int]
    stand_in: Json


def check_rule(
    rule: CustomRule, type_name: str, values: Iterable[object], min_candidates: int = 10
) -> list[Checked]:
    """Raises AssertionError unless, for each value,

    - the rule says the same each time that it is asked;
    - at least `min_candidates` values keep the same (or all values of that length, if they are fewer);
    - some stand-in obeys the mask, as the preferred one does.
    """
    type_ = Type.named(type_name)
    _require(not rule.types or type_name in rule.types, f"the rule does not list the type {type_name}")
    return [_check(rule, type_, value, min_candidates) for value in values]


def _check(rule: CustomRule, type_: Type, value: object, min_candidates: int) -> Checked:
    secret = encode(type_, value)
    size = secret[-1] if type_.is_decimal else len(secret)
    shape, again = RuleTerms(rule, type_, size), RuleTerms(rule, type_, size)
    kept = shape.keep(secret)
    mask, preferred = shape.mask(kept), shape.preferred(kept)
    same = _equal(shape.terms, again.terms) and _equal(mask, again.mask(kept))
    _require(same and preferred == again.preferred(kept), f"the rule changes its answer for {value!r}")

    needed = len(_solutions(shape, [], min_candidates))
    left = len(_solutions(shape, shape.known(kept), needed))
    _require(left == needed, f"what is kept of {value!r} leaves {left} of the {needed} candidates needed")

    stand_ins = _solutions(shape, mask, 1)
    _require(bool(stand_ins), f"no stand-in for {value!r} obeys the mask")
    if preferred is not None:
        fits = len(preferred) == len(secret) and (not type_.is_decimal or preferred[-1] == size)
        _require(fits, f"the preferred stand-in for {value!r} has another length or scale")
        _require(
            all(shape.evaluate(mask, preferred)), f"the preferred stand-in for {value!r} breaks the mask"
        )
    return Checked(value, kept, decode(type_, stand_ins[0] if preferred is None else preferred))


def _equal(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(a.eq(b) for a, b in zip(first, second, strict=True))


def _solutions(shape: RuleTerms, conditions: list[Any], most: int) -> list[bytes]:
    solver, found = z3.Solver(), list[bytes]()
    solver.add(*conditions)
    if shape.type.is_truth:
        solver.add(z3.ULE(shape.variables[0], 1))
    while len(found) < most and solver.check() == z3.sat:
        values = [solver.model().eval(variable, model_completion=True) for variable in shape.variables]
        solver.add(z3.Or([a != b for a, b in zip(shape.variables, values, strict=True)]))
        encoded = b"".join(each.as_long().to_bytes(each.size() // 8, "little") for each in values)
        found.append(encoded + bytes([shape.scale]) * (shape.type.is_decimal))
    return found


def _require(holds: bool, failure: str) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(failure)
