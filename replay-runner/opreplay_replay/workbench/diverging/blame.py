"""Goes back from the first difference between two calls to the changed line that caused it."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from opreplay_engines.effects import Effect, Line, effects_of
from opreplay_replay.anonymized import Entry
from opreplay_replay.workbench.diverging.lines import first_decision, shared_lines
from opreplay_replay.workbench.diverging.lockstep import Course, Detour, Walk, walk_together
from opreplay_replay.workbench.diverging.statements import changed_continuations
from opreplay_replay.workbench.diverging.stops import Stop, stop_at
from opreplay_replay.workbench.diverging.values import (
    first_unequal_byte,
    same_output,
    short_name,
    unequal_part,
    values_in_words,
)
from opreplay_replay.workbench.paths import source_line
from opreplay_replay.workbench.runner import operator_of, trace_entry
from opreplay_runtime.messages.effects_pb2 import EffectSource
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import printable

_MOST_LINES_TOLD = 5
# Each step searches the effects again.
_MOST_STEPS_BACK = 8
_WRITES = (EffectSource.WRITE, EffectSource.LIBRARY_WRITE)
_OUTPUTS = (*_WRITES, EffectSource.ARGUMENT, EffectSource.LEAVE)
# What these depend on is not among the effects: a library reads memory unseen.
_OF_UNKNOWN_ORIGIN = (EffectSource.LIBRARY_RESULT, EffectSource.LIBRARY_WRITE, EffectSource.RESULT)


@dataclass(frozen=True)
class Parting:
    reasons: list[str]
    stop: Stop | None = None
    decision: int | None = None
    """Where to stop instead, in a call that is too long for its effects to be compared."""


def parting_of(pack: Pack, other: Pack, other_name: str, entry: Entry) -> Parting:
    """The two packs must end the call differently."""
    shared = shared_lines(pack, other, entry.op)
    mine, theirs = _courses(pack, other, entry, shared)
    walk = walk_together(mine, theirs)
    inquest = _Inquest(mine, theirs, walk, other_name)
    was_cut = (mine.is_cut and walk.mine == len(mine)) or (theirs.is_cut and walk.theirs == len(theirs))
    if was_cut and not inquest.ends_in_detour():
        decision = first_decision(pack, trace_entry(pack, entry), other, trace_entry(other, entry), shared)
        reason = "The call is too long to compare every value, so from there on only decisions are compared."
        return Parting([reason], decision=decision)
    return inquest.parting()


def _courses(pack: Pack, other: Pack, entry: Entry, shared: dict[Line, Line]) -> tuple[Course, Course]:
    arguments = [each.encoded for each in entry.arguments]
    mine, theirs = (effects_of(each, operator_of(each, entry), arguments) for each in (pack, other))
    continued = changed_continuations(pack, mine, shared)
    their_continued = changed_continuations(other, theirs, set(shared.values()))
    alike = {
        line: twin for line, twin in shared.items() if line not in continued and twin not in their_continued
    }
    same = {line: line for line in alike.values()}
    return Course(pack, mine, alike, continued), Course(other, theirs, same, their_continued)


class _Inquest:
    def __init__(self, mine: Course, theirs: Course, walk: Walk, other_name: str) -> None:
        self._mine, self._theirs, self._walk, self._other = mine, theirs, walk, other_name
        self._found, self._their_found = mine.at(walk.mine), theirs.at(walk.theirs)
        # Else the calls went to different places, or ended.
        self._values_differ = (
            self._found is not None
            and self._their_found is not None
            and mine.identity(walk.mine) == theirs.identity(walk.theirs)
        )

    def ends_in_detour(self) -> bool:
        """Whether one call never came back from changed lines that the other has left."""
        return self._adjacent() is not None and (self._found is None) != (self._their_found is None)

    def parting(self) -> Parting:
        culprit = self._culprit()
        if culprit is None:
            at = self._walk.mine if self._values_differ else self._walk.mine - 1
            cause = "No changed line explains this. Look for a changed macro, type, table or size."
            return Parting([printable(self._finding()), cause], stop_at(self._mine, at))
        reasons = [
            *_lines_run("this pack", self._mine, culprit.mine),
            *_lines_run(self._other, self._theirs, culprit.theirs),
        ]
        first, their_first = self._first_unequal(culprit) or (None, None)
        if not self._values_differ and first is not None and their_first is not None:
            one, other = self._mine.effects[first], self._theirs.effects[their_first]
            reasons += (
                [self._unequal(one, other)] if one.name == other.name and one.value != other.value else []
            )
        reasons.append(self._finding())
        origin = self._origin(culprit, first)
        at = culprit.mine.start if origin is None else self._own_effect(culprit, origin)
        return Parting([printable(reason) for reason in reasons], stop_at(self._mine, at))

    def _culprit(self) -> Detour | None:
        found = self._found
        if not self._values_differ:
            has_ended = found is None or self._their_found is None
            return self._adjacent() or (self._likeliest() if has_ended else None)
        assert found is not None
        direct = self._last_writer() if found.kind in (EffectSource.READ, EffectSource.RESULT) else None
        direct = direct or self._in_statement(found)
        if found.kind == EffectSource.LEAVE:
            direct = direct or self._adjacent()
        return direct or (self._likeliest() if found.kind in _OF_UNKNOWN_ORIGIN else None)

    def _adjacent(self) -> Detour | None:
        walk = self._walk
        last = walk.detours[-1] if walk.detours else None
        return last if last and (last.mine.stop, last.theirs.stop) == (walk.mine, walk.theirs) else None

    def _last_writer(self) -> Detour | None:
        """The latest detour in which either call wrote the byte that differs."""
        assert self._found and self._their_found
        byte = first_unequal_byte(self._found, self._their_found)
        mine = _writer(self._mine, self._walk.mine, self._found.location + byte)
        theirs = _writer(self._theirs, self._walk.theirs, self._their_found.location + byte)
        return self._latest(lambda each: mine in each.mine or theirs in each.theirs)

    def _in_statement(self, found: Effect) -> Detour | None:
        """The latest detour through another line of the statement that differs."""
        lines = {(found.line[0], number) for number in found.operand_lines} - self._mine.shared.keys()
        effects = self._mine.effects
        return self._latest(lambda each: any(effects[at].line in lines for at in each.mine))

    def _likeliest(self) -> Detour | None:
        """The latest detour on which the calls wrote or passed on different values."""
        return self._latest(self._first_unequal)

    def _latest(self, fits: Callable[[Detour], object]) -> Detour | None:
        return next(filter(fits, reversed(self._walk.detours)), None)

    def _first_unequal(self, detour: Detour) -> tuple[int | None, int | None] | None:
        return next(self._unequal_outputs(detour), None)

    def _unequal_outputs(self, detour: Detour) -> Iterator[tuple[int | None, int | None]]:
        """Names do not count, since a variable may be renamed. A side that has run out is None."""
        mine, theirs = _outputs(self._mine, detour.mine), _outputs(self._theirs, detour.theirs)
        for at, their_at in itertools.zip_longest(mine, theirs):
            if (
                at is None
                or their_at is None
                or not same_output(self._mine.effects[at], self._theirs.effects[their_at])
            ):
                yield at, their_at

    def _origin(self, detour: Detour, first_unequal: int | None) -> int | None:
        """Of several changed lines, the earliest from which a differing value flows into what was found."""
        course, found, their_found = self._mine, self._found, self._their_found
        if not (self._values_differ and found and their_found and found.kind == EffectSource.READ):
            return first_unequal
        unequal = {at for at, _ in self._unequal_outputs(detour)}
        origin = _writer(course, self._walk.mine, found.location + first_unequal_byte(found, their_found))
        if origin not in unequal:
            return first_unequal
        for _ in range(_MOST_STEPS_BACK):
            reads = (
                at
                for at in range(course.arrivals[origin], origin)
                if course.effects[at].kind == EffectSource.READ
            )
            writers = (
                _writer(course, at, course.effects[at].location)
                for at in itertools.islice(reads, _MOST_STEPS_BACK)
            )
            origin = min((at for at in writers if at in unequal), default=origin)
        return origin

    def _own_effect(self, detour: Detour, at: int) -> int:
        """That effect if it is of a changed line; else the last one before it that is, which led to it."""
        effects, shared = self._mine.effects, self._mine.shared
        earlier = range(at, detour.mine.start - 1, -1)
        is_line = (
            each for each in earlier if effects[each].kind not in (EffectSource.ENTER, EffectSource.LEAVE)
        )
        return next((each for each in is_line if effects[each].line not in shared), detour.mine.start)

    def _finding(self) -> str:
        if self._values_differ:
            assert self._found and self._their_found
            return self._unequal(self._found, self._their_found)
        if self._found is None and self._their_found is None:
            return "then the two calls end differently"
        return f"then this pack {_move(self._found)}, and {self._other} {_move(self._their_found)}"

    def _unequal(self, one: Effect, other: Effect) -> str:
        one, other = unequal_part(one, other)
        mine, theirs = values_in_words(one, other)
        return f"then {short_name(one)} is {mine} in this pack, and {theirs} in {self._other}"


def _writer(course: Course, before: int, location: int) -> int:
    """-1 if no line has written there."""
    for at in reversed(range(before)):
        effect = course.effects[at]
        if effect.kind in _WRITES and 0 <= location - effect.location < len(effect.value or b""):
            return at
    return -1


def _outputs(course: Course, effects: Iterable[int]) -> Iterator[int]:
    return (at for at in effects if course.effects[at].kind in _OUTPUTS)


def _lines_run(who: str, course: Course, effects: range) -> list[str]:
    lines = dict.fromkeys(course.effects[course.arrivals[at]].line for at in effects)
    heads = (line for line in lines if line not in course.shared)
    statements = ([head, *course.continued.get(head, [])] for head in heads)
    changed = list(dict.fromkeys(itertools.chain.from_iterable(statements)))[:_MOST_LINES_TOLD]
    return [
        f"only {who} runs {file}:{line}: {source_line(course.pack, (file, line))}" for file, line in changed
    ]


def _move(effect: Effect | None) -> str:
    if effect is None:
        return "has ended"
    if effect.kind == EffectSource.RESULT:
        return "gives a result"
    if effect.kind in (EffectSource.ENTER, EffectSource.LEAVE):
        return f"{'calls' if effect.kind == EffectSource.ENTER else 'returns from'} {effect.function}"
    return f"comes to {effect.line[0]}:{effect.line[1]}"
