"""What runs on a Dask worker, which must have the same opreplay installed."""

import secrets
import shutil
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import MANIFEST, Pack
from opreplay_solver.settings import SolverSettings
from opreplay_solver.worker import SolverWorker, Verdicts


@dataclass(frozen=True, repr=False)
class HiddenFootprints:
    """Keeps footprints out of Dask's logs and dashboard, which show the arguments of tasks."""

    footprints: bytes


@dataclass(frozen=True, repr=False)
class Shipment:
    name: str
    context: bytes
    packs: tuple[dict[str, bytes], ...]
    """The files of the pack, and of the reference if there is one."""
    seed: int
    search: bool
    with_klee: bool
    effort: float

    @classmethod
    def of(cls, settings: SolverSettings) -> Self:
        packs = tuple(
            {name: (pack.folder / name).read_bytes() for name in (MANIFEST, *pack.manifest["files"])}
            for pack in (settings.pack, settings.reference)
            if pack
        )
        return cls(
            secrets.token_hex(8),
            settings.context(),
            packs,
            settings.seed,
            settings.search,
            bool(settings.klee),
            settings.effort,
        )

    def itself(self) -> Self:
        return self


@dataclass
class _Unpacked:
    folder: Path
    settings: SolverSettings
    workers: dict[int, SolverWorker] = field(default_factory=dict)
    """By thread."""


# A client that is killed never releases its shipment, so only the latest few are kept.
_MOST_SHIPMENTS = 4
_lock = threading.RLock()
_unpacked: dict[str, _Unpacked] = {}


def solve_batch(shipment: Shipment, batch: HiddenFootprints) -> Verdicts:
    with _lock:
        unpacked = _unpacked.pop(shipment.name) if shipment.name in _unpacked else _unpack(shipment)
        _unpacked[shipment.name] = unpacked
        for name in list(_unpacked)[:-_MOST_SHIPMENTS]:
            release(name)
        worker = unpacked.workers.setdefault(threading.get_ident(), SolverWorker(unpacked.settings))
    return worker.solve(batch.footprints)


def release(name: str) -> None:
    with _lock:
        unpacked = _unpacked.pop(name, None)
    if unpacked:
        for worker in unpacked.workers.values():
            worker.close()
        shutil.rmtree(unpacked.folder, ignore_errors=True)


def _unpack(shipment: Shipment) -> _Unpacked:
    from distributed import get_worker

    from opreplay_engines.klee import klee_for

    folder = Path(tempfile.mkdtemp(prefix="opreplay-", dir=get_worker().local_directory))
    packs = []
    for number, files in enumerate(shipment.packs):
        for name, content in files.items():
            path = folder / str(number) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        packs.append(Pack.open(folder / str(number)))
    klee = klee_for(packs) if shipment.with_klee else None
    reference = packs[1] if packs[1:] else None
    settings = SolverSettings(packs[0], reference, shipment.seed, shipment.search, klee, shipment.effort)
    if settings.context() != shipment.context:
        shutil.rmtree(folder)
        raise BadInput(
            "a worker has another build of opreplay, Z3, Bitwuzla or KLEE, so its stand-ins would differ",
            "install the same wheels on every machine, and give each the same OPREPLAY_KLEE_SECONDS if any",
        )
    return _Unpacked(folder, settings)


def scheduler_address(dask_worker: Any) -> str:
    """Where this worker reaches the scheduler. Dask fills in an argument of that name."""
    return str(dask_worker.scheduler.address)
