"""One side's socket, with what has been read from it and what is yet to be written."""

import select
import socket
import ssl
from collections.abc import Mapping

from opreplay_database.proxy.messages import Fatal, Message

LARGEST_MESSAGE = 64 << 20
_SMALL_MESSAGE = 10_000
FROM_APPLICATION = {
    **dict.fromkeys((b"Q", b"P", b"B", b"F", b"d"), LARGEST_MESSAGE),
    **dict.fromkeys((b"D", b"E", b"C", b"S", b"H", b"X", b"c", b"f"), _SMALL_MESSAGE),
}
"""The messages that an application may send once it has logged in, and the largest size of each."""

_HEADER = 5
_READ_BYTES = 1 << 16
# While this much waits to be written to one side, nothing more is taken from the other.
_BACKLOG = 1 << 20
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class HungUp(Exception):
    def __init__(self, peer: "Peer") -> None:
        self.peer = peer


class Peer:
    """Only `wait` and `finish` block."""

    def __init__(self, connected: socket.socket, limits: Mapping[bytes, int] | None = None) -> None:
        """With `limits`, other messages and larger ones are refused as soon as their header is in."""
        connected.setblocking(False)
        self.socket = connected
        self._limits = limits
        self._received = bytearray()
        self._unsent = bytearray()

    @property
    def is_backed_up(self) -> bool:
        return len(self._unsent) > _BACKLOG

    def send(self, data: bytes) -> None:
        self._unsent += data

    def next(self) -> Message | None:
        """The next message, if all of it has been received."""
        received = self._received
        if len(received) < _HEADER:
            return None
        kind, end = bytes(received[:1]), 1 + int.from_bytes(received[1:_HEADER])
        if end < _HEADER:
            raise Fatal("a message has an impossible length")
        if self._limits is not None:
            if kind not in self._limits:
                raise Fatal("a message is of an unknown kind")
            if end > self._limits[kind]:
                raise Fatal(f"a message is longer than {self._limits[kind]:,} bytes", "54000")
        if len(received) < end:
            return None
        body = bytes(received[_HEADER:end])
        del received[:end]
        return Message(kind, body)

    def receive(self) -> None:
        try:
            # A whole TLS record always fits, so no part of one is left where poll would miss it.
            data = self.socket.recv(_READ_BYTES)
        except _WOULD_BLOCK:
            return
        except OSError:
            data = b""
        if not data:
            raise HungUp(self)
        self._received += data

    def flush(self) -> bool:
        """Returns whether all has been written."""
        try:
            while self._unsent:
                del self._unsent[: self.socket.send(self._unsent)]
        except _WOULD_BLOCK:
            return False
        except OSError:
            # What the other side said before it left is still to be read, and reading then finds its end.
            self._unsent.clear()
        return True

    def finish(self, seconds: float) -> None:
        """Writes the rest, unless the other side takes nothing for this long."""
        waiting = select.poll()
        waiting.register(self.socket, select.POLLOUT)
        while not self.flush() and waiting.poll(seconds * 1000):
            pass


def wait(*wishes: tuple[Peer, bool]) -> None:
    """Writes what it can to each peer, and waits to write more or to receive from those paired with True."""
    waiting, readers = select.poll(), {}
    for peer, reads in wishes:
        was_backed_up = peer.is_backed_up
        events = 0 if peer.flush() else select.POLLOUT
        if was_backed_up and not peer.is_backed_up:
            return
        if reads:
            events |= select.POLLIN
        waiting.register(peer.socket, events)
        readers[peer.socket.fileno()] = peer
    for descriptor, events in waiting.poll():
        if events & ~select.POLLOUT:
            readers[descriptor].receive()
