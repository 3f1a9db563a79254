"""Creates, starts and stops a cluster with its enclave. Each can be interrupted and run again."""

import contextlib
import json
import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from opreplay_database import run_options
from opreplay_database.backup import switch
from opreplay_database.cluster import (
    DATABASE,
    MONITOR,
    OWNER,
    SUPERUSER,
    Cluster,
    NotRunning,
    as_user,
    make_folder,
    write_public,
)
from opreplay_database.kept_packs import keep_packs
from opreplay_database.packaging import Extension
from opreplay_database.publish import require_destination
from opreplay_database.run_options import RunOptions
from opreplay_database.server import HERE, Server, extension_library, program
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.files import locked
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Pack

POSTGRES_USER, ENCLAVE_USER = "postgres", "opreplay"

_HBA = f"""\
# Local users log in by their names, as pg_ident.conf maps them. Logging in gives nobody a key.
local  {DATABASE}  {OWNER},{MONITOR}  peer map=opreplay
local  all  {SUPERUSER}  peer map=opreplay
"""


def server_of(cluster: Cluster) -> Server:
    # The library checks each statement (extension/guards.c), so it must be there before a session's first.
    settings = {"opreplay.socket": f"{HERE}/enclave.sock", "session_preload_libraries": "opreplay"}
    return Server(cluster.folder, cluster.postgres_user, settings)


def start(
    folder: Path,
    key: Key,
    pack: Pack,
    record: Path | None = None,
    *,
    admin: bool = False,
    postgres: bool = True,
    **rotation: int | None,
) -> Cluster:
    """Starts whatever is not running, and returns when it is ready.

    `admin` lets the owner log in as the superuser. Without `postgres`, only the enclave runs, for a server
    that exists already. `rotation` may give rotate_bytes and rotate_seconds. A run that was cut short, and
    not ended by `stop`, goes on with its own options wherever none is given.
    """
    given = RunOptions(admin, postgres, str(record.absolute()) if record else None, **rotation)
    earlier = RunOptions.of(folder)
    if postgres and (not earlier or earlier.postgres):
        program("postgres")
    if record:
        require_destination(record.absolute())
    with lock_cluster(_folder(folder)):
        switch.settle(folder)
        cluster = _cluster(folder, key, pack)
        server = server_of(cluster)
        server.require_own_version()
        enclave_runs, server_runs = cluster.enclave_runs(), (folder / "data").exists() and server.runs()
        options = run_options.choose(cluster.folder, given, enclave_runs, server_runs)
        if not enclave_runs and not server_runs:
            cluster = _furnish(cluster, pack)
        elif cluster.pack != pack.digest:
            raise BadInput(f"{folder} is running with another pack", "stop it first with `opreplay db stop`")
        if not enclave_runs:
            _start_keeper(cluster, key, options.recording())
        elif record or (options.log and any(rotation.values())):
            cluster.ask("record", **options.recording())
        try:
            run_options.remember(
                cluster.folder, admin=options.admin, postgres=options.postgres or server_runs
            )
            if options.postgres:
                _write_logins(cluster, options.admin)
                if server_runs:
                    server.reload()
                else:
                    cluster = _prepare_database(cluster, pack)
                    server.start()
        except BaseException:
            if not enclave_runs:
                cluster.ask("stop")
                if not earlier:
                    run_options.forget(cluster.folder)
            raise
    return cluster


def resume(folder: Path, key: Key) -> Cluster:
    """Starts whatever is not running, with the last pack and the options of the present run."""
    options = RunOptions.of(folder) or RunOptions()
    return start(folder, key, Pack.open(last_pack(folder)), admin=options.admin)


def last_pack(folder: Path) -> Path:
    """The cluster's copy of its pack. A new cluster has none."""
    return folder / ("lib" if (folder / "lib").exists() else "lib.old") / "pack"


def stop(cluster: Cluster) -> dict[str, Any]:
    """Finishes the open log. Returns the enclave's last state, which is empty if it was not running."""
    with lock_cluster(cluster.folder):
        switch.settle(cluster.folder)
        if (cluster.folder / "data").exists():
            server_of(cluster).stop()
        try:
            state = cluster.ask("stop")
        except NotRunning:
            state = {}
        run_options.forget(cluster.folder)
        return state


def require_private(key_file: Path) -> None:
    """A superuser can read any file that PostgreSQL's user can."""
    if os.geteuid() != 0:
        return
    command = ["test", "-r", str(key_file.resolve())]
    if subprocess.run(command, check=False, cwd="/", **as_user(POSTGRES_USER)).returncode == 0:
        raise BadInput(f"PostgreSQL's user can read the key {key_file}", "make it yours, with mode 600")


def lock_cluster(folder: Path) -> contextlib.AbstractContextManager[None]:
    """One command at a time changes a cluster."""
    return locked(folder / "lock")


def system_user(name: str) -> str:
    """Creates the account, which cannot log in, if it is missing."""
    command = [
        "useradd",
        "--system",
        "--no-create-home",
        "--home-dir=/nonexistent",
        "--shell=/bin/false",
        name,
    ]
    for attempt in range(2):
        with contextlib.suppress(KeyError):
            return pwd.getpwnam(name).pw_name
        if attempt == 0:
            print(f"Creating the system user {name}.", file=sys.stderr)
            subprocess.run(command, check=False, env={"PATH": "/usr/sbin:/sbin:/usr/bin"})
    raise BadInput(f"cannot create the user {name}", f"create it with: {' '.join(command)}")


def _own_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        raise BadInput("PostgreSQL needs a user that has a name, and this one has none") from None


def _folder(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "cluster.json").exists() and {path.name for path in folder.iterdir()} - {"lock"}:
        raise BadInput(f"{folder} is neither empty nor a cluster", "name a new folder")
    if folder.stat().st_uid != os.geteuid():
        raise BadInput(f"{folder} belongs to another user")
    folder.chmod(0o755)
    return folder


def _cluster(folder: Path, key: Key, pack: Pack) -> Cluster:
    if not (folder / "cluster.json").exists():
        users = (POSTGRES_USER, system_user(ENCLAVE_USER)) if os.geteuid() == 0 else (_own_name(),) * 2
        Cluster(folder, key.signer.hex(), pack.digest, *users).save()
    cluster = Cluster.open(folder)
    if cluster.signer != key.signer.hex():
        raise CheckFailed(f"wrong key: {folder} was created with another key")
    return cluster


def _furnish(cluster: Cluster, pack: Pack) -> Cluster:
    """Nothing of the cluster's may be running."""
    keep_packs(cluster, pack)
    lib, draft, former = (cluster.folder / name for name in ("lib", "lib.new", "lib.old"))
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(pack.folder, draft / "pack")
    for source in (installed("bin/opreplay-enclave"), extension_library()):
        shutil.copy(source, draft)
    for path in (draft, *draft.rglob("*")):
        path.chmod(0o755 if path.is_dir() or os.access(path, os.X_OK) else 0o644)
    # At every moment one of the two is whole, so a kill cannot lose the cluster's pack.
    if lib.exists():
        shutil.rmtree(former, ignore_errors=True)
        lib.rename(former)
    draft.rename(lib)
    shutil.rmtree(former, ignore_errors=True)
    make_folder(cluster.folder / "run", 0o755, cluster.postgres_user)
    make_folder(cluster.folder / "spool", 0o700, cluster.enclave_user)
    cluster = replace(cluster, pack=pack.digest)
    cluster.save()
    return cluster


def _start_keeper(cluster: Cluster, key: Key, recording: Mapping[str, object]) -> None:
    with (cluster.folder / "enclave.log").open("ab") as events:
        keeper = subprocess.run(
            [sys.executable, "-P", "-m", "opreplay_database.keeper", json.dumps(recording)],
            input=key.secret,
            stdout=subprocess.PIPE,
            stderr=events,
            cwd=cluster.folder,
            start_new_session=True,
            check=False,
        )
    if keeper.stdout or not cluster.enclave_runs():
        said = keeper.stdout.decode(errors="replace").strip()
        raise CheckFailed(f"the enclave did not start: {said}", f"see {cluster.folder}/enclave.log")


def _write_logins(cluster: Cluster, admin: bool) -> None:
    if not (cluster.folder / "pg_hba.conf").exists():
        write_public(cluster.folder / "pg_hba.conf", _HBA)
    lines = ["# `opreplay db start` writes this file anew.", f"opreplay /.* {MONITOR}"]
    lines += [f'opreplay "{_own_name()}" {role}' for role in ((OWNER, SUPERUSER) if admin else (OWNER,))]
    write_public(cluster.folder / "pg_ident.conf", "\n".join(lines) + "\n")


def _prepare_database(cluster: Cluster, pack: Pack) -> Cluster:
    server, extension = server_of(cluster), Extension.of(pack)
    exists = (cluster.folder / "data").exists()
    if exists and cluster.catalog == extension.digest:
        return cluster
    # If this is interrupted, the databases may differ, and the next start must update them whatever its pack.
    replace(cluster, catalog="").save()
    if exists:
        server.install(extension)
    else:
        server.create(extension)
    cluster = replace(cluster, catalog=extension.digest)
    cluster.save()
    return cluster
