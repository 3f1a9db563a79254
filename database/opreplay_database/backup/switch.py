"""The folder in which a cluster gets a new key, and the switch from the old data to the new.

    rekey/run/, pg_hba.conf, pg_ident.conf    where only the rekeying user reaches the old data
    rekey/new/                                a whole cluster under the new key, which is being filled
    rekey/ready                               there once the new data is complete and on disk
    rekey/old/                                the old data, after the switch

Until `ready` exists, the old data counts and is only read. From then on the new data counts. `settle` gets
from any state in between to one or the other, and every command that starts or stops a cluster calls it.
"""

import contextlib
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

from opreplay_database.cluster import Cluster, NotRunning, write_public
from opreplay_database.server import HERE, Server

WORK, NEW, READY = "rekey", "rekey/new", "rekey/ready"
_OLD = "rekey/old"
_AUDIT_FILE, _GRANTS_FILE = "audit.jsonl", "grants.json"
# The rest of a data folder is its owner's: settings, certificates and the server's log.
_SERVERS_OWN = ("base", "global", "PG_VERSION", "pg_", "postmaster.", "current_logfiles", "backup_label")
_REMOVAL_ATTEMPTS = 50


def settle(folder: Path) -> None:
    """Finishes a switch that has been decided, and otherwise drops the new data. Needs the cluster's lock."""
    if not (folder / WORK).exists():
        return
    cluster = Cluster.open(folder)
    if (folder / READY).exists():
        _switch(cluster)
    else:
        _stop_new(folder / NEW)
        # It may be running where no client finds it, or be on its way down.
        Server(folder, cluster.postgres_user).stop()
    _remove(folder / WORK)


def decide(cluster: Cluster) -> None:
    """Both servers have stopped, which has written the new data to disk."""
    for folder in (NEW, WORK, "."):
        _sync(cluster.folder / folder)
    write_public(cluster.folder / READY, "")
    _sync(cluster.folder / WORK)


def _switch(cluster: Cluster) -> None:
    folder, new = cluster.folder, Cluster.open(cluster.folder / NEW)
    data, new_data, old_data = folder / "data", new.folder / "data", folder / _OLD
    if new_data.exists():
        if data.exists():
            data.rename(old_data)
        for entry in old_data.iterdir():
            if not entry.name.startswith(_SERVERS_OWN):
                if (new_data / entry.name).is_dir():
                    shutil.rmtree(new_data / entry.name)
                entry.rename(new_data / entry.name)
        _sync(new_data)
        new_data.rename(data)
    if cluster.signer != new.signer:
        _keep_audit_trail(cluster)
        replace(cluster, signer=new.signer, catalog=new.catalog).save()
    # The grants, signed with the new key, and the trail that begins with them.
    for name in (_AUDIT_FILE, _GRANTS_FILE):
        if (new.folder / name).exists():
            (new.folder / name).rename(folder / name)
    _sync(folder)
    (folder / READY).unlink()
    _sync(folder / WORK)


def _keep_audit_trail(cluster: Cluster) -> None:
    """The old key signed it. Beside a copy of cluster.json, `maintenance audit` can still verify it."""
    if (cluster.folder / _AUDIT_FILE).exists():
        number = 1 + len(list(cluster.folder.glob(f"earlier-key-*/{_AUDIT_FILE}")))
        earlier = cluster.folder / f"earlier-key-{number}"
        earlier.mkdir(0o755, exist_ok=True)
        replace(cluster, folder=earlier).save()
        (cluster.folder / _AUDIT_FILE).rename(earlier / _AUDIT_FILE)


def _stop_new(folder: Path) -> None:
    if (folder / "cluster.json").exists():
        new = Cluster.open(folder)
        Server(folder, new.postgres_user).run(
            "pg_ctl", "-D", f"{HERE}/data", "-m", "immediate", "stop", check=False
        )
        with contextlib.suppress(NotRunning):
            new.ask("stop")


def _remove(folder: Path) -> None:
    # A program of a command that was killed, such as initdb, may go on writing until its files are gone.
    for _ in range(_REMOVAL_ATTEMPTS):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)
    shutil.rmtree(folder)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
