"""One application's connection, from the end of its login to its end."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from opreplay_database.client.catalog import Question, encrypted_types, users_operators
from opreplay_database.client.refusal import Refused
from opreplay_database.client.role_passwords import NewPasswords
from opreplay_database.client.sealer import Sealer
from opreplay_database.connect import ProofRefused, prove, shake_hands
from opreplay_database.proxy import messages
from opreplay_database.proxy.backend import READY, Backend, Failed, Reply, ServerError
from opreplay_database.proxy.copying.transfer import Copies
from opreplay_database.proxy.extended import Extended, ResultChanged
from opreplay_database.proxy.messages import Fatal
from opreplay_database.proxy.peer import HungUp, Peer
from opreplay_database.proxy.plans import Plans
from opreplay_database.proxy.results import Results
from opreplay_database.proxy.simple import Simple
from opreplay_database.viewers.viewer import Viewer, discreet
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import OpreplayError

_GOODBYE_SECONDS = 5
_INSUFFICIENT_PRIVILEGE = b"42501"


def serve(
    application: Peer,
    server: Peer,
    key: Key,
    pack: str,
    viewer: Viewer | None,
    passwords: NewPasswords | None = None,
) -> None:
    """Both sides have just been through AuthenticationOk. Returns when the connection is over.

    Without a viewer, the connection sees every column. `passwords` accepts those that it sets.
    """
    backend = Backend(server, application)
    try:
        _Session(backend, key, pack, viewer, passwords).run()
    except HungUp:
        pass
    except Fatal as error:
        say_fatal(application, error)
    except OpreplayError as error:
        # Such as a value that does not decrypt. The server thinks that all is well, so nothing may go on.
        say_fatal(application, Fatal(error.cause, "XX001", error.hint))
    server.send(messages.message(b"X"))
    server.flush()
    application.finish(_GOODBYE_SECONDS)
    if viewer:
        viewer.close()


def say_fatal(application: Peer, error: Fatal) -> None:
    fields = messages.error_fields("FATAL", error.sqlstate, error.cause, error.hint, "utf-8")
    application.send(messages.write_fields(b"E", fields))
    application.finish(_GOODBYE_SECONDS)


class _Session:
    def __init__(
        self, backend: Backend, key: Key, pack: str, viewer: Viewer | None, passwords: NewPasswords | None
    ) -> None:
        self._backend, self._passwords = backend, passwords
        backend.expect(
            Reply(READY, lambda kind, body: None if kind == READY else backend.forward(kind, body))
        )
        backend.drain()
        relay = functools.partial(_relay, backend)
        with _or_end():
            if viewer:
                viewer.follow_grants(functools.partial(prove, relay, key, pack))
            else:
                prove(relay, key, pack)
            encrypted, arrays = encrypted_types(backend.ask)
            own = users_operators(backend.ask)
        sealer = Sealer(viewer.cipher if viewer else Cipher(key))
        results = Results(sealer, encrypted, arrays, own)
        self._plans = Plans(backend, sealer, encrypted)
        copies = Copies(backend, self._plans, results, sealer)
        self._extended = Extended(backend, self._plans, results, sealer, copies)
        self._simple = Simple(backend, self._plans, results, copies, self._extended.forget_deallocated)
        backend.on_idle = self._end_transaction
        backend.presentable = lambda fields: results.presentable(
            discreet(fields) if viewer else fields, backend.encoding
        )
        if passwords:
            self._plans.on_run = passwords.note
        if viewer:
            # A refused proof fails the application's transaction, so there is no second attempt.
            again = functools.partial(shake_hands, relay, key, pack)
            self._plans.on_check = _or_end()(lambda: viewer.follow_grants(again))
            self._plans.on_change = lambda: viewer.follow_columns(backend.ask)
        self._handlers: dict[bytes, Callable[[bytes], None]] = {
            b"P": self._extended.parse,
            b"B": self._extended.bind,
            b"D": self._extended.describe,
            b"E": self._extended.execute,
            b"C": self._extended.close,
            b"H": lambda _: backend.send(messages.FLUSH),
            b"Q": lambda body: self._simple.run(backend.decode(messages.read_query(body))),
            b"F": _refuse_function_call,
        }

    def run(self) -> None:
        backend = self._backend
        backend.forward(READY, backend.status)
        while True:
            message = backend.application.next()
            if message is None:
                backend.pump(reads_application=True)
                continue
            kind, body = message
            if kind == b"X":
                # What was sent before it still runs, as it would on the server itself.
                backend.drain()
                return
            if kind == b"S":
                backend.sync(backend.forward)
            # The rest of a COPY that has failed is dropped, as the server drops it.
            elif kind in self._handlers:
                self._handle(kind, body)

    def _handle(self, kind: bytes, body: bytes) -> None:
        backend, is_simple = self._backend, kind in b"QF"
        if is_simple:
            backend.drain()
        if backend.skipping:
            return
        try:
            self._handlers[kind](body)
            return
        except Refused as refusal:
            with contextlib.suppress(Failed):
                backend.fail(self._fields_of(refusal))
        except ServerError as error:
            backend.report(error.fields)
        except Failed:
            pass
        if is_simple:
            self._simple.recover()
        else:
            backend.drain()

    def _fields_of(self, refusal: Refused) -> dict[bytes, bytes]:
        fields = messages.error_fields(
            "ERROR", refusal.sqlstate, refusal.cause, refusal.hint, self._backend.encoding
        )
        return fields | {b"R": refusal.routine} if isinstance(refusal, ResultChanged) else fields

    def _end_transaction(self) -> None:
        self._plans.doubt()
        if not self._backend.is_waiting:
            self._extended.forget_portals()
            if self._passwords:
                self._passwords.settle()


@contextlib.contextmanager
def _or_end() -> Iterator[None]:
    try:
        yield
    except (ServerError, OpreplayError) as error:
        raise Fatal(error.cause, "08004", error.hint) from None


def _refuse_function_call(body: bytes) -> None:
    raise Refused("the proxy cannot check a call by the protocol's fast path", "call the function in SQL")


def _relay(backend: Backend, function: str, message: bytes) -> bytes:
    try:
        ((answer,),) = backend.ask(Question(f"SELECT opreplay.{function}($1)", (f"\\x{message.hex()}",)))
    except ServerError as error:
        if function == "authenticate" and error.fields.get(b"C") == _INSUFFICIENT_PRIVILEGE:
            backend.skipping = False
            raise ProofRefused(error.cause, error.hint) from None
        raise
    return bytes(answer or b"")
