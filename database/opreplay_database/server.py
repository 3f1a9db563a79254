"""Runs PostgreSQL's own programs on a folder that has data/, run/, lib/, pg_hba.conf and pg_ident.conf."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opreplay_database.cluster import (
    DATABASE,
    MONITOR,
    OWNER,
    SUPERUSER,
    as_user,
    make_folder,
    reachable,
)
from opreplay_database.installation import extension_library as extension_library
from opreplay_database.installation import program as program
from opreplay_database.installation import require_version
from opreplay_database.installer import installer
from opreplay_database.packaging import Extension
from opreplay_runtime.errors import CheckFailed

# Stands for the folder in arguments and settings.
HERE = "@FOLDER@"

_SETTINGS = """
# For encrypted types.
search_path = '"$user", public, opreplay'
listen_addresses = ''
logging_collector = on
jit = off
max_parallel_workers_per_gather = {workers}  # each keeps two CPUs busy: its own, and one in the enclave
"""
_ROLES = (
    f"CREATE ROLE {OWNER} LOGIN",
    f"CREATE ROLE {MONITOR} LOGIN IN ROLE pg_monitor",
    f"CREATE DATABASE {DATABASE} OWNER {OWNER} STRATEGY file_copy",
)

_FIRST_NORMAL_OID = 16384
# New databases are copies of this one, so they have the extension too.
_TEMPLATE = "template1"
# A limit of -2 marks a database whose removal was interrupted.
_DATABASES = """SELECT 'database:' || encode(textsend(datname), 'hex') FROM pg_catalog.pg_database
WHERE datname <> 'template0' AND datconnlimit <> -2"""


def _last_words(log: Path) -> str:
    """The server's user can put a link or a pipe in the log's place at any moment."""
    try:
        with os.fdopen(os.open(log, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - 1000))
            return file.read(1000).decode(errors="replace").strip()
    except OSError:
        return ""


@dataclass(frozen=True)
class Server:
    folder: Path
    user: str
    settings: Mapping[str, str] = field(default_factory=dict)
    """Given on the command line, where ALTER SYSTEM cannot change them."""

    def create(self, extension: Extension) -> None:
        """data/ appears only when it is complete."""
        draft, data = self.folder / "draft", f"{HERE}/draft"
        shutil.rmtree(draft, ignore_errors=True)
        make_folder(draft, 0o700, self.user)
        options = ("--locale=C", "--encoding=UTF8", "--auth=reject", f"--username={SUPERUSER}", "--no-sync")
        self.run("initdb", "-D", data, *options)
        # Otherwise single-user mode hands out the numbers of built-in objects, which pg_dump passes over.
        self.run("pg_resetwal", "-D", data, f"--next-oid={_FIRST_NORMAL_OID}")
        with (draft / "postgresql.conf").open("a") as file:
            file.write(_SETTINGS.format(workers=min(2, max(0, len(os.sched_getaffinity(0)) // 2 - 1))))
        with installer(extension, self.user, self.folder) as way:
            self._alone(data, _TEMPLATE, way.sql(everywhere=True), way.argv0)
        self._alone(data, "postgres", "".join(f"{statement};\n\n" for statement in _ROLES))
        self.run("initdb", "-D", data, "--sync-only")
        draft.rename(self.folder / "data")

    def install(self, extension: Extension) -> None:
        """While the server is stopped, updates every database that has a catalog, each in one transaction."""
        data = f"{HERE}/data"
        listed = re.findall(rb"database:([0-9a-f]+)", self._alone(data, DATABASE, _DATABASES))
        with installer(extension, self.user, self.folder) as way:
            for name in (os.fsdecode(bytes.fromhex(digits.decode())) for digits in listed):
                try:
                    self._alone(data, name, way.sql(everywhere=name in (DATABASE, _TEMPLATE)), way.argv0)
                except CheckFailed as error:
                    raise CheckFailed(f"cannot update the database {name}: {error.cause}") from None

    def runs(self) -> bool:
        return self.run("pg_ctl", "-D", f"{HERE}/data", "status", check=False)

    def require_own_version(self) -> None:
        require_version(self.folder, _last_words(self.folder / "data" / "PG_VERSION"))

    def start(self) -> None:
        self.require_own_version()
        log = self.folder / "run" / "startup.log"
        log.unlink(missing_ok=True)
        options = ("-l", f"{HERE}/run/startup.log", "-t", "600", "-o", shlex.join(self._options()))
        if not self.run("pg_ctl", "-D", f"{HERE}/data", *options, "start", check=False):
            raise CheckFailed(f"PostgreSQL did not start\n{_last_words(log)}", f"see {self.folder}/data/log")

    def stop(self) -> None:
        if self.runs():
            self.run("pg_ctl", "-D", f"{HERE}/data", "-m", "fast", "-t", "600", "stop")

    def was_stopped_cleanly(self) -> bool:
        said = self._run("pg_controldata", ("-D", f"{HERE}/data"), "", True).stdout
        return re.search(rb"cluster state: +shut down$", said, re.MULTILINE) is not None

    def reload(self) -> None:
        self.run("pg_ctl", "-D", f"{HERE}/data", "reload")

    def run(self, name: str, *arguments: str, text: str = "", check: bool = True) -> bool:
        return self._run(name, arguments, text, check).returncode == 0

    def _run(
        self, name: str, arguments: Sequence[str], text: str, check: bool, argv0: Path | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        with reachable(self.folder) as (path, descriptor):
            done = subprocess.run(
                [argv0 or program(name), *(argument.replace(HERE, path) for argument in arguments)],
                executable=program(name),
                input=text.encode(),
                capture_output=True,
                cwd="/",
                env={"PATH": os.defpath, "LC_ALL": "C"},
                pass_fds=[descriptor],
                check=False,
                **as_user(self.user),
            )
        # A server in single-user mode goes on after an error.
        if check and (done.returncode != 0 or b"ERROR:" in done.stderr):
            said = done.stderr.decode(errors="replace").replace(path, str(self.folder))
            cause = re.split("QUERY:|CONTEXT:|STATEMENT:", said)[0]
            raise CheckFailed(f"{name} failed: {cause.strip()[-1000:]}")
        return done

    def _alone(self, data: str, database: str, sql: str, argv0: Path | None = None) -> bytes:
        """Runs SQL in single-user mode, and returns what the server printed."""
        # A database's own settings must neither redirect names nor forbid writing.
        settings = (
            "log_min_messages=error",
            "log_destination=stderr",
            "default_transaction_read_only=off",
            "search_path=pg_catalog",
        )
        options = (*self._options(), *(word for setting in settings for word in ("-c", setting)))
        arguments = ("--single", "-j", "-D", data, *options, "--", database)
        return self._run("postgres", arguments, sql, True, argv0).stdout

    def _options(self) -> list[str]:
        settings = {
            "hba_file": f"{HERE}/pg_hba.conf",
            "ident_file": f"{HERE}/pg_ident.conf",
            "unix_socket_directories": f"{HERE}/run",
            "dynamic_library_path": f"{HERE}/lib:$libdir",
            **self.settings,
        }
        return [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]
