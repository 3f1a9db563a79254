"""Watching the processes of a command."""

import contextlib
import time

import psutil


def wait_until(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def freeze_child(command, name):
    """Suspends the command's first child of that name, as if its work took for ever."""

    def find():
        assert command.poll() is None
        with contextlib.suppress(psutil.NoSuchProcess):
            return [child for child in psutil.Process(command.pid).children() if child.name() == name]
        return []

    child = wait_until(find)[0]
    child.suspend()
    return child
