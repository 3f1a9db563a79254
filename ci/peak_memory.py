"""Runs a command, and measures its time and the memory of all its processes together.

.venv/bin/python ci/peak_memory.py COMMAND...
"""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_SECONDS_BETWEEN_LOOKS = 0.1


class Run(NamedTuple):
    seconds: float
    mebibytes: int
    """The largest sum of resident memory that was seen. Pages that processes share count for each."""


def _resident(pid: int) -> int:
    with contextlib.suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(_resident(int(child)) for child in children.split())
    return 0


def run_measured(command: Sequence[str | Path]) -> Run:
    sums, ended, started = [0], threading.Event(), time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:

        def watch() -> None:
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                sums.append(_resident(process.pid))

        threading.Thread(target=watch, daemon=True).start()
        said = process.communicate()[1]
        ended.set()
    if process.returncode:
        sys.exit(said)
    return Run(time.perf_counter() - started, max(sums) >> 20)


if __name__ == "__main__":
    run = run_measured(sys.argv[1:])
    print(f"{run.seconds:.1f} s, {run.mebibytes} MiB")
