import json
import re
from datetime import UTC, datetime
from pathlib import Path

import click

from opreplay.commands._values import moment
from opreplay_database.maintenance import retention
from opreplay_enclave.keys import Key, load_signer
from opreplay_enclave.log import Chunk, Log, microseconds, open_log
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.terminal import count, print_table, printable, say

PATH = click.Path(path_type=Path)


def saved_digest(text: str) -> bytes:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise ValueError("a digest has 64 hexadecimal digits")
    return bytes.fromhex(text)


def _time(text: str) -> int:
    return microseconds(moment(text))


@click.group("log")
def command() -> None:
    """Verify, summarize and prune authenticated logs."""


@command.command()
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="LOG...")
@click.option("--signer", type=PATH, metavar="KEY.pub", help="The public key that must have signed the log.")
@click.option(
    "--digest",
    type=saved_digest,
    metavar="HEX",
    help="A digest that this command printed before, which must be there.",
)
def verify(paths: tuple[Path, ...], signer: Path | None, digest: bytes | None) -> None:
    """Check that a log is whole, in order and signed. It needs no secret key.

    Several logs must follow each other as they were rotated.
    """
    logs = []
    for path in paths:
        if digest and not path.exists():
            raise CheckFailed(f"{path} is missing")
        logs.append(log := open_log(path, signer=load_signer(signer) if signer else None, allow_cut=True))
        log.tally()
        log.require_finished()
    retention.require_succession(logs)
    if digest:
        retention.require_digest(logs, digest)
    for at, log in enumerate(logs):
        calls = count(sum(chunk.calls for chunk in log.chunks), "call")
        click.echo(printable(f"{log.path} verifies: {calls} in {count(len(log.chunks), 'chunk')}"))
        for erasure in log.erasures:
            erased = count(len(erasure.chunks), "chunk")
            click.echo(printable(f"erased  {erased} by {erasure.who} at {_spelled(erasure.time)}"))
        click.echo(f"signer  {log.signer.hex()}\ndigest  {log.digest.hex()}")
        if at and not any(log.follows):
            say(f"warning: {log.path} begins a new chain, so a log just before it would not be missed")
    if not signer and not digest:
        say("Anyone can sign a log with a key of their own. To check whose this is, give --signer KEY.pub.")


@command.command()
@click.argument("path", type=PATH, metavar="LOG")
@click.option("--ids", is_flag=True, help="End each line with its id for `anonymize --query`, as a comment.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each, with its id.")
def queries(path: Path, ids: bool, as_json: bool) -> None:
    """Print the recorded SQL, one statement a line, its constants encrypted."""
    from opreplay_database.maintenance.statements import has_parameters, one_line

    recorded = [query for query in open_log(path).queries if query.id]
    for query in recorded:
        if as_json:
            # As a string, because many readers of JSON round numbers of this size.
            click.echo(json.dumps({"id": str(query.id), "sql": query.text}))
        else:
            click.echo(one_line(query.text) + (f" -- {query.id}" if ids else ""))
    if unbound := sum(has_parameters(query.text) for query in recorded):
        say(
            f"The log lacks the values of the parameters, such as $1, of {count(unbound, 'statement')}. "
            "For a clone to run one, have the owner record it with its values written out."
        )
    if not recorded:
        say(f"{path} holds no call that a query made.")


@command.command()
@click.argument("path", type=PATH, metavar="LOG")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each chunk.")
def chunks(path: Path, as_json: bool) -> None:
    """List the chunks of calls, which are what `prune` erases."""
    _print_chunks([chunk for chunk in open_log(path, allow_cut=True).chain if chunk.calls], as_json)


@command.command()
@click.argument("path", type=PATH, metavar="LOG")
@click.option("--key", type=PATH, required=True, metavar="KEY", help="The owner's key, to sign the record.")
@click.option(
    "--before", type=_time, metavar="TIME", help="The chunks before this time: ISO 8601, local by default."
)
@click.option("--before-call", type=click.IntRange(0), metavar="N", help="The chunks before this call.")
@click.option("--chunk", "numbers", type=click.IntRange(0), multiple=True, metavar="N", help="This chunk.")
@click.option("--dry-run", is_flag=True, help="List the chunks, and erase nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each chunk.")
def prune(
    path: Path,
    key: Path,
    before: int | None,
    before_call: int | None,
    numbers: tuple[int, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Erase chunks of calls, and leave a signed record of who erased which."""
    from opreplay_database.maintenance.audit import who

    if before is None and before_call is None and not numbers:
        raise click.UsageError("give --before, --before-call or --chunk")
    owner = Key.load(key)
    log = open_log(click.get_current_context().with_resource(retention.pruning(path)), owner)
    doomed = retention.chunks_to_erase(log, numbers, before_call, before)
    if not doomed:
        say("There is nothing to erase: only whole chunks can go.")
        return
    erased = f"{count(sum(chunk.calls for chunk in doomed), 'call')} in {count(len(doomed), 'chunk')}"
    if dry_run:
        _print_chunks(doomed, as_json)
        say(f"This was a dry run: it would erase {erased}.")
        return
    if log.path.stat().st_nlink > 1:
        say(f"warning: {path} has other hard links, which keep the erased calls")
    log.prune((chunk.number for chunk in doomed), owner, who())
    _print_chunks([chunk._replace(erased=True) for chunk in doomed], as_json)
    say(f"Erased {erased}. The log's digest is now {open_log(path, owner).digest.hex()}.")


def _print_chunks(listed: list[Chunk], as_json: bool) -> None:
    fields = ("chunk", "first_call", "calls", "from", "until", "erased")
    rows = [(c.number, c.first, c.calls, _spelled(c.begin), _spelled(c.end), c.erased) for c in listed]
    if as_json:
        for row in rows:
            click.echo(json.dumps(dict(zip(fields, row, strict=True))))
    else:
        shown = [(*row[:-1], "yes" if row[-1] else "no") for row in rows]
        print_table([field.replace("_", " ") for field in fields], shown)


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
        "first_call": _spelled(min(chunk.begin for chunk in chunks)) if chunks else None,
        "last_call": _spelled(max(chunk.end for chunk in chunks)) if chunks else None,
        "bytes": log.size,
        "bytes_per_call": round(log.size / calls, 1) if calls else None,
        "raw_bytes_per_call": round(raw_bytes / calls, 1) if calls else None,
    }


def _spelled(microseconds: int) -> str:
    try:
        return datetime.fromtimestamp(microseconds / 1e6, UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        return str(microseconds)
