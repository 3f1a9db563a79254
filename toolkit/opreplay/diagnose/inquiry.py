"""What `diagnose` is asked, besides the settings that it shares with `anonymize`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from opreplay_runtime.errors import BadInput
from opreplay_runtime.outcomes import STATUSES, spelled_out
from opreplay_runtime.selection import DISAGREE, parse_outcome
from opreplay_solver.settings import check_effort

LEVELS = ("symptom", "shape", "path")


@dataclass(frozen=True, kw_only=True)
class Inquiry:
    oracles: Sequence[str | os.PathLike[str]] = ()
    """Each is "postgres", a Python file or a pack. The first that has an opinion on a call decides."""
    reveal: str = "shape"
    """The highest of LEVELS that may be used."""
    outcomes: Sequence[str] = ()
    """Error statuses that count as failures too."""
    effort: float = 1
    """How many times the usual work a search may do. Unless it is 1, it replaces that of the settings."""
    real_calls: int = 0
    """How many real failing calls of each symptom to decrypt for the owner to see."""

    def __post_init__(self) -> None:
        if self.reveal not in LEVELS:
            raise BadInput(f'unknown level "{self.reveal}"', f"one of {', '.join(LEVELS)}")
        check_effort(self.effort)

    def levels(self) -> Sequence[str]:
        return LEVELS[: LEVELS.index(self.reveal) + 1]

    def counted_statuses(self) -> list[int]:
        """A fault may be named too. That changes nothing, since every fault is a failure."""
        names = spelled_out(map(parse_outcome, self.outcomes))
        for name in (STATUSES[0], DISAGREE):
            if name in names:
                raise BadInput(
                    f'"{name}" is not an error status, so it cannot count as a failure',
                    "a wrong result is found with --oracle",
                )
        return [code for code, name in enumerate(STATUSES) if name in names]
