import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from opreplay.commands import _grants
from opreplay.commands._cluster_options import PATH, columns_argument, folder_argument, key_option
from opreplay_database import service
from opreplay_database.catalog import catalog_sql
from opreplay_database.cluster import DATABASE, MONITOR, OWNER, SUPERUSER, Cluster
from opreplay_database.guards import hazards
from opreplay_database.packaging import UPDATE_SQL, Extension
from opreplay_database.run_options import RunOptions
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import Pack
from opreplay_runtime.scratch import scratch_folder
from opreplay_runtime.terminal import count, printable, say

reorder_option = click.option("--reorder", is_flag=True, help="Let a generated column become the last.")


def _amount(units: dict[str, int], example: str) -> Callable[[str], int]:
    def parse(text: str) -> int:
        match = re.fullmatch(r"([1-9]\d{0,6}) ?([a-z]*)", str(text).lower())
        if not match or match[2] not in units:
            raise ValueError(f"write it as in {example}")
        return int(match[1]) * units[match[2]]

    return parse


def rotation_options(function: Callable[..., None]) -> Callable[..., None]:
    sizes = _amount({"": 1, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30}, "500MB or 2GB")
    ages = _amount({"s": 1, "min": 60, "h": 3600, "d": 86400}, "30s, 15min, 6h or 1d")
    size = click.option("--rotate-size", "rotate_bytes", type=sizes, metavar="SIZE", help="[default: 1GB]")
    age = click.option("--rotate-age", "rotate_seconds", type=ages, metavar="AGE", help="[default: 1d]")
    return size(age(function))


@click.group("db")
def command() -> None:
    """Run an encrypted PostgreSQL, back it up, and change its columns or its key."""


for each in (_grants.grant, _grants.revoke, _grants.grants, _grants.password):
    command.add_command(each)


@command.command()
@folder_argument
@key_option
@click.option("--ops", type=PATH, metavar="PACK", help="[default: the last pack, or the shipped operators]")
@click.option(
    "--record", "log", type=PATH, metavar="LOG", help="Record calls. LOG appears when it is finished."
)
@rotation_options
@click.option("--admin", is_flag=True, help="Let this user log in as the superuser.")
@click.option("--enclave-only", is_flag=True, help="Run no PostgreSQL, for a server that exists already.")
def start(
    folder: Path,
    key: Path,
    ops: Path | None,
    log: Path | None,
    admin: bool,
    enclave_only: bool,
    **rotation: Any,
) -> None:
    """Create the cluster if need be, and start it with its enclave."""
    owner = Key.load(key)
    service.require_private(key)
    with scratch_folder("pack") as scratch:
        last = service.last_pack(folder)
        pack = _pack(ops or (last if last.exists() else None), scratch)
        cluster = service.start(folder, owner, pack, log, admin=admin, postgres=not enclave_only, **rotation)
    if not cluster.separated:
        say("warning: PostgreSQL and the enclave run as one user, so a superuser can read the key.")
        say("This is for development only. Started by root, they get a user each.")
    options, state = RunOptions.of(folder) or RunOptions(), cluster.ask("status")
    has_server = options.postgres and not enclave_only
    say(f"{folder} is ready." if has_server else f"The enclave listens on {cluster.folder}/enclave.sock.")
    if options.admin and not admin:
        say("As before, this user can log in as the superuser. Another `db start` without --admin ends that.")
    _tell(state)
    if not state["recording"]:
        say("Nothing is being recorded. `opreplay db record` begins a log.")
    if has_server:
        _warn_of_hazards(cluster)


@command.command()
@folder_argument
def stop(folder: Path) -> None:
    """Stop the cluster and its enclave, and finish the log."""
    cluster = Cluster.open(folder)
    state = service.stop(cluster)
    _tell({**state, "recording": None, "paused": False})
    if not state and (cluster.folder / "spool/current").exists():
        say("warning: the enclave was killed with a log open. The next `db start` finishes it.")


@command.command()
@folder_argument
@click.option("--role", type=click.Choice([OWNER, MONITOR, SUPERUSER]), default=OWNER, show_default=True)
def url(folder: Path, role: str) -> None:
    """Print the libpq address of a connection that has no key."""
    click.echo(Cluster.open(folder).url(role))


@command.command()
@folder_argument
@click.argument("log", type=PATH, required=False)
@click.option("--off", is_flag=True, help="Stop recording.")
@rotation_options
def record(folder: Path, log: Path | None, off: bool, **rotation: Any) -> None:
    """Finish the open log, and record into LOG from now on, or not at all."""
    if off == bool(log):
        raise click.UsageError("give either LOG or --off")
    _tell(Cluster.open(folder).ask("record", log=log and str(log.absolute()), **rotation))


@command.command()
@folder_argument
def rotate(folder: Path) -> None:
    """Finish the open log, and go on in the next."""
    state = Cluster.open(folder).ask("rotate")
    _tell(state)
    if not state["recording"]:
        say("Nothing is being recorded. `opreplay db record` begins a log.")


@command.command()
@folder_argument
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(folder: Path, as_json: bool) -> None:
    """Show whether the cluster runs, and what it records."""
    cluster = Cluster.open(folder)
    state = {"postgres": service.server_of(cluster).runs(), "pack": cluster.pack, **cluster.ask("status")}
    del state["published"]
    if as_json:
        click.echo(json.dumps(state))
        return
    for name, value in state.items():
        click.echo(f"{name.replace('_', ' '):16}{printable('-' if value in (None, []) else str(value))}")


@command.command()
@click.option("--ops", type=PATH, metavar="PACK", help="[default: the shipped operators]")
@click.option("--extension", type=PATH, metavar="DIR", help="Write the files for CREATE EXTENSION into DIR.")
def catalog(ops: Path | None, extension: Path | None) -> None:
    """Print the SQL that adds the encrypted types to a server that exists already."""
    with scratch_folder("pack") as scratch:
        pack = _pack(ops, scratch)
        if not extension:
            click.echo(catalog_sql(pack), nl=False)
            return
        extension.mkdir(parents=True, exist_ok=True)
        Extension.of(pack).write(extension)
    say(f"Wrote the extension into {extension}. CREATE EXTENSION opreplay adds it, and this SQL updates it:")
    click.echo(UPDATE_SQL, nl=False)


@command.command()
@folder_argument
@key_option
@click.option("-o", "--output", "file", type=PATH, required=True, metavar="FILE", help="The dump to write.")
def dump(folder: Path, key: Path, file: Path) -> None:
    """Back up the running cluster. Encrypted values stay encrypted."""
    from opreplay_database.backup.dump import dump

    if file.resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"a dump in {folder} would be lost with the cluster", "name a file outside it")
    for name in dump(folder, Key.load(key), file):
        say(f"warning: a dump has only the database {DATABASE}, and not {name}.")
    say(f"Wrote {file}. It can be restored only with this key.")


@command.command()
@folder_argument
@key_option
@click.argument("file", type=PATH)
@click.option("--accept-pack", is_flag=True, help="Go on though the cluster's pack lacks an operator.")
def restore(folder: Path, key: Path, file: Path, accept_pack: bool) -> None:
    """Restore a dump into a started, empty cluster."""
    from opreplay_database.backup.restore import restore

    say(f"Restored the dump of {restore(folder, Key.load(key), file, accept_pack=accept_pack).time}.")
    _warn_of_hazards(Cluster.open(folder))


@command.command()
@folder_argument
@key_option
@columns_argument
@reorder_option
def encrypt(folder: Path, key: Path, columns: tuple[str, ...], reorder: bool) -> None:
    """Encrypt columns in place, with their indexes, constraints and views."""
    _convert(folder, key, columns, reorder, "encrypted")
    say("The plaintext stays in old WAL and backups. `opreplay db rekey` leaves none in the data folder.")


@command.command()
@folder_argument
@key_option
@columns_argument
@reorder_option
def decrypt(folder: Path, key: Path, columns: tuple[str, ...], reorder: bool) -> None:
    """Make encrypted columns plain, in place. The server then sees their values."""
    _convert(folder, key, columns, reorder, "plain")


@command.command()
@folder_argument
@key_option
@click.option("--new-key", type=PATH, required=True, metavar="KEY", help="From `opreplay keygen`.")
def rekey(folder: Path, key: Path, new_key: Path) -> None:
    """Move every value to a new key. Meanwhile, the cluster takes no clients."""
    from opreplay_database.backup.rekey import rekey

    old, new = Key.load(key), Key.load(new_key)
    service.require_private(key)
    service.require_private(new_key)
    if done := rekey(folder, old, new):
        say(f"Moved {count(done.moved, 'value')}.")
        if done.unreadable:
            say(f"warning: left {count(done.unreadable, 'value')} alone that the old key does not open.")
    say(f"{folder} runs with {new_key}. Keep {key} for the logs and dumps that were made with it.")
    _tell(Cluster.open(folder).ask("status"))


def _warn_of_hazards(cluster: Cluster) -> None:
    for hazard in hazards(cluster):
        say(f"warning: {printable(hazard.object)}: {printable(hazard.problem)}.\n{printable(hazard.remedy)}")


def _convert(folder: Path, key: Path, columns: tuple[str, ...], reorder: bool, wanted: str) -> None:
    from opreplay_database.conversion.convert import convert

    done = convert(folder, Key.load(key), columns, encrypt=wanted == "encrypted", reorder=reorder)
    for column in done.skipped:
        say(f"{column} was {wanted} already.")
    for column in done.columns:
        say(f"{column} is {wanted} now.")
    for warning in done.warnings:
        say(f"warning: {warning}.")


def _pack(folder: Path | None, scratch: Path) -> Pack:
    if folder:
        return Pack.open(folder)
    from opreplay.build import build_pack

    return build_pack([], scratch / "pack")


def _tell(state: dict[str, Any]) -> None:
    for log in state.get("published", ()):
        say(f"Finished {log}.")
    if state["recording"]:
        say(f"Recording into {state['recording']}, which appears when it is finished.")
    if state["paused"]:
        say("warning: the enclave takes no calls until `opreplay maintenance leave`.")
    if state.get("trouble"):
        say(f"warning: {state['trouble']}")
