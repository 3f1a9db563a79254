"""Asks the native runner (replay-runner/runner) to list, group and replay calls."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

from opreplay_replay.anonymized import AnonymizedLog, Behaviour, Entry
from opreplay_replay.anonymized.layout import POSITIONS
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.outcomes import spelled_out
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.program import Program
from opreplay_runtime.terminal import printable
from opreplay_runtime.wire import Reader, Writer

Row = dict[str, Any]
"""A call or a group of calls, with the keys that docs/walkthrough.md lists."""
Progress = Callable[[int, int], None]

VERDICTS = (
    "diverged",
    "newly-failing",
    "missing",
    "still-failing",
    "changed",
    "fixed",
    "as-recorded",
    "not-run",
)
EVERYTHING = POSITIONS


class _Form(IntEnum):
    LINES = 0
    DETAILED_LINES = 1
    GROUPS = 2


@dataclass(frozen=True)
class Selection:
    """An empty list admits every call. Outcomes and paths are the recorded ones."""

    operators: Sequence[str] = ()
    columns: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    paths: Sequence[str] = ()
    positions: Sequence[range] = ()
    limit: int = EVERYTHING
    failing: bool = False
    """Only calls that fault, or disagree with the reference."""

    @classmethod
    def only(cls, position: int) -> Self:
        return cls(positions=(range(position, position + 1),))

    @classmethod
    def starting(cls, position: int, *, failing: bool = False) -> Self:
        return cls(positions=(range(position, EVERYTHING + 1),), failing=failing)


@dataclass(frozen=True)
class Query:
    log: AnonymizedLog
    selection: Selection = Selection()
    sites: Pack | None = None
    """The pack whose sites the outcomes name."""
    pack: Path | None = None
    """Replay on this pack; with none, list what was recorded."""
    reference: Path | None = None
    sanitized: bool = False
    verdicts: Sequence[str] = VERDICTS
    only_disagreeing: bool = False


@dataclass(frozen=True)
class Counts:
    """Of the selected calls, whatever their verdicts."""

    unlike_recorded: int
    faults: int
    disagreeing: int
    verdicts: dict[str, int]

    @property
    def calls(self) -> int:
        return sum(self.verdicts.values())


@dataclass(frozen=True)
class Traced:
    behaviour: Behaviour
    decisions: list[tuple[int, int]]
    """The site and the value of each; of a very long path, only the start."""


class Runner(Program):
    def __init__(self, launcher: Sequence[str] = ()) -> None:
        super().__init__([*launcher, installed("bin/opreplay-runner")], "the runner")

    def stream(self, query: Query, write: Callable[[bytes], object], *, detailed: bool = True) -> Counts:
        """Gives `write` a JSON line for each call, many whole lines at a time."""
        return self._ask(query, _Form.DETAILED_LINES if detailed else _Form.LINES, 0, write, None)

    def calls(self, query: Query) -> list[Row]:
        rows: list[Row] = []
        self.stream(query, lambda lines: rows.extend(parse_rows(lines)))
        return rows

    def groups(
        self, query: Query, paths: int = 0, progress: Progress | None = None
    ) -> tuple[list[Row], Counts]:
        """A row for each operator and outcome, the worst first. Recorded calls get one more row for each of
        their commonest `paths` paths."""
        rows: list[Row] = []
        return rows, self._ask(
            query, _Form.GROUPS, paths, lambda lines: rows.extend(parse_rows(lines)), progress
        )

    def _ask(
        self,
        query: Query,
        form: _Form,
        paths: int,
        write: Callable[[bytes], object],
        progress: Progress | None,
    ) -> Counts:
        self.send("Q", _request(query, form, paths))
        while (message := self.receive())[0] != "D":
            if message[0] == "L":
                write(message[1])
            elif progress:
                reader = Reader(message[1])
                progress(reader.number(), reader.number())
        number = Reader(message[1]).number
        return Counts(number(), number(), number(), {verdict: number() for verdict in VERDICTS})


def list_calls(query: Query) -> list[Row]:
    with Runner() as runner:
        return runner.calls(query)


def first_call(query: Query) -> int | None:
    rows = list_calls(replace(query, selection=replace(query.selection, limit=1)))
    return rows[0]["call"] if rows else None


def operator_of(pack: Pack, entry: Entry) -> Operator:
    operator = pack.operator(entry.op)
    if [each.type for each in operator.arguments] != [each.type for each in entry.arguments]:
        raise BadInput(f"in this pack, {entry.op} has other argument types than were recorded")
    return operator


def trace_entry(pack: Pack, entry: Entry) -> Traced:
    return trace(pack, operator_of(pack, entry), [argument.encoded for argument in entry.arguments])


def trace(pack: Pack, operator: Operator, arguments: Sequence[bytes]) -> Traced:
    """The operator may be another pack's; this one must have its like."""
    request = Writer().text(pack.folder).text(operator.name)
    for declared, encoded in zip(operator.arguments, arguments, strict=True):
        request.byte(declared.type).blob(encoded)
    with Runner() as runner:
        reader = Reader(runner.request("T", bytes(request))[1])
    traced = Traced(Behaviour.read(reader), [])
    while not reader.done():
        traced.decisions.append((reader.number(), reader.number()))
    return traced


def parse_rows(lines: bytes) -> list[Row]:
    return [json.loads(line) for line in lines.splitlines()]


def _request(query: Query, form: _Form, paths: int) -> bytes:
    def texts(items: Sequence[object]) -> None:
        writer.number(len(items))
        for item in items:
            writer.text(item)

    chosen = query.selection
    writer = Writer().text(query.log.path).text(query.log.name)
    for wanted in (chosen.operators, chosen.columns, spelled_out(chosen.outcomes), chosen.paths):
        texts(wanted)
    spans = chosen.positions or (range(EVERYTHING),)
    ends = [end for span in spans for end in (span.start, span.stop - 1)]
    for number in (len(spans), *ends, chosen.limit, chosen.failing, form, paths):
        writer.number(min(number, EVERYTHING))
    texts([printable(str(site)) for site in query.sites.sites] if query.sites else ())
    writer.text(query.pack or "").text(query.reference or "").byte(query.sanitized)
    writer.number(sum(1 << VERDICTS.index(verdict) for verdict in set(query.verdicts)))
    return bytes(writer.byte(query.only_disagreeing))
