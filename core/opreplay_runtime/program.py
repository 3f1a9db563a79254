"""Starts a helper program and exchanges messages with it: the twin of common/channel.hpp."""

import contextlib
import os
import signal
import struct
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Generic, Self, TypeVar

from google.protobuf.message import Message

from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.messages.channel_pb2 import Failure
from opreplay_runtime.wire import Reader

PROTOCOL_VERSION = 1
_HEAD = struct.Struct("<Ic")

Reply = TypeVar("Reply", bound=Message)
Question = TypeVar("Question", bound=Message)
Answerers = Mapping[str, Callable[[bytes], bytes]]


@dataclass(frozen=True)
class Answerer(Generic[Question]):
    """Answers the questions that a program asks (`Channel::ask_question`) while it works on a request."""

    schema: type[Question]
    answer: Callable[[Question], Message]


class ProgramDied(CheckFailed):
    """The program ended without an answer."""


def write_message(stream: IO[bytes], kind: str, body: bytes = b"") -> None:
    stream.write(_HEAD.pack(len(body), kind.encode()))
    stream.write(body)
    stream.flush()


def read_message(stream: IO[bytes]) -> tuple[str, bytes] | None:
    """None once the other side has closed the stream."""
    head = stream.read(_HEAD.size)
    if len(head) < _HEAD.size:
        return None
    size, kind = _HEAD.unpack(head)
    body = stream.read(size)
    return (kind.decode("latin-1"), body) if len(body) == size else None


class Program:
    """A child process that ends when its channel is closed. One thread may use it at a time."""

    def __init__(self, command: Sequence[str | Path], name: str = "", **options: Any) -> None:
        """The options are those of subprocess.Popen."""
        self.name = name or Path(command[0]).name
        # In a group of its own, so that Ctrl-C reaches only the parent, which then ends it.
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0, **options
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._greeted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.kill()
        self.close()

    def send(self, kind: str, body: bytes = b"") -> None:
        # If the program is gone, the next receive says why.
        with contextlib.suppress(BrokenPipeError):
            write_message(self._input, kind, body)

    def receive(self) -> tuple[str, bytes]:
        message = read_message(self._output)
        if message is None:
            code = self.process.wait()
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
            raise ProgramDied(f"{self.name} {how}")
        kind, body = message
        if kind == "!":
            failure = Failure.FromString(body)
            error = BadInput if failure.exit_status == BadInput.status else CheckFailed
            raise error(os.fsdecode(failure.cause), os.fsdecode(failure.hint))
        if not self._greeted:
            if kind != "V" or Reader(body).number() != PROTOCOL_VERSION:
                raise BadInput(
                    f"{self.name} is from another version of opreplay", "run `make`, or install again"
                )
            self._greeted = True
            return self.receive()
        return message

    def request(self, kind: str, body: bytes = b"", answerers: Answerers | None = None) -> tuple[str, bytes]:
        """Sends a request and returns its reply, first answering any questions that the program asks."""
        self.send(kind, body)
        while True:
            kind, body = self.receive()
            if not answerers or kind not in answerers:
                return kind, body
            self.send(kind, answerers[kind](body))

    def send_message(self, message: Message) -> None:
        """Sends a message of the schema (opreplay_runtime.messages)."""
        self.send("M", message.SerializeToString())

    def receive_message(self, schema: type[Reply], answerer: Answerer[Any] | None = None) -> Reply:
        """Returns the program's next message, first answering any questions that it asks."""
        kind, body = self.receive()
        while kind == "?" and answerer:
            self.send_message(answerer.answer(answerer.schema.FromString(body)))
            kind, body = self.receive()
        if kind != "M":
            raise CheckFailed(f"{self.name} sent a message out of turn")
        return schema.FromString(body)

    def exchange(self, request: Message, schema: type[Reply], answerer: Answerer[Any] | None = None) -> Reply:
        """Sends a request and returns its reply."""
        self.send_message(request)
        return self.receive_message(schema, answerer)

    def kill(self) -> None:
        self.process.kill()

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._input.close()
        self._output.close()
        self.process.wait()
