"""Logs in to the server as an application's role, by whichever method the server asks for."""

import hashlib
import hmac
import socket
import ssl

from opreplay_database import scram
from opreplay_database.proxy import messages, startup
from opreplay_database.proxy.messages import Body, Fatal
from opreplay_database.proxy.route import Route
from opreplay_database.proxy.startup import Startup


class NeedsPassword(Fatal):
    """The server asks for SCRAM, and the proxy has nothing to answer with."""


class NotAdmitted(Fatal):
    """The server's pg_hba.conf or pg_ident.conf keeps the role out."""


def log_in(route: Route, wanted: Startup, keys: scram.Keys | None, hint: str = "") -> socket.socket:
    """Returns just after AuthenticationOk.

    `keys` are those that the application has proved, and `hint` is for when the server does not answer.
    """
    password = route.password if wanted.role == route.owner else b""
    settings = dict(wanted.settings)
    if route.options:
        settings[b"options"] = b"%s %s" % (route.options.encode(), settings.get(b"options", b""))
    try:
        server = route.open()
        try:
            server.sendall(Startup(wanted.role, settings).write())
            _authenticate(server, wanted.role, password, keys, route.requires_binding)
        except BaseException:
            server.close()
            raise
    except (OSError, scram.ScramError) as error:
        cause = error.strerror if isinstance(error, OSError) else None
        raise Fatal(f"the proxy cannot log in to the server: {cause or error}", "08001", hint) from None
    return server


def cancel(route: Route, backend: bytes) -> None:
    """`backend` is a process's number and its secret, which the server checks."""
    with route.open() as server:
        server.sendall(startup.packet(startup.CANCEL, backend))
        # The client takes the end of its connection to mean that the server has acted.
        server.recv(1)


def _authenticate(
    server: socket.socket, role: str, password: bytes, keys: scram.Keys | None, requires_binding: bool
) -> None:
    step, data = _next_step(server)
    if step == startup.SASL and (secret := keys or password):
        certificate = server.getpeercert(binary_form=True) if isinstance(server, ssl.SSLSocket) else None
        proof = scram.Proof(secret, certificate and scram.channel_binding(certificate), data.split(b"\0"))
        if requires_binding and proof.mechanism != scram.BOUND_MECHANISM:
            raise scram.ScramError("it offers no channel binding")
        _prove(server, proof)
    elif step == startup.SASL:
        raise NeedsPassword("the server asks for this role's password", "28P01")
    elif requires_binding:
        raise scram.ScramError("it offers no channel binding")
    elif step == startup.OK:
        return
    elif step == startup.CLEARTEXT and password:
        server.sendall(messages.message(b"p", password + b"\0"))
    elif step == startup.MD5 and password:
        server.sendall(messages.message(b"p", b"md5%s\0" % _md5(_md5(password + role.encode()) + data)))
    else:
        hint = "let the server's pg_hba.conf ask this role for scram-sha-256"
        raise Fatal("the server asks for a way to log in that the proxy cannot follow", "28000", hint)
    _expect(server, startup.OK)


def _prove(server: socket.socket, proof: scram.Proof) -> None:
    server.sendall(
        messages.message(b"p", proof.mechanism + b"\0" + len(proof.first).to_bytes(4) + proof.first)
    )
    answer, signature = proof.answer(_expect(server, startup.SASL_CONTINUE))
    server.sendall(messages.message(b"p", answer))
    if not hmac.compare_digest(_expect(server, startup.SASL_FINAL), signature):
        raise scram.ScramError("it does not know the password")


def _expect(server: socket.socket, wanted: int) -> bytes:
    step, data = _next_step(server)
    if step != wanted:
        raise scram.ScramError("it has left out a step of the login")
    return data


def _next_step(server: socket.socket) -> tuple[int, bytes]:
    kind, body = startup.read_message(server)
    if kind == b"E":
        fields = messages.read_fields(body)
        cause, sqlstate, hint = (
            fields.get(each, b"").decode(errors="replace") for each in (b"M", b"C", b"H")
        )
        raise (NotAdmitted if sqlstate == "28000" else Fatal)(cause, sqlstate, hint)
    if kind != b"R":
        raise Fatal("the server does not speak PostgreSQL's protocol")
    return Body(body).int32(), body[4:]


def _md5(data: bytes) -> bytes:
    return hashlib.md5(data).hexdigest().encode()
