from pathlib import Path

import click

from opreplay.build import build_pack
from opreplay.commands._build_options import build_options
from opreplay_engines.options import BuildOptions
from opreplay_engines.outside import outside_warnings
from opreplay_engines.roster import skip_warnings, unchecked_warnings
from opreplay_runtime.terminal import count, say


@click.command("build")
@click.argument("sources", metavar="[SOURCE ...]", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="PACK",
    required=True,
    type=click.Path(path_type=Path),
    help="The folder to write.",
)
@build_options
def command(sources: tuple[Path, ...], output: Path, options: BuildOptions) -> None:
    """Build operators from C, C++ or LLVM bitcode into a pack. With no sources, build the shipped ones."""
    pack = build_pack(sources, output, options)
    manifest = pack.manifest
    for operator in manifest["operators"]:
        if "convention" in operator:
            say(f"exported {operator['convention']}")
    for warning in [
        *manifest["warnings"],
        *skip_warnings(manifest["skipped"]),
        *unchecked_warnings(manifest),
        *outside_warnings(manifest),
    ]:
        say(f"warning: {warning}")
    say(f"built {count(len(pack.operators), 'operator')} into {output} (digest {pack.digest[:12]})")
