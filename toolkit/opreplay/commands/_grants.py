"""The commands of `db` that say who may see a column through the proxy."""

import codecs
import json
import os
import sys
from pathlib import Path

import click

from opreplay.commands._cluster_options import PATH, columns_argument, folder_argument, key_option
from opreplay_database.cluster import Cluster
from opreplay_enclave.keys import Key
from opreplay_runtime.terminal import print_table, say

server_option = click.option(
    "--server",
    default="",
    metavar="ADDRESS",
    help="An existing server's libpq address. Its user is the owner.",
)


@click.command()
@folder_argument
@key_option
@click.argument("role")
@columns_argument
@click.option(
    "--former", is_flag=True, help="All these are earlier names, which values still carry as labels."
)
@server_option
def grant(folder: Path, key: Path, role: str, columns: tuple[str, ...], former: bool, server: str) -> None:
    """Let a role see columns through the proxy. TABLE.* is all that the table has now."""
    from opreplay_database.connect import connect
    from opreplay_database.viewers import granting

    cluster, owner = Cluster.open(folder), Key.load(key)
    with connect(cluster, owner, server=server) as connection:
        changed = granting.grant(cluster, owner, connection, role, columns, former=former, address=server)
    say(f"{role} may see {', '.join(map(str, changed))}.")


@click.command()
@folder_argument
@key_option
@click.argument("role")
@columns_argument
def revoke(folder: Path, key: Path, role: str, columns: tuple[str, ...]) -> None:
    """Take the sight of columns from a role, also on its open connections."""
    from opreplay_database.viewers import granting

    changed = granting.revoke(Cluster.open(folder), Key.load(key), role, columns)
    say(f"{role} may no longer see {', '.join(map(str, changed))}.")


@click.command()
@folder_argument
@click.option(
    "--accept", is_flag=True, help="Make the file count, if the owner signed it: after a move, say."
)
@click.option("--key", type=PATH, metavar="KEY", help="The owner's key, for --accept.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each grant.")
def grants(folder: Path, accept: bool, key: Path | None, as_json: bool) -> None:
    """Verify and list the grants."""
    from opreplay_database.viewers.grants import changing, read_grants

    cluster = Cluster.open(folder)
    if accept:
        if not key:
            raise click.UsageError("--accept needs --key")
        with changing(cluster, Key.load(key), "accept grants", {}, accept=True):
            pass
    listed = sorted(
        (role, each) for role, columns in read_grants(cluster).columns.items() for each in columns
    )
    if as_json:
        for role, column in listed:
            click.echo(json.dumps({"role": role, **column._asdict()}))
    elif listed:
        rows = [(role, each.database, f"{each}{'' if each.schema else ' (former)'}") for role, each in listed]
        print_table(("role", "database", "column"), rows)
    else:
        say("There are no grants.")


@click.command()
@folder_argument
@key_option
@click.argument("role")
@server_option
def password(folder: Path, key: Path, role: str, server: str) -> None:
    """Set a role's password for the proxy, and create the role if it is missing.

    It asks for the password, or reads the first line of standard input.
    """
    from opreplay_database.viewers.passwords import LONGEST_PASSWORD, set_password

    cluster, owner = Cluster.open(folder), Key.load(key)
    if sys.stdin.isatty():
        typed = os.fsencode(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    else:
        typed = sys.stdin.buffer.readline(2 * LONGEST_PASSWORD).removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
    is_new = set_password(cluster, owner, role, typed, server)
    say(f"{role} {'is a new role, and ' if is_new else ''}can log in to the proxy with this password.")
