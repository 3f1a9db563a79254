"""What the templates do. Planning a fix changes nothing, so a dry run is a plan that is not applied."""

import contextlib
import os
import pwd
import re
import signal
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from opreplay_database.cluster import OWNER
from opreplay_database.connect import authenticate
from opreplay_database.maintenance import datafiles, settings
from opreplay_database.maintenance.audit import audited
from opreplay_database.maintenance.clone import Clone
from opreplay_database.maintenance.mode import Maintenance, require_control
from opreplay_database.maintenance.templates import Fix
from opreplay_database.notary import Notary
from opreplay_database.server import HERE, Server
from opreplay_database.service import lock_cluster, server_of
from opreplay_runtime.errors import BadInput, CheckFailed

_AUDITED_STEPS = 50
_CONNECT_SECONDS = 30
_SESSION = "SET lock_timeout = '30s'; SET statement_timeout = 0; SET client_min_messages = warning"
_BACKEND_TITLE = re.compile(r"postgres: .*( \[local\]|\(\d+\)|autovacuum worker|parallel worker)")


@dataclass(frozen=True)
class Target:
    """The live cluster, or its clone."""

    notary: Notary
    clone: Clone | None = None

    @property
    def server(self) -> Server:
        return self.clone.server if self.clone else server_of(self.notary.cluster)

    @property
    def data(self) -> Path:
        return self.server.folder / "data"


@dataclass(frozen=True)
class Plan:
    steps: list[str]
    run: Callable[[], None]
    note: str = ""
    exclusive: bool = True
    """Whether it waits for the cluster's other commands. What can block on a query, or free one, must not."""


def target_of(notary: Notary, in_clone: bool) -> Target:
    require_control(notary.cluster)
    if not in_clone:
        return Target(notary)
    state = Maintenance.of(notary.cluster)
    if not state or state.phase != "entered":
        raise BadInput(f"{notary.cluster.folder} has no clone", "`opreplay maintenance enter` makes one")
    return Target(notary, state.clone_of(notary.cluster))


def plan(target: Target, fix: Fix) -> Plan:
    return _ACTIONS[fix.template.action](target, fix)


def apply(target: Target, fix: Fix) -> Plan:
    planned = plan(target, fix)
    details = {
        "template": fix.template.name,
        "values": dict(fix.values),
        "target": "clone" if target.clone else "cluster",
        "steps": planned.steps[:_AUDITED_STEPS],
    }
    with (
        lock_cluster(target.notary.cluster.folder) if planned.exclusive else contextlib.nullcontext(),
        audited(target.notary, "fix", details),
    ):
        planned.run()
    return planned


def _settings(target: Target, fix: Fix) -> Plan:
    later = [name for name in fix.values if fix.template.parameters[name].restart]
    return Plan(
        [f"write {settings.line(*setting)} into {settings.SETTINGS_FILE}" for setting in fix.values.items()],
        lambda: settings.change(target.server, fix.values, later),
        f"The fix `restart` puts {' and '.join(later)} into effect." if later else "",
    )


def _sql(target: Target, fix: Fix) -> Plan:
    parts: dict[str, sql.Composable] = dict.fromkeys(fix.template.parameters, sql.SQL(""))
    for name, value in fix.values.items():
        relation = fix.template.parameters[name].type == "relation"
        parts[name] = sql.Identifier(*value.split(".")) if relation else sql.Literal(int(value))
    statement = sql.SQL(fix.template.sql).format(**parts).as_string().strip()

    def run() -> None:
        warnings: list[str] = []
        try:
            with _connection(target, fix.template.calls_operators) as connection:
                connection.execute(_SESSION)
                connection.add_notice_handler(lambda notice: warnings.append(notice.message_primary or ""))
                connection.execute(statement.encode())
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error).partition("\n")[0]
            raise CheckFailed(f"{statement} failed: {cause}", error.diag.message_hint or "") from None
        # VACUUM and ANALYZE only warn of a table that they may not touch. The words differ from 16 on.
        skipped = [each for each in warnings if each.startswith("skipping") or each.endswith("skipping it")]
        if fix.values and skipped:
            raise CheckFailed(f"{statement} failed: {skipped[0]}")

    return Plan([statement], run, exclusive=False)


@contextlib.contextmanager
def _connection(target: Target, calls_operators: bool) -> Iterator[psycopg.Connection[Any]]:
    cluster = target.notary.cluster
    with contextlib.ExitStack() as stack:
        keyed = calls_operators and not target.clone
        if keyed and Maintenance.of(cluster):
            stack.enter_context(lock_cluster(cluster.folder))
            if Maintenance.of(cluster):
                stack.enter_context(cluster.lent())
        url = (target.clone or cluster).url(OWNER)
        connection = stack.enter_context(
            psycopg.connect(url, autocommit=True, connect_timeout=_CONNECT_SECONDS)
        )
        if keyed:
            authenticate(connection, target.notary, cluster.pack)
        yield connection


def _signal(target: Target, fix: Fix) -> Plan:
    """It needs no connection, so it works when none is left."""
    pid = int(fix.values["pid"])

    def run() -> None:
        # The descriptor stays with the process that was checked, even if its number is used again.
        process = os.pidfd_open(pid)
        try:
            _require_backend(target, pid)
            signal.pidfd_send_signal(process, signal.Signals[fix.template.signal])
        finally:
            os.close(process)

    _require_backend(target, pid)
    return Plan([f"send {fix.template.signal} to the backend {pid}"], run, exclusive=False)


def _require_backend(target: Target, pid: int) -> None:
    postmaster = datafiles.read_text(target.data / "postmaster.pid").partition("\n")[0]
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        status, title = (
            os.fsdecode(Path(f"/proc/{pid}/{name}").read_bytes()) for name in ("status", "cmdline")
        )
        user = pwd.getpwnam(target.server.user).pw_uid
        if (
            f"\nPPid:\t{postmaster}\n" in status
            and f"\nUid:\t{user}\t" in status
            and _BACKEND_TITLE.match(title)
        ):
            return
    raise BadInput(f"{pid} is not a backend of {target.server.folder}", "pg_stat_activity lists them")


def _rotate_log(target: Target, _: Fix) -> Plan:
    def run() -> None:
        target.server.run("pg_ctl", "-D", f"{HERE}/data", "logrotate")

    return Plan(["begin a new file in data/log"], run)


def _restart(target: Target, _: Fix) -> Plan:
    def run() -> None:
        target.server.stop()
        settings.start(target.server)

    return Plan(["stop PostgreSQL, ending its sessions", "start PostgreSQL"], run)


def _restore_permissions(target: Target, _: Fix) -> Plan:
    user = target.server.user
    uid = pwd.getpwnam(user).pw_uid

    def wrong() -> Iterator[datafiles.DataFile]:
        for item in datafiles.walk(target.data):
            # A file with a second name may be someone else's.
            alone = item.is_folder or (item.is_file and item.status.st_nlink == 1)
            if alone and (item.status.st_uid, stat.S_IMODE(item.status.st_mode)) != (uid, item.proper_mode):
                yield item

    def run() -> None:
        for item in wrong():
            datafiles.give(item.handle, item.proper_mode, user)

    return Plan(
        [f"give {'data' / item.name} to {user}, with mode {item.proper_mode:o}" for item in wrong()], run
    )


def _remove_cores(target: Target, _: Fix) -> Plan:
    def run() -> None:
        for item in datafiles.walk(target.data):
            if item.is_core:
                os.unlink(item.name.name, dir_fd=item.parent)

    return Plan([f"remove {'data' / item.name}" for item in datafiles.walk(target.data) if item.is_core], run)


_ACTIONS: dict[str, Callable[[Target, Fix], Plan]] = {
    "settings": _settings,
    "sql": _sql,
    "signal": _signal,
    "rotate_log": _rotate_log,
    "restart": _restart,
    "restore_permissions": _restore_permissions,
    "remove_cores": _remove_cores,
}
