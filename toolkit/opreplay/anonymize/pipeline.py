"""Has tracers anonymize a log's chunks, and writes what they return in the order of the log."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from opreplay.anonymize.checkpoints import Checkpoints
from opreplay.anonymize.doubts import settings_for_logs
from opreplay.anonymize.figures import LogFigures
from opreplay.anonymize.settings import Settings
from opreplay.anonymize.team import TracerTeam
from opreplay.anonymize.tracer import TracingJob
from opreplay.report import Report, Totals
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log, open_log
from opreplay_replay.anonymized import Header, write_log
from opreplay_runtime.errors import CallsWithheld, CheckFailed
from opreplay_runtime.pack import Pack
from opreplay_runtime.progress import Advance, Meter
from opreplay_solver.cache import discard_cache, prepare_cache, prune_cache
from opreplay_solver.pool import LocalPool, Pool
from opreplay_solver.settings import SolverSettings

PoolMaker = Callable[[SolverSettings, int], Pool]


class StrictRefusal(CallsWithheld):
    """It carries the report that explains the withheld calls."""

    report: Report


def anonymize(
    log_path: Path,
    pack: Pack,
    key: Key,
    out: Path,
    settings: Settings | None = None,
    *,
    progress: Advance | None = None,
    meter: Meter | None = None,
    make_pool: PoolMaker = LocalPool,
    checkpoints: Checkpoints | None = None,
) -> Report:
    """Writes the anonymized log to `out`, and returns the report, which is for the owner alone."""
    started = time.monotonic()
    settings, meter = settings or Settings(), meter or Meter()
    settings.rules.require_calls_allowed("use `opreplay diagnose`, or `opreplay anonymize --unlinked`")
    solver = settings.for_solver(pack)
    log = open_for_tracing(log_path, pack, key, settings)
    settings = settings_for_logs(settings, log)
    chunks = [chunk for chunk in log.chunks if settings.selection.may_have(chunk)]
    about = about_run(log, pack, settings)
    cache, cache_damaged = open_cache(settings, about), False
    figures, queries = LogFigures(), 0
    done, total = 0, sum(chunk.calls for chunk in chunks)
    advance = meter.stage("anonymizing", "call")
    advance(done, total)

    with write_log(out, Header.of(pack, settings.reference, settings.seed)) as add:
        with contextlib.closing(make_pool(solver, settings.jobs)) as pool:
            meter.footprints_solved = pool.count_solved
            job = TracingJob(key, log, settings, solver, solver.context(), pool, cache)
            with contextlib.closing(TracerTeam(job, log, checkpoints)) as team:
                for chunk, finished in zip(chunks, team.anonymize(chunks), strict=True):
                    for part in finished.chunks:
                        add(part)
                    figures.add(finished.figures)
                    queries += finished.smt_queries
                    if finished.cache_trouble:
                        about["cache"] = f"not used throughout: {finished.cache_trouble}"
                    cache_damaged |= finished.cache_damaged
                    done += chunk.calls
                    advance(done, total)
                    if progress:
                        progress(done, total)
                exposures = figures.exposures(team.count_alone(), settings.rules)
        if cache and cache_damaged:
            discard_cache(cache)
        elif cache:
            prune_cache(cache, settings.cache_limit)
        operators = figures.operators()
        released = sum(row.released for row in operators)
        withheld = sum(sum(row.withheld.values()) for row in operators)
        seconds = time.monotonic() - started
        totals = Totals(
            log.calls, released + withheld, released, withheld, figures.footprints.count, queries, seconds
        )
        arguments = figures.arguments(solver, settings.rules)
        report = Report(totals, operators, arguments, about, figures.pseudonyms.collisions(), exposures)
        if settings.strict and withheld:
            refusal = StrictRefusal(f"{withheld:,} of the calls would be withheld, so nothing was written")
            refusal.report = report
            raise refusal
    return report


def open_for_tracing(path: Path, pack: Pack, key: Key, settings: Settings) -> Log:
    log = open_log(path, key, allow_cut=True)
    try:
        if not settings.allow_cut:
            log.require_finished()
    except CheckFailed as error:
        raise CheckFailed(error.cause, f"{error.hint}; --allow-cut takes those") from None
    try:
        if not settings.accept_pack:
            log.require_pack(pack)
    except CheckFailed as error:
        raise CheckFailed(
            error.cause, f"{error.hint}, or read this pack's code and pass --accept-pack"
        ) from None
    settings.selection.check(log, has_reference=settings.reference is not None)
    return log


def about_run(log: Log, pack: Pack, settings: Settings) -> dict[str, str]:
    about = {
        "log": str(log.path),
        "pack": pack.digest,
        "rules": settings.rules.name,
        "seed": str(settings.seed),
    }
    if settings.effort != 1:
        about["effort"] = f"{settings.effort:g}"
    if settings.reference:
        about["reference"] = settings.reference.digest
    if log.pack != pack.digest:
        about["recorded with"] = log.pack
    if not log.finished:
        about["cut"] = "the log was cut; only its sealed chunks were read"
    return about


def open_cache(settings: Settings, about: dict[str, str]) -> Path | None:
    try:
        return prepare_cache(settings.cache) if settings.cache else None
    except OSError as error:
        about["cache"] = f"not used: {settings.cache}: {error.strerror}"
        return None
