import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from opreplay.commands._replay_options import (
    log_argument,
    ops_option,
    public_key,
    reference_option,
    signer_option,
)
from opreplay_replay.workbench.replay import open_replay
from opreplay_runtime.errors import BadInput


def _plugin() -> Path:
    package = find_spec("opreplay_gdb")
    assert package and package.origin
    return Path(package.origin).with_name("load.py")


def _print_plugin(ctx: click.Context, param: click.Parameter, wanted: bool) -> None:
    if wanted:
        print(_plugin())
        ctx.exit()


@click.command("debug")
@log_argument
@ops_option
@reference_option
@signer_option
@click.option(
    "--call", metavar="N", type=click.IntRange(0), help="[default: the first failing call, or else the first]"
)
@click.option(
    "--plugin",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_plugin,
    help="Print the file to source in a gdb of your own.",
)
@click.option("--serve", is_flag=True, hidden=True)
@click.argument("gdb_arguments", metavar="[-- GDB-ARGUMENTS]", nargs=-1, type=click.UNPROCESSED)
def command(
    log: Path,
    ops: Path | None,
    reference: Path | None,
    signer: Path | None,
    call: int | None,
    serve: bool,
    gdb_arguments: tuple[str, ...],
) -> None:
    """Open gdb, stopped in the operator's source at one call of an anonymized log or a bundle.

    In gdb, `help opreplay` lists the commands. Debugging a bundle runs the code in it.
    """
    if serve:
        from opreplay.commands import _gdb_helper

        _gdb_helper.serve(log, ops, reference, signer)
        return
    if gdb_arguments and not gdb_arguments[0].startswith("-"):
        raise BadInput(
            f'"{gdb_arguments[0]}" is no option of gdb',
            "name a call with --call N, and a pack with --ops PACK",
        )
    gdb = shutil.which("gdb")
    if gdb is None:
        raise BadInput("gdb is not installed", "sudo apt-get install gdb")
    # Inside gdb, a mistake would leave the user at a prompt with nothing to debug.
    with open_replay(log, ops, reference, public_key(signer)) as replay:
        if len(replay.log) == 0:
            raise BadInput(f"{log} has no calls", "the owner's report says why they were withheld")
        pack = replay.pack
        if call is not None:
            pack.operator(replay.log.call(call).entry.op)

    # Paths go through the environment, so that none is ever read as a gdb command.
    options = {"--ops": ops, "--reference": reference, "--signer": signer}
    arguments = [f"{name}={path.absolute()}" for name, path in options.items() if path]
    os.environ["OPREPLAY_DEBUG"] = json.dumps(
        {
            "command": [sys.executable, "-P", "-m", "opreplay"],
            "open": [*arguments, "--", str(log)],
            "call": call,
        }
    )
    os.execv(gdb, ["gdb", "-quiet", "-x", str(_plugin()), *gdb_arguments])
