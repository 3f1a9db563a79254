"""Asks the native runner (replay-runner/runner) to list, group and replay calls."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from opreplay_replay.anonymized import AnonymizedLog, Behaviour, Entry
from opreplay_replay.anonymized.reader import RUNNER, ask_runner
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.messages import runner_pb2, to_bytes, to_text
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.program import Answerer, Program
from opreplay_runtime.selection import POSITIONS, BaseSelection
from opreplay_runtime.terminal import printable

Row = dict[str, Any]
"""A call or a group of calls, with the keys that docs/replaying.md lists."""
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


@dataclass(frozen=True)
class StandInSelection(BaseSelection):
    """Which calls of an anonymized log to take. Outcomes and paths are the recorded ones."""

    paths: Sequence[str] = ()
    """Each is the start of a path's name."""
    limit: int = EVERYTHING
    failing: bool = False
    """Only failures, and calls that fault or disagree with the reference."""

    @classmethod
    def only(cls, position: int) -> Self:
        return cls(positions=(range(position, position + 1),))

    @classmethod
    def starting(cls, position: int, *, failing: bool = False) -> Self:
        return cls(positions=(range(position, EVERYTHING + 1),), failing=failing)


@dataclass(frozen=True)
class Query:
    log: AnonymizedLog
    selection: StandInSelection = StandInSelection()
    sites: Pack | None = None
    """The pack whose sites the outcomes name."""
    pack: Path | None = None
    """Replay on this pack; with none, list what was recorded."""
    reference: Path | None = None
    sanitized: bool = False
    verdicts: Sequence[str] = VERDICTS
    only_disagreeing: bool = False
    unseen_faults: Sequence[str] = ()
    """A call that was recorded with one of these is left out if it now has no fault."""


@dataclass(frozen=True)
class Counts:
    """Of the selected calls, whatever their verdicts."""

    unlike_recorded: int
    faults: int
    disagreeing: int
    verdicts: dict[str, int]
    unseen: int = 0
    """Left out for one of the query's `unseen_faults`, and in no other count."""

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
        super().__init__([*launcher, installed(RUNNER)], "the runner")

    def stream(self, query: Query, write: Callable[[bytes], object], *, detailed: bool = True) -> Counts:
        """Gives `write` a JSON line for each call, many whole lines at a time."""
        form = runner_pb2.Query.DETAILED_LINES if detailed else runner_pb2.Query.LINES
        return self._ask(query, form, 0, write, None)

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
        counts = self._ask(
            query, runner_pb2.Query.GROUPS, paths, lambda lines: rows.extend(parse_rows(lines)), progress
        )
        return rows, counts

    def _ask(
        self,
        query: Query,
        form: runner_pb2.Query.Form,
        paths_shown: int,
        write: Callable[[bytes], object],
        progress: Progress | None,
    ) -> Counts:
        def judge(met: runner_pb2.NameMet) -> runner_pb2.NameJudged:
            if met.HasField("op"):
                return runner_pb2.NameJudged(selected=query.selection.has_operator(met.op))
            return runner_pb2.NameJudged(selected=query.selection.has_column(to_text(met.column)))

        answerer = Answerer(runner_pb2.NameMet, judge)
        self.send_message(runner_pb2.Request(query=_message(query, form, paths_shown)))
        while not (reply := self.receive_message(runner_pb2.Reply, answerer)).HasField("counts"):
            if reply.HasField("lines"):
                write(reply.lines)
            elif progress:
                progress(reply.progress.done, reply.progress.total)
        counts = reply.counts
        verdicts = {verdict: counts.verdicts[verdict] for verdict in VERDICTS}
        return Counts(counts.unlike_recorded, counts.faults, counts.disagreeing, verdicts, counts.unseen)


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
    request = runner_pb2.TraceCall(pack=os.fsencode(pack.folder), entry=runner_pb2.Entry(op=operator.name))
    for declared, encoded in zip(operator.arguments, arguments, strict=True):
        request.entry.arguments.add(type=declared.type, encoded=encoded)
    traced = ask_runner(runner_pb2.Request(trace=request)).traced
    return Traced(
        Behaviour.from_message(traced.behaviour), list(zip(traced.sites, traced.values, strict=True))
    )


def parse_rows(lines: bytes) -> list[Row]:
    return [json.loads(line) for line in lines.splitlines()]


def _message(query: Query, form: runner_pb2.Query.Form, paths_shown: int) -> runner_pb2.Query:
    selection = query.selection
    return runner_pb2.Query(
        log=query.log.message(),
        form=form,
        paths_shown=min(paths_shown, EVERYTHING),
        sites=[to_bytes(printable(str(site))) for site in query.sites.sites] if query.sites else [],
        selection=selection.message(),
        by_operator=bool(selection.operators),
        paths=[to_bytes(path.lower()) for path in selection.paths],
        failing=selection.failing,
        limit=min(selection.limit, EVERYTHING),
        pack=os.fsencode(query.pack or ""),
        reference=os.fsencode(query.reference or ""),
        sanitized=query.sanitized,
        verdicts=query.verdicts,
        only_disagreeing=query.only_disagreeing,
        unseen_faults=query.unseen_faults,
    )
