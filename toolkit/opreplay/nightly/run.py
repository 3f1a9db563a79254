"""One night's run."""

import contextlib
import hashlib
import math
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from opreplay.nightly.config import Config
from opreplay.nightly.overtaking import overtaking
from opreplay.nightly.publisher import FAILURES_SUFFIX, Outputs, Publisher, outputs_of
from opreplay.nightly.state import Record, State
from opreplay.nightly.summary import Result, Summary
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log, open_log
from opreplay_replay.bundle import holds_calls
from opreplay_rules.coverage import labels_in_doubt
from opreplay_runtime.errors import BadInput, OpreplayError, in_words
from opreplay_runtime.files import PRIVATE, atomic_file
from opreplay_runtime.pack import MANIFEST, Pack
from opreplay_runtime.progress import Meter, shown_as_lines
from opreplay_runtime.scratch import remove_leftovers

_DAY = 86_400


def run_nightly(
    config: Config, tell: Callable[[Result], None] = lambda result: None, *, show_progress: bool = False
) -> Summary | None:
    """None if another run is at work. `tell` hears of each log once it has been dealt with."""
    config.reports.mkdir(mode=0o700, parents=True, exist_ok=True)
    config.bundles.mkdir(parents=True, exist_ok=True)
    state = State(config.state)
    with state.lock() as alone:
        return _NightlyRun(config, state, show_progress).run(tell) if alone else None


class _NightlyRun:
    def __init__(self, config: Config, state: State, show_progress: bool) -> None:
        self._config, self._state, self._show_progress = config, state, show_progress
        self._key = Key.load(config.key)
        self._started = time.time()
        self._oldest = self._started - config.keep_days * _DAY if config.keep_days else -math.inf
        self._unfinished_work: set[Path] = set()
        self._bad_packs: list[str] = []
        self._job_locks: dict[str, threading.Lock] = {}

    def run(self, tell: Callable[[Result], None]) -> Summary:
        config, results = self._config, []
        for folder in (config.bundles, config.reports, self._state.folder, self._state.published):
            remove_leftovers(folder)
        removed = self._remove_expired()
        taken_back = self._take_back_calls()
        files = (path for path in sorted(config.logs.iterdir()) if path.is_file())
        paths = [path for path in files if path.match(config.pattern) and not path.name.startswith(".")]
        with contextlib.closing(overtaking(paths, self._deal_with)) as finished:
            for result in finished:
                results.append(result)
                tell(result)
        results.sort(key=lambda result: result.log)
        self._state.keep_work(self._unfinished_work)
        symptoms = {symptom.name for result in results for symptom in result.symptoms}
        new_symptoms = sorted(symptoms - self._state.last_symptoms())
        seconds = time.time() - self._started
        summary = Summary(
            self._started,
            seconds,
            results,
            removed,
            config.publish,
            new_symptoms,
            config.warnings,
            taken_back,
            [path.name for path in self._unwanted_calls()],
        )
        with atomic_file(config.reports / "summary.json", PRIVATE) as file:
            file.write(summary.as_json().encode())
        with atomic_file(config.metrics) as file:
            file.write(summary.as_metrics().encode())
        # This comes last, so that a run that is killed leaves its new symptoms for the next to tell.
        self._state.remember_symptoms(symptoms)
        return summary

    def _all_outputs(self, name: str) -> list[Path]:
        """Whatever a run may have published for the log, under any setting of `publish`."""
        own, beside = (Outputs.named(self._config, each) for each in (name, name + FAILURES_SUFFIX))
        return list(own) if self._state.record(name + FAILURES_SUFFIX) else [*own, *beside]

    def _outputs(self, name: str, record: Record) -> list[Path]:
        return outputs_of(self._config, name, reproduced=any(each.level for each in record.symptoms))

    def _remove_expired(self) -> list[str]:
        """Only what an earlier run published is ever removed; never a log."""
        records = {name: self._state.record(name) for name in self._state.names()}
        expired = [name for name, record in records.items() if record and record.ended < self._oldest]
        for name in expired:
            for path in self._all_outputs(name):
                path.unlink(missing_ok=True)
            self._state.forget(name)
        return expired

    def _unwanted_calls(self) -> list[Path]:
        if self._config.publish == "calls":
            return []
        bundles = sorted(self._config.bundles.glob("*.bundle"))
        return [path for path in bundles if path.is_file() and holds_calls(path)]

    def _take_back_calls(self) -> list[str]:
        """Removes the bundles of calls that earlier runs published, whatever has become of their logs."""
        published = set(self._state.names())
        own = [path for path in self._unwanted_calls() if path.stem in published]
        for path in own:
            path.unlink(missing_ok=True)
        return [path.name for path in own]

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
        # What is new since the first release counts only if it is used, so that its records still hold.
        is_as_before = self._config.publish == "calls" and not self._config.oracles
        later_parts = () if is_as_before else (self._config.publish, self._config.oracle_digests)
        effort = () if settings.effort == 1 else (settings.effort,)
        # The first release left open a column that is now hidden in doubt, so such a bundle is made anew.
        in_doubt = labels_in_doubt(settings.rules.for_log(label for _, label in log.labels), log.labels)
        return hashlib.sha256(repr((*parts, *later_parts, *effort, *sorted(in_doubt))).encode()).hexdigest()

    def _deal_with(self, path: Path) -> Result:
        meter = Meter()
        with shown_as_lines(meter, f"{path.name}: ") if self._show_progress else contextlib.nullcontext():
            try:
                return self._process(path, meter)
            except (OpreplayError, OSError) as error:
                return Result(path.name, "failed", in_words(error))

    def _process(self, path: Path, meter: Meter) -> Result:
        log = open_log(path, self._key, allow_cut=True)
        ended = max([log.created, *(chunk.end for chunk in log.chain if chunk.calls)]) / 1e6
        if ended < self._oldest:
            return Result(path.name, "expired")
        if not log.finished:
            return Result(path.name, "unfinished")
        if log.pack not in self._packs:
            raise BadInput("; ".join([f"none of the packs has the digest {log.pack[:12]}", *self._bad_packs]))
        pack = self._packs[log.pack]
        job, record = self._job(log, pack), self._state.record(path.name)
        if record and record.job == job and all(each.exists() for each in self._outputs(path.name, record)):
            return Result(path.name, "unchanged", symptoms=record.symptoms)
        # Copies of one log share their folder of saved chunks.
        with self._job_locks.setdefault(job, threading.Lock()):
            return self._publish(log, pack, job, ended, meter)

    def _publish(self, log: Log, pack: Pack, job: str, ended: float, meter: Meter) -> Result:
        name, config, started = log.path.name, self._config, time.monotonic()
        if config.publish == "paths" and name.endswith(FAILURES_SUFFIX):
            raise BadInput(
                f"its bundle could be taken for another log's failures; drop {FAILURES_SUFFIX} from its name"
            )
        # Mixing in chunks from another build of the solver would make the output depend on the kill.
        saved = self._state.saved_chunks(job[:32] + config.settings.for_solver(pack).context().hex()[:32])
        self._unfinished_work.add(saved.folder)
        remove_leftovers(saved.folder)
        self._state.remember(name, Record("", ended))
        result = Publisher(config, self._key, log, pack, saved, meter).publish()
        record = Record(job, ended, result.symptoms)
        for stale in set(self._all_outputs(name)) - set(self._outputs(name, record)):
            stale.unlink(missing_ok=True)
        self._state.remember(name, record)
        self._unfinished_work.remove(saved.folder)
        shutil.rmtree(saved.folder)
        return replace(result, seconds=time.monotonic() - started)
