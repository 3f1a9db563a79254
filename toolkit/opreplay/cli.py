"""The `opreplay` command. A subcommand's module is imported only when it runs, so help answers at once."""

import gc
import importlib
import os
import resource
import signal
import sys
from pathlib import Path

import click

from opreplay_runtime.errors import BadInput, OpreplayError, did_you_mean, in_words
from opreplay_runtime.terminal import printable

COMMANDS = {
    "demo": "Take a wrong total from a log of secrets to a stand-in under gdb.",
    "doctor": "Check the tools that opreplay needs.",
    "build": "Build C operators into a pack.",
    "keygen": "Make an owner's key.",
    "record": "Send a file of calls through the enclave into a log.",
    "diagnose": "Find a log's failing calls, and bundle stand-ins for them.",
    "log": "Verify, summarize and prune authenticated logs.",
    "rules": "Write, check and preview masking rules.",
    "anonymize": "Replace the arguments in a log by stand-ins.",
    "nightly": "Anonymize and bundle every new log in a folder.",
    "bundle": "Put an anonymized log and its pack into one file.",
    "show": "List the calls in an anonymized log.",
    "run": "Replay an anonymized log and compare the outcomes.",
    "debug": "Open gdb at one call of an anonymized log.",
    "sources": "Write a bundle's sources into a folder, to mend them.",
    "corpus": "Check operators, and keep bugs as regression cases.",
    "db": "Start and stop an encrypted PostgreSQL.",
    "sql": "Run SQL with encrypted constants and decrypted results.",
    "proxy": "Let ordinary drivers use encrypted columns.",
    "maintenance": "Replay queries in a keyless clone, and apply fixes.",
}

# With Python's own threshold of 700, importing a command sets off a hundred collections that find nothing.
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if not ctx.resilient_parsing and (hint := did_you_mean(cmd_name, COMMANDS)):
                ctx.fail(f"No such command {cmd_name!r}; {hint}")
            return None
        command: click.Command = importlib.import_module(f"opreplay.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="opreplay", message="opreplay %(version)s")
def opreplay() -> None:
    """Reproduce bugs in an encrypted database's operators without seeing the data."""


@opreplay.result_callback()
def _flush(_: object) -> None:
    """Here a full disk or a closed pipe is still handled; at exit it would be Python's own message."""
    sys.stdout.flush()


def main() -> None:
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    # Several commands hold plaintext.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    # Unwind on SIGTERM too, so that temporary files and child processes are cleaned up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Python has no stream for a descriptor that the caller has closed.
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    try:
        opreplay(prog_name="opreplay")
    except OpreplayError as error:
        _fail(error)
    except OSError as error:
        _fail(BadInput(in_words(error)))
    finally:
        # Otherwise Python would search all its objects for garbage several times on its way out.
        gc.freeze()


def _fail(error: OpreplayError) -> None:
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    click.echo(f"error: {printable(error.cause, keep_lines=True)}", err=True)
    if error.hint:
        click.echo(f"hint: {printable(error.hint, keep_lines=True)}", err=True)
    sys.exit(error.status)
