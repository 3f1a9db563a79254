"""Where the proxy listens: on a private socket, or on TCP."""

import contextlib
import fcntl
import ipaddress
import itertools
import os
import re
import shlex
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from opreplay_database.cluster import short_path
from opreplay_database.scram import channel_binding
from opreplay_runtime.errors import BadInput, in_words

_USUAL_PORT = 5432
_BACKLOG = 1024
_TCP = re.compile(r"(?:\[([^\]/]+)\]|([^:/\[\]]+)):([0-9]{1,5})")
_FORMS = "write HOST:PORT, [IPV6]:PORT, or the path of a folder with a / in it"


class Tls(NamedTuple):
    context: ssl.SSLContext
    binding: bytes | None

    @classmethod
    def load(cls, certificate: Path, key: Path) -> Self:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.options |= ssl.OP_NO_RENEGOTIATION
        try:
            own = x509.load_pem_x509_certificates(certificate.read_bytes())[0]
            if key.stat().st_mode & 0o007:
                raise BadInput(f"every user can read {key}", f"run: chmod 600 {shlex.quote(str(key))}")
            context.load_cert_chain(certificate, key, password="")
        except (ValueError, ssl.SSLError):
            hint = "both must be in PEM, and the key must have no passphrase"
            raise BadInput(f"{certificate} and {key} are not a certificate and its key", hint) from None
        return cls(context, channel_binding(own.public_bytes(Encoding.DER)))


@dataclass(frozen=True)
class Endpoint:
    socket: socket.socket
    host: str
    """For clients: a name, or the socket's folder."""
    port: int
    tls: Tls | None = None
    requires_tls: bool = False

    @property
    def is_private(self) -> bool:
        return self.socket.family == socket.AF_UNIX

    def url(self, role: str, database: str) -> str:
        role, database = quote(role, safe=""), quote(database, safe="")
        if self.is_private:
            return f"postgresql://{role}@/{database}?host={quote(os.fsencode(self.host))}&port={self.port}"
        host = f"[{quote(self.host, safe=':')}]" if ":" in self.host else self.host
        return f"postgresql://{role}@{host}:{self.port}/{database}{'?sslmode=require' if self.tls else ''}"


def needs_tls(ip_address: str) -> bool:
    return not ipaddress.ip_address(ip_address).is_loopback


def listening(
    address: str | None, cluster: Path, tls: Tls | None
) -> contextlib.AbstractContextManager[Endpoint]:
    """Without an address, the socket is in the cluster's folder, under the first port that is free."""
    if address is not None and "/" not in address:
        return _on_tcp(address, tls)
    if tls:
        raise BadInput("a private socket has no use for TLS", "add --listen HOST:PORT")
    return _in_folder(Path(address).absolute() if address else cluster / "proxy", any_port=not address)


@contextlib.contextmanager
def _on_tcp(address: str, tls: Tls | None) -> Iterator[Endpoint]:
    match = _TCP.fullmatch(address)
    if not match or int(match[3]) > 65535:
        raise BadInput(f"cannot listen on {address}", _FORMS)
    host = match[1] or match[2]
    try:
        found: Any = socket.getaddrinfo(host, int(match[3]), type=socket.SOCK_STREAM)[0]
        family, place = found[0], found[-1]
        if needs_tls(place[0]) and not tls:
            hint = "add --tls-cert FILE --tls-key FILE, or listen on 127.0.0.1"
            raise BadInput(f"{host} is not a loopback address, so it needs TLS", hint)
        listener = socket.create_server(place, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = in_words(error).partition(" (while")[0] if isinstance(error, OSError) else "it is no name"
        raise BadInput(f"cannot listen on {address}: {cause}") from None
    with listener:
        shown = socket.gethostname() if ipaddress.ip_address(place[0]).is_unspecified else host
        yield Endpoint(listener, shown, listener.getsockname()[1], tls, needs_tls(place[0]))


@contextlib.contextmanager
def _in_folder(folder: Path, *, any_port: bool) -> Iterator[Endpoint]:
    folder.mkdir(0o700, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise BadInput(f"other users can enter {folder}", "name a new folder, or one of yours with mode 700")
    host = short_path(folder)
    with socket.socket(socket.AF_UNIX) as listener:
        with _alone_in(folder):
            port = next(port for port in itertools.count(_USUAL_PORT) if not _answers(_socket(host, port)))
            if port != _USUAL_PORT and not any_port:
                raise BadInput(f"something listens in {folder} already", "stop it, or name another folder")
            # A proxy that was killed has left its socket.
            _socket(folder, port).unlink(missing_ok=True)
            listener.bind(str(_socket(host, port)))
            listener.listen(_BACKLOG)
        try:
            _socket(folder, port).chmod(0o600)
            yield Endpoint(listener, str(host), port)
        finally:
            _socket(folder, port).unlink(missing_ok=True)


def _socket(folder: Path, port: int) -> Path:
    return folder / f".s.PGSQL.{port}"


def _answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(str(path))
        except (FileNotFoundError, ConnectionRefusedError):
            return False
    return True


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
