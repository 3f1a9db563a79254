import contextlib
import json
import sys
from dataclasses import replace
from pathlib import Path

import click

from opreplay.commands._replay_options import (
    log_argument,
    ops_option,
    public_key,
    reference_option,
    signer_option,
    stand_in_selection_options,
)
from opreplay_replay.workbench.replay import Replay, open_replay
from opreplay_replay.workbench.runner import (
    VERDICTS,
    Counts,
    Query,
    Row,
    Runner,
    StandInSelection,
    parse_rows,
)
from opreplay_replay.workbench.wording import counts_in_words, group_table, growth_table, row_in_words
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.progress import progress
from opreplay_runtime.terminal import count, print_table, printable, say

_LISTED_IN_FULL = 20
_MOST_REPORTS = 10


@click.command("run")
@log_argument
@ops_option
@reference_option
@signer_option
@click.option("--sanitize", is_flag=True, help="Run the plain sources under ASan, UBSan and LeakSanitizer.")
@click.option("--calls", "each", is_flag=True, help="List every call instead of groups.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each call.")
@click.option("--groups", "grouped", is_flag=True, help="Group the calls, even if few or with --json.")
@click.option(
    "--verdict",
    "verdicts",
    multiple=True,
    type=click.Choice([name for name in VERDICTS if name != "not-run"]),
    help="List only such calls.",
)
@stand_in_selection_options
def command(
    log: Path,
    ops: Path | None,
    reference: Path | None,
    signer: Path | None,
    sanitize: bool,
    each: bool,
    as_json: bool,
    grouped: bool,
    verdicts: tuple[str, ...],
    selection: StandInSelection,
) -> None:
    """Replay an anonymized log or a bundle, and compare each call with its recording.

    The exit status is 0 if every call behaves as it was recorded, crashes included. For a bundle from
    `diagnose` on a changed pack, it is 0 if every failure is fixed. Running a bundle runs the code in it.
    """
    if each and grouped:
        raise click.UsageError("--calls and --groups exclude each other")
    with open_replay(log, ops, reference, public_key(signer)) as replay, contextlib.ExitStack() as stack:
        # Failures are meant to be run on a changed pack, so that needs no warning.
        if replay.is_recorded_pack or not replay.holds_failures:
            for warning in replay.warnings():
                say(f"warning: {warning}")
        query = replace(replay.running(selection), verdicts=verdicts or VERDICTS)
        build = None
        if sanitize:
            from opreplay_replay.workbench.sanitizers import sanitized

            build = stack.enter_context(sanitized(replay.pack))
            query = build.query(query, is_recorded_pack=replay.is_recorded_pack)
            say("running under the sanitizers; calls recorded as hangs are left out")
        runner = stack.enter_context(build.runner() if build else Runner())
        named = sum(map(len, selection.positions)) or len(replay.log)
        few = replay.holds_failures or min(len(replay.log), selection.limit, named) <= _LISTED_IN_FULL
        rows, counts = _print(runner, query, grouped or not (each or as_json or few), as_json)
        if not as_json:
            headings, leaks = growth_table(rows)
            if leaks:
                print("\nmemory growth")
                print_table(headings, leaks)
        if build and not as_json:
            findings = {(row["op"], row["detail"]): row for row in reversed(rows) if row.get("report")}
            for row in sorted(findings.values(), key=lambda row: row["call"])[:_MOST_REPORTS]:
                report = printable(build.report(query, row["call"]), keep_lines=True)
                print(f"\ncall {row['call']}, {row['op']}:\n{report}")
        sys.stdout.flush()
        if counts.unseen:
            say(
                f"left out {count(counts.unseen, 'call')} whose recorded fault the sanitizers do not see; "
                "run without --sanitize to check them"
            )
        say(counts_in_words(counts, replay.log))
        _check(replay, counts, runner, query)


def _print(runner: Runner, query: Query, grouped: bool, as_json: bool) -> tuple[list[Row], Counts]:
    """Returns rows that stand for all the calls printed, unless those went straight out as JSON."""
    if grouped:
        with progress("replaying") as advance:
            groups, counts = runner.groups(query, progress=advance)
        if as_json:
            sys.stdout.writelines(json.dumps(group) + "\n" for group in groups)
        elif groups:
            print_table(*group_table(groups, query.log))
        return groups, counts
    if as_json:
        return [], runner.stream(query, sys.stdout.buffer.write)

    alike: dict[tuple[object, ...], Row] = {}

    def show(lines: bytes) -> None:
        for row in parse_rows(lines):
            print(row_in_words(row))
            key = tuple(row.get(name) for name in ("op", "outcome", "site", "detail"))
            group = alike.setdefault(key, {**row, "calls": 0, "total_leaked": 0})
            group["calls"] += 1
            group["total_leaked"] += row.get("leaked", 0)

    counts = runner.stream(query, show)
    return list(alike.values()), counts


def _check(replay: Replay, counts: Counts, runner: Runner, query: Query) -> None:
    if replay.holds_failures and not replay.is_recorded_pack:
        if left := counts.calls - counts.verdicts["fixed"]:
            raise CheckFailed(f"not fixed: {left:,} of {count(counts.calls, 'stand-in')}")
        return
    if not counts.unlike_recorded:
        if replay.holds_failures and counts.calls:
            say("These are the recorded sources, and the failures reproduce on them.")
        return
    cause = f"{count(counts.unlike_recorded, 'call')} did not behave as recorded"
    if not replay.is_recorded_pack:
        raise CheckFailed(f"{cause}, on a pack other than the recorded one")
    from opreplay_replay.workbench.unlike import difference_and_cause

    difference, why = ("", "") if query.sanitized else difference_and_cause(replay, runner, query)
    hints = filter(None, [why, "list them with --verdict diverged"])
    raise CheckFailed(f"{cause}; {difference}" if difference else cause, "; ".join(hints))
