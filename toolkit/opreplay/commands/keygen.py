from pathlib import Path

import click

from opreplay_enclave.keys import Key, public_key_path
from opreplay_runtime.terminal import say


@click.command("keygen")
@click.option(
    "-o", "--out", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True, metavar="KEY"
)
def command(out: Path) -> None:
    """Make an owner's key, and KEY.pub, with which anyone can verify the owner's logs."""
    Key.generate().save(out)
    say(f"Wrote the key {out} and its public half {public_key_path(out)}.")
    say("Keep a copy of the key: without it, nothing that it encrypted can be read.")
