import json
import shlex
from dataclasses import asdict
from pathlib import Path

import click

from opreplay.commands.log import saved_digest
from opreplay_database.cluster import Cluster
from opreplay_database.maintenance import mode
from opreplay_database.maintenance.audit import AuditEntry, read_trail
from opreplay_database.maintenance.templates import parse_fix, templates
from opreplay_database.notary import Notary
from opreplay_enclave.keys import Key, load_signer
from opreplay_runtime.terminal import count, print_table, printable, say

PATH = click.Path(path_type=Path)
folder_argument = click.argument("folder", type=PATH, metavar="DIR")
key_option = click.option(
    "--key", type=PATH, metavar="KEY", help="Signs the audit trail while the enclave is not running."
)


@click.group("maintenance")
def command() -> None:
    """Replay queries in a keyless clone, and apply fixes."""


@command.command()
@folder_argument
@click.option(
    "--log",
    "logs",
    type=PATH,
    multiple=True,
    required=True,
    metavar="LOG",
    help="Replay this log, and those that it was rotated into. It may be the open one. Repeatable.",
)
@click.option("--clone", type=PATH, required=True, metavar="CLONE", help="A new folder for the clone.")
@click.option("--dba", multiple=True, metavar="USER", help="Let this local user log in too. Repeatable.")
@click.option("--user", metavar="USER", help="Run the clone as this user. [default: opreplay-clone]")
@click.option(
    "--allow-same-user", is_flag=True, help="Without root, run the clone as yourself. For development."
)
@key_option
def enter(
    folder: Path,
    logs: tuple[Path, ...],
    clone: Path,
    dba: tuple[str, ...],
    user: str | None,
    allow_same_user: bool,
    key: Path | None,
) -> None:
    """Pause the enclave, start a keyless clone, and print its address.

    The live server is stopped while it is copied, which ends its sessions.
    """
    notary = _notary(folder, key)
    state = mode.enter(
        notary,
        logs,
        clone,
        user=user,
        administrators=dba,
        allow_same_user=allow_same_user,
        warn=lambda warning: say(f"warning: {warning}"),
    )
    replayed = f"{count(state.calls, 'call')} from {count(len(state.logs), 'log')}"
    say(f"{folder} is in maintenance mode. Its clone replays {replayed}.")
    click.echo(state.clone_of(notary.cluster).url())


@command.command()
@folder_argument
@key_option
def leave(folder: Path, key: Path | None) -> None:
    """Discard the clone, and resume service."""
    left = mode.leave(_notary(folder, key))
    say(f"{folder} is in execution mode{' again' if left else ' already'}.")


@command.command()
@folder_argument
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(folder: Path, as_json: bool) -> None:
    """Show the mode, and the clone if there is one."""
    cluster = Cluster.open(folder)
    facts: dict[str, object] = {"mode": "execution"}
    if state := mode.Maintenance.of(cluster):
        facts = {"mode": "maintenance", "phase": state.phase, "clone": state.clone, "user": state.user}
        if state.phase == "entered":
            facts |= {"url": state.clone_of(cluster).url(), "logs": state.logs, "calls": state.calls}
    if as_json:
        click.echo(json.dumps(facts))
        return
    for name, value in facts.items():
        click.echo(f"{name:7}{printable(shlex.join(value) if isinstance(value, list) else str(value))}")


@command.command()
@folder_argument
@click.argument("template")
@click.argument("values", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--dry-run", is_flag=True, help="Show the action, and change nothing.")
@click.option("--in-clone", is_flag=True, help="Try the fix on the clone, not on the cluster.")
@key_option
def fix(
    folder: Path, template: str, values: tuple[str, ...], dry_run: bool, in_clone: bool, key: Path | None
) -> None:
    """Apply a template to the cluster, and print what was done."""
    from opreplay_database.maintenance import fixes

    chosen = parse_fix(template, values)
    target = fixes.target_of(_notary(folder, key), in_clone)
    plan = (fixes.plan if dry_run else fixes.apply)(target, chosen)
    for step in plan.steps:
        click.echo(printable(step))
    if not plan.steps:
        say("There is nothing to do.")
    if plan.note:
        say(plan.note)
    if dry_run:
        say("This was a dry run: nothing was changed.")


@command.command("templates")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each template.")
def list_templates(as_json: bool) -> None:
    """List the fixes, with their parameters and bounds."""
    rows = []
    for template in templates().values():
        if as_json:
            click.echo(json.dumps(asdict(template)))
        rows.append((template.name, template.about))
        for each in template.parameters.values():
            remarks = [
                text for text, holds in (("optional", each.optional), ("at a restart", each.restart)) if holds
            ]
            rows.append(("", f"  {each.name}: {'; '.join([each.allowed, *remarks])}"))
    if not as_json:
        print_table(("template", "action and parameters"), rows)


@command.command()
@folder_argument
@click.option("--signer", type=PATH, metavar="KEY.pub", help="[default: the key that the cluster names]")
@click.option(
    "--digest",
    type=saved_digest,
    metavar="HEX",
    help="A digest that this command printed before, which must be there.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each entry.")
def audit(folder: Path, signer: Path | None, digest: bytes | None, as_json: bool) -> None:
    """Verify and list the trail of mode switches, fixes and grants."""
    cluster = Cluster.open(folder)
    trail = read_trail(cluster.folder, load_signer(signer) if signer else bytes.fromhex(cluster.signer))
    if digest:
        trail.require_digest(digest)
    if as_json:
        for entry in trail.entries:
            click.echo(json.dumps(asdict(entry)))
    else:
        rows = [(each.number, each.time, each.who, each.outcome, _what(each)) for each in trail.entries]
        print_table(("entry", "time", "who", "outcome", "what"), rows)
    say(f"The audit trail verifies. Its digest is {trail.digest}.")


def _what(entry: AuditEntry) -> str:
    details = entry.details
    words = [entry.event, details.get("template") or details.get("clone", "")]
    if "role" in details:
        words = [entry.event, details["role"], *details.get("columns", ())]
    words += [f"{name}={value}" for name, value in details.get("values", {}).items()]
    words += ["--in-clone"] if details.get("target") == "clone" else []
    return " ".join(words) + (f": {details['error']}" if "error" in details else "")


def _notary(folder: Path, key: Path | None) -> Notary:
    return Notary(Cluster.open(folder), Key.load(key) if key else None)
