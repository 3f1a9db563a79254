"""The conversation with the server: what has been asked of it, and who gets each answer.

The server answers requests in their order, so each request queues a Reply. After an error in the extended
protocol it ignores everything up to the next Sync, and the queue does the same. The proxy's own questions
go down the same connection, since only that one sees the tables of the application's open transaction.
"""

import functools
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from psycopg.adapt import Transformer
from psycopg.pq import Format

from opreplay_database.client.catalog import Question
from opreplay_database.client.refusal import Refused
from opreplay_database.proxy import messages
from opreplay_database.proxy.encodings import python_encoding, require_encoding
from opreplay_database.proxy.messages import Bind, Body, Column, Execute, Fatal, Parse, Target
from opreplay_database.proxy.peer import Pair, Peer

Take = Callable[[bytes, bytes], None]
Fields = dict[bytes, bytes]

# The kinds of message that end the answer to each request.
PARSED, BOUND, CLOSED, DESCRIBED, EXECUTED, READY = b"1", b"2", b"3", b"Tn", b"CIs", b"Z"
IDLE = b"I"

_FORGOTTEN = b"the enclave refuses: this connection has not proved that it holds the key"
_OWN = b"opreplay proxy"
_CLOSE_OWN = (Target(True, _OWN).close(), Target(False, _OWN).close())
_MAY_RESTORE_ENCODING = re.compile(rb"\s*(set|reset|discard|rollback|abort)\b[^;]*;?\s*", re.I)
_CERTAIN_TO_FAIL = Target(False, b"refused by the opreplay proxy").describe()


def drop(kind: bytes, body: bytes) -> None:
    """Takes an answer that the application did not ask for."""


@dataclass(slots=True)
class Reply:
    ends: bytes
    take: Take = drop
    on_error: Callable[[Fields], None] | None = None
    """In place of passing the error on."""
    undo: Callable[[], object] | None = None
    """Called if the request fails, or is ignored because an earlier one has."""
    is_sync: bool = False
    shows_notices: bool = True


class Failed(Exception):
    """The application has been sent an error, so its request is at an end."""


class ServerError(Exception):
    """One of the proxy's own questions has failed."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.cause, self.hint = (fields.get(letter, b"").decode(errors="replace") for letter in (b"M", b"H"))


class Backend:
    def __init__(self, server: Peer, application: Peer) -> None:
        self.application = application
        self.parameters: dict[str, str] = {}
        """The settings that the server has reported."""
        self.status = IDLE
        """Of the transaction, when the server was last ready."""
        self.skipping = False
        """Whether a request has failed since the last Sync."""
        self.in_batch = False
        """Whether a request of the extended protocol has been sent since the last Sync."""
        self.on_idle: Callable[[], None] = lambda: None
        """Called when the application is told that no transaction is open."""
        self.presentable: Callable[[Fields], Fields] = lambda fields: fields
        """Makes an error or a notice fit for the application."""
        self._server, self._pair = server, Pair(server, application)
        self._replies: deque[Reply] = deque()

    @property
    def encoding(self) -> str:
        return python_encoding(self.parameters.get("client_encoding", "UTF8"))

    @property
    def is_waiting(self) -> bool:
        return bool(self._replies)

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeError:
            raise Refused(
                "the SQL has a character that the connection's encoding lacks", sqlstate="22P05"
            ) from None

    def decode(self, text: bytes) -> str:
        if not _MAY_RESTORE_ENCODING.fullmatch(text):
            require_encoding(self.parameters.get("client_encoding", "UTF8"))
        try:
            return text.decode(self.encoding)
        except UnicodeError:
            raise Refused("the SQL is not valid in the connection's encoding", sqlstate="22021") from None

    def forward(self, kind: bytes, body: bytes) -> None:
        self.application.send(messages.message(kind, body))

    def report(self, fields: Fields) -> None:
        self.application.send(messages.write_fields(b"E", self.presentable(fields)))

    def expect(self, reply: Reply) -> None:
        """For what the server sends unasked after a login, some of which may have been received already."""
        self._replies.append(reply)
        self._hand_out()

    def send(self, request: bytes, reply: Reply | None = None) -> None:
        if self.skipping:
            raise Failed
        self._server.send(request)
        if reply:
            self._replies.append(reply)
            self.in_batch = reply.ends != READY

    def sync(self, take: Take) -> None:
        self.skipping = False
        self.send(messages.SYNC, Reply(READY, take, is_sync=True))

    def fail(self, fields: Fields) -> None:
        """Gives the application this error in its turn, and makes the server fail the transaction too."""
        self.send(_CERTAIN_TO_FAIL, Reply(DESCRIBED, on_error=lambda _: self.report(fields)))
        self.skipping = True

    def ask(self, question: Question) -> list[Any]:
        """The rows of a query that the application does not see. Raises ServerError or Failed."""
        encoding = self.encoding
        texts = [None if each is None else str(each).encode(encoding) for each in question.parameters]
        answer = self._on_our_own(
            (Parse(_OWN, question.query.encode(encoding)).write(), PARSED),
            (Bind(_OWN, _OWN, (), texts).write(), BOUND),
            (Target(True, _OWN).describe(), DESCRIBED),
            (Execute(_OWN).write(), EXECUTED),
        )
        return _rows(answer, encoding)

    def columns_of(self, query: str) -> list[Column]:
        """Does not run the query. Raises ServerError or Failed."""
        parse, describe = Parse(_OWN, self.encode(query)).write(), Target(False, _OWN).describe()
        return _columns(self._on_our_own((parse, PARSED), (describe, DESCRIBED)))

    def _on_our_own(self, *requests: tuple[bytes, bytes]) -> list[tuple[bytes, bytes]]:
        answer: list[tuple[bytes, bytes]] = []
        errors: list[Fields] = []
        # A Sync of our own would commit the application's batch, or end its portals.
        alone = not self.in_batch
        closing = [(close, CLOSED) for close in _CLOSE_OWN]
        for request, ends in (*closing, *requests, *closing):
            self.send(request, Reply(ends, lambda *message: answer.append(message), errors.append))
        if alone:
            self.sync(drop)
        self.drain()
        if errors:
            self.skipping = True
            raise ServerError(errors[0])
        if self.skipping:
            raise Failed
        return answer

    def drain(self) -> None:
        """Waits for the answers to all that has been sent."""
        if self.in_batch and self._replies:
            self._server.send(messages.FLUSH)
        while self._replies:
            self.pump(reads_application=False)

    def pump(self, *, reads_application: bool) -> None:
        """Waits until something can be done on either side, and hands out the answers that have come."""
        self._pair.wait(reads_application=reads_application)
        self._hand_out()

    def _hand_out(self) -> None:
        while message := self._server.next():
            self._dispatch(*message)

    def _dispatch(self, kind: bytes, body: bytes) -> None:
        if kind in b"ENSA":
            self._out_of_turn(kind, body)
            return
        if not self._replies:
            raise Fatal("the server has sent an answer to nothing")
        reply = self._replies[0]
        if kind in reply.ends:
            self._replies.popleft()
        if kind == READY:
            self.status = body
            if body == IDLE and reply.take is not drop:
                self.on_idle()
        reply.take(kind, body)

    def _out_of_turn(self, kind: bytes, body: bytes) -> None:
        if kind == b"E":
            self._error(messages.read_fields(body))
        elif kind == b"N":
            if not self._replies or self._replies[0].shows_notices:
                self.application.send(
                    messages.write_fields(kind, self.presentable(messages.read_fields(body)))
                )
        else:
            if kind == b"S":
                name, value, _ = body.decode(errors="replace").split("\0")
                self.parameters[name] = value
            self.forward(kind, body)

    def _error(self, fields: Fields) -> None:
        # A pool would keep this connection, although no operator can work on it again.
        if fields.get(b"M") == _FORGOTTEN:
            raise Fatal("the enclave has been started anew", "57P01", "connect again")
        if not self._replies or fields.get(b"V") != b"ERROR":
            self.report(fields)
            return
        reply = self._replies[0]
        (reply.on_error or self.report)(fields)
        # A simple query and a Sync are still answered after their error.
        failed = [reply] if reply.ends == READY else self._skip_to_sync()
        for each in reversed(failed):
            if each.undo:
                each.undo()

    def _skip_to_sync(self) -> list[Reply]:
        skipped = []
        while self._replies and not self._replies[0].is_sync:
            skipped.append(self._replies.popleft())
        if not self._replies:
            self.skipping = True
        return skipped


def _columns(answer: list[tuple[bytes, bytes]]) -> list[Column]:
    return [column for kind, body in answer if kind == b"T" for column in messages.read_columns(body)]


def _rows(answer: list[tuple[bytes, bytes]], encoding: str) -> list[Any]:
    loaders = [_loader(column.type) for column in _columns(answer)]
    return [
        tuple(
            None if cell is None else load(cell.decode(encoding).encode())
            for load, cell in zip(loaders, Body(body).values(), strict=True)
        )
        for kind, body in answer
        if kind == b"D"
    ]


@functools.cache
def _loader(oid: int) -> Callable[[bytes], Any]:
    return Transformer().get_loader(oid, Format.TEXT).load
