"""Accepts connections, gives each a process of its own, and keeps their number within limits.

Logins have places of their own. So strangers take no session's place, and a full proxy still cancels queries.
"""

import contextlib
import functools
import gc
import os
import select
import signal
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NoReturn

from opreplay_runtime.confinement import die_with_parent
from opreplay_runtime.errors import in_words
from opreplay_runtime.terminal import say

Serve = Callable[[socket.socket, Callable[[], bool]], None]
"""Takes a connection, and a function to call after its login, which says whether there is room for it."""

MOST_LOGINS = 64
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# When all places are taken, a login that has taken this long makes room for the next.
_GRACE_SECONDS = 2
_PAUSE_SECONDS = 0.1
_YES, _NO = b"y", b"n"


@dataclass
class _Child:
    pid: int
    line: socket.socket
    """On this it asks for a session's place. It closes when the child ends."""
    origin: str
    started: float
    has_session: bool = False


class Listener:
    def __init__(self, listening: socket.socket, serve: Serve, most_sessions: int) -> None:
        self._listening, self._serve, self._most_sessions = listening, serve, most_sessions
        self._children: dict[int, _Child] = {}
        """By the descriptors of their lines."""

    def run(self) -> NoReturn:
        """Until a signal's handler raises. The children end with it."""
        self._listening.setblocking(False)
        # Otherwise each child's first collection would copy every page that it shares with us.
        gc.freeze()
        try:
            while True:
                self._step()
        finally:
            with _undisturbed():
                for child in list(self._children.values()):
                    self._end(child)

    def _step(self) -> None:
        logins = [child for child in self._children.values() if not child.has_session]
        is_full = len(logins) >= MOST_LOGINS
        idler = _idler(logins) if is_full else None
        waiting = select.poll()
        for descriptor in self._children:
            waiting.register(descriptor, select.POLLIN)
        if idler or not is_full:
            waiting.register(self._listening, select.POLLIN)
        ready = [descriptor for descriptor, _ in waiting.poll(_PAUSE_SECONDS * 1000 if is_full else None)]
        with _undisturbed():
            if heard := [self._children[each] for each in ready if each in self._children]:
                for child in heard:
                    self._hear(child)
            elif ready:
                if idler:
                    self._end(idler)
                self._accept()

    def _hear(self, child: _Child) -> None:
        with contextlib.suppress(OSError):
            if child.line.recv(1):
                sessions = sum(each.has_session for each in self._children.values())
                child.has_session = sessions < self._most_sessions
                child.line.send(_YES if child.has_session else _NO)
                return
        self._end(child)

    def _end(self, child: _Child) -> None:
        del self._children[child.line.fileno()]
        os.kill(child.pid, signal.SIGKILL)
        os.waitpid(child.pid, 0)
        child.line.close()

    def _accept(self) -> None:
        try:
            accepted, origin = self._listening.accept()
            with accepted:
                self._fork(accepted, origin[0] if isinstance(origin, tuple) else "")
        except (BlockingIOError, ConnectionError):
            pass
        except OSError as error:
            # Such as too many files or processes, which passes when a connection ends.
            say(f"warning: cannot take a connection: {in_words(error)}")
            time.sleep(_PAUSE_SECONDS)

    def _fork(self, accepted: socket.socket, origin: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            parent, pid = os.getpid(), os.fork()
            if pid == 0:
                try:
                    ours.close()
                    self._become_child(parent)
                    self._serve(accepted, functools.partial(_has_room, theirs))
                finally:
                    os._exit(0)
        self._children[ours.fileno()] = _Child(pid, ours, origin, time.monotonic())

    def _become_child(self, parent: int) -> None:
        die_with_parent()
        if os.getppid() != parent:
            os._exit(0)
        self._listening.close()
        for sibling in self._children.values():
            sibling.line.close()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def _has_room(line: socket.socket) -> bool:
    line.send(b"?")
    return line.recv(1) == _YES


def _idler(logins: list[_Child]) -> _Child | None:
    """The oldest login from the address that has the most, if it has had its time."""
    ((busiest, _),) = Counter(login.origin for login in logins).most_common(1)
    oldest = next(login for login in logins if login.origin == busiest)
    return oldest if time.monotonic() - oldest.started > _GRACE_SECONDS else None


@contextlib.contextmanager
def _undisturbed() -> Iterator[None]:
    """A signal to stop waits until the list of children is right again."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
