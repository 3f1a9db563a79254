"""Solves on a Dask cluster. Its workers get the packs and footprints, never a key or a plaintext.

A footprint can imply a secret, so workers must be the owner's, and are reached by TLS or loopback.
"""

import contextlib
import ipaddress
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError
from opreplay_solver.remote_worker import HiddenFootprints, Shipment, release, scheduler_address, solve_batch
from opreplay_solver.settings import SolverSettings
from opreplay_solver.worker import Verdicts

_SECONDS_TO_CONNECT, _SECONDS_WITHOUT_WORKERS = 30, 300
_SECONDS_BETWEEN_LOOKS = 1


@dataclass(frozen=True)
class Scheduler:
    address: str
    tls_ca_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None

    def __post_init__(self) -> None:
        parts = _parts(self.address)
        if parts.scheme == "tls" and not (self.tls_ca_file and self.tls_cert):
            raise BadInput(
                f"{self.address} needs certificates", "set tls_ca_file, tls_cert and tls_key under [dask]"
            )
        if parts.scheme != "tls" and (self.tls_cert or not _is_loopback(parts.hostname or "")):
            raise BadInput(f"footprints would go to {self.address} unencrypted", "use a tls:// address")

    def pool(self, settings: SolverSettings, _jobs: int) -> "DaskPool":
        return DaskPool(self._connect(), settings)

    def _connect(self) -> Any:
        try:
            from distributed import Client, Security
        except ImportError:
            raise BadInput("Dask is not installed", "pip install distributed") from None
        # Its messages quote the arguments of tasks.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        security = None
        if self.tls_cert:
            key = str(self.tls_key) if self.tls_key else None
            security = Security(
                require_encryption=True,
                tls_ca_file=str(self.tls_ca_file),
                tls_client_cert=str(self.tls_cert),
                tls_client_key=key,
            )
        try:
            return Client(self.address, security=security, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise CheckFailed(f"cannot reach the scheduler {self.address}: {error}") from None


def _parts(address: str) -> SplitResult:
    try:
        return urlsplit(address if "://" in address else f"tcp://{address}")
    except ValueError:
        raise BadInput(f"{address} is not an address such as tls://solvers.internal:8786") from None


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _require_private(address: str, whose: str) -> None:
    parts = _parts(address)
    if parts.scheme != "tls" and not _is_loopback(parts.hostname or ""):
        raise BadInput(
            f"footprints would travel unencrypted to {address}, {whose}",
            "start the scheduler and every worker with --protocol tls",
        )


class DaskPool:
    """A task names the workers that may run it, so one that joins later gets none until it is checked."""

    def __init__(self, client: Any, settings: SolverSettings) -> None:
        self._client = client
        self._checked: set[str] = set()
        self._shipment = Shipment.of(settings)
        self._shipped: Any = None
        self._shippers: set[str] = set()
        try:
            self._workers()
        except BaseException:
            client.close()
            raise
        self.size = max(1, sum(client.nthreads().values()))

    def solve(self, batches: Sequence[bytes]) -> list[Verdicts]:
        try:
            solved: list[Verdicts] = []
            while len(solved) < len(batches):
                solved += self._solve_on(self._wait_for_workers(), batches[len(solved) :])
            return solved
        except OpreplayError:
            raise
        except Exception as error:
            raise CheckFailed(f"the Dask cluster failed: {type(error).__name__}") from None

    def count_solved(self) -> int:
        """Workers do not report it. The scheduler's dashboard shows their batches."""
        return 0

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.run(release, self._shipment.name, on_error="ignore")
        self._client.close()

    def _workers(self) -> set[str]:
        """Tasks reach a worker on its link to the scheduler, and results leave from its own address."""
        present = set(self._client.nthreads())
        if new := sorted(present - self._checked):
            for worker in new:
                _require_private(worker, "a worker")
            for worker, address in self._client.run(
                scheduler_address, workers=new, on_error="ignore"
            ).items():
                _require_private(address, f"where the worker {worker} reaches the scheduler")
                self._checked.add(worker)
        return present & self._checked

    def _wait_for_workers(self) -> set[str]:
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while not (workers := self._workers()):
            if time.monotonic() > deadline:
                raise CheckFailed("the Dask cluster has no workers")
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return workers

    def _solve_on(self, workers: set[str], batches: Sequence[bytes]) -> list[Verdicts]:
        """Returns early, with the first few results, if the workers that it depends on are all lost."""
        options = {"workers": sorted(workers), "pure": False}
        if not self._shippers & workers:
            # A task, not scattered data, so that the scheduler can make it again when a worker is lost.
            self._shipped, self._shippers = self._client.submit(self._shipment.itself, **options), workers
        futures = [
            self._client.submit(solve_batch, self._shipped, HiddenFootprints(batch), **options)
            for batch in batches
        ]
        solved: list[Verdicts] = []
        while len(solved) < len(futures):
            try:
                solved.append(futures[len(solved)].result(timeout=_SECONDS_BETWEEN_LOOKS))
            except TimeoutError:
                if not self._shippers & workers & self._workers():
                    self._shippers = set()
                    self._client.cancel(futures[len(solved) :])
                    break
        return solved
