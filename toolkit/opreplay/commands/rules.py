import json
from dataclasses import asdict
from pathlib import Path

import click

from opreplay.commands.rules_preview import preview
from opreplay_enclave.log import open_log
from opreplay_rules import load_rules
from opreplay_rules.coverage import coverage
from opreplay_rules.starter import starter
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.files import atomic_file
from opreplay_runtime.terminal import count, print_table, say

PATH = click.Path(path_type=Path)


@click.group("rules")
def command() -> None:
    """Write, check and preview masking rules."""


command.add_command(preview)


@command.command()
@click.argument("given", type=PATH, required=False, metavar="[LOG]")
@click.option("--log", type=PATH, metavar="LOG", help="The log whose columns to list. It needs no key.")
@click.option(
    "-o", "--out", "--output", type=PATH, metavar="FILE", help="A new file to write, instead of printing."
)
def init(given: Path | None, log: Path | None, out: Path | None) -> None:
    """Write a commented starter file for a log's columns."""
    if out and out.exists():
        raise BadInput(f"{out} exists", "choose another name, or remove it")
    log = log or given
    text = starter(open_log(log, allow_cut=True).labels if log else []).encode()
    if not out:
        click.echo(text, nl=False)
        return
    with atomic_file(out) as file:
        file.write(text)
    say(f"Wrote {out}. Until you edit it, it hides every column.")


@command.command()
@click.argument("file", type=PATH)
@click.option("--log", type=PATH, metavar="LOG", help="Match the rules with this log's columns.")
@click.option("--strict", is_flag=True, help="With --log: exit with status 1 if there is a warning.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def check(file: Path, log: Path | None, strict: bool, as_json: bool) -> None:
    """Find mistakes in a rule file, or in the shipped set of that name."""
    if strict and not log:
        raise click.UsageError("--strict goes with --log")
    rules = load_rules(file)
    found = coverage(rules, open_log(log, allow_cut=True).labels) if log else None
    if as_json:
        click.echo(json.dumps({"digest": rules.digest, **(asdict(found) if found else {})}))
    elif found:
        rows = [
            (each.label, each.type, ", then ".join(each.rules), each.set_at or "-") for each in found.columns
        ]
        print_table(("column", "type", "rule", "set at"), rows)
    for warning in found.warnings if found else []:
        say(f"warning: {warning}")
    if strict and found and found.warnings:
        raise CheckFailed(f"{file} and {log} do not match: {count(len(found.warnings), 'warning')}")
    say(f"{file} is valid, with {count(len(rules.columns) + len(rules.types), 'rule')}.")
