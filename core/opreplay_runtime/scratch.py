"""Temporary files and folders that a later run removes, if the run that made them was killed.

Each has a name of one form, such as `.out.3fa2c07b19de.opreplay-tmp`, and its maker holds a lock on it. The
kernel drops a lock however its holder ends, so one that can be locked is a leftover. Whoever makes a new one
first removes the leftovers in the same folder.
"""

import contextlib
import fcntl
import os
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from opreplay_runtime.errors import BadInput, room_hint

_NAME = re.compile(r".*\.[0-9a-f]{12}\.opreplay-tmp", re.DOTALL)
# A file's name has at most 255 bytes, and a character at most four.
_LONGEST_STEM = 56


def temporary_folder() -> Path:
    """The system's. Raises BadInput, with the cause, if none can be written to."""
    with contextlib.suppress(FileNotFoundError):
        return Path(tempfile.gettempdir())
    # Python has tried several folders and kept none of the errors, so the first is tried again.
    folder = Path(os.environ.get("TMPDIR") or "/tmp")
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        cause = f"cannot write in the temporary folder, {folder}: {error.strerror}"
        raise BadInput(cause, room_hint(error, "set TMPDIR to a folder with room")) from None
    return folder


@contextlib.contextmanager
def scratch_folder(purpose: str, parent: Path | None = None) -> Iterator[Path]:
    """A private folder in `parent`, or else in the system's temporary folder."""
    with _held(parent or temporary_folder(), purpose, _make_folder) as (folder, _):
        yield folder


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An unused name on the file system of `path`. What is made under it can be renamed to `path`."""
    with scratch_folder(f".{path.name}", path.parent) as folder:
        yield folder / path.name


def draft_file(path: Path, mode: int) -> contextlib.AbstractContextManager[tuple[Path, int]]:
    """A hidden file beside `path` and its descriptor. It is removed in the end, unless it was renamed."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    return _held(path.parent, f".{path.name}", lambda name: os.open(name, flags, mode))


def remove_leftovers(folder: Path) -> None:
    """Spares what a living process holds, and what belongs to another user."""
    try:
        names = [name for name in os.listdir(folder) if _NAME.fullmatch(name)]  # noqa: PTH208
    except OSError:
        return
    for name in names:
        with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
            descriptor = os.open(folder / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            cleanup.callback(os.close, descriptor)
            if os.fstat(descriptor).st_uid == os.geteuid():
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
                _remove(folder / name)


@contextlib.contextmanager
def _held(folder: Path, stem: str, make: Callable[[Path], int]) -> Iterator[tuple[Path, int]]:
    remove_leftovers(folder)
    while True:
        path = folder / f"{stem[:_LONGEST_STEM]}.{secrets.token_hex(6)}.opreplay-tmp"
        with contextlib.ExitStack() as cleanup:
            try:
                descriptor = make(path)
            except _TakenForLeftover:
                continue
            cleanup.callback(os.close, descriptor)
            cleanup.callback(_remove, path)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Until it was locked, another run could take it for a leftover.
            if path.exists():
                yield path, descriptor
                return


class _TakenForLeftover(Exception):
    pass


def _make_folder(path: Path) -> int:
    path.mkdir(0o700)
    try:
        return os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        raise _TakenForLeftover from None


def _remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(path.lstat().st_mode):
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()
