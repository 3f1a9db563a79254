"""Finds a small change to the rules that releases a withheld call.

It takes one refusal at a time. For each it tries changes from the mildest to the most revealing, and keeps
the first that removes that refusal. Then it drops what a later step made needless. Every answer has been
tried on the call.
"""

import contextlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opreplay.calls import Call
from opreplay.report import Reason
from opreplay_rules import Rules, shipped_sets
from opreplay_rules.spelling import toml_pairs, toml_value
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode

# A remedy of more edits than this is no longer a small change.
_MOST_STEPS = 8
# The largest max_bits that is offered, and the steps in which max_pinned is raised from 0 to 1.
_MOST_BITS = 4096
_PINNED_STEPS = 20


class Refusal(NamedTuple):
    reason: Reason
    argument: int | None


class Edit(NamedTuple):
    argument: int
    settings: dict[str, Any]
    """None removes a key."""


Attempt = Callable[[Rules], Refusal | None]


@dataclass(frozen=True)
class Change:
    label: str
    place: str
    """file:line of the column's own table, if it has one. If not, `lines` are the whole of a new one."""
    lines: list[str]
    removed: list[str]

    def __str__(self) -> str:
        header = f"[columns.{toml_value(self.label)}]" + (f"    # at {self.place}" if self.place else "")
        return "\n".join([header, *self.lines, *(f"# remove {key}" for key in self.removed)])


def find_remedy(call: Call, rules: Rules, refusal: Refusal, attempt: Attempt) -> list[Change]:
    """Empty if no change to the rules releases the call."""
    return [] if refusal.reason is Reason.NOT_REPRODUCED else _RemedySearch(call, rules, attempt).run(refusal)


class _RemedySearch:
    def __init__(self, call: Call, rules: Rules, attempt: Attempt) -> None:
        self.call, self.rules, self.attempt = call, rules, attempt
        self.types = [argument.type for argument in call.operator.arguments]
        self.edits: list[Edit] = []

    def run(self, refusal: Refusal | None) -> list[Change]:
        while refusal:
            found = self._step(refusal) if len(self.edits) < _MOST_STEPS else None
            if not found:
                return []
            edit, refusal = found
            self.edits.append(edit)
        for edit in self.edits[:-1]:
            fewer = [each for each in self.edits if each is not edit]
            if self.attempt(self._applied(fewer)) is None:
                self.edits = fewer
        edited = {self.call.labels[edit.argument]: self.types[edit.argument] for edit in self.edits}
        return [self._change(label, type_) for label, type_ in edited.items()]

    def _step(self, refusal: Refusal) -> tuple[Edit, Refusal | None] | None:
        rules = self._applied(self.edits)
        suspects = range(len(self.types)) if refusal.argument is None else [refusal.argument]
        for at in suspects:
            for ladder in _ladders(
                rules, self.call.labels[at], self.types[at], self.call.arguments[at], refusal
            ):
                if found := self._climb([Edit(at, settings) for settings in ladder], refusal):
                    return found
        return None

    def _climb(self, ladder: Sequence[Edit], refusal: Refusal) -> tuple[Edit, Refusal | None] | None:
        """The first edit that removes the refusal, given that every later one does too."""
        results: dict[int, Refusal | None] = {}

        def helps(rung: int) -> bool:
            results[rung] = refusal
            with contextlib.suppress(BadInput):  # The edit makes no valid rule.
                results[rung] = self.attempt(self._applied([*self.edits, ladder[rung]]))
            return results[rung] != refusal

        if not ladder or not helps(len(ladder) - 1):
            return None
        rung = bisect_left(range(len(ladder) - 1), True, key=helps)
        return ladder[rung], results[rung]

    def _applied(self, edits: Sequence[Edit]) -> Rules:
        rules = self.rules
        for at, settings in edits:
            label, type_ = self.call.labels[at], self.types[at]
            table = rules.table_of(label, type_) | settings
            rules = rules.changed(
                label, type_, {key: value for key, value in table.items() if value is not None}
            )
        return rules

    def _change(self, label: str, type_: Type) -> Change:
        new, own = self._applied(self.edits).table_of(label, type_), self.rules.columns.get(label.casefold())
        # A shipped set cannot be edited, and an entry of the same name replaces the whole of its own.
        if not own or str(own.source.path) in shipped_sets():
            return Change(label, "", toml_pairs(new), [])
        differing = {key: value for key, value in new.items() if own.table.get(key) != value}
        return Change(label, own.place(), toml_pairs(differing), [key for key in own.table if key not in new])


def _ladders(
    rules: Rules, label: str, type_: Type, value: bytes, refusal: Refusal
) -> Iterator[list[dict[str, Any]]]:
    """Kinds of change, the mildest first; each is a list from its smallest step to its largest."""
    policy, table = rules.choose(label, type_).policy, rules.table_of(label, type_)
    limits = policy.limits
    if policy.levels[0].rule == "public":
        return
    if refusal.reason is Reason.MASK_CONFLICT:
        for key in ("mask_first", "mask_last"):
            yield [{key: count} for count in reversed(range(1, min(table.get(key, 0), len(value))))]
        if policy.levels[0].rule in ("constant", "substitute") and "pad" not in table:
            yield [{"pad": " "}]
        fallbacks = table.get("fallback", [])
        yield [{"fallback": [*(fallbacks if isinstance(fallbacks, list) else [fallbacks]), "hide"]}]
        for key in sorted(table.keys() & {"min", "max", "alphabet"}):
            yield [{key: None}]
    if not policy.allows_boundary:
        yield [{"allow": ["boundary", *policy.allow_list]}]
    # No ladder goes so far as to switch its check off: allowing the one value reveals less.
    match refusal.reason:
        case Reason.TOO_FEW_CANDIDATES:
            counts = [
                *range(2, 100),
                *(digit * 10**power for power in range(2, 10) for digit in range(1, 10)),
            ]
            yield [{"min_candidates": count} for count in reversed(counts) if count < limits.min_candidates]
        case Reason.SPAN_TOO_NARROW:
            spans = [float(f"{digit}e{power}") for power in range(-6, 1) for digit in (1, 2, 5)]
            yield [{"min_span": span} for span in reversed(spans) if span < limits.min_span]
        case Reason.TOO_MANY_PINNED:
            shares = [step / _PINNED_STEPS for step in range(1, _PINNED_STEPS)]
            yield [{"max_pinned": share} for share in shares if share > limits.max_pinned]
        case Reason.TOO_MANY_BITS:
            yield [
                {"max_bits": bits}
                for bits in range(min(8 * len(value), _MOST_BITS))
                if bits > (limits.max_bits or 0)
            ]
    yield [{"allow": [*policy.allow_list, decode(type_, value)]}]
    yield [dict.fromkeys(table) | {"rule": "public"}]
