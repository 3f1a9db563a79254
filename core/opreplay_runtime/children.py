"""Child processes that end with this one, even if it is killed and they are busy.

A child inherits the reading end of a pipe, its lifeline, to which nothing is ever written. The kernel is
asked to send SIGKILL when the other end closes (see F_SETSIG in fcntl(2)). Unlike PR_SET_PDEATHSIG, this
needs no help from the child, reaches its whole process group, and does not fire when a mere thread ends.
"""

import contextlib
import fcntl
import os
import signal
import subprocess
import threading
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

_tied: "weakref.WeakSet[TiedProcess]" = weakref.WeakSet()
_tied_lock = threading.Lock()
_stopping = threading.Event()


class Stopped(BaseException):
    """The command is ending. Like KeyboardInterrupt, this is no failure of the work that it interrupts."""


class TiedProcess(subprocess.Popen[Any]):
    """It is killed when this process ends, or when nothing refers to it any more."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        """The options are those of Popen. With `process_group=0`, what the child starts is killed too."""
        watched, held = os.pipe()
        self.cut_lifeline = weakref.finalize(self, os.close, held)
        try:
            super().__init__(command, pass_fds=(*options.pop("pass_fds", ()), watched), **options)
            leads_group = options.get("process_group") == 0
            fcntl.fcntl(watched, fcntl.F_SETOWN, -self.pid if leads_group else self.pid)
            fcntl.fcntl(watched, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)
        finally:
            os.close(watched)
        with _tied_lock:
            _tied.add(self)
        if _stopping.is_set():
            self.cut_lifeline()


def run_child(command: Sequence[str | Path], **options: Any) -> subprocess.CompletedProcess[Any]:
    """Like `subprocess.run` with `capture_output` and without `check`. The child gets no input."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with TiedProcess(command, **streams, **options) as process:
        try:
            output, errors = process.communicate()
        finally:
            process.cut_lifeline()
    raise_if_stopping()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


@contextlib.contextmanager
def stopping_children() -> Iterator[None]:
    """Kills every tied child. Within the block, a thread that waits for one gets `Stopped`."""
    _stopping.set()
    try:
        with _tied_lock:
            for process in _tied:
                process.cut_lifeline()
        yield
    finally:
        _stopping.clear()


def raise_if_stopping() -> None:
    if _stopping.is_set():
        raise Stopped
