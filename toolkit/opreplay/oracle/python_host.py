"""The program that hosts a Python oracle. It runs none of the owner's code itself.

It forks a worker (python_worker.py), which takes over the channel, and watches the worker's progress. If the
worker dies or hangs, the host names the call at fault in the worker's place, and forks the next. A fork is
much quicker than starting Python, which matters when a search makes an oracle crash on input after input.
"""

import contextlib
import os
import select
import signal
import sys
import time
from pathlib import Path
from typing import NamedTuple

from opreplay.oracle.programs import how_it_ended
from opreplay.oracle.python_worker import IDLE, LOADING, Channel, Progress, work
from opreplay_runtime.confinement import die_with_parent, forbid_core_dumps, limit_memory
from opreplay_runtime.messages.oracle_programs_pb2 import FileDescription, OracleFile, OracleReply, OracleStop

_MEMORY_LIMIT = 1 << 30
_LOOK_EVERY_MILLISECONDS = 10
# An oracle that has hung once is likely to hang on many inputs, so each hang divides the patience by this.
_IMPATIENCE = 4
# A file may well compile some C when it is loaded.
_SECONDS_TO_LOAD = 30
# Time for the file's own exit handlers, such as one that removes a temporary folder.
_SECONDS_TO_EXIT = 2
# In /proc/PID/stat, after the command's name: the CPU time of a process and of the children that it reaped.
_CPU_FIELDS = slice(11, 15)


class _Hang(NamedTuple):
    mark: tuple[int, int]
    waited_seconds: float


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return sum(map(int, fields[_CPU_FIELDS])) / os.sysconf("SC_CLK_TCK")


def _watch(worker: int, progress: Progress, file: OracleFile, channel: Channel) -> _Hang | None:
    """Returns when the worker hangs, or with None once it has died. Exits if the parent is gone."""
    death = os.pidfd_open(worker)
    events = select.poll()
    events.register(death, select.POLLIN)
    events.register(channel.input, select.POLLHUP)
    mark, cpu_then, wall_then = None, 0.0, 0.0
    try:
        while not (happened := dict(events.poll(_LOOK_EVERY_MILLISECONDS))):
            now = progress.mark
            if now[1] == IDLE:
                continue
            if now != mark:
                mark, cpu_then, wall_then = now, _cpu_seconds(worker), time.monotonic()
                continue
            cpu, wall = _cpu_seconds(worker) - cpu_then, time.monotonic() - wall_then
            if mark[1] == LOADING:
                if wall > _SECONDS_TO_LOAD:
                    return _Hang(mark, _SECONDS_TO_LOAD)
            elif cpu > file.cpu.seconds:
                return _Hang(mark, file.cpu.seconds)
            elif wall > file.wall.seconds:
                return _Hang(mark, file.wall.seconds)
        if channel.input.fileno() in happened:
            if progress.call == IDLE:
                select.select([death], [], [], _SECONDS_TO_EXIT)
            sys.exit()
        return None
    finally:
        os.close(death)


def _run_worker(file: OracleFile, channel: Channel) -> OracleStop | None:
    """Says why the worker stopped in the middle of a request, or returns None if it ended between two."""
    progress = Progress()
    worker = os.fork()
    if worker == 0:
        # In a group of its own, so that the programs that it starts can be ended with it.
        os.setpgid(0, 0)
        die_with_parent()
        limit_memory(_MEMORY_LIMIT)
        work(file, channel, progress)
        sys.exit()
    try:
        hang = _watch(worker, progress, file, channel)
    finally:
        os.kill(worker, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(worker, signal.SIGKILL)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    if progress.call == IDLE:
        return None
    how, waited = ("hung", hang.waited_seconds) if hang else (how_it_ended(exit_code), 0)
    if progress.call == LOADING:
        return OracleStop(call=0, waited_seconds=waited, how=f"{how} while it was being loaded")
    # A call that ended just as its time ran out leaves the next one running, which is not at fault.
    is_known = hang is None or hang.mark == progress.mark
    return OracleStop(call=progress.call if is_known else None, waited_seconds=waited, how=how)


def main() -> None:
    forbid_core_dumps()
    channel = Channel()
    file = channel.receive(OracleFile)
    if file is None:
        return
    if file.only_describe:
        if stop := _run_worker(file, channel):
            channel.send(FileDescription(fault=file.name + f" {stop.how}".encode()))
        return
    channel.send(FileDescription())
    while stop := _run_worker(file, channel):
        channel.send(OracleReply(stop=stop))
        if stop.waited_seconds:
            for patience in (file.cpu, file.wall):
                patience.seconds = max(patience.seconds / _IMPATIENCE, patience.least_seconds)


if __name__ == "__main__":
    main()
