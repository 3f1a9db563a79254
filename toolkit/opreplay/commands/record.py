from collections import Counter
from pathlib import Path

import click

from opreplay.calls import read_calls
from opreplay.commands._csv import csv_options
from opreplay.record import record
from opreplay_enclave.keys import Key
from opreplay_runtime.files import spare_inputs
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import count, say
from opreplay_runtime.textfiles import CsvOptions

PATH = click.Path(path_type=Path)


@click.command("record")
@click.argument("calls", type=PATH)
@click.option("--ops", type=PATH, required=True, metavar="PACK", help="The operators.")
@click.option("--key", type=PATH, required=True, metavar="KEY", help="The owner's key.")
@click.option("-o", "--out", "--output", type=PATH, required=True, metavar="LOG", help="The log to write.")
@click.option("--op", metavar="NAME", help="CALLS is a CSV table of this operator's arguments.")
@click.option("--columns", metavar="LABEL,...", help="CSV: the arguments' labels, such as t.a,t.b.")
@csv_options
def command(
    calls: Path, ops: Path, key: Path, out: Path, op: str | None, columns: str | None, csv_options: CsvOptions
) -> None:
    """Send a file of calls (JSON Lines, or CSV with --op) through the enclave into a log."""
    spare_inputs(out, calls)
    pack, owner = Pack.open(ops), Key.load(key)
    labels = [label.strip() or None for label in columns.split(",")] if columns else []
    log = record(read_calls(calls, pack, op=op, labels=labels, options=csv_options), pack, owner, out)
    outcomes = Counter[str]()
    for tally in log.tally():
        outcomes[tally.outcome] += tally.calls
    listed = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common())
    say(f"Recorded {count(log.calls, 'call')} in {out}" + (f": {listed}." if listed else "."))
