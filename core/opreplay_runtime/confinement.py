"""Limits that a process which may see a secret puts on itself. The programs that it starts inherit them."""

import ctypes
import resource
import signal
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE = 1, 4
# Linux ignores a limit of 0 where it pipes dumps to a program. A limit of 1 stops both kinds of dump.
_NO_CORE = 1
_libc = ctypes.CDLL(None)


def forbid_core_dumps() -> None:
    """Also keeps the user's other processes from reading this one's memory."""
    # Starting a program undoes the prctl, so the filter and the limit are for those.
    Path("/proc/self/coredump_filter").write_text("0")
    _lower(resource.RLIMIT_CORE, _NO_CORE)
    _libc.prctl(_PR_SET_DUMPABLE, 0)


def limit_memory(size: int) -> None:
    """Beyond `size` bytes, an allocation fails."""
    _lower(resource.RLIMIT_DATA, size)


def die_with_parent(by: signal.Signals = signal.SIGKILL) -> None:
    """The signal comes when the thread that started this process ends."""
    _libc.prctl(_PR_SET_PDEATHSIG, by)


def _lower(kind: int, limit: int) -> None:
    _, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (limit if hard == resource.RLIM_INFINITY else min(limit, hard), hard))
