"""A private PostgreSQL with no extension, which may be shown plaintext. plain_server_keeper.py runs it."""

import contextlib
import json
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from psycopg import pq
from psycopg.conninfo import make_conninfo
from psycopg.pq.abc import PGresult

from opreplay_database.cluster import reachable
from opreplay_database.installation import plain_programs
from opreplay_database.plain_server_keeper import ADMINISTRATOR, PORT
from opreplay_runtime.errors import CheckFailed

__all__ = ["ADMINISTRATOR", "READER", "Connection", "PlainServer"]

READER = "reader"
"""A role with no rights, whose transactions are read-only. Only its sessions may be shown plaintext."""

_ROLE = (f"CREATE ROLE {READER} LOGIN", f"ALTER ROLE {READER} SET default_transaction_read_only = on")
# libpq takes whatever is not given from the environment, where PGHOSTADDR would lead to another server.
_ADDRESS = {
    "hostaddr": "",
    "port": PORT,
    "dbname": "postgres",
    "options": "",
    "client_encoding": "UTF8",
    "sslmode": "disable",
    "gssencmode": "disable",
    "channel_binding": "disable",
    "requirepeer": "",
    "target_session_attrs": "any",
}
_SESSION = "SET statement_timeout = '{seconds}s'; SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY'"
# After one of its processes has crashed, the server refuses connections until it has recovered.
_SECONDS_TO_RECOVER = 30
_SECONDS_BETWEEN_TRIES = 0.05


class Connection:
    """One process of the server. Its errors may quote a value, so none is ever raised."""

    def __init__(self, address: str) -> None:
        self._link = pq.PGconn.connect(address.encode())

    @property
    def is_lost(self) -> bool:
        return self._link.status != pq.ConnStatus.OK

    def run(self, statement: bytes, parameters: Sequence[str | bytes] = ()) -> PGresult:
        """A parameter of bytes is in PostgreSQL's binary form, and so are the results."""
        formats = [pq.Format.TEXT if isinstance(each, str) else pq.Format.BINARY for each in parameters]
        values = [each.encode() if isinstance(each, str) else each for each in parameters]
        return self._link.exec_params(statement, values, None, formats, pq.Format.BINARY)

    def set_up(self, statements: str) -> None:
        """Runs our own statements, before the session has seen a value."""
        done = self._link.exec_(statements.encode())
        if done.status != pq.ExecStatus.COMMAND_OK:
            raise CheckFailed(f"the oracle's PostgreSQL failed: {done.get_error_message()}")

    def why_refused(self) -> str:
        return self._link.get_error_message()

    def close(self) -> None:
        self._link.finish()


class PlainServer:
    """Starts in the background. It is removed on `close`, or when this process dies. Threads may share it."""

    def __init__(self) -> None:
        programs = plain_programs()
        # In a session of its own, so that it outlives whatever ends this process's group.
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", "opreplay_database.plain_server_keeper", programs],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._lock = threading.Lock()
        self._news: dict[str, str] | None = None
        self._socket_folder = ""
        self._descriptors = contextlib.ExitStack()

    def connect(self, role: str, seconds_per_statement: int = 0) -> Connection:
        with self._lock:
            if not self._socket_folder:
                self._wait_for_start()
        connection = self._connect(role)
        connection.set_up(_SESSION.format(seconds=seconds_per_statement))
        return connection

    def close(self) -> None:
        self._descriptors.close()
        self._keeper.communicate()

    def _wait_for_start(self) -> None:
        assert self._keeper.stdout
        if self._news is None:
            self._news = json.loads(self._keeper.stdout.readline() or '{"error": "its keeper died"}')
        if "error" in self._news:
            raise CheckFailed(
                f"the oracle's PostgreSQL did not start: {self._news['error']}",
                "it needs 50 MB in the temporary folder; set TMPDIR to choose another",
            )
        self._socket_folder, _ = self._descriptors.enter_context(reachable(Path(self._news["folder"])))
        with contextlib.closing(self._connect(ADMINISTRATOR)) as connection:
            connection.set_up("; ".join(_ROLE))

    def _connect(self, role: str) -> Connection:
        address = make_conninfo("", host=self._socket_folder, user=role, **_ADDRESS)
        deadline = time.monotonic() + _SECONDS_TO_RECOVER
        while (connection := Connection(address)).is_lost:
            refusal = connection.why_refused()
            connection.close()
            if self._keeper.poll() is not None or time.monotonic() > deadline:
                raise CheckFailed(f"the oracle's PostgreSQL cannot be reached: {refusal}")
            time.sleep(_SECONDS_BETWEEN_TRIES)
        return connection
