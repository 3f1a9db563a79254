"""Rules written in Python. Such a rule runs in the owner's process, which holds the plaintext.

A rule states what it keeps as Z3 terms over the value. opreplay evaluates those terms on the secret, so
what goes into the footprint and what the release check counts as revealed cannot differ.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import z3

from opreplay_runtime.types import Type
from opreplay_runtime.values import DECIMAL_COEFFICIENT_SIZE, encode


class CustomRule:
    """`value` is a list of 8-bit vectors for a text, a Z3 float for a float, and else one bit-vector.

    A decimal is its coefficient, a date its days and a timestamp its microseconds since 1 January 2000.
    The rule file's `options` are passed to the constructor as keyword arguments.
    """

    types: ClassVar[Sequence[str]] = ()
    """The names of the types that the rule fits; all, if none."""
    scale = 0
    """Set to a decimal's scale before each method is called."""

    def keep(self, value: Any) -> Sequence[Any]:
        """Bit-vector or boolean terms whose values may be revealed."""
        return []

    def mask(self, value: Any, kept: list[int]) -> Sequence[Any] | None:
        """What a stand-in must satisfy. None means that its `keep` terms have the values in `kept`."""
        return None

    def prefer(self, kept: list[int]) -> object:
        """A stand-in to try first, or None."""
        return None


class RuleTerms:
    """A rule's terms for the values of one type, and one length or scale."""

    def __init__(self, rule: CustomRule, type_: Type, length_or_scale: int) -> None:
        self.rule, self.type = rule, type_
        self.scale = length_or_scale if type_.is_decimal else 0
        if type_.is_bytes:
            self.variables = [z3.BitVec(f"b{at}", 8) for at in range(length_or_scale)]
        else:
            self.variables = [z3.BitVec("value", 8 * min(type_.size, DECIMAL_COEFFICIENT_SIZE))]
        self.terms = [_as_bits(term) for term in _listed(rule.keep(self._value()))]
        if _free_names(self.terms) - {str(variable) for variable in self.variables}:
            raise ValueError("keep() uses a variable other than the value")

    def _value(self) -> Any:
        self.rule.scale = self.scale
        if self.type.is_float:
            return z3.fpBVToFP(self.variables[0], z3.Float32() if self.type is Type.FLOAT4 else z3.Float64())
        return list(self.variables) if self.type.is_bytes else self.variables[0]

    def evaluate(self, terms: Sequence[Any], encoded: bytes) -> list[int]:
        numbers = (
            encoded if self.type.is_bytes else [int.from_bytes(encoded[:DECIMAL_COEFFICIENT_SIZE], "little")]
        )
        model = z3.Model()
        for variable, number in zip(self.variables, numbers, strict=True):
            model.update_value(variable, z3.BitVecVal(number, variable.size()))
        return [model.eval(_as_bits(term), model_completion=True).as_long() for term in terms]

    def keep(self, secret: bytes) -> list[int]:
        return self.evaluate(self.terms, secret)

    def known(self, kept: list[int]) -> list[Any]:
        return [term == number for term, number in zip(self.terms, kept, strict=True)]

    def mask(self, kept: list[int]) -> list[Any]:
        stated = self.rule.mask(self._value(), list(kept))
        if stated is None:
            return self.known(kept)
        conditions = [z3.BoolSort().cast(condition) for condition in _listed(stated)]
        if _free_names(conditions) - {str(variable) for variable in self.variables}:
            raise ValueError("mask() uses a variable other than the value")
        return conditions

    def preferred(self, kept: list[int]) -> bytes | None:
        self.rule.scale = self.scale
        value = self.rule.prefer(list(kept))
        return None if value is None else encode(self.type, value)


def _listed(terms: Any) -> list[Any]:
    return [terms] if z3.is_expr(terms) or isinstance(terms, bool) else list(terms)


def _as_bits(term: Any) -> Any:
    if z3.is_bool(term):
        return z3.If(term, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))
    if not z3.is_bv(term) or term.size() > 128:
        raise TypeError("keep() must return boolean terms, or bit-vectors of at most 128 bits")
    return term


def _free_names(terms: list[Any]) -> set[str]:
    names, seen, waiting = set(), set(), list(terms)
    while waiting:
        term = waiting.pop()
        if term.get_id() not in seen:
            seen.add(term.get_id())
            waiting += term.children()
            if z3.is_app_of(term, z3.Z3_OP_UNINTERPRETED):
                names.add(term.decl().name())
    return names
