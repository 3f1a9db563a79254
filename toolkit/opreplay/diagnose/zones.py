"""Real time zones for the search, which could never guess a table. They are the same for every log."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import pairwise, product
from zoneinfo import ZoneInfo

from opreplay_database.zone_tables import offsets_of, zone_table
from opreplay_runtime.messages.hunt_pb2 import ArgumentSpace
from opreplay_runtime.pack import Operator
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode

# One is west and north. The other is east and south, and moves its clocks by half an hour.
_ZONES = ("America/New_York", "Australia/Lord_Howe")
_DAY = timedelta(days=1) // timedelta(seconds=1)
_MICROSECONDS_PER_SECOND = 1_000_000
# In seconds since 2000: about the year 2010.
_SOME_YEAR = range(10 * 365 * _DAY, 11 * 365 * _DAY)


def in_real_zones(operator: Operator, spaces: Sequence[ArgumentSpace]) -> Iterator[list[ArgumentSpace]]:
    """If the operator takes a zone that is left open, these spaces with each of a few zones in its place."""
    at = next((at for at, each in enumerate(operator.arguments) if each.name == "zone"), None)
    if at is None or operator.arguments[at].type is not Type.BYTEA or spaces[at] != ArgumentSpace():
        return
    for name in _ZONES:
        zone, narrowed = ZoneInfo(name), [ArgumentSpace() for _ in spaces]
        for argument, space, given in zip(operator.arguments, narrowed, spaces, strict=True):
            space.CopyFrom(given)
            if argument.type in (Type.TIMESTAMP, Type.TIMESTAMPTZ):
                space.starts.extend(encode(argument.type, moment) for moment in _around_changes(zone))
        narrowed[at].constant = zone_table(f":{name}", zone)
        yield narrowed


def _around_changes(zone: ZoneInfo) -> Iterator[int]:
    """Each as an instant and as both local times, and also a second and a day before those."""
    for (_, before), (second, after) in pairwise(offsets_of(zone)):
        if second in _SOME_YEAR:
            for offset, earlier in product((0, before, after), (0, 1, _DAY)):
                yield (second + offset - earlier) * _MICROSECONDS_PER_SECOND
