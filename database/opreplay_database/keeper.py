"""The owner's process beside a cluster, from `db start` to `db stop`.

It starts the enclave under the enclave's user, hands it the key, and starts it again if it dies. It also
moves finished logs to where the owner wants them, which that user may not be able to write. It runs no
operator and takes nothing from PostgreSQL.
"""

import contextlib
import ctypes
import json
import os
import secrets
import select
import shutil
import signal
import socket
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opreplay_database.cluster import KEEPER_PROTOCOL, MAINTENANCE_FILE, Cluster, as_user
from opreplay_database.notary import vouch
from opreplay_database.publish import Publisher
from opreplay_database.run_options import remember
from opreplay_enclave.handover import PATIENCE, load_pack
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import CheckFailed, OpreplayError
from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.enclave_pb2 import EnclaveState, Handover, KeeperOrder
from opreplay_runtime.program import Program, ProgramDied

ROTATE_BYTES = 1 << 30
ROTATE_SECONDS = 24 * 3600
# A client that is silent or never ends its line must not hold up the keeper.
_ORDER_SECONDS = 10
_LONGEST_ORDER = 1 << 16
# An enclave that cannot start is not tried again in a tight loop.
_RELAUNCH_SECONDS = 1
_PR_SET_DUMPABLE = 4
_PAUSES = {"pause": True, "stop": True, "resume": False, "lend": False}


@dataclass
class _Settings:
    paused: bool = False
    recording: bool = False
    rotate_bytes: int = ROTATE_BYTES
    rotate_seconds: int = ROTATE_SECONDS


class Keeper:
    """Works in the cluster's folder."""

    def __init__(self, cluster: Cluster, key: Key, recording: dict[str, Any]) -> None:
        self._cluster, self._key = cluster, key
        self._run = secrets.token_bytes(32)
        self._settings = _Settings(paused=Path(MAINTENANCE_FILE).exists())
        self._publisher = Publisher(cluster.folder)
        self._trouble = ""
        self._borrower: socket.socket | None = None
        """The connection that gave the order `lend`. When it closes, the enclave is paused again."""
        # It outlives the enclave, so a backend that connects meanwhile only waits.
        self._backends = _listen("enclave.sock", socket.SOCK_SEQPACKET, cluster.postgres_user)
        self._launch()
        # Whatever an earlier run left belongs to that run's log. PostgreSQL may be running already, so the
        # enclave must record from the first call that it serves.
        self._command(KeeperOrder(finish_log=True))
        self._publish()
        self._set_recording(recording)
        self._configure()
        self._orders = _listen("keeper.sock", socket.SOCK_STREAM, None)

    def serve(self) -> None:
        while True:
            if self._enclave.process.poll() is not None:
                self._relaunch()
                continue
            ended = os.pidfd_open(self._enclave.process.pid)
            borrower = [self._borrower.fileno()] if self._borrower else []
            ready, _, _ = select.select([self._orders.fileno(), ended, *borrower], [], [], 1)
            os.close(ended)
            # This comes before the next order, so whoever has ended a loan finds the enclave paused.
            if borrower and borrower[0] in ready:
                self._take_back()
            self._publish()
            if self._orders.fileno() in ready and self._take_order() == "stop":
                return

    def _take_back(self) -> None:
        # Even if the log cannot be finished.
        self._settings.paused = True
        try:
            self._obey("pause", {})
        except OpreplayError as error:
            _note(error.cause)

    def _take_order(self) -> str:
        connection, _ = self._orders.accept()
        connection.settimeout(_ORDER_SECONDS)
        order = ""
        with (
            connection,
            contextlib.suppress(OSError, ValueError, LookupError),
            connection.makefile("rb") as lines,
        ):
            request = json.loads(lines.readline(_LONGEST_ORDER))
            try:
                if request["protocol"] != KEEPER_PROTOCOL:
                    raise CheckFailed("the cluster was started by another version of opreplay")
                order = request["order"]
                lends = order == "lend" and (self._settings.paused or self._borrower is not None)
                try:
                    answer = self._obey(order, request)
                finally:
                    if lends:
                        self._borrower = connection.dup()
            except OpreplayError as error:
                answer = {"error": error.cause, "hint": error.hint}
            if order == "stop":
                Path("keeper.sock").unlink()
                Path("enclave.sock").unlink()
                self._enclave.close()
            connection.sendall(json.dumps(answer).encode() + b"\n")
        return order

    def _obey(self, order: str, request: dict[str, Any]) -> dict[str, Any]:
        """Every order but `vouch`, `status`, `resume` and `lend` finishes and publishes the open log."""
        if order == "vouch":
            return {"answer": vouch(self._key, request["purpose"], bytes.fromhex(request["data"])).hex()}
        settings, published = self._settings, []
        if order not in ("status", "record", "rotate", *_PAUSES):
            raise CheckFailed(f"there is no order {order}")
        if order in _PAUSES and self._borrower:
            self._borrower.close()
            self._borrower = None
        if order != "status":
            try:
                if order not in ("resume", "lend"):
                    self._command(KeeperOrder(finish_log=True))
                    published = self._publisher.publish()
                if order == "record":
                    self._set_recording(request)
                settings.paused = _PAUSES.get(order, settings.paused)
            finally:
                if order != "stop":
                    self._configure()
        state = self._command(KeeperOrder(status=True))
        return {
            "paused": settings.paused,
            "recording": str(self._publisher.next_name()) if settings.recording else None,
            "sealed_calls": state.sealed_calls,
            "rotate_bytes": settings.rotate_bytes,
            "rotate_seconds": settings.rotate_seconds,
            "published": [str(path) for path in published],
            "trouble": to_text(state.trouble) or self._trouble or None,
            "keeper": os.getpid(),
            "enclave": self._enclave.process.pid,
            "workers": list(state.workers),
        }

    def _set_recording(self, request: dict[str, Any]) -> None:
        settings = self._settings
        if request["log"]:
            self._publisher.aim(Path(request["log"]))
        settings.recording = bool(request["log"])
        settings.rotate_bytes = request.get("rotate_bytes") or settings.rotate_bytes
        settings.rotate_seconds = request.get("rotate_seconds") or settings.rotate_seconds
        try:
            remember(
                self._cluster.folder,
                log=request["log"],
                rotate_bytes=settings.rotate_bytes,
                rotate_seconds=settings.rotate_seconds,
            )
        except (OpreplayError, OSError) as error:
            # A full disk must not keep the owner from turning recording off.
            _note(f"the next start will not know of this change to the recording: {error}")

    def _launch(self) -> None:
        listener, events = self._backends.fileno(), os.dup(sys.stderr.fileno())
        account = as_user(self._cluster.enclave_user)
        self._enclave = Program(
            ["lib/opreplay-enclave"],
            "the enclave",
            winds_up=True,
            pass_fds=(listener, events),
            env={},
            **account,
        )
        os.close(events)
        load_pack(self._enclave, Path("lib/pack"), self._cluster.pack, PATIENCE)
        job = Handover.ServeDatabase(spool=b"spool", run=self._run, listener=listener, events=events)
        self._enclave.send_message(Handover(key=self._key.secret, serve=job))

    def _relaunch(self) -> None:
        _note("the enclave died, and is started again")
        # Its workers die with it; this is for anything that an operator has started.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._enclave.process.pid, signal.SIGKILL)
        self._enclave.close()
        try:
            self._launch()
            self._configure()
        except OpreplayError as error:
            _note(error.cause)
            self._enclave.kill()
            time.sleep(_RELAUNCH_SECONDS)

    def _configure(self) -> None:
        now = self._settings
        configure = KeeperOrder.Configure(
            paused=now.paused,
            recording=now.recording and not now.paused,
            rotate_bytes=now.rotate_bytes,
            rotate_seconds=now.rotate_seconds,
        )
        self._command(KeeperOrder(configure=configure))

    def _command(self, order: KeeperOrder) -> EnclaveState:
        try:
            state = self._enclave.exchange(order, EnclaveState)
        except ProgramDied:
            # Relaunching configures the enclave, so trying again here could go on for ever.
            if order.HasField("configure"):
                raise
            self._relaunch()
            state = self._enclave.exchange(order, EnclaveState)
        if failure := to_text(state.failure):
            raise CheckFailed(f"the enclave {failure}", f"its calls are safe in {self._cluster.folder}/spool")
        return state

    def _publish(self) -> None:
        try:
            self._publisher.publish()
            self._trouble = ""
        except OpreplayError as error:
            if error.cause != self._trouble:
                _note(error.cause)
            self._trouble = error.cause


def _listen(name: str, kind: socket.SocketKind, user: str | None) -> socket.socket:
    Path(name).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX, kind)
    listener.bind(name)
    if user and as_user(user):
        shutil.chown(name, user)
    listener.listen(1024)
    return listener


def _note(event: str) -> None:
    with contextlib.suppress(OSError):
        os.write(sys.stderr.fileno(), f"{int(time.time())} {event}\n".encode(errors="replace"))


def main() -> None:
    """Takes the key on standard input, and the details of a `record` order as its argument.

    It closes standard output when it is ready, or first says why not.
    """
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0)
    os.umask(0o077)
    key = Key(sys.stdin.buffer.read())
    if os.fork():
        os._exit(0)
    try:
        keeper = Keeper(Cluster.open(Path.cwd()), key, json.loads(sys.argv[1]))
    except (OpreplayError, OSError) as error:
        print(error)
        return
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    keeper.serve()


if __name__ == "__main__":
    main()
