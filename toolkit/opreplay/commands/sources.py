from pathlib import Path

import click

from opreplay.commands._replay_options import PATH, public_key, signer_option, signer_words, typed
from opreplay_replay.workbench.replay import open_replay
from opreplay_replay.workbench.sources import own_sources, write_sources
from opreplay_runtime.errors import BadInput
from opreplay_runtime.terminal import count, say


def _is_matched_by_star_c(name: Path) -> bool:
    """The shell's *.c keeps the hint short, where it names the same files."""
    return len(name.parts) == 1 and name.suffix == ".c" and not name.name.startswith(".")


@click.command("sources")
@click.argument("bundle", type=PATH)
@signer_option
@click.option("-o", "--output", metavar="DIR", required=True, type=PATH, help="The folder to make.")
def command(bundle: Path, signer: Path | None, output: Path) -> None:
    """Write the sources of a bundle's pack into a new folder, and say how to build and test them."""
    with open_replay(bundle, signer=public_key(signer)) as replay:
        if replay.bundled is None:
            raise BadInput(f"{bundle} is not a bundle, so it has no sources", "ask the owner for a bundle")
        sources = own_sources(replay.bundled)
    write_sources(sources, output)
    mended = Path(f"{output.resolve().name}.pack")
    if sources.is_plain and set(sources.units) == set(filter(_is_matched_by_star_c, sources.files)):
        build = f"{typed('build', '-o', mended, output)}/*.c"
    else:
        options = sources.options.moved(output.joinpath).words()
        build = typed("build", "-o", mended, *options, *(output / unit for unit in sources.units))
    say(f"wrote {count(len(sources.files), 'file')} into {output}; when you have mended them:")
    say(f"  {build}")
    say(f"  {typed('run', bundle, *signer_words(signer), '--ops', mended)}")
