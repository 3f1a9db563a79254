"""The superuser's sessions and programs. A backup must have every object, whoever owns it.

The user who started a cluster writes its pg_ident.conf, and so decides who may be the superuser. That user is
let in just until a session has begun, and the file is then as it was.
"""

import contextlib
import os
import pwd
import secrets
import select
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psycopg
from psycopg.conninfo import make_conninfo

from opreplay_database.cluster import DATABASE, MAINTENANCE_FILE, SUPERUSER, Cluster, write_public
from opreplay_database.server import program
from opreplay_database.service import lock_cluster, server_of
from opreplay_enclave.keys import Key
from opreplay_runtime.children import TiedProcess
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.scratch import temporary_folder

# These win over the settings of a database or a role.
_SETTINGS = {
    "search_path": "pg_catalog",
    "default_transaction_read_only": "off",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "idle_session_timeout": "0",
    # A backend whose command was killed gives up its work and its locks.
    "client_connection_check_interval": "500",
}
_MARK = "# for one login"
_NAP_SECONDS = 0.02


@dataclass(frozen=True)
class Child:
    """One of PostgreSQL's programs, with pipes to and from it."""

    name: str
    process: subprocess.Popen[bytes]
    errors: IO[bytes]

    @property
    def output(self) -> IO[bytes]:
        assert self.process.stdout
        return self.process.stdout

    def require_success(self) -> None:
        if self.process.wait() != 0:
            self.errors.seek(max(0, self.errors.seek(0, os.SEEK_END) - 1000))
            said = self.errors.read().decode(errors="replace").strip()
            raise CheckFailed(f"{self.name} failed: {said or 'it was killed'}")


@contextlib.contextmanager
def child(name: str, *arguments: str, stdin: int | IO[bytes] = subprocess.DEVNULL) -> Iterator[Child]:
    """It is killed if it still runs when the block ends."""
    with tempfile.TemporaryFile(dir=temporary_folder()) as errors:
        process = TiedProcess(
            [program(name), *arguments],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={"PATH": os.defpath, "LC_ALL": "C"},
        )
        try:
            yield Child(name, process, errors)
        finally:
            process.kill()
            with contextlib.suppress(BrokenPipeError), process:
                pass


@dataclass(frozen=True)
class Superuser:
    cluster: Cluster
    is_admitted: bool = False
    """Whether the server lets the superuser in anyway."""

    @contextlib.contextmanager
    def session(self, database: str = DATABASE) -> Iterator[psycopg.Connection[Any]]:
        """In autocommit mode. It has no key."""
        with self._admitted():
            connection = self._connect(database)
        try:
            with connection:
                yield connection
        except psycopg.Error as error:
            raise CheckFailed(error.diag.message_primary or str(error).partition("\n")[0]) from None

    @contextlib.contextmanager
    def run(
        self, name: str, database: str, *arguments: str, stdin: int = subprocess.DEVNULL
    ) -> Iterator[Child]:
        """Runs a program that makes one connection."""
        application = f"opreplay-{secrets.token_hex(6)}"
        options = [f"--dbname={self._address(database, application)}", "--no-password", *arguments]
        if name == "pg_dumpall":
            options.append(f"--database={database}")
        with contextlib.ExitStack() as stack:
            with self._admitted(), self._connect(DATABASE) as watcher:
                started = stack.enter_context(child(name, *options, stdin=stdin))
                _await_login(watcher, started, application)
            yield started

    def _address(self, database: str, application: str = "opreplay") -> str:
        options = " ".join(f"-c {name}={value}" for name, value in _SETTINGS.items())
        return make_conninfo(
            self.cluster.url(SUPERUSER),
            dbname=database,
            options=options,
            application_name=application,
            client_encoding="UTF8",
        )

    def _connect(self, database: str) -> psycopg.Connection[Any]:
        try:
            return psycopg.connect(self._address(database), autocommit=True)
        except psycopg.OperationalError as error:
            cause = str(error).partition("\n")[0]
            raise CheckFailed(f"cannot connect to {self.cluster.folder}: {cause}", "is it started?") from None

    @contextlib.contextmanager
    def _admitted(self) -> Iterator[None]:
        if self.is_admitted:
            yield
            return
        path, server = self.cluster.folder / "pg_ident.conf", server_of(self.cluster)
        with lock_cluster(self.cluster.folder):
            if not server.runs():
                raise CheckFailed(f"{self.cluster.folder} is not running", self.cluster.start_hint)
            # A command that was killed just here has left its line.
            usual = "".join(line for line in path.read_text().splitlines(True) if _MARK not in line)
            try:
                write_public(path, f"{superuser_login('opreplay')} {_MARK}\n{usual}")
                server.reload()
                yield
            finally:
                write_public(path, usual)
                with contextlib.suppress(CheckFailed):
                    server.reload()


def superuser_login(map_name: str) -> str:
    """The line of pg_ident.conf that lets this user be the superuser."""
    return f'{map_name} "{pwd.getpwuid(os.geteuid()).pw_name}" {SUPERUSER}'


def open_own(folder: Path) -> Cluster:
    """A cluster that this user started, that has a server, and that is not in maintenance mode."""
    cluster = Cluster.open(folder)
    if cluster.folder.stat().st_uid != os.geteuid():
        raise BadInput(f"only the user who started {folder} can do this")
    if not (cluster.folder / "pg_ident.conf").exists():
        raise BadInput(f"{folder} has only an enclave", "this needs a server made by `opreplay db start`")
    if (cluster.folder / MAINTENANCE_FILE).exists():
        raise BadInput(f"{folder} is in maintenance mode", "run `opreplay maintenance leave` first")
    return cluster


def require_key(cluster: Cluster, key: Key) -> None:
    if cluster.signer != key.signer.hex():
        raise CheckFailed(f"wrong key: {cluster.folder} has another key")


def _await_login(watcher: psycopg.Connection[Any], started: Child, application: str) -> None:
    query = "SELECT FROM pg_stat_activity WHERE application_name = %s"
    # A program that has printed something has logged in, even if its session is over by now.
    while not select.select([started.output], [], [], _NAP_SECONDS)[0]:
        if watcher.execute(query, [application]).rowcount:
            return
