"""Writing files so that none is ever half-written under its final name, and taking turns at it."""

import codecs
import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from opreplay_runtime.errors import NO_ROOM, BadInput
from opreplay_runtime.scratch import draft_file

PRIVATE = 0o600

# How the files begin that cannot be made again: see docs/formats.md.
_SECRET_KEY, _LOG = b"opreplay-secret-key-", b"OPRLOG\r\n"


def spare_inputs(out: Path, *inputs: Path) -> None:
    """Refuses an output that is one of the files from which it is made, under whatever name."""
    for given in inputs:
        if out.exists() and given.exists() and out.samefile(given):
            raise BadInput(f"the output would replace {given}", "choose another name")


def check_writable(path: Path) -> None:
    """Refuses now what `atomic_file` would refuse only after the work has been done."""
    if not path.parent.is_dir():
        raise BadInput(f"cannot write {path}: there is no folder {path.parent}")
    _check_replaceable(path, is_log=False)


def _check_replaceable(path: Path, is_log: bool) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise BadInput(f"cannot write {path}: it exists and is not a regular file")
    with contextlib.suppress(PermissionError), path.open("rb") as file:
        start = file.read(64).removeprefix(codecs.BOM_UTF8).lstrip()
        if start.startswith(_SECRET_KEY) or (start.startswith(_LOG) and not is_log):
            what = "an authenticated log" if start.startswith(_LOG) else "a secret key"
            raise BadInput(f"the output would replace {path}, which is {what}", "choose another name")


@contextlib.contextmanager
def atomic_file(path: Path, mode: int = 0o666, *, is_log: bool = False) -> Iterator[BinaryIO]:
    """The file appears under its name only if the block ends without an exception.

    It never takes the place of a secret key; nor of an authenticated log, unless it `is_log` itself.
    """
    _check_replaceable(path, is_log)
    with contextlib.ExitStack() as cleanup:
        try:
            temporary, descriptor = cleanup.enter_context(draft_file(path, mode))
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None
        with naming_if_full(path):
            with os.fdopen(descriptor, "wb", closefd=False) as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            temporary.replace(path)


@contextlib.contextmanager
def naming_if_full(path: Path) -> Iterator[None]:
    """For a block that writes to `path`. When a write finds no room, the system's error names no file."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            error.filename = error.filename or str(path)
        raise


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits until no other process holds `path`: a folder, or a lock file, which is made if it is missing.

    Whoever can read a folder can hold it for ever, so in a shared one use a file, which is private.
    """
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY | os.O_CREAT, PRIVATE)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def cache_home() -> Path:
    """The default folder for cached builds and stand-ins."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opreplay"
