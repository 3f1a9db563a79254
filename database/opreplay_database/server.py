"""Runs PostgreSQL's own programs on a folder that has data/, run/, lib/, pg_hba.conf and pg_ident.conf."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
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
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.installed import installed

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


def extension_library() -> Path:
    try:
        return installed("postgres/opreplay.so")
    except BadInput:
        raise BadInput(
            "opreplay was built without PostgreSQL 15's server headers (postgresql-server-dev-15)",
            "in a checkout, run `make dev`; after a pip install, run `ci/setup.sh --all` from the sources, "
            "then that pip command again with --force-reinstall --no-cache-dir",
        ) from None


def program(name: str) -> Path:
    path = Path(extension_library().with_name("bindir").read_text()) / name
    if not path.exists():
        raise BadInput(
            f"PostgreSQL 15 is not installed: there is no {path}", "sudo apt-get install postgresql-15"
        )
    return path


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

    def create(self) -> None:
        """data/ appears only when it is complete."""
        draft, data = self.folder / "draft", f"{HERE}/draft"
        shutil.rmtree(draft, ignore_errors=True)
        make_folder(draft, 0o700, self.user)
        options = ("--locale=C", "--encoding=UTF8", "--auth=reject", f"--username={SUPERUSER}", "--no-sync")
        self.run("initdb", "-D", data, *options)
        with (draft / "postgresql.conf").open("a") as file:
            file.write(_SETTINGS.format(workers=min(2, max(0, len(os.sched_getaffinity(0)) // 2 - 1))))
        self._alone(data, "postgres", "".join(f"{statement};\n\n" for statement in _ROLES))
        self.run("initdb", "-D", data, "--sync-only")
        draft.rename(self.folder / "data")

    def run_as_superuser(self, sql: str) -> None:
        """In one transaction, while the server is stopped, so that no administrator has to log in."""
        assert ";\n\n" not in sql
        self._alone(f"{HERE}/data", DATABASE, sql)

    def runs(self) -> bool:
        return self.run("pg_ctl", "-D", f"{HERE}/data", "status", check=False)

    def start(self) -> None:
        log = self.folder / "run" / "startup.log"
        log.unlink(missing_ok=True)
        options = ("-l", f"{HERE}/run/startup.log", "-t", "600", "-o", shlex.join(self._options()))
        if not self.run("pg_ctl", "-D", f"{HERE}/data", *options, "start", check=False):
            raise CheckFailed(f"PostgreSQL did not start\n{_last_words(log)}", f"see {self.folder}/data/log")

    def stop(self) -> None:
        if self.runs():
            self.run("pg_ctl", "-D", f"{HERE}/data", "-m", "fast", "-t", "600", "stop")

    def reload(self) -> None:
        self.run("pg_ctl", "-D", f"{HERE}/data", "reload")

    def run(self, name: str, *arguments: str, text: str = "", check: bool = True) -> bool:
        with reachable(self.folder) as (path, descriptor):
            done = subprocess.run(
                [program(name), *(argument.replace(HERE, path) for argument in arguments)],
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
            raise CheckFailed(f"{name} failed: {said.partition('STATEMENT:')[0].strip()[-1000:]}")
        return done.returncode == 0

    def _alone(self, data: str, database: str, sql: str) -> None:
        options = (*self._options(), "-c", "log_min_messages=error", "-c", "log_destination=stderr")
        self.run("postgres", "--single", "-j", "-D", data, *options, database, text=sql)

    def _options(self) -> list[str]:
        settings = {
            "hba_file": f"{HERE}/pg_hba.conf",
            "ident_file": f"{HERE}/pg_ident.conf",
            "unix_socket_directories": f"{HERE}/run",
            "dynamic_library_path": f"{HERE}/lib:$libdir",
            **self.settings,
        }
        return [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]
