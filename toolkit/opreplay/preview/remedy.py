"""Finds a small change to the rules that releases a withheld call.

It takes one refusal at a time. For each it tries changes from the mildest to the most revealing, and keeps
the first that removes that refusal. Then it drops what a later step made needless. Every answer has been
tried on the call.

On a hard path each try can take a footprint's whole budget, so the search has a limit on time. Past that it
makes one last try, which allows the very value.
"""

import contextlib
import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opreplay.calls import Call
from opreplay.preview.ladders import allowing, ladders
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


class Remedy(NamedTuple):
    changes: list[Change]
    """Empty if none was found."""
    is_cut_short: bool = False
    """The time ran out, so a milder change may exist."""


def find_remedy(call: Call, rules: Rules, refusal: Refusal, attempt: Attempt, seconds: float) -> Remedy:
    if refusal.reason is Reason.NOT_REPRODUCED:
        return Remedy([])
    return _RemedySearch(call, rules, attempt, seconds).run(refusal)


class _OutOfTime(Exception):
    pass


class _RemedySearch:
    def __init__(self, call: Call, rules: Rules, attempt: Attempt, seconds: float) -> None:
        self.call, self.rules, self.attempt = call, rules, attempt
        self.types = [argument.type for argument in call.operator.arguments]
        self.edits: list[Edit] = []
        self.deadline = time.monotonic() + seconds
        self.releasing: list[Edit] = []
        """The latest edits that released the call. Each such try is milder than the one before."""

    def run(self, refusal: Refusal) -> Remedy:
        try:
            return Remedy(self._changes(self._search(refusal)))
        except _OutOfTime:
            return Remedy(self._changes(self.releasing or self._last_resort(refusal)), is_cut_short=True)

    def _search(self, refusal: Refusal | None) -> list[Edit]:
        while refusal:
            found = self._step(refusal) if len(self.edits) < _MOST_STEPS else None
            if not found:
                return []
            edit, refusal = found
            self.edits.append(edit)
        for edit in self.edits[:-1]:
            fewer = [each for each in self.edits if each is not edit]
            if self._try(fewer) is None:
                self.edits = fewer
        return self.edits

    def _try(self, edits: list[Edit]) -> Refusal | None:
        if time.monotonic() >= self.deadline:
            raise _OutOfTime
        refusal = self.attempt(self._applied(edits))
        if refusal is None:
            self.releasing = edits
        return refusal

    def _last_resort(self, refusal: Refusal) -> list[Edit]:
        """`allow` is consulted only for an argument that a refusal blames."""
        at = refusal.argument
        if at is None:
            return []
        policy = self.rules.choose(self.call.labels[at], self.types[at]).policy
        edits = [Edit(at, allowing(policy, self.call.arguments[at]))]
        with contextlib.suppress(BadInput):  # The edit makes no valid rule.
            if self.attempt(self._applied(edits)) is None:
                return edits
        return []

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
                results[rung] = self._try([*self.edits, ladder[rung]])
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

    def _changes(self, edits: Sequence[Edit]) -> list[Change]:
        edited = {self.call.labels[edit.argument]: self.types[edit.argument] for edit in edits}
        return [self._change(self._applied(edits), label, type_) for label, type_ in edited.items()]

    def _change(self, changed: Rules, label: str, type_: Type) -> Change:
        new, own = changed.table_of(label, type_), self.rules.columns.get(label.casefold())
        # A shipped set cannot be edited, and an entry of the same name replaces the whole of its own.
        if not own or own.source.is_shipped:
            return Change(label, "", toml_pairs(new), [])
        differing = {key: value for key, value in new.items() if own.table.get(key) != value}
        removed = [key for key in own.table if key not in new and key != "formerly"]
        return Change(label, own.place(), toml_pairs(differing), removed)
