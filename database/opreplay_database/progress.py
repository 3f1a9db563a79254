"""Progress of long jobs: a bar on a terminal, and otherwise a line now and then, for a job's log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from opreplay_runtime.progress import progress
from opreplay_runtime.terminal import printable, say

_SECONDS_BETWEEN_LINES = 5
_SECONDS_BETWEEN_BARS = 0.1


@contextlib.contextmanager
def meter(job: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds to the amount done. The total may be an estimate."""
    say(f"{job} ...")
    on_terminal = sys.stderr.isatty()
    pause = _SECONDS_BETWEEN_BARS if on_terminal else _SECONDS_BETWEEN_LINES
    done, shown = 0, time.monotonic()
    # The bar would take square brackets in a table's name for markup.
    bar = progress(printable(job).replace("[", "("))
    with bar if on_terminal else contextlib.nullcontext(lambda done, total: None) as update:

        def advance(amount: int) -> None:
            nonlocal done, shown
            done += amount
            if time.monotonic() - shown < pause:
                return
            shown = time.monotonic()
            update(done, max(done, total))
            if not on_terminal:
                say(f"{job}: {done:,} {unit}" + (f" of about {total:,}" if total >= done else ""))

        yield advance
