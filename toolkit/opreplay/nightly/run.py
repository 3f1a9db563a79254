"""One night's run."""

import hashlib
import math
import shutil
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from opreplay.anonymize import anonymize
from opreplay.anonymize.pipeline import PoolMaker
from opreplay.nightly.config import Config
from opreplay.nightly.state import Record, State
from opreplay.nightly.summary import Result, Summary
from opreplay.report import write_report
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log, open_log
from opreplay_replay.bundle import make_bundle
from opreplay_runtime.errors import BadInput, OpreplayError, in_words
from opreplay_runtime.files import PRIVATE, atomic_file, remove_leftovers
from opreplay_runtime.pack import MANIFEST, Pack
from opreplay_solver.pool import LocalPool

_DAY = 86_400


def run_nightly(config: Config, tell: Callable[[Result], None] = lambda result: None) -> Summary | None:
    """None if another run is at work. `tell` hears of each log as it is dealt with."""
    config.reports.mkdir(mode=0o700, parents=True, exist_ok=True)
    config.bundles.mkdir(parents=True, exist_ok=True)
    state = State(config.state)
    with state.lock() as alone:
        return _NightlyRun(config, state).run(tell) if alone else None


class _NightlyRun:
    def __init__(self, config: Config, state: State) -> None:
        self._config, self._state = config, state
        self._key = Key.load(config.key)
        self._make_pool: PoolMaker = config.scheduler.pool if config.scheduler else LocalPool
        self._started = time.time()
        self._oldest = self._started - config.keep_days * _DAY if config.keep_days else -math.inf
        self._unfinished_work: set[Path] = set()
        self._bad_packs: list[str] = []

    def run(self, tell: Callable[[Result], None]) -> Summary:
        config, results = self._config, []
        for folder in (config.bundles, config.reports, self._state.published):
            remove_leftovers(folder)
        removed = self._remove_expired()
        for path in sorted(config.logs.iterdir()):
            if path.is_file() and path.match(config.pattern) and not path.name.startswith("."):
                try:
                    results.append(self._process(path))
                except (OpreplayError, OSError) as error:
                    results.append(Result(path.name, "failed", in_words(error)))
                tell(results[-1])
        self._state.keep_work(self._unfinished_work)
        summary = Summary(self._started, time.time() - self._started, results, removed)
        with atomic_file(config.reports / "summary.json", PRIVATE) as file:
            file.write(summary.as_json().encode())
        with atomic_file(config.metrics) as file:
            file.write(summary.as_metrics().encode())
        return summary

    def _outputs(self, name: str) -> tuple[Path, Path, Path]:
        reports = self._config.reports
        return (
            self._config.bundles / f"{name}.bundle",
            reports / f"{name}.report.json",
            reports / f"{name}.report.html",
        )

    def _remove_expired(self) -> list[str]:
        """Only what an earlier run published is ever removed; never a log."""
        records = {name: self._state.record(name) for name in self._state.names()}
        expired = [name for name, record in records.items() if record and record.ended < self._oldest]
        for name in expired:
            for path in self._outputs(name):
                path.unlink(missing_ok=True)
            self._state.forget(name)
        return expired

    @cached_property
    def _packs(self) -> dict[str, Pack]:
        packs: dict[str, Pack] = {}
        for folder in self._config.packs:
            if not folder.is_dir():
                self._bad_packs.append(f"there is no folder {folder}")
            for manifest in (
                [folder / MANIFEST] if (folder / MANIFEST).exists() else sorted(folder.glob(f"*/{MANIFEST}"))
            ):
                try:
                    pack = Pack.open(manifest.parent)
                    packs.setdefault(pack.digest, pack)
                except OpreplayError as error:
                    self._bad_packs.append(error.cause)
        return packs

    def _job(self, log: Log, pack: Pack) -> str:
        settings = self._config.settings
        reference = settings.reference.digest if settings.reference else ""
        parts = (
            log.digest.hex(),
            pack.digest,
            reference,
            settings.rules.digest,
            settings.engine,
            settings.search,
            settings.seed,
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _process(self, path: Path) -> Result:
        log = open_log(path, self._key, allow_cut=True)
        ended = max([log.created, *(chunk.end for chunk in log.chain if chunk.calls)]) / 1e6
        if ended < self._oldest:
            return Result(path.name, "expired")
        if not log.finished:
            return Result(path.name, "unfinished")
        if log.pack not in self._packs:
            raise BadInput("; ".join([f"none of the packs has the digest {log.pack[:12]}", *self._bad_packs]))
        pack = self._packs[log.pack]
        record = Record(self._job(log, pack), ended)
        if self._state.record(path.name) == record and all(
            each.exists() for each in self._outputs(path.name)
        ):
            return Result(path.name, "unchanged")
        return self._publish(log, pack, record)

    def _publish(self, log: Log, pack: Pack, record: Record) -> Result:
        name, settings, started = log.path.name, self._config.settings, time.monotonic()
        # Mixing in chunks from another build of the solver would make the output depend on the kill.
        saved = self._state.saved_chunks(record.job[:32] + settings.for_solver(pack).context().hex()[:32])
        self._unfinished_work.add(saved.folder)
        remove_leftovers(saved.folder)
        anonymized = saved.folder / "anonymized"
        report = anonymize(
            log.path, pack, self._key, anonymized, settings, make_pool=self._make_pool, checkpoints=saved
        )
        bundle, *reports = self._outputs(name)
        self._state.remember(name, Record("", record.ended))
        for path in reports:
            write_report(report, path)
        make_bundle(anonymized, pack, bundle, settings.reference)
        self._state.remember(name, record)
        self._unfinished_work.remove(saved.folder)
        shutil.rmtree(saved.folder)
        totals = report.totals
        return Result(
            name,
            "published",
            "",
            totals.calls,
            totals.released,
            report.withheld_by_reason,
            totals.footprints,
            len(saved.reused),
            time.monotonic() - started,
        )
