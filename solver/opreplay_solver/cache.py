"""Makes and prunes the cache of verdicts, which the tracer reads and writes (footprint/cache.cpp)."""

import contextlib
import sqlite3
from pathlib import Path

from opreplay_runtime.files import PRIVATE, locked

# The format is in the name, so versions of opreplay that share a folder do not meet.
FILE_NAME = "verdicts-1.sqlite"
DEFAULT_LIMIT = 1 << 30
# Pruning goes well below the limit, so that the next run need not prune again.
_SHARE_KEPT = 0.7
_SECONDS_TO_WAIT_FOR_LOCK = 60


def prepare_cache(folder: Path) -> Path:
    """The cache's file, readable by its owner alone. A damaged one is replaced."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / FILE_NAME
    with locked(folder):
        try:
            _create(path)
        except sqlite3.OperationalError as error:
            raise OSError(0, str(error), str(path)) from None
        except sqlite3.DatabaseError:
            discard_cache(path)
            _create(path)
    return path


def discard_cache(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)


def prune_cache(path: Path, limit: int) -> None:
    """Drops the oldest verdicts, if the file is larger than `limit` bytes, until it is well below."""
    with contextlib.suppress(sqlite3.Error, OSError):
        if path.stat().st_size <= limit:
            return
        with _connect(path) as database:
            (rows,) = database.execute("SELECT count(*) FROM verdicts").fetchone()
            surplus = rows - int(rows * _SHARE_KEPT * limit / path.stat().st_size)
            database.execute(
                "DELETE FROM verdicts WHERE id IN (SELECT id FROM verdicts ORDER BY stored LIMIT ?)",
                (surplus,),
            )
            database.execute("VACUUM")


def _connect(path: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_LOCK, isolation_level=None))


def _create(path: Path) -> None:
    # SQLite gives its side files the mode of this one.
    path.touch(PRIVATE)
    with _connect(path) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "CREATE TABLE IF NOT EXISTS verdicts (id INTEGER PRIMARY KEY, stored INTEGER, content BLOB)"
        )
