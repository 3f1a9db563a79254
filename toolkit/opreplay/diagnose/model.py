"""What `diagnose` tells the owner. Its counts say something about the data, so it is not for the DBA."""

from dataclasses import dataclass, field
from pathlib import Path

from opreplay_runtime.values import Json


@dataclass(frozen=True)
class Example:
    """One call. An ending is a result, or {"status": NAME} for an error status or a fault."""

    args: list[Json]
    gives: Json
    expected: Json | None = None
    """Set if an oracle has an opinion."""


@dataclass(frozen=True)
class SymptomReport:
    op: str
    outcome: str
    """A fault, a counted status, "wrong-result" or "wrong-status"."""
    site: str | None
    calls: int
    level: str | None
    """Where it was reproduced, or None if it was not."""
    reached: str
    """The highest level that was tried."""
    statements: dict[str, int]
    """Without their constants, each with its number of failing calls; the most first."""
    columns: list[list[str]]
    """The arguments' labels, once for each combination that failed."""
    stand_ins: list[Example]
    equals_real_call: bool
    """Whether a stand-in happens to be the arguments of a real failing call."""
    remarks: list[str]
    hint: str
    """How to get further, if it was not reproduced."""
    real_calls: list[Example] = field(default_factory=list, repr=False)
    """These are secrets. No file and no JSON ever holds them."""


@dataclass(frozen=True)
class Diagnosis:
    calls: int
    """How many were selected."""
    symptoms: list[SymptomReport]
    has_oracle: bool
    unjudged: dict[str, int]
    """For each operator, the calls that had no fault and on which no oracle had an opinion."""
    notes: list[str]
    about: dict[str, str]
    """The logs, the pack, the rules and the oracles."""
    bundle: Path | None
    """None if nothing was written."""

    @property
    def failing(self) -> int:
        return sum(symptom.calls for symptom in self.symptoms)

    @property
    def reproduced(self) -> bool:
        """Whether every symptom has a stand-in."""
        return all(symptom.level for symptom in self.symptoms)
