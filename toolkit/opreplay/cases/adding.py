"""Turns a call of an anonymized log into a case."""

import json
from pathlib import Path

from opreplay.cases.case import DESCRIPTION, NEWEST_FORMAT, STATUS_NAMES, gives, is_right, symptom_of
from opreplay_engines.sources import Sources
from opreplay_replay.anonymized import Entry
from opreplay_replay.anonymized.entry import WRONG_RESULT
from opreplay_replay.workbench.replay import Replay
from opreplay_replay.workbench.runner import trace_entry
from opreplay_replay.workbench.sources import needed_sources, write_sources
from opreplay_replay.workbench.wording import parse_typed
from opreplay_runtime.errors import BadInput
from opreplay_runtime.scratch import draft_of
from opreplay_runtime.values import Json

_LONGEST_RESULT_IN_SUMMARY = 80


def add_case(replay: Replay, position: int, folder: Path, summary: str, stated: str | None) -> None:
    """`stated` is the right result, as a user types it.

    The fixed version is the reference. Without one, a call gets a copy of the buggy version to mend, and a
    failure gets none, since `corpus test` can judge any pack by what the bundle expects.
    """
    if folder.exists():
        raise BadInput(f"{folder} exists", "choose another name with --name")
    entry = replay.log.call(position).entry
    pack = replay.pack
    operator = pack.operator(entry.op)
    buggy = trace_entry(pack, entry).behaviour
    right = _right(replay, entry) if stated is None else parse_typed(operator.result, stated)
    is_wrong = right is not None and not is_right(operator, buggy, right)
    # The owner may count an error as a failure without knowing what would be right.
    is_counted = bool(entry.diagnosis and entry.diagnosis.symptom == buggy.outcome.name and right is None)
    if not (is_wrong or is_counted or buggy.outcome.fault):
        hint = "for a wrong result, give --reference PACK or --right VALUE"
        if entry.diagnosis and not replay.is_recorded_pack:
            hint = "give a mended pack as --reference PACK; --ops is for the pack with the bug"
        raise BadInput(f"call {position} does not fail: it gives {json.dumps(gives(buggy))}", hint)
    fixed = replay.reference or (None if entry.diagnosis else pack)
    versions = {
        name: needed_sources(each, entry.op) for name, each in (("buggy", pack), ("fixed", fixed)) if each
    }
    is_plain = all(each.is_plain for each in versions.values())
    described = {
        # The oldest format that can hold it, so that an older opreplay can open all that it understands.
        "format": NEWEST_FORMAT if not is_plain else 1 if fixed else 2,
        "summary": summary or f"{entry.op} gives {json.dumps(gives(buggy))[:_LONGEST_RESULT_IN_SUMMARY]}.",
        "function": entry.op,
        "args": [{"name": each.name, "type": str(each.type)} for each in operator.arguments],
        "returns": str(operator.result),
        "symptom": symptom_of(buggy.outcome.name) if buggy.outcome.fault else WRONG_RESULT,
        "trigger": entry.args,
        "buggy_gives": gives(buggy),
        "right": right,
        "wrong": gives(buggy) if is_counted and not buggy.outcome.fault else None,
        # The trigger is a stand-in already, so there is nothing left to hide.
        "public": [each.name for each in operator.arguments],
        "build": None if is_plain else {name: _recipe(each) for name, each in versions.items()},
    }
    members = [f'  "{key}": {json.dumps(value)}' for key, value in described.items() if value is not None]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(folder) as draft:
        draft.mkdir()
        (draft / DESCRIPTION).write_text("{\n" + ",\n".join(members) + "\n}\n")
        for name, sources in versions.items():
            if is_plain and len(sources.files) == 1:
                (content,) = sources.files.values()
                (draft / f"{name}.c").write_bytes(content)
            else:
                write_sources(sources, draft / name)
        draft.rename(folder)


def _right(replay: Replay, entry: Entry) -> Json | None:
    if entry.diagnosis and (status := entry.diagnosis.expected_status):
        return entry.diagnosis.expected_result if status == "ok" else STATUS_NAMES[status]
    behaviour = trace_entry(replay.reference, entry).behaviour if replay.reference else entry.reference
    if behaviour is None or behaviour.outcome.fault:
        return None
    return gives(behaviour) if behaviour.outcome.status else behaviour.result


def _recipe(sources: Sources) -> dict[str, list[str]]:
    return {"sources": list(map(str, sources.units)), "options": sources.options.words()}
