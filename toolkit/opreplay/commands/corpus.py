import json
import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from opreplay.cases.adding import add_case
from opreplay.cases.case import PROJECT_CORPUS, find_cases
from opreplay.commands import corpus_check
from opreplay.commands._replay_options import (
    PATH,
    log_argument,
    ops_option,
    public_key,
    reference_option,
    signer_option,
    typed,
)
from opreplay_replay.workbench.replay import open_replay
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import count, printable, say


@click.group("corpus")
def command() -> None:
    """Check operators, and keep bugs as regression cases."""


command.add_command(corpus_check.command)


@command.command()
@log_argument
@click.option("--call", metavar="N", type=click.IntRange(0), help="[default: the first failing call]")
@click.option("--name", help="The case's folder.  [default: from the operator and the position]")
@click.option("--corpus", metavar="DIR", type=PATH, default=PROJECT_CORPUS, show_default=True)
@ops_option
@reference_option
@signer_option
@click.option("--right", metavar="JSON", help='The right result, or a status such as "OP_OVERFLOW".')
@click.option("--summary", default="", help="The bug in one sentence.")
def add(
    log: Path,
    call: int | None,
    name: str | None,
    corpus: Path,
    ops: Path | None,
    reference: Path | None,
    signer: Path | None,
    right: str | None,
    summary: str,
) -> None:
    """Turn a call of a bundle or an anonymized log into a regression case."""
    if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
        raise BadInput("a case's name is made of letters, digits, dots and dashes")
    with open_replay(log, ops, reference, public_key(signer)) as replay:
        position = replay.first_failing(0) if call is None else call
        if position is None:
            raise BadInput(f"no call of {log} was recorded as failing", "choose one with --call N")
        folder = corpus / (name or f"{replay.log.call(position).entry.op.replace('_', '-')}-{position}")
        add_case(replay, position, folder, summary, right)
        if replay.reference:
            say(f"added {folder}")
        elif replay.holds_failures:
            say(f"added {folder}; to test a fix: {typed('corpus', 'test', folder)} --ops PACK")
        else:
            say(f"added {folder}; its fixed version is still a copy of the buggy one, for you to mend")


@command.command()
@click.argument("folders", metavar="[DIR ...]", nargs=-1, type=PATH)
@click.option("--ops", metavar="PACK", type=PATH, help="Test this pack in place of the fixed versions.")
@click.option("--junit", metavar="FILE", type=PATH, help="Write the results as JUnit XML.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each case.")
def test(folders: tuple[Path, ...], ops: Path | None, junit: Path | None, as_json: bool) -> None:
    """Take each case through record, anonymize and run: the buggy version must fail, and the fixed one pass.

    A DIR is a case or a folder of cases. The default is operator-corpus/bugs, or else the shipped cases. A
    case with no fix to test is reported as open, and does not fail the run.
    """
    # Of these commands, only this one needs the solver.
    from opreplay.cases.junit import write_junit
    from opreplay.cases.testing import run_case

    current = Pack.open(ops) if ops else None
    cases = find_cases(folders)
    width = max(len(folder.name) for folder in cases)
    results = []
    for folder in cases:
        results.append(result := run_case(folder, current))
        line = f"{result.state:<7} {result.case:<{width}} {result.seconds:4.1f} s  {result.message}"
        print(json.dumps(asdict(result)) if as_json else printable(line, keep_lines=True), flush=True)
    if junit:
        write_junit(junit, results)
    states = Counter(result.state for result in results)
    if failed := states["failure"] + states["error"]:
        raise CheckFailed(f"{failed} of {count(len(results), 'case')} did not pass")
    still_open = f"; {states['open']} still open: the bug reproduces, and no fix was tested"
    say(f"{count(states['passed'], 'case')} passed{still_open if states['open'] else ''}")
