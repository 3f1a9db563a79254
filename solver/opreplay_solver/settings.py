"""All that a verdict depends on besides its footprint, which has the rules' guidance in it."""

import hashlib
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Pack, file_digest
from opreplay_runtime.wire import Writer

PROGRAM = "bin/opreplay-solver"
MOST_EFFORT = 64
_USUAL_MEMORY = 2 << 30
_USUAL_QUERY_SECONDS = 30


def check_effort(effort: float) -> None:
    if not 0 < effort <= MOST_EFFORT:
        raise BadInput(f"the effort must be above 0, and at most {MOST_EFFORT}")


@dataclass(frozen=True)
class SolverSettings:
    pack: Pack
    reference: Pack | None = None
    seed: int = 0
    search: bool = True
    """If not, every stand-in comes from an SMT query."""
    klee: Path | None = None
    """KLEE's executable, to use in place of the embedded engine."""
    effort: float = 1
    """How many times the usual work a footprint or a hunt may cost."""

    @property
    def most_memory(self) -> int:
        """In bytes, for the solver's process and for that of SMT, each."""
        return int(_USUAL_MEMORY * max(self.effort, 1))

    @property
    def most_query_seconds(self) -> float:
        """Of processor time. It is far above the budget, and is for work that a solver fails to count."""
        return _USUAL_QUERY_SECONDS * max(self.effort, 1)

    def context(self) -> bytes:
        """The part of the cache key that all footprints share."""
        writer = Writer().number(self.seed).byte(self.search).text(solver_version())
        writer.text(float(self.effort).hex())
        for pack in (self.pack, self.reference):
            writer.text(pack.digest + pack.build if pack else "")
        writer.text(file_digest(self.klee) if self.klee else "embedded")
        if self.klee:  # A path that KLEE gave up on may be followed with more time.
            writer.text(os.environ.get("OPREPLAY_KLEE_SECONDS", ""))
        return hashlib.sha256(bytes(writer)).digest()


def solver_version() -> str:
    """Changes with our own solver's code, and with the releases of Z3 and Bitwuzla."""
    own = [file_digest(installed(PROGRAM)), file_digest(Path(__file__).with_name("smt.py"))]
    return " ".join([*own, _release("z3", "z3_solver"), _release("bitwuzla", "bitwuzla")])


def _release(module: str, distribution: str) -> str:
    """From the name of its metadata folder: importing a solver, or importlib.metadata, takes too long."""
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        return ""
    origin = Path(spec.origin)
    folders = sorted(
        found.name for parent in origin.parents[:2] for found in parent.glob(f"{distribution}-*-info")
    )
    return " ".join(folders) or file_digest(origin)
