"""Solves on a Dask cluster. Its workers get the packs and footprints, never a key or a plaintext.

A footprint can imply a secret, so workers must be the owner's, and are reached by TLS or loopback.
"""

import contextlib
import ipaddress
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError
from opreplay_solver.remote_worker import HiddenFootprints, Shipment, release, solve_batch
from opreplay_solver.settings import SolverSettings
from opreplay_solver.worker import Verdicts

_SECONDS_TO_CONNECT, _SECONDS_WITHOUT_WORKERS = 30, 300


@dataclass(frozen=True)
class Scheduler:
    address: str
    tls_ca_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.address if "://" in self.address else f"tcp://{self.address}")
        except ValueError:
            raise BadInput(f"{self.address} is not an address such as tls://solvers.internal:8786") from None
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


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class DaskPool:
    def __init__(self, client: Any, settings: SolverSettings) -> None:
        self._client = client
        self.size = max(1, sum(client.nthreads().values()))
        shipment = Shipment.of(settings)
        self._name = shipment.name
        # A task, not scattered data, so that the scheduler can make it again when a worker is lost.
        self._shipment = client.submit(shipment.itself, pure=False)

    def solve(self, batches: Sequence[bytes]) -> list[Verdicts]:
        try:
            futures = [
                self._client.submit(solve_batch, self._shipment, HiddenFootprints(batch), pure=False)
                for batch in batches
            ]
            return [self._wait_for(future) for future in futures]
        except OpreplayError:
            raise
        except Exception as error:
            raise CheckFailed(f"the Dask cluster failed: {type(error).__name__}") from None

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.run(release, self._name, on_error="ignore")
        self._client.close()

    def _wait_for(self, future: Any) -> Verdicts:
        while True:
            try:
                verdicts: Verdicts = future.result(timeout=_SECONDS_WITHOUT_WORKERS)
                return verdicts
            except TimeoutError:
                if not self._client.nthreads():
                    raise CheckFailed("the Dask cluster has no workers") from None
