"""`opreplay proxy`."""

from pathlib import Path

import click

from opreplay_database.cluster import Cluster
from opreplay_database.proxy.listener import listen
from opreplay_enclave.keys import Key

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=_PATH)
@click.option("--key", type=_PATH, required=True, help="The owner's key.")
def command(folder: Path, key: Path) -> None:
    """Let ordinary drivers use encrypted columns. The first line printed is the address for them."""
    listen(Cluster.open(folder), Key.load(key), click.echo)
