from pathlib import Path

import click

from opreplay.build import build_pack
from opreplay_runtime.terminal import count, say


@click.command("build")
@click.argument("sources", metavar="[SOURCE.c ...]", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="PACK",
    required=True,
    type=click.Path(path_type=Path),
    help="The folder to write.",
)
def command(sources: tuple[Path, ...], output: Path) -> None:
    """Build C operators into a pack. With no sources, build the shipped operators."""
    pack = build_pack(sources, output)
    for name, site in {
        each["name"]: each["site"] for each in pack.manifest["externals"] if each["unchecked"]
    }.items():
        say(f"warning: {pack.sites[site]}: {name} has no model, so its use of pointers is not checked")
    say(f"built {count(len(pack.operators), 'operator')} into {output} (digest {pack.digest[:12]})")
