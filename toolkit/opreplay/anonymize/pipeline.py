"""Shares a log's chunks out among tracers, and writes what they return in the order of the log."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Protocol

from opreplay.anonymize.settings import Settings
from opreplay.anonymize.tally import Tally
from opreplay.anonymize.tracer import Finished, Setup, Tracer
from opreplay.report import Report, Totals
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Chunk, Log, open_log
from opreplay_replay.anonymized import Header, write_log
from opreplay_runtime.errors import CallsWithheld, CheckFailed
from opreplay_runtime.pack import Pack
from opreplay_solver.cache import discard_cache, prepare_cache, prune_cache
from opreplay_solver.pool import LocalPool, Pool
from opreplay_solver.settings import SolverSettings

Progress = Callable[[int, int], None]
PoolMaker = Callable[[SolverSettings, int], Pool]


class Checkpoints(Protocol):
    """Keeps finished chunks, so that a run that was killed need not do them again."""

    def load(self, chunk: Chunk) -> bytes | None: ...
    def save(self, chunk: Chunk, finished: bytes) -> None: ...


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
    progress: Progress | None = None,
    make_pool: PoolMaker = LocalPool,
    checkpoints: Checkpoints | None = None,
) -> Report:
    """Writes the anonymized log to `out`, and returns the report, which is for the owner alone."""
    started = time.monotonic()
    settings = settings or Settings()
    solver = settings.for_solver(pack)
    log = open_for_tracing(log_path, pack, key, settings)
    chunks = [chunk for chunk in log.chunks if settings.selection.may_have(chunk)]
    about = _about(log, pack, settings)
    cache, cache_damaged = _open_cache(settings, about), False
    tally, queries, done, total = Tally(), 0, 0, sum(chunk.calls for chunk in chunks)

    with write_log(out, Header.of(pack, settings.reference, settings.seed)) as add:
        with contextlib.closing(make_pool(solver, settings.jobs)) as pool:
            setup = Setup(key, log, settings, solver, solver.context(), pool, cache)
            with contextlib.closing(_in_order(setup, chunks, checkpoints)) as results:
                for chunk, finished in zip(chunks, results, strict=True):
                    for part in finished.chunks:
                        add(part)
                    tally.add(finished.tally)
                    queries += finished.queries
                    if finished.cache_trouble:
                        about["cache"] = f"not used throughout: {finished.cache_trouble}"
                    cache_damaged |= finished.cache_damaged
                    done += chunk.calls
                    if progress:
                        progress(done, total)
        if cache and cache_damaged:
            discard_cache(cache)
        elif cache:
            prune_cache(cache, settings.cache_limit)
        operators = tally.operators()
        released = sum(row.released for row in operators)
        withheld = sum(sum(row.withheld.values()) for row in operators)
        seconds = time.monotonic() - started
        totals = Totals(
            log.calls, released + withheld, released, withheld, tally.footprints, queries, seconds
        )
        report = Report(totals, operators, tally.arguments(solver), about)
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


def _in_order(
    setup: Setup, chunks: list[Chunk], checkpoints: Checkpoints | None
) -> Generator[Finished, None, None]:
    tracers = [Tracer(setup) for _ in range(setup.settings.jobs)]
    idle: SimpleQueue[Tracer] = SimpleQueue()
    for tracer in tracers:
        idle.put(tracer)

    def finish(chunk: Chunk) -> Finished:
        result = checkpoints.load(chunk) if checkpoints else None
        if result is None:
            tracer = idle.get()
            try:
                result = tracer.anonymize(chunk)
            finally:
                idle.put(tracer)
            if checkpoints:
                checkpoints.save(chunk, result)
        return Finished.parse(result)

    threads = ThreadPoolExecutor(len(tracers))
    # Only a few chunks run ahead of the one that is written next, so memory does not grow with the log.
    ahead: deque[Future[Finished]] = deque()
    try:
        for chunk in chunks:
            ahead.append(threads.submit(finish, chunk))
            if len(ahead) > 4 * len(tracers):
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for tracer in tracers:
            tracer.close(wait=not ahead)


def _about(log: Log, pack: Pack, settings: Settings) -> dict[str, str]:
    about = {
        "log": str(log.path),
        "pack": pack.digest,
        "rules": settings.rules.name,
        "seed": str(settings.seed),
    }
    if settings.reference:
        about["reference"] = settings.reference.digest
    if log.pack != pack.digest:
        about["recorded with"] = log.pack
    if not log.finished:
        about["cut"] = "the log was cut; only its sealed chunks were read"
    return about


def _open_cache(settings: Settings, about: dict[str, str]) -> Path | None:
    try:
        return prepare_cache(settings.cache) if settings.cache else None
    except OSError as error:
        about["cache"] = f"not used: {settings.cache}: {error.strerror}"
        return None
