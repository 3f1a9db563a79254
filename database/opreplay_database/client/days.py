"""The calendar over all of PostgreSQL's years. Days and microseconds count from 2000, and 1 BC is year 0."""

from datetime import date

from opreplay_runtime.types import Meaning, Type

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
CYCLE_YEARS, CYCLE_DAYS = 400, 146_097
"""The calendar repeats after this long, weekdays too, so Python's years can stand in for all others."""

_MONTHS = "january february march april may june july august september october november december"
MONTHS = _MONTHS.split()
WEEKDAYS = ["saturday", "sunday", "monday", "tuesday", "wednesday", "thursday", "friday"]
"""Day 0 was a Saturday."""

_FIRST = date(2000, 1, 1).toordinal()


def day_number(year: int, month: int, day: int) -> int:
    """Raises ValueError if there is no such day."""
    cycles, rest = divmod(year - 2000, CYCLE_YEARS)
    return date(2000 + rest, month, day).toordinal() - _FIRST + cycles * CYCLE_DAYS


def calendar_day(number: int) -> tuple[int, int, int]:
    cycles, rest = divmod(number, CYCLE_DAYS)
    day = date.fromordinal(_FIRST + rest)
    return day.year + cycles * CYCLE_YEARS, day.month, day.day


JULIAN_ZERO = day_number(-4713, 11, 24)
_DATES = range(JULIAN_ZERO, day_number(5_874_898, 1, 1))
_TIMESTAMPS = range(JULIAN_ZERO * DAY, day_number(294_277, 1, 1) * DAY)


def finite(type_: Type) -> range:
    """The numbers that PostgreSQL allows for a date or a timestamp, apart from the infinities."""
    return _DATES if type_.meaning is Meaning.DATE else _TIMESTAMPS


def infinities(type_: Type) -> tuple[int, int]:
    limit = 1 << (8 * type_.size - 1)
    return -limit, limit - 1


def exists(type_: Type, number: int) -> bool:
    """Whether PostgreSQL has this date or timestamp, finite or not."""
    return number in finite(type_) or number in infinities(type_)
