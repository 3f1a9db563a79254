"""Turns a call of an anonymized log into a case."""

import json
import shutil
from pathlib import Path

from opreplay.cases.case import DESCRIPTION, FORMAT, WRONG_RESULT, gives, is_right, symptom_of
from opreplay_replay.anonymized import Entry
from opreplay_replay.workbench.replay import Replay
from opreplay_replay.workbench.runner import trace_entry
from opreplay_replay.workbench.wording import parse_typed
from opreplay_runtime.errors import BadInput
from opreplay_runtime.files import beside
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Pack
from opreplay_runtime.values import Json


def add_case(replay: Replay, position: int, folder: Path, summary: str, stated: str | None) -> None:
    """The fixed version is the reference if there is one, and otherwise a copy of the buggy one to mend.

    `stated` is the right result, as a user types it.
    """
    if folder.exists():
        raise BadInput(f"{folder} exists", "choose another name")
    pack, entry = replay.pack, replay.log.call(position).entry
    operator = pack.operator(entry.op)
    buggy = trace_entry(pack, entry).behaviour
    right = _right(replay, entry) if stated is None else parse_typed(operator.result, stated)
    wrong = right is not None and not is_right(operator, buggy, right)
    if not (wrong or buggy.outcome.fault):
        raise BadInput(
            f"call {position} does not fail: it gives {json.dumps(gives(buggy))}",
            "for a wrong result, give --reference PACK or --right VALUE",
        )
    described = {
        "format": FORMAT,
        "summary": summary or f"{entry.op} gives {json.dumps(gives(buggy))[:80]}.",
        "function": entry.op,
        "args": [{"name": each.name, "type": str(each.type)} for each in operator.arguments],
        "returns": str(operator.result),
        "symptom": symptom_of(buggy.outcome.name) if buggy.outcome.fault else WRONG_RESULT,
        "trigger": entry.args,
        "buggy_gives": gives(buggy),
        "right": right,
        # The trigger is a stand-in already, so there is nothing left to hide.
        "public": [each.name for each in operator.arguments],
    }
    members = [f'  "{key}": {json.dumps(value)}' for key, value in described.items() if value is not None]
    draft = beside(folder)
    draft.mkdir(parents=True)
    try:
        (draft / DESCRIPTION).write_text("{\n" + ",\n".join(members) + "\n}\n")
        _copy_sources(pack, draft / "buggy")
        _copy_sources(replay.reference or pack, draft / "fixed")
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _right(replay: Replay, entry: Entry) -> Json | None:
    behaviour = trace_entry(replay.reference, entry).behaviour if replay.reference else entry.reference
    if behaviour is None or behaviour.outcome.fault:
        return None
    return gives(behaviour) if behaviour.outcome.status else behaviour.result


def _copy_sources(pack: Pack, target: Path) -> None:
    """One C file becomes TARGET.c; more become a folder."""
    files = [path for path in sorted(pack.sources.rglob("*")) if path.is_file()]
    shipped = installed("include/operator.h").read_bytes()
    files = [path for path in files if path.read_bytes() != shipped]
    for path in files:
        copy = target.with_suffix(".c") if len(files) == 1 else target / path.relative_to(pack.sources)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
