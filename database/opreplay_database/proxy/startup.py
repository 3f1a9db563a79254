"""The messages of a login, on either side.

They are read from a blocking socket, and never a byte too far. So whatever was sent in plaintext behind a
request for TLS goes into the handshake, which it spoils, and not into the session.
"""

import socket
import struct
from collections.abc import Mapping
from typing import NamedTuple, Self

from opreplay_database.proxy import messages, search_path
from opreplay_database.proxy.messages import Body, Fatal, Message

VERSION = 3 << 16
CANCEL, TLS_REQUEST, GSS_REQUEST = 80877102, 80877103, 80877104
LARGEST_MESSAGE = 10_000
LONGEST_NAME = 63

# What a server's messages of authentication begin with.
OK, CLEARTEXT, MD5, SASL, SASL_CONTINUE, SASL_FINAL = 0, 3, 5, 10, 11, 12

_EXTENSION = b"_pq_."
_FALSE = (b"false", b"off", b"no", b"0")


def packet(code: int, body: bytes = b"") -> bytes:
    """The first messages of a connection have no letter."""
    return struct.pack("!II", len(body) + 8, code) + body


def authentication(step: int, data: bytes = b"") -> bytes:
    return messages.message(b"R", step.to_bytes(4) + data)


def read_packet(connected: socket.socket) -> tuple[int, bytes]:
    data = _sized(connected, least=8)
    return int.from_bytes(data[:4]), data[4:]


def read_message(connected: socket.socket) -> Message:
    return Message(read_exactly(connected, 1), _sized(connected, least=4))


def read_exactly(connected: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := connected.recv(size - len(data))):
            raise ConnectionResetError("the connection was closed")
        data += more
    return data


def _sized(connected: socket.socket, least: int) -> bytes:
    size = int.from_bytes(read_exactly(connected, 4))
    if not least <= size <= LARGEST_MESSAGE:
        raise Fatal(f"a message of the login is too short, or longer than {LARGEST_MESSAGE:,} bytes")
    return read_exactly(connected, size - 4)


class Startup(NamedTuple):
    role: str
    settings: Mapping[bytes, bytes]
    """All but the role. The database is one of them."""
    negotiation: bytes = b""
    """The answer to a client that has asked for more than version 3.0 of the protocol."""

    @classmethod
    def read(cls, version: int, data: bytes) -> Self:
        if version >> 16 != VERSION >> 16:
            raise Fatal("the proxy speaks only version 3 of the protocol", "0A000")
        body, settings = Body(data), {}
        while name := body.string():
            settings[name] = body.string()
        body.end()
        if settings.pop(b"replication", b"off").lower() not in _FALSE:
            raise Fatal("the proxy takes no replication connections", "0A000", "connect to the server itself")
        unknown = [name for name in settings if name.startswith(_EXTENSION)]
        negotiation = b""
        if unknown or version != VERSION:
            names = b"".join(name + b"\0" for name in unknown)
            negotiation = messages.message(b"v", struct.pack("!II", VERSION, len(unknown)) + names)
        role = _role(settings.pop(b"user", b""))
        return cls(role, {name: settings[name] for name in settings if name not in unknown}, negotiation)

    @property
    def database(self) -> str:
        return self.settings.get(b"database", b"").decode(errors="surrogateescape") or self.role

    def write(self) -> bytes:
        settings = {b"user": self.role.encode(), **search_path.kept_in_login(self.settings)}
        return packet(VERSION, b"".join(b"%s\0%s\0" % each for each in settings.items()) + b"\0")


def _role(name: bytes) -> str:
    # The server would cut a longer name, and so let in another role than the one that the proxy has checked.
    if not 0 < len(name) <= LONGEST_NAME:
        raise Fatal(f"a login must name a role, in at most {LONGEST_NAME} bytes", "28000")
    try:
        return name.decode()
    except UnicodeError:
        raise Fatal("the role's name is not in UTF-8", "28000") from None
