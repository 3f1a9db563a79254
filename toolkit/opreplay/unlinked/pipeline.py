"""Counts the crowds, fills in the outcomes that have none, and writes the anonymized log."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from opreplay.anonymize.doubts import settings_for_logs
from opreplay.anonymize.figures import reason_of
from opreplay.anonymize.pipeline import PoolMaker, about_run, open_cache, open_for_tracing
from opreplay.anonymize.settings import Settings
from opreplay.anonymize.tracer import TracingJob
from opreplay.unlinked import crowds, wording
from opreplay.unlinked.census import Census
from opreplay.unlinked.from_code import find_stand_in
from opreplay.unlinked.model import NO_CROWD, PUBLISHED, Fate, OutcomeRow, PathReport, PathTotals
from opreplay_enclave.keys import Key
from opreplay_replay.anonymized import Header, Holds, write_log
from opreplay_replay.anonymized.layout import Extent
from opreplay_rules import Rules
from opreplay_rules.policy import Policy
from opreplay_runtime.errors import CallsWithheld
from opreplay_runtime.files import spare_inputs
from opreplay_runtime.labels import CONSTANT
from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.census_pb2 import CensusFigures
from opreplay_runtime.messages.guess_pb2 import Ending
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.progress import Meter
from opreplay_runtime.types import Type
from opreplay_solver.cache import discard_cache, prune_cache
from opreplay_solver.pool import LocalPool
from opreplay_solver.settings import SolverSettings

# This holds the counts of about 1.8 million footprints. A log with more is read several times.
COUNTING_MEMORY = 256 << 20


class PathsWithheld(CallsWithheld):
    """Under `strict`, some call's path could not be published, so nothing was written."""

    report: PathReport


def anonymize_unlinked(
    log_path: Path,
    pack: Pack,
    key: Key,
    out: Path,
    settings: Settings | None = None,
    *,
    meter: Meter | None = None,
    make_pool: PoolMaker = LocalPool,
    memory: int = COUNTING_MEMORY,
) -> PathReport:
    """Writes the paths to `out`, and returns the report, which is for the owner alone.

    `memory` is for the counts, in bytes. It changes how often the log is read, and never the output.
    """
    started = time.monotonic()
    settings, meter = settings or Settings(), meter or Meter()
    solver = settings.for_solver(pack)
    spare_inputs(out, log_path)
    log = open_for_tracing(log_path, pack, key, settings)
    settings = settings_for_logs(settings, log)
    about = about_run(log, pack, settings)
    cache = open_cache(settings, about)

    with (
        write_log(out, Header.of(pack, settings.reference, settings.seed, Holds.PATHS)) as add,
        contextlib.closing(make_pool(solver, settings.jobs)) as pool,
        contextlib.closing(
            Census(TracingJob(key, log, settings, solver, solver.context(), pool, cache), log, memory)
        ) as census,
    ):
        meter.footprints_solved = pool.count_solved
        figures = census.count(meter.stage("counting", "call"))
        _tend_cache(cache, figures, settings, about)
        fates = sorted(
            map(_fate, figures.fates), key=lambda row: (row.op, row.columns, row.fate, row.cause or "")
        )
        notes = _notes_on_rules(fates, pack, settings.rules)
        meter.stage("finding stand-ins from the code")(0, 0)
        outcomes = list(_represent(figures.endings, fates, solver, settings.rules, census, notes))
        stand_ins = 0
        for chunk in census.chunks():
            add(chunk)
            stand_ins += Extent.of_chunk(chunk).calls

        selected = sum(row.calls for row in fates)
        released = sum(row.calls for row in fates if row.fate == PUBLISHED)
        totals = PathTotals(
            calls=log.calls,
            selected=selected,
            released=released,
            withheld=selected - released,
            footprints=sum(row.footprints for row in fates),
            stand_ins=stand_ins,
            passes=figures.passes,
            smt_queries=census.smt_queries,
            seconds=time.monotonic() - started,
        )
        report = PathReport(totals, fates, outcomes, notes, about)
        if settings.strict and totals.withheld:
            refusal = PathsWithheld(
                f"the paths of {totals.withheld:,} of the calls would be left out, so nothing was written"
            )
            refusal.report = report
            raise refusal
    return report


def _tend_cache(
    cache: Path | None, figures: CensusFigures, settings: Settings, about: dict[str, str]
) -> None:
    if figures.cache_trouble:
        about["cache"] = f"not used throughout: {figures.cache_trouble}"
    if cache and figures.cache_damaged:
        discard_cache(cache)
    elif cache:
        prune_cache(cache, settings.cache_limit)


def _fate(counted: CensusFigures.Fate) -> Fate:
    columns = [to_text(label) for label in counted.labels]
    fate = str(reason_of(counted.reason) or PUBLISHED) if counted.HasField("reason") else NO_CROWD
    cause = columns[counted.argument] if counted.HasField("argument") else None
    return Fate(counted.op, columns, fate, cause, counted.calls, counted.footprints)


def _notes_on_rules(fates: Sequence[Fate], pack: Pack, rules: Rules) -> list[str]:
    columns = {
        (label, pack.operator(row.op).arguments[at].type)
        for row in fates
        for at, label in enumerate(row.columns)
        if not crowds.is_constant(label)
    }
    set_aside = {label for label, type_ in columns if crowds.is_set_aside(rules, label, type_)}
    alone = {label for label, type_ in columns if crowds.min_crowd(rules, label, type_) == 1}
    notes = []
    if set_aside:
        notes.append(wording.set_aside(sorted(set_aside)))
    if alone:
        notes.append(wording.crowd_of_one(sorted(alone)))
    if any(row.fate == NO_CROWD and row.cause == CONSTANT for row in fates):
        notes.append(wording.UNLABELLED)
    return notes


def _represent(
    endings: Sequence[CensusFigures.SeenEnding],
    fates: Sequence[Fate],
    solver: SolverSettings,
    rules: Rules,
    census: Census,
    notes: list[str],
) -> Iterator[OutcomeRow]:
    """Gives the census a stand-in for each ending that has none, and says where each one's come from."""
    for seen in sorted(endings, key=lambda each: each.ending.op):
        if seen.published:
            yield _outcome_row(solver.pack, seen.ending, "crowd")
            continue
        policies = _policies(solver.pack.operator(seen.ending.op), fates, rules)
        found = find_stand_in(solver, seen.ending, policies)
        row = _outcome_row(solver.pack, seen.ending, "code" if found else None)
        if found:
            census.add(found.entry)
        if found and not found.obeys_masks:
            notes.append(wording.without_masks(row))
        yield row


def _outcome_row(pack: Pack, ending: Ending, source: Literal["crowd", "code"] | None) -> OutcomeRow:
    outcome, type_ = Outcome.of_message(ending.outcome), pack.operator(ending.op).result
    result: bool | int | None = None
    if outcome.has_result and type_.is_plain_result:
        result = bool(outcome.plain) if type_ is Type.BOOL else outcome.plain
    is_known = outcome.site is not None and outcome.site < len(pack.sites)
    site = str(pack.sites[ending.outcome.site]) if is_known else None
    return OutcomeRow(ending.op, outcome.name, result, site, ending.disagree, source)


def _policies(operator: Operator, fates: Sequence[Fate], rules: Rules) -> list[Policy]:
    """Those of the first columns, by name, on which the operator ran at all.

    The columns that had the outcome are not used, since their masks would tell where a rare value is.
    """
    types = [argument.type for argument in operator.arguments]
    columns = min((row.columns for row in fates if row.op == operator.name and row.columns), default=None)
    if columns is None:
        return [Policy(type_) for type_ in types]
    return [crowds.policy_of(rules, label, type_) for label, type_ in zip(columns, types, strict=True)]
