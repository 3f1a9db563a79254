"""Entering and leaving maintenance mode.

maintenance.json is written before anything else changes, and removed after all is as it was. It says where
the clone is and whether the live server is owed a start, so if a command is cut short, `leave` can undo it
and `enter` can begin again. While the file is there, an enclave starts paused.
"""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from opreplay_database.cluster import MAINTENANCE_FILE, Cluster, NotRunning, write_public
from opreplay_database.maintenance import datafiles, settings
from opreplay_database.maintenance.audit import audited
from opreplay_database.maintenance.clone import Clone, clone_user, login_names, shut_out
from opreplay_database.maintenance.logs import open_logs
from opreplay_database.notary import Notary
from opreplay_database.service import lock_cluster, server_of
from opreplay_runtime.errors import BadInput, require_format

MAINTENANCE_FORMAT = 1


@dataclass
class Maintenance:
    clone: str
    user: str
    administrators: list[str]
    named_logs: list[str]
    phase: str = "entering"
    """Then entered, then leaving."""
    owes_start: bool = False
    logs: list[str] = field(default_factory=list)
    calls: int = 0

    @classmethod
    def of(cls, cluster: Cluster) -> Self | None:
        """None in execution mode."""
        path = cluster.folder / MAINTENANCE_FILE
        try:
            fields = json.loads(path.read_bytes())
            require_format(path, fields.pop("format"), MAINTENANCE_FORMAT)
            return cls(**fields)
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadInput(
                f"{path} is damaged", "stop and remove the clone, remove this file, and restart the cluster"
            ) from None

    def save(self, cluster: Cluster, **changes: object) -> None:
        vars(self).update(changes)
        text = json.dumps({"format": MAINTENANCE_FORMAT, **asdict(self)}, indent=1)
        write_public(cluster.folder / MAINTENANCE_FILE, text + "\n")

    def clone_of(self, cluster: Cluster) -> Clone:
        return Clone(cluster, Path(self.clone), self.user)

    def is_asked_by(self, other: Self) -> bool:
        return all(vars(self)[name] == vars(other)[name] for name in _REQUEST)


_REQUEST = ("clone", "user", "administrators", "named_logs")


def require_control(cluster: Cluster) -> None:
    if cluster.folder.stat().st_uid != os.geteuid():
        raise BadInput(f"only the user who started {cluster.folder} can maintain it")
    if not (cluster.folder / "data").is_dir():
        raise BadInput(
            f"{cluster.folder} has only an enclave", "maintenance needs a server made by `db start`"
        )
    server_of(cluster).require_own_version()


def order(cluster: Cluster, what: str) -> dict[str, Any]:
    """The enclave's state after the order, which is empty if it is not running."""
    try:
        return cluster.ask(what)
    except NotRunning:
        return {}


def enter(
    notary: Notary,
    logs: Sequence[Path],
    folder: Path,
    *,
    user: str | None = None,
    administrators: Sequence[str] = (),
    allow_same_user: bool = False,
    warn: Callable[[str], None] = lambda _: None,
) -> Maintenance:
    """Returns when the clone is ready. If it fails, the cluster is in execution mode again."""
    cluster = notary.cluster
    require_control(cluster)
    user = clone_user(cluster, user, allow_same_user)
    state = Maintenance(
        str(folder.resolve()), user, login_names(administrators), [str(log.resolve()) for log in logs]
    )
    with lock_cluster(cluster.folder):
        earlier = Maintenance.of(cluster)
        if earlier and earlier.phase == "entered":
            return _stay(notary, earlier, state)
        if not earlier or earlier.clone != state.clone:
            state.clone_of(cluster).require_free()
        # What can be refused is, before the service is disturbed.
        datafiles.require_copyable(cluster.folder / "data")
        recording = order(cluster, "status").get("recording")
        open_logs(
            cluster, [log for log in logs if not recording or log.resolve() != Path(recording).resolve()]
        )
        with audited(notary, "enter", {name: vars(state)[name] for name in _REQUEST}) as details:
            if earlier:
                _start_live(cluster, earlier)
                earlier.clone_of(cluster).discard()
            try:
                state.save(cluster)
                details["logs"] = _make_clone(cluster, state, warn)
            except BaseException:
                _end(cluster, state)
                raise
    return state


def leave(notary: Notary) -> bool:
    """False if the cluster was in execution mode already."""
    cluster = notary.cluster
    require_control(cluster)
    with lock_cluster(cluster.folder):
        if state := Maintenance.of(cluster):
            with audited(notary, "leave", {"clone": state.clone}):
                _end(cluster, state)
    return state is not None


def _stay(notary: Notary, state: Maintenance, wanted: Maintenance) -> Maintenance:
    cluster = notary.cluster
    if not state.is_asked_by(wanted):
        raise BadInput(
            f"{cluster.folder} is in maintenance mode already, with the clone {state.clone}",
            "for another clone, log or user, run `opreplay maintenance leave` first",
        )
    server, serving = state.clone_of(cluster).server, order(cluster, "status").get("paused") is False
    if not (server.folder / "data").is_dir():
        raise BadInput(f"the clone {state.clone} is gone", "run `opreplay maintenance leave` first")
    if serving or not server.runs():
        with audited(notary, "enter", {"clone": state.clone, "again": True}):
            order(cluster, "pause")
            if not server.runs():
                settings.start(server)
    return state


def _make_clone(cluster: Cluster, state: Maintenance, warn: Callable[[str], None]) -> dict[str, str]:
    """Returns each log's digest."""
    clone, live = state.clone_of(cluster), server_of(cluster)
    closed = order(cluster, "pause").get("published", [])
    logs = open_logs(cluster, [Path(name) for name in state.named_logs])
    for name in {str(Path(name).resolve()) for name in closed} - {str(log.path) for log in logs}:
        warn(f"the log that was just finished, {name}, is not among those that the clone replays")
    calls = clone.furnish(logs, state.administrators)
    if state.user == cluster.postgres_user:
        warn("the clone runs as your user, so its superuser can read the key. This is for development only.")
    elif not shut_out(state.user, cluster.folder):
        warn(f"{cluster.folder} cannot have an ACL, so the clone's user can do there what any local user can")
    # A copy of a cleanly stopped server is consistent, has its unlogged tables, and needs no superuser.
    state.save(cluster, owes_start=live.runs())
    live.stop()
    datafiles.copy(cluster.folder / "data", clone.folder / "data", clone.user)
    _start_live(cluster, state)
    clone.server.start()
    state.save(cluster, phase="entered", logs=[str(log.path) for log in logs], calls=calls)
    return {str(log.path): log.digest.hex() for log in logs}


def _start_live(cluster: Cluster, state: Maintenance) -> None:
    if state.owes_start:
        # It may still be stopping, for a command that was killed.
        server_of(cluster).stop()
        try:
            settings.start(server_of(cluster))
        except Exception:
            # That is reported once, and does not keep the cluster in maintenance mode for good.
            state.save(cluster, owes_start=False)
            raise
        state.save(cluster, owes_start=False)


def _end(cluster: Cluster, state: Maintenance) -> None:
    state.save(cluster, phase="leaving")
    # Service comes first, so that nothing in the clone can hold it up.
    _start_live(cluster, state)
    order(cluster, "resume")
    state.clone_of(cluster).discard()
    (cluster.folder / MAINTENANCE_FILE).unlink()
