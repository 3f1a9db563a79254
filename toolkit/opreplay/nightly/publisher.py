"""Makes one log's bundles and reports."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from opreplay.anonymize import anonymize
from opreplay.anonymize.pipeline import PoolMaker
from opreplay.diagnose import Diagnosis, Inquiry, diagnose
from opreplay.diagnose import report as failure_reports
from opreplay.nightly.config import Config
from opreplay.nightly.state import SavedChunks
from opreplay.nightly.summary import Result
from opreplay.nightly.symptoms import count_symptoms, symptoms_of
from opreplay.report import verdict, wording, write_report
from opreplay.unlinked import anonymize_unlinked
from opreplay.unlinked import report as path_reports
from opreplay.unlinked import wording as path_wording
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log
from opreplay_replay.bundle import make_bundle
from opreplay_runtime.pack import Pack
from opreplay_runtime.progress import Meter
from opreplay_solver.pool import LocalPool

# Under `publish = "paths"`, a log's failures are published as if for a log with this at the end of its name.
FAILURES_SUFFIX = ".failures"
# How a hint spells the setting that is `--effort` for a command.
_EFFORT_KEY = "effort ="


class Outputs(NamedTuple):
    bundle: Path
    json: Path
    html: Path

    @classmethod
    def named(cls, config: Config, name: str) -> Self:
        reports = (config.reports / f"{name}.report.{kind}" for kind in ("json", "html"))
        return cls(config.bundles / f"{name}.bundle", *reports)

    @property
    def reports(self) -> tuple[Path, Path]:
        return self.json, self.html


def outputs_of(config: Config, name: str, *, reproduced: bool) -> list[Path]:
    """All that a log gets. Its failures get a bundle only if some symptom was `reproduced`."""
    own, beside = Outputs.named(config, name), Outputs.named(config, name + FAILURES_SUFFIX)
    if config.publish == "failures":
        return list(own if reproduced else own.reports)
    if config.publish == "paths":
        return [*own, *(beside if reproduced else beside.reports)]
    return list(own)


class Publisher:
    def __init__(
        self, config: Config, key: Key, log: Log, pack: Pack, saved: SavedChunks, meter: Meter
    ) -> None:
        self._meter = meter
        self._config, self._key, self._log, self._pack, self._saved = config, key, log, pack, saved
        self._name = log.path.name
        self._outputs = Outputs.named(config, self._name)
        self._anonymized = saved.folder / "anonymized"
        self._make_pool: PoolMaker = config.scheduler.pool if config.scheduler else LocalPool
        # Failures are found without a reference. Where they are published, it is one of their oracles.
        self._for_failures = replace(config.settings, reference=None)

    def publish(self) -> Result:
        return {"failures": self._failures, "paths": self._paths, "calls": self._calls}[
            self._config.publish
        ]()

    def _failures(self) -> Result:
        diagnosis = self._diagnose(self._outputs)
        return Result(
            self._name,
            "published",
            calls=diagnosis.calls,
            symptoms=symptoms_of(diagnosis),
            notes=diagnosis.notes,
        )

    def _paths(self) -> Result:
        settings = self._config.settings
        diagnosis = self._diagnose(Outputs.named(self._config, self._name + FAILURES_SUFFIX))
        report = anonymize_unlinked(
            self._log.path,
            self._pack,
            self._key,
            self._anonymized,
            settings,
            make_pool=self._make_pool,
            meter=self._meter,
        )
        for path in self._outputs.reports:
            path_reports.write_report(report, path)
        make_bundle(self._anonymized, self._pack, self._outputs.bundle, settings.reference)
        return Result(
            self._name,
            "published",
            calls=report.totals.calls,
            released=report.totals.released,
            withheld=report.withheld_by_reason,
            footprints=report.totals.footprints,
            no_crowd=report.no_crowd,
            paths=report.totals.stand_ins,
            symptoms=symptoms_of(diagnosis),
            notes=[*diagnosis.notes, *path_wording.effort_hints(report, _EFFORT_KEY)],
        )

    def _calls(self) -> Result:
        settings = self._config.settings
        symptoms, notes = count_symptoms(
            self._log, self._pack, self._key, self._for_failures, self._config.oracles, self._meter
        )
        report = anonymize(
            self._log.path,
            self._pack,
            self._key,
            self._anonymized,
            settings,
            make_pool=self._make_pool,
            checkpoints=self._saved,
            meter=self._meter,
        )
        for path in self._outputs.reports:
            write_report(report, path)
        make_bundle(self._anonymized, self._pack, self._outputs.bundle, settings.reference)
        return Result(
            self._name,
            "published",
            calls=report.totals.calls,
            released=report.totals.released,
            withheld=report.withheld_by_reason,
            footprints=report.totals.footprints,
            resumed_chunks=len(self._saved.reused),
            symptoms=symptoms,
            notes=[*notes, verdict.headline(report), *wording.effort_hints(report, _EFFORT_KEY)],
        )

    def _diagnose(self, outputs: Outputs) -> Diagnosis:
        reference = self._config.settings.reference
        inquiry = Inquiry(oracles=[*self._config.oracles, *([reference.folder] if reference else [])])
        diagnosis = diagnose(
            [self._log.path],
            self._pack,
            self._key,
            outputs.bundle,
            self._for_failures,
            inquiry,
            meter=self._meter,
        )
        for path in outputs.reports:
            failure_reports.write_report(diagnosis, path)
        return diagnosis
