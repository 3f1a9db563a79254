import json
import sys
from pathlib import Path

import click

from opreplay.commands._replay_options import log_argument, ops_option, selection_options
from opreplay_replay.workbench.replay import open_replay
from opreplay_replay.workbench.runner import EVERYTHING, Runner, Selection, parse_rows
from opreplay_replay.workbench.wording import counts_in_words, group_table, row_in_words
from opreplay_runtime.terminal import print_table, progress, say

_PATHS = 3


@click.command("show")
@log_argument
@ops_option
@click.option("--calls", "each", is_flag=True, help="List every call instead of groups.")
@click.option("--paths", "shown", metavar="N", type=click.IntRange(0), help="List N paths for each outcome.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each call.")
@click.option("--details", is_flag=True, help="With --json: add results, paths, columns and rules.")
@click.option("--groups", "grouped", is_flag=True, help="With --json: a line for each group instead.")
@selection_options
def command(
    log: Path,
    ops: Path | None,
    each: bool,
    shown: int | None,
    as_json: bool,
    details: bool,
    grouped: bool,
    selection: Selection,
) -> None:
    """List the calls of an anonymized log or a bundle by operator, outcome and path, faults first.

    Nothing is run. With a pack, faults have their source lines.
    """
    if each and grouped:
        raise click.UsageError("--calls and --groups exclude each other")
    with open_replay(log, ops) as replay, Runner() as runner:
        query = replay.listing(selection)
        if as_json and not grouped:
            runner.stream(query, sys.stdout.buffer.write, detailed=details)
            return
        if each:
            counts = runner.stream(
                query, lambda lines: print(*map(row_in_words, parse_rows(lines)), sep="\n")
            )
        else:
            paths = shown if shown is not None else EVERYTHING if as_json else _PATHS
            with progress("reading") as advance:
                groups, counts = runner.groups(query, paths, advance)
            if as_json:
                sys.stdout.writelines(json.dumps(group) + "\n" for group in groups)
            elif groups:
                print_table(*group_table(groups))
        sys.stdout.flush()
        say(counts_in_words(counts, len(replay.log)))
