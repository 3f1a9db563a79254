"""Moves finished logs out of a cluster's spool. The first is LOG; q.log is followed by q.2.log, q.3.log..."""

import errno
import itertools
import os
import shutil
from pathlib import Path

from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.files import atomic_file


def require_destination(log: Path) -> None:
    if log.is_dir() or not log.parent.is_dir() or not os.access(log.parent, os.W_OK):
        raise BadInput(f"cannot record into {log}", "name a file in a folder that you can write")


class Publisher:
    def __init__(self, cluster: Path) -> None:
        self._spool = cluster / "spool"
        # It outlasts the keeper, as an unfinished log does.
        self._memory = cluster / "destination"

    def aim(self, log: Path) -> None:
        require_destination(log)
        with atomic_file(self._memory) as file:
            file.write(os.fsencode(log))

    def next_name(self) -> Path:
        """No file is ever replaced."""
        log = Path(os.fsdecode(self._memory.read_bytes()))
        later = (log.with_name(f"{log.stem}.{number}{log.suffix}") for number in itertools.count(2))
        return next(name for name in itertools.chain([log], later) if not os.path.lexists(name))

    def publish(self) -> list[Path]:
        published = []
        for finished in sorted(self._spool.glob("finished-*")):
            try:
                published.append(self.next_name())
                _move(finished, published[-1])
            except (OSError, BadInput) as error:
                raise CheckFailed(
                    f"cannot publish {finished}: {error}", "the log stays there until it can be"
                ) from None
        return published


def _move(source: Path, target: Path) -> None:
    os.chown(source, os.geteuid(), os.getegid(), follow_symlinks=False)
    source.chmod(0o644)
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with source.open("rb") as old, atomic_file(target) as new:
            os.fchmod(new.fileno(), 0o644)
            shutil.copyfileobj(old, new)
        source.unlink()
