"""Finds the failing calls of some logs, and adds them up by symptom."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from opreplay.diagnose.scanner import Place, ScanJob, Scanner
from opreplay.diagnose.workers import share_out
from opreplay.oracle import Purpose
from opreplay_enclave.log import Chunk, Log
from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.scan_pb2 import ScannedChunk, SymptomInChunk
from opreplay_runtime.messages.symptom_pb2 import Symptom

if TYPE_CHECKING:
    from opreplay.oracle.opening import Oracles


@dataclass
class SymptomCalls:
    """The real calls that have one symptom. It holds none of their values."""

    symptom: Symptom
    calls: int = 0
    places: list[Place] = field(default_factory=list)
    statements: Counter[str] = field(default_factory=Counter)
    columns: set[tuple[bytes, ...]] = field(default_factory=set)

    def add(self, log: Log, chunk: Chunk, found: SymptomInChunk) -> None:
        self.calls += found.calls
        self.places.append(Place(log, chunk, found.which))
        self.columns.update(tuple(each.labels) for each in found.columns)
        for statement in found.statements:
            self.statements[_without_constants(statement.text)] += statement.calls


@dataclass
class Findings:
    calls: Counter[str] = field(default_factory=Counter)
    unjudged: Counter[str] = field(default_factory=Counter)
    not_run: Counter[str] = field(default_factory=Counter)
    """These three count calls by operator."""
    troubles: Counter[str] = field(default_factory=Counter)
    """How the oracles failed, and on how many calls."""
    _symptoms: dict[tuple[str, int, int, int], SymptomCalls] = field(default_factory=dict)

    @property
    def symptoms(self) -> list[SymptomCalls]:
        """In an order that does not depend on the calls."""
        return [self._symptoms[key] for key in sorted(self._symptoms)]

    def add(self, log: Log, chunk: Chunk, scanned: ScannedChunk) -> None:
        for counts in scanned.operators:
            self.calls[counts.op] += counts.calls
            self.not_run[counts.op] += counts.not_run
            self.unjudged[counts.op] += counts.calls - counts.judged - counts.not_run
        for found in scanned.symptoms:
            symptom = Symptom.FromString(found.symptom.SerializeToString())  # A copy lets the reply be freed.
            key = (symptom.op, symptom.kind, symptom.code, symptom.site)
            self._symptoms.setdefault(key, SymptomCalls(symptom)).add(log, chunk, found)
            if symptom.kind == Symptom.FAULT:
                self.unjudged[symptom.op] -= found.calls


def scan(
    logs: Sequence[Log], job: ScanJob, oracles: Oracles, progress: Callable[[int, int], None]
) -> Findings:
    chunks = [(log, chunk) for log in logs for chunk in log.chunks if job.settings.selection.may_have(chunk)]
    findings, lock = Findings(), threading.Lock()
    done, total = 0, sum(chunk.calls for _, chunk in chunks)
    progress(done, total)

    def work(share: Iterator[tuple[Log, Chunk]]) -> None:
        nonlocal done
        with contextlib.closing(Scanner(job)) as scanner, oracles.judge(Purpose.REAL_CALLS) as judge:
            for log, chunk in share:
                scanned = scanner.scan(log, chunk, judge)
                with lock:
                    findings.add(log, chunk, scanned)
                    done += chunk.calls
                    progress(done, total)
            with lock:
                findings.troubles.update({str(trouble): calls for trouble, calls in judge.troubles.items()})

    share_out(chunks, job.settings.jobs, work)
    for each in findings.symptoms:
        each.places.sort(key=lambda place: (logs.index(place.log), place.chunk.number))
    return findings


@functools.lru_cache(maxsize=256)
def _without_constants(statement: bytes) -> str:
    # The SQL parser takes a while to load, and a scan that finds nothing does without it.
    from opreplay_database.statements import without_constants

    return without_constants(to_text(statement))
