"""Talks to `opreplay debug --serve`, which reads logs, packs and bundles (workbench/debugging.py)."""

import json
import subprocess
from collections.abc import Sequence
from typing import Any

VERSION = 2


class Refused(Exception):
    """Its text is for the user."""


class Helper:
    def __init__(self, command: Sequence[str], arguments: Sequence[str]) -> None:
        try:
            # In a session of its own, so that Ctrl-C in gdb does not end it. It ends when gdb does.
            self._process = subprocess.Popen(
                [*command, "debug", "--serve", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        except OSError as error:
            raise Refused(f"cannot start {command[0]}: {error.strerror}\nhint: put it on PATH") from None
        self._unanswered = 1
        greeting = self._receive()
        if greeting["version"] != VERSION:
            raise Refused("the plugin and the opreplay command are of different versions")
        self.about: dict[str, Any] = greeting["answer"]

    def ask(self, ask: str, **arguments: object) -> Any:
        assert self._process.stdin
        try:
            print(json.dumps({"ask": ask, **arguments}), file=self._process.stdin, flush=True)
        except BrokenPipeError:
            raise Refused("opreplay's helper has ended\nhint: open the log again") from None
        self._unanswered += 1
        return self._receive()["answer"]

    def close(self) -> None:
        self._process.communicate()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        line = ""
        while self._unanswered:  # More than one after an interrupted request.
            line = self._process.stdout.readline()
            self._unanswered -= 1
        message: dict[str, Any] = json.loads(line) if line else {"error": "opreplay's helper has ended"}
        if "error" in message:
            raise Refused(message["error"])
        return message
