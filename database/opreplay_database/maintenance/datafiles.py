"""Work in a data directory. Root does it where a less trusted user can write, so no link is followed."""

import errno
import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from opreplay_database.cluster import as_user
from opreplay_runtime.errors import BadInput

_CORE = re.compile(r"core([.-].+)?")
_NOT_CLONED = ("log", "postmaster.pid", "postmaster.opts", "current_logfiles")
_COPIED_AT_ONCE = 1 << 30
_LARGEST_SMALL_FILE = 1 << 20


class DataFile(NamedTuple):
    """Valid until the next one is taken."""

    name: PurePath
    """Relative to the data directory."""
    status: os.stat_result
    handle: Path
    """Leads to this very item, whatever is renamed meanwhile."""
    parent: int | None

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    @property
    def is_core(self) -> bool:
        return self.is_file and bool(_CORE.fullmatch(self.name.name))

    @property
    def proper_mode(self) -> int:
        return 0o700 if self.is_folder else 0o600


def walk(data: Path) -> Iterator[DataFile]:
    """A folder comes before what it holds, and is listed only after the caller has seen it."""
    return _walk(data, PurePath(), None)


def _walk(opened: PurePath, name: PurePath, parent: int | None) -> Iterator[DataFile]:
    try:
        # The data directory itself is in its owner's folder, and may be a link.
        descriptor = os.open(opened, os.O_PATH | (0 if parent is None else os.O_NOFOLLOW), dir_fd=parent)
    except FileNotFoundError:
        return
    try:
        item = DataFile(name, os.fstat(descriptor), Path(f"/proc/self/fd/{descriptor}"), parent)
        yield item
        if item.is_folder and os.access(item.handle, os.R_OK | os.X_OK):
            for child in sorted(each.name for each in item.handle.iterdir()):
                yield from _walk(PurePath(child), name / child, descriptor)
    finally:
        os.close(descriptor)


def give(path: Path | int, mode: int, user: str) -> None:
    if account := as_user(user):
        os.chown(path, account["user"], account["group"])
    os.chmod(path, mode)  # noqa: PTH101 - it may be a descriptor


def require_copyable(data: Path) -> None:
    for item in walk(data):
        if stat.S_ISLNK(item.status.st_mode):
            raise BadInput(
                f"cannot clone {data}: {item.name} is a link",
                "a clone needs every tablespace, and the write-ahead log, inside the data directory",
            )


def copy(data: Path, target: Path, user: str) -> None:
    """The server must be stopped. Its own log and its core files stay behind."""
    for item in walk(data):
        if item.is_core or (item.name.parts and item.name.parts[0] in _NOT_CLONED):
            continue
        if item.is_folder:
            (target / item.name).mkdir(0o700)
        elif item.is_file:
            _copy_file(item.handle, target / item.name)
        else:
            continue
        if item.name.parts:
            give(target / item.name, item.proper_mode, user)
    # Last, so that the user cannot enter it before.
    give(target, 0o700, user)


def _copy_file(source: Path, target: Path) -> None:
    """Where the file system can share blocks between files, nothing is copied."""
    with source.open("rb") as old, target.open("xb") as new:
        try:
            while os.copy_file_range(old.fileno(), new.fileno(), _COPIED_AT_ONCE):
                pass
            return
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.ENOSYS, errno.EINVAL, errno.EOPNOTSUPP, errno.EPERM):
                raise
    shutil.copyfile(source, target)


def read_text(path: Path) -> str:
    """A small file directly in a data directory, or nothing if it is missing."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return ""
    with os.fdopen(descriptor, "rb") as file:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1 or status.st_size > _LARGEST_SMALL_FILE:
            raise BadInput(f"{path} is not an ordinary file of at most 1 MiB")
        return os.fsdecode(file.read(_LARGEST_SMALL_FILE))
