"""Where batches of footprints are solved."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from opreplay_solver.settings import SolverSettings
from opreplay_solver.worker import SolverWorker, Verdicts


class Pool(Protocol):
    size: int

    def solve(self, batches: Sequence[bytes]) -> list[Verdicts]:
        """Any number of threads may call it."""

    def count_solved(self) -> int:
        """How many footprints are known to be solved so far, also in batches that are still under way."""

    def close(self) -> None: ...


class LocalPool:
    """Processes on this machine. Its threads only carry messages."""

    def __init__(self, settings: SolverSettings, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size)
        self._own = threading.local()
        self._workers = [SolverWorker(settings) for _ in range(size)]
        self._unowned = list(self._workers)
        # A solver takes a while to load LLVM, and the first can do that while the first calls are traced.
        self._unowned[-1].launch()

    def solve(self, batches: Sequence[bytes]) -> list[Verdicts]:
        return list(self._threads.map(self._solve, batches))

    def count_solved(self) -> int:
        return sum(worker.solved for worker in self._workers)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _solve(self, batch: bytes) -> Verdicts:
        if not hasattr(self._own, "worker"):
            self._own.worker = self._unowned.pop()
        worker: SolverWorker = self._own.worker
        return worker.solve(batch)
