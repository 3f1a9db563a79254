"""Finds a small change to the rules that releases a withheld call.

It takes one refusal at a time. For each it tries changes from the mildest to the most revealing, and keeps
the first that removes that refusal. Then it drops what a later step made needless. Every answer has been
tried on the call.
"""

import contextlib
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opreplay.calls import Call
from opreplay.preview.ladders import ladders
from opreplay.report import Reason
from opreplay_rules import Rules
from opreplay_rules.spelling import toml_pairs, toml_value
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type

# A remedy of more edits than this is no longer a small change.
_MOST_STEPS = 8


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
        choices = [
            (cost, [Edit(at, settings) for settings in ladder])
            for at in suspects
            for cost, ladder in ladders(
                rules, self.call.labels[at], self.types[at], self.call.arguments[at], refusal.reason
            )
        ]
        # A mild change to any argument comes before a revealing one to the first.
        for _, ladder in sorted(choices, key=lambda choice: choice[0]):
            if found := self._climb(ladder, refusal):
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
        if not own or own.source.is_shipped:
            return Change(label, "", toml_pairs(new), [])
        differing = {key: value for key, value in new.items() if own.table.get(key) != value}
        removed = [key for key in own.table if key not in new and key != "formerly"]
        return Change(label, own.place(), toml_pairs(differing), removed)
