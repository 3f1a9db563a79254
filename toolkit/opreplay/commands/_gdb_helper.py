"""The gdb plugin's helper: `opreplay debug --serve`. Each request and each answer is a line of JSON."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

import click

from opreplay.commands._replay_options import public_key, stand_in_selection_options
from opreplay_replay.workbench.debugging import Debugging
from opreplay_replay.workbench.replay import open_replay
from opreplay_replay.workbench.runner import StandInSelection
from opreplay_runtime.errors import OpreplayError
from opreplay_runtime.scratch import scratch_folder
from opreplay_runtime.terminal import printable

VERSION = 2


@click.command("opreplay calls", add_help_option=False)
@stand_in_selection_options
def _filters(selection: StandInSelection) -> StandInSelection:
    return selection


def serve(log: Path, ops: Path | None, reference: Path | None, signer: Path | None) -> None:
    with contextlib.ExitStack() as stack:
        try:
            replay = stack.enter_context(open_replay(log, ops, reference, public_key(signer)))
            folder = stack.enter_context(scratch_folder("debug"))
            debugging = Debugging(replay, folder)
            _reply({"version": VERSION, "answer": debugging.about()})
        except OpreplayError as error:
            _refuse(error.cause, error.hint)
            return
        for line in sys.stdin:
            request = json.loads(line)
            try:
                if "filters" in request:
                    request["selection"] = _filters.main(request.pop("filters"), standalone_mode=False)
                _reply({"answer": getattr(debugging, request.pop("ask"))(**request)})
            except OpreplayError as error:
                _refuse(error.cause, error.hint)
            except click.ClickException as error:
                _refuse(error.format_message(), "see `help opreplay calls`")


def _reply(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


def _refuse(cause: str, hint: str) -> None:
    _reply({"error": printable(f"{cause}\nhint: {hint}" if hint else cause, keep_lines=True)})
