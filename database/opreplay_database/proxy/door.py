"""One application's connection, from its first byte until its session begins."""

import contextlib
import os
import signal
import socket
import ssl
import struct
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn

from opreplay_database import scram
from opreplay_database.client.role_passwords import NewPasswords
from opreplay_database.proxy import server_login, session, startup
from opreplay_database.proxy.endpoint import Endpoint
from opreplay_database.proxy.messages import Body, Fatal
from opreplay_database.proxy.peer import FROM_APPLICATION, HungUp, Peer
from opreplay_database.proxy.route import tune
from opreplay_database.proxy.startup import Startup
from opreplay_database.proxy.upstream import Upstream
from opreplay_database.viewers.grants import read_grants
from opreplay_database.viewers.passwords import accept, password_command
from opreplay_database.viewers.viewer import Viewer
from opreplay_rules.ruleset import Rules
from opreplay_runtime.errors import OpreplayError, place_of
from opreplay_runtime.terminal import say

_CANCEL_SIZE = 8
_CREDENTIALS = struct.Struct("iII")


class Login(NamedTuple):
    server: socket.socket
    """Just after its AuthenticationOk."""
    role: str
    database: str
    unaccepted: str
    """The digest of the role's verifier, if the login rests on one that the owner has not accepted."""


def serve(
    endpoint: Endpoint,
    upstream: Upstream,
    rules: Rules,
    login_seconds: int,
    accepted: socket.socket,
    has_room: Callable[[], bool],
) -> None:
    """Needs a process of its own. Raises nothing, since a traceback might quote a secret."""
    door, application = Door(endpoint, upstream, accepted), None
    signal.signal(signal.SIGALRM, _too_slow)
    try:
        signal.alarm(login_seconds)
        try:
            login = door.log_in()
        finally:
            signal.alarm(0)
        if login is None:
            return
        if not has_room():
            raise Fatal("the proxy has too many connections", "53300", "raise its --max-connections")
        application, backend = Peer(door.socket, FROM_APPLICATION), Peer(login.server)
        application.send(startup.authentication(startup.OK))
        # The rest of a TLS record may have been decrypted already, where poll would miss it.
        application.receive()
        backend.receive()
        cluster, viewer, passwords = upstream.cluster(), None, None
        if login.role == upstream.route.owner:
            passwords = NewPasswords(upstream.verifier, partial(accept, cluster, upstream.key), login.role)
        else:
            viewer = Viewer(cluster, upstream.key, rules, login.role, login.database, login.unaccepted)
        session.serve(application, backend, upstream.key, cluster.pack, viewer, passwords)
    except (HungUp, Left):
        pass
    except Exception as error:
        with contextlib.suppress(OSError):
            session.say_fatal(application or Peer(door.socket), door.presentable(error))


class Left(Exception):
    """The application has hung up, or has failed in the handshake of TLS."""


def _too_slow(*_: object) -> NoReturn:
    raise Fatal("the login has taken too long", "57014")


class Door:
    def __init__(self, endpoint: Endpoint, upstream: Upstream, accepted: socket.socket) -> None:
        self.socket = accepted
        self._endpoint, self._upstream = endpoint, upstream
        self._binding: bytes | None = None
        self._unaccepted = ""
        self._is_known = False
        """Whether the application has shown who it is."""

    def log_in(self) -> Login | None:
        """A request to cancel has none."""
        try:
            if self._endpoint.is_private:
                self._require_own_user()
            else:
                tune(self.socket)
            wanted = self._startup()
            if wanted is None:
                return None
            self.socket.sendall(wanted.negotiation)
            return Login(self._server_for(wanted), wanted.role, wanted.database, self._unaccepted)
        except scram.ScramError as error:
            raise Fatal(str(error)) from None
        except (ConnectionError, TimeoutError, ssl.SSLError):
            raise Left from None

    def presentable(self, error: Exception) -> Fatal:
        if isinstance(error, Fatal):
            return error
        if isinstance(error, OpreplayError):
            if self._is_known:
                return Fatal(error.cause, "08004", error.hint)
            say(f"warning: a login could not be checked: {error.cause}")
            return Fatal("the proxy cannot check logins now", "57P03", "its standard error says why")
        place = place_of(error)
        say(f"warning: a connection has ended by a fault of the proxy ({place})")
        return Fatal(f"the proxy has failed ({place})", "XX000")

    def _server_for(self, wanted: Startup) -> socket.socket:
        # A server that asks for a password can be given none but the application's.
        if self._endpoint.is_private:
            with contextlib.suppress(server_login.NeedsPassword):
                return self._upstream.log_in(wanted, None)
        return self._upstream.log_in(wanted, self._check_password(wanted.role))

    def _require_own_user(self) -> None:
        credentials = self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        _, user, _ = _CREDENTIALS.unpack(credentials)
        if user != os.geteuid():
            raise Fatal("only the proxy's own user may use its private socket", "28000")
        self._is_known = True

    def _startup(self) -> Startup | None:
        tls, may_ask = self._endpoint.tls, {startup.TLS_REQUEST, startup.GSS_REQUEST}
        code, body = startup.read_packet(self.socket)
        while code in may_ask and not body:
            may_ask.remove(code)
            if code == startup.TLS_REQUEST and tls:
                self.socket.sendall(b"S")
                self.socket = tls.context.wrap_socket(self.socket, server_side=True)
                self._binding, may_ask = tls.binding, set()
            else:
                self.socket.sendall(b"N")
            code, body = startup.read_packet(self.socket)
        # Before version 17, libpq cancels in plaintext whatever its sslmode.
        if code == startup.CANCEL:
            if len(body) == _CANCEL_SIZE:
                with contextlib.suppress(OSError):
                    server_login.cancel(self._upstream.route, body)
            return None
        if self._endpoint.requires_tls and not isinstance(self.socket, ssl.SSLSocket):
            raise Fatal("the proxy requires TLS", "28000", "connect with sslmode=verify-full")
        return Startup.read(code, body)

    def _check_password(self, role: str) -> scram.Keys:
        verifier = self._upstream.verifier(role) or self._decoy(role)
        offer = b"".join(name + b"\0" for name in scram.mechanisms(self._binding)) + b"\0"
        first = Body(self._ask(startup.SASL, offer))
        challenge = scram.Challenge(verifier, self._binding, first.string(), first.raw(first.int32()))
        first.end()
        proved = challenge.check(self._ask(startup.SASL_CONTINUE, challenge.text))
        if proved is None:
            raise Fatal("password authentication failed", "28P01")
        keys, signature = proved
        self.socket.sendall(startup.authentication(startup.SASL_FINAL, signature))
        if not self._is_known:
            self._is_known = True
            self._require_accepted(role, verifier)
        return keys

    def _decoy(self, role: str) -> scram.Verifier:
        """No password fits it. Its salt is the same at each try, as a real role's is."""
        salt = self._upstream.key.keyed_hash("decoy salt", role.encode())[: scram.SALT_SIZE]
        return scram.Verifier(scram.ITERATIONS, salt, os.urandom(scram.KEY_SIZE), os.urandom(scram.KEY_SIZE))

    def _ask(self, step: int, data: bytes) -> bytes:
        self.socket.sendall(startup.authentication(step, data))
        kind, body = startup.read_message(self.socket)
        if kind != b"p":
            raise Fatal("the proxy has asked for a password, and has been sent something else")
        return body

    def _require_accepted(self, role: str, verifier: scram.Verifier) -> None:
        """Otherwise an administrator could get a role's sight by giving it a new password."""
        upstream = self._upstream
        cluster = upstream.cluster()
        grants = read_grants(cluster)
        if grants.verifiers.get(role) == verifier.digest:
            return
        self._unaccepted = verifier.digest
        if role == upstream.route.owner or grants.columns.get(role):
            command = password_command(cluster, role, upstream.address)
            cause = "the owner of the key has not accepted this role's password"
            raise Fatal(cause, "28000", f"the owner can set or accept it with `{command}`")
