"""Errors for the user: a cause, a next step and an exit status. None ever quotes a secret."""

import errno
import os
import traceback
from collections.abc import Iterable
from difflib import get_close_matches

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class OpreplayError(Exception):
    status = 1

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(cause, hint)
        self.cause = cause
        self.hint = hint

    def __str__(self) -> str:
        return self.cause


class CheckFailed(OpreplayError):
    """A log does not verify, a replay diverges, a query fails."""


class BadInput(OpreplayError):
    """Wrong usage, or a file that cannot be understood."""

    status = 2


class CallsWithheld(OpreplayError):
    """Calls were withheld under `strict`, and nothing was written."""

    status = 3


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint that names the closest choice, or nothing."""
    close = get_close_matches(word.lower(), list(choices), n=1)
    return f'did you mean "{close[0]}"?' if close else ""


def require_format(name: object, found: int, newest: int) -> None:
    if not 1 <= found <= newest:
        raise BadInput(f"{name} is format {found}; this build reads up to {newest}", "upgrade opreplay")


def room_hint(error: OSError, usual: str) -> str:
    """No free space helps a process whose files may not grow."""
    return "raise the limit on a file's size; see `ulimit -f`" if error.errno == errno.EFBIG else usual


def in_words(error: OpreplayError | OSError) -> str:
    """The cause, with the name of the file that the system refused."""
    if isinstance(error, OpreplayError):
        return error.cause
    reason = error.strerror or str(error)
    if isinstance(error.filename, str | bytes | os.PathLike):
        return f"{os.fsdecode(error.filename)}: {reason}"
    return reason


def place_of(error: Exception) -> str:
    """Its kind and where it was raised, for an error whose own message may quote a secret."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {frame.filename.rpartition(os.sep)[2]}:{frame.lineno}"
