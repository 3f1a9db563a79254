import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from opreplay.anonymize.selection import Selection
from opreplay_rules import Rules
from opreplay_runtime.errors import BadInput
from opreplay_runtime.files import cache_home
from opreplay_runtime.pack import Pack
from opreplay_solver.cache import DEFAULT_LIMIT
from opreplay_solver.settings import SolverSettings, check_effort


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True, kw_only=True)
class Settings:
    # These shape the output.
    rules: Rules = field(default_factory=Rules)
    reference: Pack | None = None
    engine: Literal["embedded", "klee"] = "embedded"
    search: bool = True
    seed: int = 0
    effort: float = 1
    """How many times the usual work a footprint, or a search of `diagnose`, may cost."""
    selection: Selection = field(default_factory=Selection)
    # These do not.
    jobs: int = field(default_factory=usable_cores)
    cache: Path | None = field(default_factory=cache_home)
    cache_limit: int = DEFAULT_LIMIT
    strict: bool = False
    """Write nothing if any call is withheld."""
    accept_pack: bool = False
    """Trace with a pack other than the recorded one. Its code gets to see every secret."""
    allow_cut: bool = False
    """Take the sealed chunks of a log that was cut."""

    def for_solver(self, pack: Pack) -> SolverSettings:
        if not 0 <= self.seed < 2**64 or self.jobs < 1 or self.engine not in ("embedded", "klee"):
            raise BadInput(
                'the seed must fit 64 bits, jobs must be at least 1, and the engine "embedded" or "klee"'
            )
        check_effort(self.effort)
        klee = None
        if self.engine == "klee":
            from opreplay_engines.klee import klee_for

            klee = klee_for([pack, self.reference] if self.reference else [pack])
        return SolverSettings(pack, self.reference, self.seed, self.search, klee, self.effort)
