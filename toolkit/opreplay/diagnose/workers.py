"""Shares items out among threads, each of which keeps its own helper processes."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")


def share_out(items: Sequence[Item], jobs: int, work: Callable[[Iterator[Item]], None]) -> None:
    """Runs `work` in up to `jobs` threads, and gives each item to one of them. Raises the first error.

    The threads are daemons, unlike an executor's, so Ctrl-C does not wait for a slow oracle.
    """
    waiting = deque(items)
    endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def take() -> Iterator[Item]:
        while True:
            try:
                yield waiting.popleft()
            except IndexError:
                return

    def run() -> None:
        try:
            work(take())
        except BaseException as error:
            waiting.clear()
            endings.put(error)
        else:
            endings.put(None)

    threads = min(jobs, len(items))
    for _ in range(threads):
        threading.Thread(target=run, daemon=True).start()
    try:
        errors = [error for error in (endings.get() for _ in range(threads)) if error]
    finally:
        waiting.clear()
    if errors:
        raise errors[0]
