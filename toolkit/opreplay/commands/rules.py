import json
from dataclasses import asdict, replace
from pathlib import Path

import click

from opreplay.commands.rules_preview import preview
from opreplay_enclave.log import open_log
from opreplay_rules import Rules, load_rules
from opreplay_rules.coverage import Coverage, coverage, rename_warnings
from opreplay_rules.starter import former_names, starter
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.files import atomic_file
from opreplay_runtime.terminal import count, print_table, say
from opreplay_runtime.types import Type

PATH = click.Path(path_type=Path)


@click.group("rules")
def command() -> None:
    """Write, check and preview masking rules."""


command.add_command(preview)


@command.command()
@click.argument("given", type=PATH, required=False, metavar="[LOG|DIR]")
@click.option("--log", type=PATH, metavar="LOG", help="The log whose columns to list.")
@click.option("--cluster", type=PATH, metavar="DIR", help="A running cluster, whose columns to list.")
@click.option(
    "-o", "--out", "--output", type=PATH, metavar="FILE", help="A new file to write, instead of printing."
)
def init(given: Path | None, log: Path | None, cluster: Path | None, out: Path | None) -> None:
    """Write a commented starter file for the columns of a log or a cluster. It needs no key."""
    if out and out.exists():
        raise BadInput(f"{out} exists", "choose another name, or remove it")
    if given and given.is_dir():
        cluster = cluster or given
    else:
        log = log or given
    stored = _stored_labels(cluster) if cluster else {}
    labels = [*stored, *(open_log(log, allow_cut=True).labels if log else [])]
    text = starter(labels, former_names(stored)).encode()
    if not out:
        click.echo(text, nl=False)
        return
    with atomic_file(out) as file:
        file.write(text)
    say(f"Wrote {out}. Until you edit it, it hides every column.")


@command.command()
@click.argument("file", type=PATH)
@click.option("--log", type=PATH, metavar="LOG", help="Match the rules with this log's columns.")
@click.option("--cluster", type=PATH, metavar="DIR", help="Match them with a running cluster's columns.")
@click.option("--strict", is_flag=True, help="With either: exit with status 1 if there is a warning.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def check(file: Path, log: Path | None, cluster: Path | None, strict: bool, as_json: bool) -> None:
    """Find mistakes in a rule file, or in the shipped set of that name."""
    if strict and not (log or cluster):
        raise click.UsageError("--strict goes with --log or --cluster")
    rules = load_rules(file)
    found = _coverage(rules, log, cluster) if log or cluster else None
    if as_json:
        click.echo(json.dumps({"digest": rules.digest, **(asdict(found) if found else {})}))
    elif found:
        rows = [
            (each.label, each.type, ", then ".join(each.rules), each.set_at or "-") for each in found.columns
        ]
        print_table(("column", "type", "rule", "set at"), rows)
    if found and found.public_by_pattern:
        say(f"note: public only through a pattern or a type: {', '.join(found.public_by_pattern)}")
    for warning in found.warnings if found else []:
        say(f"warning: {warning}")
    if strict and found and found.warnings:
        raise CheckFailed(
            f"{file} and {log or cluster} do not match: {count(len(found.warnings), 'warning')}"
        )
    # A former name shares its entry's table.
    entries = len({id(table) for table in rules.columns.values()}) + len(rules.types)
    say(f"{file} is valid, with {count(entries, 'rule')}.")


def _coverage(rules: Rules, log_path: Path | None, cluster: Path | None) -> Coverage:
    log = open_log(log_path, allow_cut=True) if log_path else None
    stored = _stored_labels(cluster) if cluster else {}
    labels = {*stored, *(log.labels if log else [])}
    labels |= {(type_, label) for (type_, _), held in stored.items() for label in held}
    # With a log, the doubts shown are those that anonymizing it would have.
    known = [label for _, label in (log.labels if log else labels)]
    rules = rules.for_log(known, log.uses if log else tuple)
    found = coverage(rules, labels)
    return replace(found, warnings=[*rename_warnings(rules, stored), *found.warnings])


def _stored_labels(folder: Path) -> dict[tuple[Type, str], set[str]]:
    # Here, so that the other commands do not wait for psycopg to load.
    from opreplay_database.cluster import Cluster
    from opreplay_database.stored_labels import stored_labels

    return stored_labels(Cluster.open(folder))
