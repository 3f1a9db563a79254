"""What one run did, as JSON and as a Prometheus textfile."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

from opreplay.nightly.symptoms import LogSymptom
from opreplay.report import Reason

FORMAT = 1
Status = Literal["published", "unchanged", "unfinished", "expired", "failed"]


@dataclass(frozen=True)
class Result:
    log: str
    status: Status
    error: str = ""
    calls: int = 0
    released: int = 0
    withheld: dict[Reason, int] = field(default_factory=dict)
    footprints: int = 0
    resumed_chunks: int = 0
    seconds: float = 0.0
    no_crowd: int = 0
    """Calls whose footprint had no crowd. They are not among the `withheld`."""
    paths: int = 0
    """Stand-ins in the bundle of paths."""
    symptoms: list[LogSymptom] = field(default_factory=list)
    """An unchanged log has those that were found when it was published."""
    notes: list[str] = field(default_factory=list)
    """Troubles of the oracles."""


@dataclass(frozen=True)
class Summary:
    started: float
    """In seconds since 1970."""
    seconds: float
    logs: list[Result]
    removed: list[str]
    """The logs whose bundles and reports were past their time."""
    publish: str = "calls"
    new_symptoms: list[str] = field(default_factory=list)
    """The names of those that no log had at the last run."""
    warnings: list[str] = field(default_factory=list)
    taken_back: list[str] = field(default_factory=list)
    """Bundles of calls from earlier runs, removed because `publish` no longer asks for calls."""
    stray_calls: list[str] = field(default_factory=list)
    """Bundles of calls that stay in the folder, because no run is known to have published them."""

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.logs if result.status == "failed"]

    @property
    def faults(self) -> dict[str, int]:
        """Calls by operator, in the logs that this run published."""
        return self._failing_calls(are_faults=True)

    @property
    def wrong_results(self) -> dict[str, int]:
        """The same for the calls that gave another result or status than an oracle."""
        return self._failing_calls(are_faults=False)

    def _failing_calls(self, *, are_faults: bool) -> dict[str, int]:
        calls: Counter[str] = Counter()
        for result in self.logs:
            for symptom in result.symptoms:
                if result.status == "published" and symptom.is_fault == are_faults:
                    calls[symptom.op] += symptom.calls
        return dict(sorted(calls.items()))

    def as_json(self) -> str:
        failing = {"faults": self.faults, "wrong_results": self.wrong_results}
        return json.dumps({"format": FORMAT, **asdict(self), **failing}, indent=1) + "\n"

    def as_metrics(self) -> str:
        statuses = Counter(result.status for result in self.logs)
        withheld = {reason: sum(result.withheld.get(reason, 0) for result in self.logs) for reason in Reason}
        gauges: dict[str, tuple[str, dict[str, float]]] = {
            "last_run_timestamp_seconds": (
                "When the last run ended.",
                {"": round(self.started + self.seconds)},
            ),
            "duration_seconds": ("How long it took.", {"": round(self.seconds, 3)}),
            "success": ("1 if no log failed.", {"": int(not self.failed)}),
            "logs": (
                "Logs, by what became of them.",
                {f'{{status="{each}"}}': statuses[each] for each in get_args(Status)},
            ),
            "released_calls": ("Calls that it released.", {"": sum(result.released for result in self.logs)}),
            "withheld_calls": (
                "Calls that it withheld.",
                {f'{{reason="{each}"}}': calls for each, calls in withheld.items()},
            ),
            "no_crowd_calls": (
                "Calls whose path it left out for want of a crowd.",
                {"": sum(result.no_crowd for result in self.logs)},
            ),
            "faults": (
                "Calls with a fault in the logs that it published.",
                {f'{{operator="{op}"}}': calls for op, calls in self.faults.items()},
            ),
            "wrong_results": (
                "Calls in them that disagreed with an oracle.",
                {f'{{operator="{op}"}}': calls for op, calls in self.wrong_results.items()},
            ),
            "new_symptoms": ("Symptoms that no log had at the run before.", {"": len(self.new_symptoms)}),
        }
        lines = []
        for short, (meaning, samples) in gauges.items():
            name = f"opreplay_nightly_{short}"
            lines += [f"# HELP {name} {meaning}", f"# TYPE {name} gauge"]
            lines += [f"{name}{labels} {value}" for labels, value in samples.items()]
        return "\n".join(lines) + "\n"
