"""The messages of a COPY. The proxy does nothing else until it is over, whichever protocol began it."""

import re
from collections.abc import Callable
from dataclasses import replace

from opreplay_database.client.catalog import Question
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.proxy import messages
from opreplay_database.proxy.backend import Backend, Fields, Reply
from opreplay_database.proxy.copying.incoming import Incoming
from opreplay_database.proxy.copying.options import Options
from opreplay_database.proxy.copying.outgoing import Outgoing
from opreplay_database.proxy.copying.statements import Copy
from opreplay_database.proxy.encodings import python_encoding, require_encoding
from opreplay_database.proxy.messages import BINARY, TEXT, Fatal
from opreplay_database.proxy.plans import Plans
from opreplay_database.proxy.results import Results

_BEGIN_SENDING, _DATA, _DONE, _FAIL = b"G", b"d", b"c", b"f"
_IGNORED = (b"S", b"H")
_CANCELED = b"57014"
_ENCODING = "select pg_catalog.pg_encoding_to_char(pg_catalog.pg_char_to_encoding($1))"
# The application's own reason is not passed on, since the server logs it and it may quote a row.
_REASON = b"ended by the opreplay proxy or its application"
_LINE = re.compile(rb"(?m)^(COPY .*?, line )(\d+)")


class Copies:
    def __init__(self, backend: Backend, plans: Plans, results: Results, sealer: Sealer) -> None:
        self._backend, self._plans, self._results, self._sealer = backend, plans, results, sealer

    def run(self, copy: Copy, request: bytes, reply: Reply) -> None:
        """Sends the Query or Execute, and returns when it has been answered."""
        incoming = None
        if copy.columns:
            codec = python_encoding(self._encoding(copy))
            incoming = Incoming(copy, self._sealer, self._plans.style, codec, self._plans.version)
        opened = self._opener(copy) if copy.query else bytes
        _Transfer(self._backend, reply, incoming, opened).run(request)

    def _opener(self, copy: Copy) -> Callable[[bytes], bytes]:
        format_ = BINARY if copy.given.get("format") == "binary" else TEXT
        columns = [each._replace(format=format_) for each in self._backend.columns_of(copy.query)]
        description, style = messages.write_columns(columns)[5:], self._plans.style
        if not self._results.layout(description, style).converters:
            return bytes
        if format_ == TEXT:
            style = style._replace(client_encoding=self._encoding(copy))
        names = [each.name.decode(self._backend.encoding, "replace") for each in columns]
        options, layout = (
            Options.of(copy.given, names, is_from=False),
            self._results.layout(description, style),
        )
        return Outgoing(options, layout, python_encoding(style.client_encoding)).opened

    def _encoding(self, copy: Copy) -> str:
        name = self._plans.style.client_encoding
        if "encoding" in copy.given:
            ((name,),) = self._plans.ask(Question(_ENCODING, (str(copy.given["encoding"]),)))
        if not name:
            raise Refused("the option ENCODING of COPY names no encoding", sqlstate="22023")
        require_encoding(name)
        return name


class _Transfer:
    def __init__(
        self, backend: Backend, reply: Reply, incoming: Incoming | None, opened: Callable[[bytes], bytes]
    ) -> None:
        self._backend, self._reply, self._incoming, self._opened = backend, reply, incoming, opened
        self._is_receiving = False
        self._failure: Fields | None = None
        """The error to show in place of the server's answer to CopyFail."""

    def run(self, request: bytes) -> None:
        backend = self._backend
        backend.send(request, replace(self._reply, take=self._take, on_error=self._on_error))
        backend.send(messages.FLUSH)
        while backend.is_waiting:
            if self._is_receiving and (message := backend.application.next()):
                self._receive(*message)
            else:
                backend.pump(reads_application=self._is_receiving)

    def _take(self, kind: bytes, body: bytes) -> None:
        self._is_receiving |= kind == _BEGIN_SENDING
        self._reply.take(kind, self._opened(body) if kind == _DATA else body)

    def _on_error(self, fields: Fields) -> None:
        self._is_receiving = False
        if self._failure and fields.get(b"C") == _CANCELED:
            fields = self._failure if self._incoming else fields | self._failure
        elif (incoming := self._incoming) and b"W" in fields:
            fields[b"W"] = _LINE.sub(lambda at: b"%s%d" % (at[1], incoming.line_of(int(at[2]))), fields[b"W"])
        (self._reply.on_error or self._backend.report)(fields)

    def _receive(self, kind: bytes, body: bytes) -> None:
        if kind == _FAIL:
            reason = messages.read_query(body).decode(self._backend.encoding, "replace")
            self._fail(Refused(f"COPY from stdin failed: {reason}", sqlstate=_CANCELED.decode()))
        elif kind in (_DATA, _DONE):
            self._pass_on(body, is_last=kind == _DONE)
        elif kind not in _IGNORED:
            raise Fatal("a message has come that cannot be part of a COPY")

    def _pass_on(self, data: bytes, *, is_last: bool) -> None:
        pieces, refusal = [], None
        try:
            for piece in self._incoming.sealed(data, is_last=is_last) if self._incoming else [data]:
                pieces.append(piece)
        except Refused as error:
            refusal = error
        # The rows before a refused one go too, since the server may find an earlier fault in them.
        if any(pieces):
            self._backend.send(messages.message(_DATA, b"".join(pieces)))
        if refusal:
            self._fail(refusal)
        elif is_last:
            self._end(messages.message(_DONE))

    def _fail(self, refusal: Refused) -> None:
        encoding = self._backend.encoding
        self._failure = messages.error_fields(
            "ERROR", refusal.sqlstate, refusal.cause, refusal.hint, encoding
        )
        if self._incoming:
            self._failure[b"W"] = self._incoming.place.encode(encoding, "replace")
        self._end(messages.message(_FAIL, _REASON + b"\0"))

    def _end(self, last: bytes) -> None:
        self._is_receiving = False
        self._backend.send(last + messages.FLUSH)
