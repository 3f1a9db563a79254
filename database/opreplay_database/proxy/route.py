"""The way to the server. libpq finds it once, from the address, its variables and its files."""

import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import psycopg

from opreplay_database.proxy import startup
from opreplay_database.proxy.messages import Fatal
from opreplay_runtime.errors import BadInput

# These would make libpq's own connection safer than the proxy's.
_NOT_FOLLOWED = ("requirepeer", "require_auth", "sslcrldir", "sslpassword")


@dataclass(frozen=True)
class Route:
    host: str
    """A name, or the folder of a socket."""
    port: int
    owner: str
    database: str
    password: bytes = field(repr=False)
    """The owner's."""
    host_address: str = ""
    options: str = ""
    tls: ssl.SSLContext | None = None
    requires_binding: bool = False

    @classmethod
    def of(cls, connection: psycopg.Connection[Any]) -> Self:
        info, libpq = connection.info, connection.pgconn
        given = {each.keyword.decode(): each.val.decode() for each in libpq.info if each.val}
        for name in _NOT_FOLLOWED:
            if name in given:
                raise BadInput(f"the proxy cannot follow the server's option {name}", "leave it out")
        if given.get("gssencmode") == "require":
            raise BadInput("the proxy cannot encrypt with GSSAPI", "use sslmode=verify-full")
        return cls(
            info.host,
            info.port,
            info.user,
            info.dbname,
            libpq.password,
            info.hostaddr if "hostaddr" in given else "",
            info.options,
            _tls(given) if libpq.ssl_in_use else None,
            given.get("channel_binding") == "require",
        )

    def open(self) -> socket.socket:
        """A blocking socket, ready for the first message."""
        if self.host.startswith(("/", "@")):
            connected = socket.socket(socket.AF_UNIX)
            folder = "\0" + self.host[1:] if self.host.startswith("@") else self.host
            connected.connect(f"{folder}/.s.PGSQL.{self.port}")
            return connected
        connected = socket.create_connection((self.host_address or self.host, self.port))
        tune(connected)
        if not self.tls:
            return connected
        connected.sendall(startup.packet(startup.TLS_REQUEST))
        if startup.read_exactly(connected, 1) != b"S":
            raise Fatal("the server no longer offers TLS", "08001")
        return self.tls.wrap_socket(connected, server_hostname=self.host)


def tune(connected: socket.socket) -> None:
    """Small messages go out at once, and a machine that has vanished does not keep its connection."""
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)


def _tls(given: dict[str, str]) -> ssl.SSLContext:
    def file(option: str, usual: str) -> Path:
        return Path(given.get(option) or Path.home() / ".postgresql" / usual)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = given.get("sslmode") == "verify-full"
    if given.get("ssl_min_protocol_version") == "TLSv1.3":
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    # As in libpq, a file of root certificates is used in every mode, and only the verifying ones need it.
    if given.get("sslrootcert") == "system":
        context.load_default_certs()
    elif (roots := file("sslrootcert", "root.crt")).exists() or given["sslmode"].startswith("verify"):
        context.load_verify_locations(roots)
        if (revoked := file("sslcrl", "root.crl")).exists():
            context.load_verify_locations(revoked)
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    else:
        context.verify_mode = ssl.CERT_NONE
    if (certificate := file("sslcert", "postgresql.crt")).exists():
        context.load_cert_chain(certificate, file("sslkey", "postgresql.key"))
    return context
