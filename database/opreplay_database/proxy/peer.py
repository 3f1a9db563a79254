"""One side's socket, with what has been read from it and what is yet to be written."""

import select
import socket
import ssl
import struct
from collections.abc import Mapping

from opreplay_database.proxy.messages import Fatal

LARGEST_MESSAGE = 64 << 20
_SMALL_MESSAGE = 10_000
FROM_APPLICATION = {
    **dict.fromkeys((b"Q", b"P", b"B", b"F", b"d"), LARGEST_MESSAGE),
    **dict.fromkeys((b"D", b"E", b"C", b"S", b"H", b"X", b"c", b"f"), _SMALL_MESSAGE),
}
"""The messages that an application may send once it has logged in, and the largest size of each."""

_HEADER_SIZE = 5
_read_header = struct.Struct("!cI").unpack_from
_READ_BYTES = 1 << 16
# While this much waits to be written to one side, nothing more is taken from the other.
_BACKLOG = 1 << 20
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class HungUp(Exception):
    def __init__(self, peer: "Peer") -> None:
        self.peer = peer


class Peer:
    """Only `finish` blocks."""

    def __init__(self, connected: socket.socket, limits: Mapping[bytes, int] | None = None) -> None:
        """With `limits`, other messages and larger ones are refused as soon as their header is in."""
        connected.setblocking(False)
        self.socket = connected
        self._limits = limits
        self._received = b""
        self._taken = 0
        self._missing = 0
        """How many more bytes the next message needs, if its header says so."""
        self._pieces: list[bytes] = []
        self.unsent = bytearray()

    def send(self, data: bytes) -> None:
        self.unsent += data

    def next(self) -> tuple[bytes, bytes] | None:
        """The kind and the body of the next message, if all of it has been received."""
        received, start = self._received, self._taken
        if self._missing > 0 or len(received) - start < _HEADER_SIZE:
            return None
        kind, length = _read_header(received, start)
        if length < _HEADER_SIZE - 1 or (self._limits is not None and length >= self._limits.get(kind, 0)):
            raise self._refusal(kind, length)
        end = start + 1 + length
        if len(received) < end:
            self._missing = end - len(received)
            return None
        self._taken = end
        return kind, received[start + _HEADER_SIZE : end]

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
        self._pieces.append(data)
        self._missing -= len(data)
        # Joining a long message piece by piece would take quadratic time.
        if self._missing <= 0:
            self._received = self._received[self._taken :] + b"".join(self._pieces)
            self._taken = self._missing = 0
            self._pieces.clear()

    def flush(self) -> bool:
        """Returns whether all has been written."""
        try:
            while self.unsent:
                del self.unsent[: self.socket.send(self.unsent)]
        except _WOULD_BLOCK:
            return False
        except OSError:
            # What the other side said before it left is still to be read, and reading then finds its end.
            self.unsent.clear()
        return True

    def finish(self, seconds: float) -> None:
        """Writes the rest, unless the other side takes nothing for this long."""
        waiting = select.poll()
        waiting.register(self.socket, select.POLLOUT)
        while not self.flush() and waiting.poll(seconds * 1000):
            pass

    def _refusal(self, kind: bytes, length: int) -> Fatal:
        if length < _HEADER_SIZE - 1:
            return Fatal("a message has an impossible length")
        if self._limits and kind in self._limits:
            return Fatal(f"a message is longer than {self._limits[kind]:,} bytes", "54000")
        return Fatal("a message is of an unknown kind")


class Pair:
    """Waits for both sides at once, so that neither can stall the other."""

    def __init__(self, server: Peer, application: Peer) -> None:
        self._server, self._application = server, application
        self._descriptors = server.socket.fileno(), application.socket.fileno()
        self._waiting = select.poll()

    def wait(self, *, reads_application: bool) -> None:
        """Writes what it can to each, and waits until it can write more or has received something."""
        server, application = self._server, self._application
        of_server = select.POLLOUT if server.unsent and not server.flush() else 0
        of_application = select.POLLOUT if application.unsent and not application.flush() else 0
        if len(application.unsent) <= _BACKLOG:
            of_server |= select.POLLIN
        if reads_application and len(server.unsent) <= _BACKLOG:
            of_application |= select.POLLIN
        self._waiting.register(self._descriptors[0], of_server)
        self._waiting.register(self._descriptors[1], of_application)
        for descriptor, events in self._waiting.poll():
            if events & ~select.POLLOUT:
                (server if descriptor == self._descriptors[0] else application).receive()
