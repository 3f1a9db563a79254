"""`opreplay proxy`."""

from pathlib import Path

import click

from opreplay_database.cluster import Cluster
from opreplay_database.proxy.listener import listen
from opreplay_enclave.keys import Key
from opreplay_rules.files import load_rules

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.option("--key", type=_PATH, required=True, help="The owner's key.")
@click.option(
    "--rules", metavar="FILE", help="How a role sees a column that it has no grant of. [default: NULL]"
)
def command(folder: Path, key: Path, rules: str | None) -> None:
    """Let ordinary drivers use encrypted columns. The first line printed is the address for them."""
    listen(Cluster.open(folder), Key.load(key), load_rules(rules), click.echo)
