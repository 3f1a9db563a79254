"""Asks the solver whether the embedded engine and KLEE give equivalent constraints and results."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from opreplay.checks.inputs import Arguments, generated_calls
from opreplay_engines.paths import Formula, Paths
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.values import Json, decode
from opreplay_solver.smt import GaveUp, Query, Solved, solve

_LONGEST_TEXT = 64


@dataclass
class EngineComparison:
    """Of one operator. Each list has the arguments of one call for each path."""

    operator: str
    equivalent: int = 0
    floats: int = 0
    """Paths that KLEE leaves to the embedded engine."""
    different: list[list[Json]] = field(default_factory=list)
    """Here the arguments are ones on which the engines differ."""
    undecided: list[list[Json]] = field(default_factory=list)
    not_followed: list[str] = field(default_factory=list)
    """Why one of the engines gave up."""


def compare_engines(
    pack: Pack,
    klee: Path,
    operators: Sequence[Operator],
    given: Mapping[str, Sequence[Arguments]],
    *,
    samples: int,
    most_paths: int,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[EngineComparison]:
    with Paths(pack) as ours, Paths(pack, klee) as theirs:
        for done, operator in enumerate(operators):
            progress(done, len(operators))
            short = (
                call
                for call in generated_calls(operator, samples)
                if all(len(each) <= _LONGEST_TEXT for each in call)
            )
            yield _compare(ours, theirs, operator, chain(given.get(operator.name, ()), short), most_paths)


def _compare(
    ours: Paths, theirs: Paths, operator: Operator, calls: Iterable[Arguments], most_paths: int
) -> EngineComparison:
    comparison, seen = EngineComparison(operator.name), set()
    for arguments in calls:
        followed = ours.follow(operator, arguments, with_result=True)
        formula = ours.formula()
        if formula.smtlib in seen:
            continue
        seen.add(formula.smtlib)
        other = followed if followed.problem else theirs.follow(operator, arguments, with_result=True)
        if other.problem:
            comparison.not_followed.append(other.problem)
            # KLEE's budget is too long to wait for twice.
            if not followed.problem:
                break
        elif other.engine != "klee":
            comparison.floats += 1
        elif isinstance(answer := solve(difference(formula, theirs.formula())), Solved):
            comparison.different.append(_spelled(operator, assigned(arguments, formula, answer.values)))
        elif isinstance(answer, GaveUp):
            comparison.undecided.append(_spelled(operator, arguments))
        else:
            comparison.equivalent += 1
        if len(seen) == most_paths:
            break
    return comparison


def difference(one: Formula, other: Formula) -> Query:
    """Satisfiable if just one of two formulas over the same variables can hold."""
    widths = {variable.name: variable.width for variable in one.variables}
    lines = [
        f"(declare-fun {name} () (_ BitVec {width}))"
        for name, width in (widths | dict(one.result + other.result)).items()
    ]
    sides = []
    for prefix, formula in (("one", one), ("other", other)):
        conditions = []
        for line in re.sub(r"(?<=[ (])(?=[tb]\d+\b)", prefix, formula.smtlib).splitlines():
            if line.startswith("(assert "):
                conditions.append(line.removeprefix("(assert ").removesuffix(")"))
            elif not line.startswith("(declare-fun v"):
                lines.append(line)
        sides.append(f"(and true true {' '.join(conditions)})")
    script = "\n".join([*lines, f"(assert (xor {' '.join(sides)}))"])
    return Query(script, widths, has_floats="FloatingPoint" in script)


def assigned(arguments: Sequence[bytes], formula: Formula, values: Sequence[int]) -> Arguments:
    """The arguments, with these values for the formula's variables."""
    changed = [bytearray(argument) for argument in arguments]
    for variable, value in zip(formula.variables, values, strict=True):
        size = variable.width // 8
        changed[variable.argument][variable.offset : variable.offset + size] = value.to_bytes(size, "little")
    return tuple(map(bytes, changed))


def _spelled(operator: Operator, arguments: Arguments) -> list[Json]:
    return [decode(each.type, value) for each, value in zip(operator.arguments, arguments, strict=True)]
