"""What one run did, as JSON and as a Prometheus textfile."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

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


@dataclass(frozen=True)
class Summary:
    started: float
    """In seconds since 1970."""
    seconds: float
    logs: list[Result]
    removed: list[str]
    """The logs whose bundles and reports were past their time."""

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.logs if result.status == "failed"]

    def as_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=1) + "\n"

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
        }
        lines = []
        for short, (meaning, samples) in gauges.items():
            name = f"opreplay_nightly_{short}"
            lines += [f"# HELP {name} {meaning}", f"# TYPE {name} gauge"]
            lines += [f"{name}{labels} {value}" for labels, value in samples.items()]
        return "\n".join(lines) + "\n"
