from pathlib import Path

import click

from opreplay.commands._replay_options import PATH, log_argument, reference_option
from opreplay_replay.anonymized import AnonymizedLog, Holds
from opreplay_replay.bundle import make_bundle
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import count, say


@click.command("bundle")
@log_argument
@click.option("--ops", metavar="PACK", required=True, type=PATH, help="The pack that the log was made with.")
@reference_option
@click.option("-o", "--output", metavar="FILE", required=True, type=PATH, help="The bundle to write.")
def command(log: Path, ops: Path, reference: Path | None, output: Path) -> None:
    """Put an anonymized log, its pack and the pack's sources into one file, for `show`, `run` and `debug`."""
    calls = make_bundle(log, Pack.open(ops), output, Pack.open(reference) if reference else None)
    noun = "call" if AnonymizedLog(log).header.holds is Holds.CALLS else "stand-in"
    say(f"wrote {output}: {count(calls, noun)} and {'two packs' if reference else 'their pack'}")
