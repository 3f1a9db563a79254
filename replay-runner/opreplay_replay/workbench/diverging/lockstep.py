"""Walks through two calls' effects side by side, up to the first difference on a line that both packs have.

Effects of changed lines are passed over, with those of their callees, and are kept as a `Detour`.
But where changed lines on both sides call one function with the same arguments, the walk goes on inside it.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from opreplay_engines.effects import Effect, Effects, Line
from opreplay_replay.workbench.diverging.statements import lines_run
from opreplay_replay.workbench.diverging.values import same_value
from opreplay_replay.workbench.paths import source_line
from opreplay_runtime.messages.effects_pb2 import EffectSource
from opreplay_runtime.pack import Pack

MOVES = (EffectSource.LINE, EffectSource.ENTER, EffectSource.LEAVE, EffectSource.RESULT)
"""The kinds of effect that say where a call goes. The others only carry a value."""

# How many calls of a detour are tried for a partner, so that a changed loop does not take quadratic time.
_CALLS_PAIRED = 16


class Course:
    """The effects of one call, and how each stands to the other pack's source."""

    def __init__(
        self, pack: Pack, effects: Effects, shared: Mapping[Line, Line], continued: Mapping[Line, list[Line]]
    ) -> None:
        """`shared` gives each line that both packs have a name that is the same in both. `continued` is
        from `changed_continuations`."""
        self.pack, self.shared, self.continued, self.is_cut = pack, shared, continued, effects.is_cut
        self.effects: list[Effect] = []
        self.is_changed: list[bool] = []
        self.arrivals: list[int] = []
        """For each effect, the LINE effect with which its line began."""
        self._leaves: dict[int, int] = {}
        # Braces alone match by chance, and whether one has code depends on the lines around it.
        bare = {line for line in lines_run(effects) if not source_line(pack, line).strip("{}(); ")}
        entered: list[tuple[int, int, bool]] = []
        arrival, is_changed = 0, False
        for effect in effects.effects:
            at = len(self.effects)
            if effect.kind == EffectSource.LINE:
                is_changed = effect.line not in shared and effect.line not in bare
            if effect.line in bare and effect.kind not in (EffectSource.ENTER, EffectSource.LEAVE):
                continue
            if effect.kind == EffectSource.LINE:
                arrival = at
            self.effects.append(effect)
            self.is_changed.append(
                is_changed and effect.kind not in (EffectSource.LEAVE, EffectSource.RESULT)
            )
            self.arrivals.append(arrival)
            if effect.kind == EffectSource.ENTER:
                entered.append((at, arrival, is_changed))
                is_changed = False
            elif effect.kind == EffectSource.LEAVE:
                start, arrival, is_changed = entered.pop()
                self._leaves[start] = at

    def __len__(self) -> int:
        return len(self.effects)

    def at(self, index: int) -> Effect | None:
        """None once the call has ended."""
        return self.effects[index] if index < len(self) else None

    def changed_from(self, index: int) -> Iterator[int]:
        """The effects of the changed lines that follow each other here, without those of their callees."""
        while index < len(self) and self.is_changed[index]:
            yield index
            index = self.after(index)

    def after(self, index: int) -> int:
        """The next effect of the same function."""
        if self.effects[index].kind == EffectSource.ENTER:
            return self._leaves.get(index, len(self) - 1) + 1
        return index + 1

    def identity(self, index: int) -> object:
        """Equal for effects of the two calls that stand for each other."""
        effect = self.effects[index]
        if effect.kind in (EffectSource.ENTER, EffectSource.LEAVE, EffectSource.RESULT):
            return effect.kind, effect.name
        return effect.kind, effect.name, self.shared.get(effect.line)

    def next_move(self, index: int) -> int:
        while index < len(self) and self.effects[index].kind not in MOVES and not self.is_changed[index]:
            index += 1
        return index

    def arguments_before(self, index: int) -> list[Effect]:
        start = index
        while start > 0 and self.effects[start - 1].kind == EffectSource.ARGUMENT:
            start -= 1
        return self.effects[start:index]


@dataclass(frozen=True)
class Detour:
    """What each call did on changed lines, between two effects that they share. One range may be empty."""

    mine: range
    theirs: range


@dataclass
class Walk:
    """Where the walk ended: at effects that differ, or at the end of one call or both."""

    mine: int = 0
    theirs: int = 0
    detours: list[Detour] = field(default_factory=list)


def walk_together(mine: Course, theirs: Course) -> Walk:
    walk = Walk()
    while True:
        at, their_at = walk.mine, walk.theirs
        if any(mine.is_changed[at : at + 1] + theirs.is_changed[their_at : their_at + 1]):
            _take_detour(walk, mine, theirs)
        elif at < len(mine) and their_at < len(theirs) and mine.identity(at) == theirs.identity(their_at):
            if not same_value(mine.effects[at], theirs.effects[their_at]):
                return walk
            walk.mine, walk.theirs = at + 1, their_at + 1
        else:
            # Two builds of one line need not read the same values in the same order.
            walk.mine, walk.theirs = mine.next_move(at), theirs.next_move(their_at)
            if (walk.mine, walk.theirs) == (at, their_at):
                return walk


def _take_detour(walk: Walk, mine: Course, theirs: Course) -> None:
    pairs = itertools.product(_calls(mine, walk.mine), _calls(theirs, walk.theirs))
    pair = next((pair for pair in pairs if _is_same_call(mine, pair[0], theirs, pair[1])), None)
    end, their_end = pair or (_detour_end(mine, walk.mine), _detour_end(theirs, walk.theirs))
    walk.detours.append(Detour(range(walk.mine, end), range(walk.theirs, their_end)))
    walk.mine, walk.theirs = (end + 1, their_end + 1) if pair else (end, their_end)


def _calls(course: Course, start: int) -> Iterator[int]:
    calls = (at for at in course.changed_from(start) if course.effects[at].kind == EffectSource.ENTER)
    return itertools.islice(calls, _CALLS_PAIRED)


def _is_same_call(mine: Course, at: int, theirs: Course, their_at: int) -> bool:
    arguments, their_arguments = mine.arguments_before(at), theirs.arguments_before(their_at)
    return (
        mine.identity(at) == theirs.identity(their_at)
        and len(arguments) == len(their_arguments)
        and all(map(same_value, arguments, their_arguments))
    )


def _detour_end(course: Course, start: int) -> int:
    return max(map(course.after, course.changed_from(start)), default=start)
