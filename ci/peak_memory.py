"""Runs a command, and measures its time and the memory of all its processes together.

.venv/bin/python ci/peak_memory.py COMMAND...
"""

import contextlib
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

_SECONDS_BETWEEN_LOOKS = 0.1


class Usage(NamedTuple):
    seconds: float
    mebibytes: int
    """The largest sum of resident memory that was seen. Pages that processes share count for each."""


def _resident(pid: int) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def run_measured(command: Sequence[str | Path], *, quiet: bool = False) -> Usage:
    sums, ended, started = [0], threading.Event(), time.perf_counter()
    output = subprocess.DEVNULL if quiet else None
    with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as process:

        def watch() -> None:
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                sums.append(_resident(process.pid))

        threading.Thread(target=watch, daemon=True).start()
        said = process.communicate()[1]
        ended.set()
    if process.returncode:
        sys.exit(said)
    return Usage(time.perf_counter() - started, max(sums) >> 20)


if __name__ == "__main__":
    run = run_measured(sys.argv[1:])
    print(f"{run.seconds:.1f} s, {run.mebibytes} MiB")
