"""The program that runs a plain server until its own standard input closes, and then removes it.

That happens however the command ends, also by kill -9. Its one line of output is a JSON object with the
socket's `folder`, or with an `error`.
"""

import grp
import json
import os
import pwd
import secrets
import select
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from opreplay_database.cluster import reachable
from opreplay_runtime.confinement import die_with_parent, forbid_core_dumps, limit_memory
from opreplay_runtime.scratch import scratch_folder

ADMINISTRATOR = "administrator"
PORT = "5432"

_MEMORY_LIMIT = 1 << 30
# Debian gives these numbers to no group.
_SPARE_GROUPS = range(65_000, 65_534)
_READY = b"database system is ready to accept connections"
# Naming a time zone saves initdb a search through all of them.
_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
_SETTINGS = {
    # Only a socket in the private folder leads to the server.
    "listen_addresses": "",
    "port": PORT,
    "unix_socket_permissions": "0700",
    "dynamic_shared_memory_type": "mmap",
    # No value may reach a file, a log, a process's title or another session.
    "temp_file_limit": "0",
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "client_min_messages": "error",
    "update_process_title": "off",
    "track_activities": "off",
    "track_counts": "off",
    # It stores nothing, and each session works alone.
    "fsync": "off",
    "autovacuum": "off",
    "jit": "off",
    "max_worker_processes": "0",
    "max_connections": "500",
    "shared_buffers": "8MB",
}


class _Failed(Exception):
    pass


def _unprivileged() -> dict[str, Any]:
    """The arguments that make `subprocess` give up root, as which PostgreSQL refuses to run.

    The user is not `postgres`, whom the live database's administrators can become. Other programs may run as
    `nobody` too, but Linux lets one look into another only if their groups match as well, and this group is
    no one else's. Nor can they reach the folder, which lies inside one of root's.
    """
    if os.geteuid() != 0:
        return {}
    taken = {group.gr_gid for group in grp.getgrall()}
    group = secrets.choice([number for number in _SPARE_GROUPS if number not in taken])
    return {"user": pwd.getpwnam("nobody").pw_uid, "group": group, "extra_groups": []}


def _serve(programs: Path, folder: Path) -> None:
    account = _unprivileged()
    folder.mkdir(0o700)
    if account:
        os.chown(folder, account["user"], account["group"])
    with reachable(folder) as (path, descriptor):
        options: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.PIPE,
            "cwd": "/",
            "env": _ENVIRONMENT,
            "pass_fds": [descriptor],
            "umask": 0o077,
            # SIGQUIT is PostgreSQL's order to stop at once.
            "preexec_fn": lambda: die_with_parent(signal.SIGQUIT),
            **account,
        }
        data = ("-D", f"{path}/data")
        choices = ("--locale=C", "--encoding=UTF8", "--auth-local=trust", "--auth-host=reject", "--no-sync")
        initdb = [str(programs / "initdb"), *data, *choices, f"--username={ADMINISTRATOR}"]
        made = subprocess.run(initdb, check=False, **options)
        if made.returncode != 0:
            raise _Failed(os.fsdecode(made.stderr).strip())
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        with subprocess.Popen([programs / "postgres", *data, "-k", path, *settings], **options) as server:
            try:
                _wait_until_ready(server)
                print(json.dumps({"folder": str(folder)}), flush=True)
                select.select([sys.stdin, os.pidfd_open(server.pid)], [], [])
            finally:
                server.send_signal(signal.SIGQUIT)


def _wait_until_ready(server: subprocess.Popen[bytes]) -> None:
    """The server's log is a pipe that is closed here, before any session begins."""
    assert server.stderr
    said = b""
    with server.stderr as log:
        for line in log:
            if _READY in line:
                return
            said += line
    raise _Failed(said.decode(errors="replace").strip())


def main() -> None:
    forbid_core_dumps()
    limit_memory(_MEMORY_LIMIT)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit())
    try:
        with scratch_folder("oracle") as private:
            _serve(Path(sys.argv[1]), private / "server")
    except (_Failed, OSError) as error:
        print(json.dumps({"error": str(error)}), flush=True)


if __name__ == "__main__":
    main()
