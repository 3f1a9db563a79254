"""Shares a log's chunks out among tracers."""

import contextlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from opreplay.anonymize.checkpoints import Checkpoints, load_finished, save_finished
from opreplay.anonymize.tracer import Tracer, TracingJob, place_of
from opreplay_enclave.log import Chunk, Log
from opreplay_runtime.messages.figures_pb2 import AloneCounts
from opreplay_runtime.messages.tracer_pb2 import FinishedChunk
from opreplay_runtime.program import ProgramDied

# Only a few chunks run ahead of the one that is written next, so memory does not grow with the log.
_CHUNKS_AHEAD_FOR_EACH_TRACER = 4


class TracerTeam:
    def __init__(self, job: TracingJob, log: Log, checkpoints: Checkpoints | None) -> None:
        self._log, self._checkpoints = log, checkpoints
        self._tracers = [Tracer(job) for _ in range(job.settings.jobs)]
        self._idle: SimpleQueue[Tracer] = SimpleQueue()
        for tracer in self._tracers:
            self._idle.put(tracer)
        self._threads = ThreadPoolExecutor(len(self._tracers))
        self._finished = False

    def anonymize(self, chunks: list[Chunk]) -> Iterator[FinishedChunk]:
        """In the order of the chunks."""
        ahead: deque[Future[FinishedChunk]] = deque()
        for chunk in chunks:
            ahead.append(self._threads.submit(self._finish, chunk))
            if len(ahead) > _CHUNKS_AHEAD_FOR_EACH_TRACER * len(self._tracers):
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

    def count_alone(self) -> AloneCounts:
        """The last step, once all chunks are anonymized."""
        counts = None
        # One death may be the machine's doing. Sharing a sample twice does no harm.
        with contextlib.suppress(ProgramDied):
            counts = self._count_alone()
        if counts is None:
            counts = self._count_alone()
        self._finished = True
        return counts

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for tracer in self._tracers:
            tracer.close(wait=self._finished)

    def _count_alone(self) -> AloneCounts:
        used = [tracer for tracer in self._tracers if tracer.has_samples]
        if not used:
            return AloneCounts()
        first, *others = used
        for other in others:
            first.add_samples(other.share_samples())
        return first.count_alone()

    def _finish(self, chunk: Chunk) -> FinishedChunk:
        saved = load_finished(self._checkpoints, chunk) if self._checkpoints is not None else None
        place = place_of(self._log, chunk)
        tracer = self._idle.get()
        try:
            if saved is not None:
                tracer.sample(place, saved)
                return saved
            finished = tracer.anonymize(place)
        finally:
            self._idle.put(tracer)
        if self._checkpoints is not None:
            save_finished(self._checkpoints, chunk, finished)
        return finished
