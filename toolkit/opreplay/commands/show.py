import json
import sys
from pathlib import Path

import click

from opreplay.commands._replay_options import (
    log_argument,
    ops_option,
    public_key,
    signer_option,
    signer_words,
    stand_in_selection_options,
    typed,
)
from opreplay_replay.workbench.replay import open_replay
from opreplay_replay.workbench.runner import EVERYTHING, Query, Row, Runner, StandInSelection, parse_rows
from opreplay_replay.workbench.symptoms import by_symptom, symptom_in_words
from opreplay_replay.workbench.wording import counts_in_words, group_table, row_in_words
from opreplay_runtime.progress import progress
from opreplay_runtime.terminal import count, print_table, say

_PATHS_SHOWN = 3


@click.command("show")
@log_argument
@ops_option
@signer_option
@click.option("--calls", "each", is_flag=True, help="List every call instead of groups.")
@click.option("--paths", "shown", metavar="N", type=click.IntRange(0), help="List N paths for each outcome.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each call.")
@click.option("--details", is_flag=True, help="With --json: add results, paths, columns and rules.")
@click.option("--groups", "grouped", is_flag=True, help="With --json: a line for each group instead.")
@stand_in_selection_options
def command(
    log: Path,
    ops: Path | None,
    signer: Path | None,
    each: bool,
    shown: int | None,
    as_json: bool,
    details: bool,
    grouped: bool,
    selection: StandInSelection,
) -> None:
    """List the calls of an anonymized log or a bundle by operator, outcome and path, faults first.

    A bundle from `diagnose` is listed by symptom. Nothing is run. With a pack, faults have their source
    lines.
    """
    if each and grouped:
        raise click.UsageError("--calls and --groups exclude each other")
    with open_replay(log, ops, signer=public_key(signer)) as replay, Runner() as runner:
        query = replay.listing(selection)
        if as_json and not grouped:
            runner.stream(query, sys.stdout.buffer.write, detailed=details)
            return
        if replay.holds_failures and not (each or grouped) and shown is None:
            _tell_symptoms(runner, query)
            if replay.bundled:
                _suggest_next_steps(log, signer)
            return
        if each:
            counts = runner.stream(
                query, lambda lines: print(*map(row_in_words, parse_rows(lines)), sep="\n")
            )
        else:
            paths = shown if shown is not None else EVERYTHING if as_json else _PATHS_SHOWN
            with progress("reading") as advance:
                groups, counts = runner.groups(query, paths, advance)
            if as_json:
                sys.stdout.writelines(json.dumps(group) + "\n" for group in groups)
            elif groups:
                print_table(*group_table(groups, replay.log))
        sys.stdout.flush()
        say(counts_in_words(counts, replay.log))


def _tell_symptoms(runner: Runner, query: Query) -> None:
    rows: list[Row] = []
    counts = runner.stream(query, lambda lines: rows.extend(parse_rows(lines)))
    symptoms = by_symptom(rows)
    for stand_ins in symptoms:
        print(*symptom_in_words(stand_ins), sep="\n", end="\n\n")
    if rows:
        say(f"{count(len(symptoms), 'symptom')}, {count(len(rows), 'stand-in')}")
    else:
        say(counts_in_words(counts, query.log))


def _suggest_next_steps(bundle: Path, signer: Path | None) -> None:
    checked = signer_words(signer)
    if signer is None:
        say("No signature was checked. To know whose code you are about to run, give --signer KEY.pub.")
    say(f"to debug: {typed('debug', bundle, *checked)}")
    say(f"to mend:  {typed('sources', bundle, *checked, '-o', Path(f'{bundle.stem}-src'))}")
