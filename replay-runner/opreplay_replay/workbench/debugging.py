"""What the gdb plugin asks for. gdb's Python has only the standard library, so the plugin runs this in a
process of its own (commands/_gdb_helper.py) and keeps nothing but the control of gdb for itself."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from opreplay_replay.anonymized import Behaviour, Call, Entry, Mark
from opreplay_replay.workbench import paths
from opreplay_replay.workbench.diverging import parting_of
from opreplay_replay.workbench.replay import Replay
from opreplay_replay.workbench.runner import (
    StandInSelection,
    first_call,
    list_calls,
    operator_of,
    trace_entry,
)
from opreplay_replay.workbench.why import explain
from opreplay_replay.workbench.wording import call_in_words, parse_typed, row_in_words, value_in_words
from opreplay_runtime import values
from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.installed import installed
from opreplay_runtime.messages import runner_pb2
from opreplay_runtime.outcomes import FAULTS
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import count
from opreplay_runtime.types import Type

JsonObject = dict[str, Any]
_CALLS_LISTED = 20
_EARLIER_CALLS_LISTED = 5


class Debugging:
    """Each public method answers the request of its name."""

    def __init__(self, replay: Replay, folder: Path) -> None:
        self._replay = replay
        self._plan = folder / "plan"
        self._edited: Call | None = None

    def about(self) -> JsonObject:
        return {
            "debuggee": str(installed("bin/opreplay-debuggee")),
            "plan": str(self._plan),
            "warnings": list(self._replay.warnings()),
            "operators": {
                name: [each.name for each in operator.arguments]
                for name, operator in self._replay.pack.operators.items()
            },
        }

    def start_of(self, op: str) -> JsonObject:
        """As gdb names the place of a breakpoint."""
        operator = self._replay.pack.operator(op)
        return {"source": operator.file, "function": operator.function}

    def find(self, which: str, position: int) -> int:
        """The "next" or "previous" call, the next "failing" one, or the one to "start" with."""
        log = self._replay.log
        if which == "previous":
            found = log.before(position)
        elif which == "next":
            found = next((call.position for call in log.calls(position + 1)), None)
        else:
            found = self._replay.first_failing(position + 1)
        if which == "start" and found is None and log.extents:
            return log.extents[0].first
        if found is None and which == "start":
            raise BadInput(f"{log.name} has no calls")
        if found is None:
            raise BadInput(f"there is no {'later failing' if which == 'failing' else which} call")
        return found

    def plan(self, position: int, *, keep_edits: bool, to_record: bool) -> JsonObject:
        """Makes the debuggee start at this call."""
        edited = self._edit_of(position) if keep_edits else None
        entry = (edited or self._replay.log.call(position)).entry
        pack = self._replay.pack
        operator = operator_of(pack, entry)
        self._edited = edited
        plan = runner_pb2.Plan(
            log=self._replay.log.message(),
            pack=os.fsencode(pack.folder),
            position=position,
            edited_arguments=[argument.encoded for argument in entry.arguments] if edited else [],
        )
        if to_record:
            self._rehearse(plan)
        self._plan.write_bytes(plan.SerializeToString())
        return {**self.start_of(operator.name), "sources": str(pack.sources)}

    def edit(self, position: int, assignments: Sequence[str]) -> None:
        entry = self._entry(position)
        names = [each.name for each in operator_of(self._replay.pack, entry).arguments]
        arguments = list(entry.arguments)
        for assignment in assignments:
            name, equals, text = assignment.partition("=")
            if not equals or name not in names:
                hint = did_you_mean(name, names) if equals else ""
                raise BadInput(f"write NAME=VALUE, where NAME is one of: {', '.join(names)}", hint)
            old = arguments[names.index(name)]
            encoded = _encode(old.type, name, text)
            marks = bytes([Mark.HIDDEN]) * (len(encoded) if old.type.is_bytes else 1)
            arguments[names.index(name)] = replace(old, encoded=encoded, marks=marks, rule="")
        self._edited = Call(position, replace(entry, arguments=tuple(arguments)))

    def describe(self, position: int) -> str:
        if edited := self._edit_of(position):
            return f"call {position}, edited: {call_in_words(edited.entry.op, edited.entry.args)}"
        (row,) = list_calls(self._replay.listing(StandInSelection.only(position)))
        return row_in_words(row)

    def calls(self, selection: StandInSelection, position: int) -> list[str]:
        """Without filters, those around the position."""
        if selection == StandInSelection():
            first = position
            for _ in range(_EARLIER_CALLS_LISTED):
                earlier = self._replay.log.before(first)
                if earlier is None:
                    break
                first = earlier
            selection = StandInSelection.starting(first)
        limit = _CALLS_LISTED if selection.limit == StandInSelection().limit else selection.limit
        rows = list_calls(self._replay.listing(replace(selection, limit=limit + 1)))
        lines = [f"{'=>' if row['call'] == position else '  '} {row_in_words(row)}" for row in rows[:limit]]
        if len(rows) > limit:
            lines.append(f"   more with --call {rows[limit]['call']}-")
        return lines or ["no call matches"]

    def fault(self, fault: int, site: int) -> str:
        pack = self._replay.pack
        if site >= len(pack.sites):
            return FAULTS[fault]
        where = paths.located(pack, pack.sites[site])
        return (
            f"leak of memory allocated at {where}"
            if FAULTS[fault] == "leak"
            else f"{FAULTS[fault]} at {where}"
        )

    def path(self, position: int, taken: int, everything: bool) -> list[str]:
        pack, entry = self._replay.pack, self._entry(position)
        traced = trace_entry(pack, entry)
        if pack.build != self._replay.log.header.pack.build:
            whose = "this pack's path, which cannot be compared with the recorded one"
        else:
            whose = (
                "the recorded path"
                if traced.behaviour.path == entry.recorded.path
                else "not the recorded path"
            )
            if entry.diagnosis and entry.diagnosis.level != "path":
                whose += " of a stand-in that was found from the code"
        heading = f"call {position}: {whose}, {count(len(traced.decisions), 'decision')} listed"
        return [heading, *paths.listing(pack, traced, taken, everything)]

    def why(self, position: int, everything: bool) -> list[str]:
        entry = self._entry(position)
        recorded = self._replay.log.call(position).entry
        other = self._replay.other
        differing = other if other and self._ends_differ(entry, other) else None
        return explain(self._replay.pack, differing, entry, recorded, everything)

    def differing(self, position: int) -> JsonObject:
        """The first call from this one on in which the two packs differ, and where they part in it."""
        replay = self._replay
        other = replay.other
        query = replace(
            replay.running(StandInSelection.starting(position)), reference=other.folder if other else None
        )
        if other and self._ends_differ(self._entry(position), other):
            found: int | None = position
        elif other:
            found = first_call(replace(query, only_disagreeing=True))
        else:
            verdicts = ("diverged", "newly-failing", "changed", "fixed")
            candidates = (replace(query, verdicts=verdicts), replace(query, only_disagreeing=True))
            found = min((at for at in map(first_call, candidates) if at is not None), default=None)
        if found is None:
            hint = "" if other else "to compare two packs, open the log with --reference PACK"
            raise BadInput(f"from call {position} on, no call behaves differently", hint)
        if other is None:
            (row,) = list_calls(replace(query, selection=StandInSelection.only(found)))
            words = [row_in_words(row), "To find the line, open a bundle with --ops, or give --reference."]
            return {"position": found, "words": words, "stop": None, "decision": None}
        entry = self._entry(found)
        name = "the reference" if other is replay.reference else "the recorded pack"
        mine, theirs = (_ending(trace_entry(pack, entry).behaviour) for pack in (replay.pack, other))
        parting = parting_of(replay.pack, other, name, entry)
        return {
            "position": found,
            "words": [f"call {found}: this pack gives {mine}, and {name} {theirs}", *parting.reasons],
            "stop": parting.stop and asdict(parting.stop),
            "decision": parting.decision,
        }

    def _rehearse(self, plan: runner_pb2.Plan) -> None:
        """Gives the plan the results of pow and the like, which runner/math_results.hpp explains."""
        results = self._plan.with_name("math-results")
        results.write_bytes(b"")
        plan.math_results, plan.is_rehearsal = os.fsencode(results), True
        self._plan.write_bytes(plan.SerializeToString())
        plan.is_rehearsal = False
        environment = {**os.environ, "OPREPLAY_PLAN": str(self._plan)}
        command = [installed("bin/opreplay-debuggee")]
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if done.returncode != 0:
            said = done.stderr.decode(errors="replace").strip().removeprefix("error: ")
            raise BadInput(f"the call cannot be recorded: {said or 'it ends its process'}")

    def _entry(self, position: int) -> Entry:
        return (self._edit_of(position) or self._replay.log.call(position)).entry

    def _edit_of(self, position: int) -> Call | None:
        return self._edited if self._edited and self._edited.position == position else None

    def _ends_differ(self, entry: Entry, other: Pack) -> bool:
        if entry.op not in other.operators:
            return False
        one, another = (trace_entry(pack, entry).behaviour for pack in (self._replay.pack, other))
        return one.ending != another.ending


def _ending(behaviour: Behaviour) -> str:
    outcome, result = behaviour.outcome.name, behaviour.result
    return value_in_words(result) if outcome == "ok" and result is not None else outcome


def _encode(type_: Type, name: str, text: str) -> bytes:
    try:
        return values.encode(type_, parse_typed(type_, text))
    except values.BadValue as error:
        raise BadInput(f"{name} {error}") from None
