"""Says how far a long job is: with a bar on a terminal, and otherwise with a line now and then."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator

from opreplay_runtime.errors import BadInput
from opreplay_runtime.terminal import console, count, printable

Advance = Callable[[int, int], None]
"""Takes how much is done, and how much there is in all."""

_VARIABLE, _FIRST_PAUSE = "OPREPLAY_PROGRESS_SECONDS", 10
# The pauses grow to this many times the first, so that a night's run does not flood its log.
_LONGEST_PAUSE = 6
_SECONDS_BETWEEN_REDRAWS = 0.1


class Meter:
    """How far a job is. Any thread may tell it. It holds only counts, so no secret can reach a log."""

    def __init__(self, stage: str = "starting") -> None:
        self.state = (stage, 0, 0, "")
        """The stage, how much of it is done, its total or else 0, and what is counted."""
        self.footprints_solved: Callable[[], int] = lambda: 0
        """Calls are done a chunk at a time, so while their paths are hard only this count moves."""

    def stage(self, name: str, unit: str = "") -> Advance:
        """The stage is shown from the first time that it advances."""

        def advance(done: int, total: int) -> None:
            self.state = (name, done, total, unit)

        return advance

    def __str__(self) -> str:
        name, done, total, unit = self.state
        amount = count(total, unit) if unit else f"{total:,}"
        line = f"{name}: {done:,} of {amount}" if total else name
        solved = self.footprints_solved()
        return f"{line}, {count(solved, 'footprint')} solved" if solved else line


@contextlib.contextmanager
def shown(meter: Meter) -> Iterator[Meter]:
    """Shows the meter on standard error while the block runs."""
    with _as_bar(meter) if sys.stderr.isatty() else shown_as_lines(meter):
        yield meter


def shown_as_lines(meter: Meter, prefix: str = "") -> contextlib.AbstractContextManager[None]:
    """The lines come by the clock, also while nothing advances. A short job prints none."""
    first, started = _first_pause(), time.monotonic()

    def tell() -> float:
        seconds = time.monotonic() - started
        # A reader that has gone must not end the job, and one write keeps the lines of two jobs apart.
        with contextlib.suppress(OSError):
            sys.stderr.write(printable(f"{prefix}{meter}, after {seconds:,.0f} s") + "\n")
        return min(max(first, seconds / 2), _LONGEST_PAUSE * first)

    return _repeating(tell, first)


@contextlib.contextmanager
def _as_bar(meter: Meter) -> Iterator[None]:
    from rich.progress import Progress

    with Progress(console=console(stderr=True), transient=True) as bar:
        task = bar.add_task(str(meter), total=None)

        def redraw() -> float:
            _, done, total, _ = meter.state
            bar.update(task, description=str(meter), completed=done, total=total or None)
            return _SECONDS_BETWEEN_REDRAWS

        with _repeating(redraw, _SECONDS_BETWEEN_REDRAWS):
            yield


@contextlib.contextmanager
def _repeating(action: Callable[[], float], first_pause: float) -> Iterator[None]:
    """The action returns how many seconds to pause before its next turn."""
    ended = threading.Event()

    def repeat() -> None:
        pause = first_pause
        while not ended.wait(pause):
            pause = action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _first_pause() -> float:
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(os.environ.get(_VARIABLE) or _FIRST_PAUSE)) <= 86_400:
            return seconds
    raise BadInput(f"{_VARIABLE} must be a number of seconds, above 0 and up to a day", f"unset {_VARIABLE}")


@contextlib.contextmanager
def progress(description: str) -> Iterator[Advance]:
    """For a job of one stage."""
    with shown(Meter(description)) as meter:
        yield meter.stage(description)
