"""Says how a call differs from its recording although the pack is the same, and what can cause that."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace

from opreplay_engines.effects import externals_of
from opreplay_replay.workbench.replay import Replay
from opreplay_replay.workbench.runner import Query, Row, Runner, operator_of
from opreplay_replay.workbench.wording import ending_in_words
from opreplay_runtime.errors import OpreplayError
from opreplay_runtime.types import Type

# Nothing says how these round, so C libraries differ, and glibc has a version for processors with FMA.
_INEXACT = re.compile(
    r"(?:llvm\.)?(a?(?:sin|cos|tan)h?|sincos|atan2|exp(?:2|10|m1)?|log(?:2|10|1p)?"
    r"|pow|cbrt|hypot|erfc?|[lt]gamma|[jy][01n])(?:[fl]|\.\w+)?"
)
# Two floats that are farther apart than this are not just rounded differently.
_MOST_STEPS = 1000


def difference_and_cause(replay: Replay, runner: Runner, query: Query) -> tuple[str, str]:
    """Of the first call that diverged. Both are empty if no call does so a second time."""
    row = _first_diverged(runner, query)
    if row is None:
        return "", ""
    if "detail" in row and "reference" in row["detail"]:
        return f"in call {row['call']}, {row['detail']}", ""
    entry = replay.log.call(row["call"]).entry
    operator = operator_of(replay.pack, entry)
    difference = f"in call {row['call']}, {row['op']} {_difference(row, operator.result)}"
    try:
        externals = externals_of(replay.pack, operator, [each.encoded for each in entry.arguments])
    except OpreplayError:
        # The call ends its process, or this LLVM cannot read the pack's bitcode.
        return difference, ""
    return difference, next(_causes(replay, row["op"], externals), "")


def _first_diverged(runner: Runner, query: Query) -> Row | None:
    only_one = replace(query, verdicts=("diverged",), selection=replace(query.selection, limit=1))
    rows = runner.calls(only_one)
    return rows[0] if rows else None


def _difference(row: Row, result: Type) -> str:
    recorded = row["recorded"]
    now, before = ending_in_words(row), ending_in_words(recorded)
    if all(row.get(key) == recorded.get(key) for key in ("outcome", "result")):
        return "ends as recorded, but on another path"
    words = f"gives {now} here, and {before} was recorded"
    numbers = [each.get("result") for each in (row, recorded)]
    if result.is_float and all(isinstance(number, int | float) for number in numbers):
        as_float, as_integer = ("<f", "<i") if result is Type.FLOAT4 else ("<d", "<q")
        one, other = (struct.unpack(as_integer, struct.pack(as_float, number))[0] for number in numbers)
        if abs(one - other) <= _MOST_STEPS:
            words += f": they are {abs(one - other)} apart in the last binary place"
    return words


def _causes(replay: Replay, op: str, externals: list[str]) -> Iterator[str]:
    """The likeliest comes first."""
    if inexact := sorted({found[1] for found in map(_INEXACT.fullmatch, externals) if found}):
        yield (
            f"{op} calls {', '.join(inexact)}, whose last digit depends on the processor "
            "(on whether it has FMA) and on the C library; replay on a machine like the one that recorded"
        )
    if library := sorted(name for name in externals if not name.startswith(("llvm.", "_"))):
        yield f"{op} calls {', '.join(library)} in this machine's C library, which may be another version"
    if replay.pack.build != replay.log.header.pack.build:
        yield "this is another build of the sources, and what C leaves undefined may differ between builds"
    yield f"{op} calls nothing of this machine; see whether it depends on the value of an address"
