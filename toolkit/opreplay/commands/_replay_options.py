"""The arguments that `show`, `run`, `debug` and gdb's `opreplay calls` have in common."""

import shlex
from pathlib import Path

import click

from opreplay.commands._selection_options import selection_options
from opreplay_replay.workbench.runner import EVERYTHING, StandInSelection

PATH = click.Path(path_type=Path)

log_argument = click.argument("log", metavar="OUT", type=PATH)
ops_option = click.option("--ops", metavar="PACK", type=PATH, help="The pack. A bundle has its own.")
reference_option = click.option(
    "--reference", metavar="PACK", type=PATH, help="A pack that gives the right results."
)
signer_option = click.option(
    "--signer",
    metavar="KEY.pub",
    type=PATH,
    help="Refuse all but a bundle that this owner signed, before any of its code is loaded.",
)

stand_in_selection_options = selection_options(
    StandInSelection,
    (
        click.option(
            "--path", "paths", metavar="NAME", multiple=True, help="Only this path, as `show` names it."
        ),
        click.option("--failing", is_flag=True, help="Only calls recorded with a fault or a wrong result."),
        click.option(
            "--limit", metavar="N", type=click.IntRange(1), default=EVERYTHING, help="At most N calls."
        ),
    ),
)


def public_key(signer: Path | None) -> bytes | None:
    if signer is None:
        return None
    # Here, so that without --signer the DBA's commands load nothing of the enclave.
    from opreplay_enclave.keys import load_signer

    return load_signer(signer)


def typed(*words: str | Path) -> str:
    """A command for a hint, quoted for the shell. A file's name cannot be taken for an option."""
    spelled = (
        f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else word for word in words
    )
    return shlex.join(["opreplay", *map(str, spelled)])


def signer_words(signer: Path | None) -> tuple[str | Path, ...]:
    """A hint keeps the check that the user asked for."""
    return ("--signer", signer) if signer else ()
