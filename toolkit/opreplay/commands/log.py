import json
from datetime import UTC, datetime
from pathlib import Path

import click

from opreplay.log import Log, open_log
from opreplay.terminal import count, print_table, printable, say
from opreplay_enclave.keys import load_signer

PATH = click.Path(path_type=Path)


@click.group("log")
def command() -> None:
    """Verify, summarize and prune authenticated logs."""


@command.command()
@click.argument("path", type=PATH, metavar="LOG")
@click.option("--signer", type=PATH, metavar="KEY.pub", help="The public key that must have signed the log.")
def verify(path: Path, signer: Path | None) -> None:
    """Check that a log is whole, in order and signed. It needs no secret key."""
    log = open_log(path, signer=load_signer(signer) if signer else None, allow_cut=True)
    log.tally()
    log.require_finished()
    click.echo(printable(f"{path} verifies: {count(log.calls, 'call')} in {count(len(log.chunks), 'chunk')}"))
    for erasure in log.erasures:
        erased = count(len(erasure.chunks), "chunk")
        click.echo(printable(f"erased  {erased} by {erasure.who} at {_moment(erasure.time)}"))
    click.echo(f"signer  {log.signer.hex()}\ndigest  {log.digest.hex()}")
    if not signer:
        say("Anyone can sign a log with a key of their own. To check whose this is, give --signer KEY.pub.")


@command.command()
@click.argument("path", type=PATH, metavar="LOG")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def stats(path: Path, as_json: bool) -> None:
    """Count a log's calls by operator and outcome, and list its labels."""
    log = open_log(path, allow_cut=True)
    tallies = log.tally()
    if not log.finished:
        say(f"warning: {path} was cut, or is still being written; these are its sealed chunks")
    facts = _facts(log, sum(tally.raw_bytes for tally in tallies))
    rows = [(each.op, each.outcome, each.calls, each.nanoseconds // each.calls) for each in tallies]
    labels = sorted((label, str(type_)) for type_, label in log.labels)
    if as_json:
        fields = ("op", "outcome", "calls", "mean_nanoseconds")
        operators = [dict(zip(fields, row, strict=True)) for row in rows]
        typed = [{"label": label, "type": type_} for label, type_ in labels]
        click.echo(json.dumps({**facts, "operators": operators, "labels": typed}))
        return
    for name, value in facts.items():
        shown = f"{value:,}" if type(value) is int else "-" if value is None else str(value)
        click.echo(f"{name.replace('_', ' '):20}{printable(shown)}")
    for headings, table in ((("operator", "outcome", "calls", "mean ns"), rows), (("label", "type"), labels)):
        click.echo()
        print_table(headings, table)


def _facts(log: Log, raw_bytes: int) -> dict[str, object]:
    chunks = log.chunks
    calls = sum(chunk.calls for chunk in chunks)
    return {
        "pack": log.pack,
        "signer": log.signer.hex(),
        "digest": log.digest.hex(),
        "follows": log.follows.hex() if any(log.follows) else None,
        "finished": log.finished,
        "calls": calls,
        "erased_calls": log.calls - calls,
        "chunks": len(chunks),
        "queries": len(log.queries),
        "first_call": _moment(min(chunk.begin for chunk in chunks)) if chunks else None,
        "last_call": _moment(max(chunk.end for chunk in chunks)) if chunks else None,
        "bytes": log.size,
        "bytes_per_call": round(log.size / calls, 1) if calls else None,
        "raw_bytes_per_call": round(raw_bytes / calls, 1) if calls else None,
    }


def _moment(microseconds: int) -> str:
    try:
        return datetime.fromtimestamp(microseconds / 1e6, UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        return str(microseconds)
