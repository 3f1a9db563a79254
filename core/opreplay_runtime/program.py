"""Starts a helper program and exchanges messages with it: the twin of common/channel.hpp."""

import contextlib
import os
import signal
import struct
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import IO, Any, Generic, Self, TypeVar

from google.protobuf.message import Message

from opreplay_runtime.children import TiedProcess, raise_if_stopping
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.messages.channel_pb2 import Failure

_PROTOCOL_VERSION = bytes([2])
_HEAD = struct.Struct("<Ic")

Reply = TypeVar("Reply", bound=Message)
Question = TypeVar("Question", bound=Message)


class _Frame(bytes, Enum):
    GREETING = b"V"
    MESSAGE = b"M"
    QUESTION = b"?"
    FAILURE = b"!"


@dataclass(frozen=True)
class Answerer(Generic[Question]):
    """Answers the questions that a program asks (`Channel::ask_question`) while it works on a request."""

    schema: type[Question]
    answer: Callable[[Question], Message]


class ProgramDied(CheckFailed):
    """The program ended without an answer."""


def _write_frame(stream: IO[bytes], kind: _Frame, body: bytes) -> None:
    stream.write(_HEAD.pack(len(body), kind))
    stream.write(body)
    stream.flush()


def _read_frame(stream: IO[bytes]) -> tuple[bytes, bytes] | None:
    """The frame's kind and body, or None once the other side has closed the stream."""
    head = stream.read(_HEAD.size)
    if len(head) < _HEAD.size:
        return None
    size, kind = _HEAD.unpack(head)
    body = stream.read(size)
    return (kind, body) if len(body) == size else None


class ParentChannel:
    """For a helper program that is itself written in Python: its end of the conversation with a `Program`."""

    def __init__(self, input_: IO[bytes], output: IO[bytes]) -> None:
        self.input = input_
        self._output = output
        _write_frame(output, _Frame.GREETING, _PROTOCOL_VERSION)

    def receive(self, schema: type[Reply]) -> Reply | None:
        """None once the parent has closed the channel."""
        frame = _read_frame(self.input)
        if frame is None:
            return None
        _, body = frame
        return schema.FromString(body)

    def send(self, message: Message) -> None:
        _write_frame(self._output, _Frame.MESSAGE, message.SerializeToString())


class Program:
    """A child process that ends when its channel is closed. One thread may use it at a time."""

    def __init__(
        self, command: Sequence[str | Path], name: str = "", *, winds_up: bool = False, **options: Any
    ) -> None:
        """The options are those of subprocess.Popen.

        If this process dies, the program is killed. One that `winds_up` is spared: it watches its channel
        even while it is busy, and has something to put in order.
        """
        start = subprocess.Popen if winds_up else TiedProcess
        self.name = name or Path(command[0]).name
        # In a group of its own, so that Ctrl-C reaches only the parent, which then ends it.
        self.process: subprocess.Popen[bytes] = start(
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

    def send_message(self, message: Message) -> None:
        """Sends a message of the schema (opreplay_runtime.messages)."""
        # If the program is gone, the next receive says why.
        with contextlib.suppress(BrokenPipeError):
            _write_frame(self._input, _Frame.MESSAGE, message.SerializeToString())

    def receive_message(self, schema: type[Reply], answerer: Answerer[Any] | None = None) -> Reply:
        """Returns the program's next message, first answering any questions that it asks."""
        if not self._greeted:
            if self._receive_frame() != (_Frame.GREETING, _PROTOCOL_VERSION):
                raise BadInput(
                    f"{self.name} is from another version of opreplay", "run `make`, or install again"
                )
            self._greeted = True
        kind, body = self._receive_frame()
        while kind == _Frame.QUESTION and answerer:
            self.send_message(answerer.answer(answerer.schema.FromString(body)))
            kind, body = self._receive_frame()
        if kind != _Frame.MESSAGE:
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
        if isinstance(self.process, TiedProcess):
            self.process.cut_lifeline()

    def _receive_frame(self) -> tuple[bytes, bytes]:
        frame = _read_frame(self._output)
        if frame is None:
            code = self.process.wait()
            raise_if_stopping()
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
            raise ProgramDied(f"{self.name} {how}")
        kind, body = frame
        if kind == _Frame.FAILURE:
            failure = Failure.FromString(body)
            error = BadInput if failure.exit_status == BadInput.status else CheckFailed
            raise error(os.fsdecode(failure.cause), os.fsdecode(failure.hint))
        return frame
