"""Compares cold KLEE, warm KLEE and the embedded engine on calls made from TPC-H rows.

    .venv/bin/python ci/bench_engines.py

Each figure is the median time to follow one call's path, with the shipped pack. Cold KLEE starts a new
process for the call. "Cold, small pack" gives it a pack of just the operator's source file, to show how much
of that is loading the other operators. Without KLEE, only the embedded engine is measured.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from opreplay.build import build_pack, shipped_sources
from opreplay.calls import Call, read_calls
from opreplay_engines.klee import find_klee
from opreplay_engines.paths import Paths
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import print_table, say
from opreplay_solver.smt import Query, Solved, solve
from tpch import FAMILIES, family_calls

OPERATORS = {
    "integers": "int4_lt",
    "floats": "float8_mul",
    "decimals": "decimal_add",
    "dates": "date_extract_year",
    "texts": "text_cmp",
    "like": "text_like",
}
# Following a path can take less time than asking for it, so the embedded engine does it this many times.
_REPEATS = 200
# Starting KLEE is slow, so only this many calls are timed cold.
_COLD_CALLS = 5


@dataclass(frozen=True)
class Timing:
    """In seconds a call."""

    family: str
    operator: str
    embedded: float
    warm: float | None = None
    cold: float | None = None
    cold_small: float | None = None
    served_by: str = "embedded"


def sample_calls(pack: Pack, family: str, operator: str, count: int) -> list[Call]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "calls.jsonl"
        _, calls_per_row, _ = FAMILIES[family]
        calls = [call for call in family_calls(family, calls_per_row * count) if call["op"] == operator]
        path.write_text("".join(f"{json.dumps(call)}\n" for call in calls[:count]))
        return list(read_calls(path, pack))


def _follow(paths: Paths, call: Call, times: int = 1) -> str:
    public = [at for at, label in enumerate(call.labels) if label.endswith(":pattern")]
    followed = paths.follow(paths.pack.operator(call.operator.name), call.arguments, public, times=times)
    if followed.problem:
        raise CheckFailed(f"{call.operator.name}: {followed.problem}")
    return followed.engine


def _median(calls: Iterable[Call], work: Callable[[Call], object]) -> float:
    seconds = []
    for call in calls:
        start = time.perf_counter()
        work(call)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def per_call_method(pack: Pack, calls: Sequence[Call], klee: Path | None) -> float:
    """The median seconds that it takes to get one call's constraints from a warm KLEE and solve them afresh.

    Without KLEE, the embedded engine gives the constraints, so that nearly all of the time is the solver's.
    """
    with Paths(pack, klee) as paths:

        def follow_and_solve(call: Call) -> None:
            _follow(paths, call)
            formula = paths.formula()
            used = {
                each.name: each.width
                for each in formula.variables
                if f"(declare-fun {each.name} " in formula.smtlib
            }
            if not isinstance(solve(Query(formula.smtlib, used, "FloatingPoint" in formula.smtlib)), Solved):
                raise CheckFailed(f"a path of {call.operator.name} was not solved")

        follow_and_solve(calls[0])
        return _median(calls, follow_and_solve)


def _cold(pack: Pack, klee: Path, calls: Sequence[Call]) -> float:
    seconds = []
    for call in calls:
        with Paths(pack, klee) as paths:
            paths.wait_until_ready()
            seconds.append(_median([call], lambda each: _follow(paths, each)))
    return statistics.median(seconds)


def measure(pack: Pack, klee: Path | None, family: str, count: int) -> Timing:
    operator = pack.operator(OPERATORS[family])
    calls = sample_calls(pack, family, operator.name, count)
    with Paths(pack) as paths:
        _follow(paths, calls[0])
        embedded = _median(calls, lambda call: _follow(paths, call, _REPEATS)) / _REPEATS
    if klee is None:
        return Timing(family, operator.name, embedded)
    with Paths(pack, klee) as paths:
        served_by = _follow(paths, calls[0])
        warm = _median(calls, lambda call: _follow(paths, call))
    with tempfile.TemporaryDirectory() as folder:
        source = [path for path in shipped_sources() if path.name == operator.file]
        small = _cold(build_pack(source, Path(folder) / "pack"), klee, calls[:_COLD_CALLS])
    return Timing(
        family, operator.name, embedded, warm, _cold(pack, klee, calls[:_COLD_CALLS]), small, served_by
    )


def _row(timing: Timing) -> list[str]:
    row = [timing.family, timing.operator, f"{timing.embedded * 1e6:.1f} µs"]
    if timing.warm and timing.cold and timing.cold_small:
        row += [f"{timing.warm * 1e3:.1f} ms"]
        row += [
            f"{cold * 1e3:.0f} ms ({cold / timing.warm:.1f}x)" for cold in (timing.cold, timing.cold_small)
        ]
        row += [timing.served_by]
    return row


@click.command(help=__doc__)
@click.option("--calls", type=click.IntRange(1), default=40, show_default=True, help="Of each family.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each family, in seconds.")
def main(calls: int, as_json: bool) -> None:
    try:
        klee = find_klee()
    except BadInput as error:
        say(f"{error}; measuring the embedded engine alone")
        klee = None
    with tempfile.TemporaryDirectory() as folder:
        pack = build_pack([], Path(folder) / "pack")
        timings = [measure(pack, klee, family, calls) for family in OPERATORS]
    if as_json:
        print("\n".join(json.dumps(vars(timing)) for timing in timings))
    else:
        with_klee = ["warm KLEE", "cold KLEE", "cold, small pack", "served by"] if klee else []
        print_table(["family", "operator", "embedded", *with_klee], map(_row, timings))


if __name__ == "__main__":
    main()
