"""Works through jobs one at a time, but lets the next ones overtake a job that takes long."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from queue import Empty, SimpleQueue
from typing import TypeVar

from opreplay_runtime.children import stopping_children

Job = TypeVar("Job")
Done = TypeVar("Done")

SECONDS_BEFORE_OVERTAKING = 5.0
# Each job has its own tracers and solvers, so this bounds the memory.
MOST_AT_ONCE = 4
# A job stops as soon as it notices that its processes are gone, unless it waits for another machine.
_SECONDS_TO_STOP = 2


def overtaking(jobs: Sequence[Job], work: Callable[[Job], Done]) -> Generator[Done, None, None]:
    """The results, as they come. An exception from `work`, or closing the iterator, stops all jobs."""
    waiting = deque(jobs)
    running: list[threading.Thread] = []
    endings: SimpleQueue[tuple[threading.Thread, Done | BaseException]] = SimpleQueue()

    def run(job: Job) -> None:
        try:
            endings.put((threading.current_thread(), work(job)))
        except BaseException as error:
            endings.put((threading.current_thread(), error))

    try:
        while waiting or running:
            if waiting and len(running) < MOST_AT_ONCE:
                running.append(threading.Thread(target=run, args=[waiting.popleft()], daemon=True))
                running[-1].start()
            with contextlib.suppress(Empty):
                thread, ending = endings.get(timeout=SECONDS_BEFORE_OVERTAKING)
                running.remove(thread)
                if isinstance(ending, BaseException):
                    raise ending
                yield ending
    finally:
        if running:
            with stopping_children():
                for thread in running:
                    thread.join(_SECONDS_TO_STOP)
