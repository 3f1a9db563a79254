"""A time zone as the shipped operators take it. operator-corpus/operators/zone.c describes the bytes.

The head is the MD5 of all that follows it, and the zone's name. With these a twin can ask PostgreSQL about
the zone by name, and has no opinion of bytes that a search has changed.
"""

import bisect
import functools
import hashlib
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo

from opreplay_runtime.values import UTC_EPOCH

SESSION_ZONE = "session zone"
"""The SQL function that gives these bytes for the session's own zone (extension/zones.c)."""

DIGEST_SIZE, NAME_SIZE = 16, 48
_OFFSET = struct.Struct("<qi")
_SECOND = timedelta(seconds=1)
# No zone changed its clocks before the first. The last is past the years that zone.c takes as models.
_FIRST, _LAST = ((datetime(year, 2, 1, tzinfo=UTC) - UTC_EPOCH) // _SECOND for year in (1800, 2129))
# A tzinfo cannot list its changes, so they are searched for. No two of a zone are this close.
_STEP = timedelta(days=2) // _SECOND


@functools.lru_cache(maxsize=64)
def zone_table(name: str, zone: tzinfo) -> bytes:
    """`name` is what PostgreSQL's AT TIME ZONE would take for it."""
    rest = name.encode()[:NAME_SIZE].ljust(NAME_SIZE, b"\0")
    rest += b"".join(_OFFSET.pack(*each) for each in offsets_of(zone))
    return hashlib.md5(rest, usedforsecurity=False).digest() + rest


def name_in(table: bytes) -> str:
    return table[DIGEST_SIZE:][:NAME_SIZE].strip(b"\0:").decode(errors="replace")


def offsets_of(zone: tzinfo) -> Iterator[tuple[int, int]]:
    """From which second since 2000 each holds, and its seconds east of UTC."""

    def offset_at(second: int) -> timedelta | None:
        return (UTC_EPOCH + second * _SECOND).astimezone(zone).utcoffset()

    def row(second: int) -> tuple[int, int]:
        return second, (offset_at(second) or timedelta()) // _SECOND

    yield row(_FIRST)
    if zone.utcoffset(None) is not None:  # Only a zone with one fixed offset answers that.
        return
    present = offset_at(_FIRST)
    for start in range(_FIRST, _LAST, _STEP):
        if (following := offset_at(start + _STEP)) != present:
            seconds = range(start, start + _STEP + 1)
            yield row(seconds[bisect.bisect_left(seconds, True, key=lambda at: offset_at(at) != present)])
            present = following
