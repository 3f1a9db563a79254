"""Tells gdb how to get to the line of one effect, which may be the thousandth visit to that line."""

from dataclasses import dataclass

from opreplay_engines.effects import Line
from opreplay_replay.workbench.diverging.lockstep import Course
from opreplay_runtime.messages.effects_pb2 import EffectSource


@dataclass(frozen=True)
class Stop:
    """Let the call take so many decisions, then enter the line's function so often, then run to the line.

    That is one place, since a function cannot come back to a line without a decision on the way.
    """

    decisions: int
    entries: int
    file: str
    line: int
    is_revisit: bool
    """Whether the last of those decisions is of an earlier visit to the line. It may also be a check with
    which this visit begins."""


def stop_at(course: Course, index: int) -> Stop | None:
    """None if the call ran no line of the user's."""
    if not course.effects:
        return None
    arrival = course.arrivals[min(max(index, 0), len(course) - 1)]
    target = course.effects[arrival]
    start = _start_of_function(course, arrival)
    entries, is_revisit = 0, False
    for at in reversed(range(arrival)):
        earlier = course.effects[at]
        if earlier.decisions < target.decisions:
            is_revisit = course.effects[course.arrivals[at]].line == target.line
            break
        entries += earlier.kind == EffectSource.ENTER and earlier.line == start
    return Stop(target.decisions, entries, *target.line, is_revisit)


def _start_of_function(course: Course, index: int) -> Line | None:
    """The line tells functions apart, since in C++ several can have one name."""
    depth = 0
    for effect in reversed(course.effects[: index + 1]):
        depth += (effect.kind == EffectSource.LEAVE) - (effect.kind == EffectSource.ENTER)
        if depth < 0:
            return effect.line
    return None
