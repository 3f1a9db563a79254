"""Interval constants. There is no encrypted interval: one is folded away, or sent as its three parts."""

import calendar
import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from opreplay_database.client.days import DAY, HOUR, MINUTE, SECOND
from opreplay_database.client.refusal import Refused
from opreplay_database.client.style import NO_SESSION, Session

_MONTHS, _DAYS, _MICROSECONDS = range(3)
# The part that each unit adds to, by how much, and its other spellings.
_UNITS = {
    "millennium": (_MONTHS, 12_000, "mil mils millennia millenniums"),
    "century": (_MONTHS, 1200, "c cent centuries"),
    "decade": (_MONTHS, 120, "dec decs decades"),
    "year": (_MONTHS, 12, "y yr yrs years"),
    "month": (_MONTHS, 1, "mon mons months"),
    "week": (_DAYS, 7, "w weeks"),
    "day": (_DAYS, 1, "d days"),
    "hour": (_MICROSECONDS, HOUR, "h hr hrs hours"),
    "minute": (_MICROSECONDS, MINUTE, "m min mins minutes"),
    "second": (_MICROSECONDS, SECOND, "s sec secs seconds"),
    "millisecond": (_MICROSECONDS, 1000, "ms msec msecs msecond mseconds milliseconds"),
    "microsecond": (_MICROSECONDS, 1, "us usec usecs usecond useconds microseconds"),
}
_SPELLINGS = {word: unit for unit, (*_, words) in _UNITS.items() for word in (unit, *words.split())}
_SECONDS = ("second", "millisecond", "microsecond")
# The bits of the type modifier that the parser gives to `interval '3' month`, from the finest field up.
_FIELDS = {
    1 << 12: "second",
    1 << 11: "minute",
    1 << 10: "hour",
    1 << 3: "day",
    1 << 1: "month",
    1 << 2: "year",
}
_ALL_FIELDS, _MINUTE_TO_SECOND = 0x7FFF, 1 << 11 | 1 << 12
_LONGEST = 200

_TERM = re.compile(
    r"""(?P<sign>[+-]?)\s*(?:
        (?P<clock> \d+:\d+(?::\d+)?(?:\.\d+)? )
      | (?P<years> \d+ ) - (?P<months> \d+ )
      | (?P<number> \d+(?:\.\d+)? | (?<![+-])(?<![+-]\s)\.\d+ ) \s* (?P<unit> [a-z]++ )?
    )(?:[\s,]+|\Z|(?<=\s)|(?<=[^a-z][ydhms])(?=\d))""",
    re.ASCII | re.VERBOSE,
)
_N = r"(-?\d{1,15}(?:\.\d+)?)"
_ISO_FORMS = (
    re.compile(
        rf"P(?=.)(?:{_N}Y)?(?:{_N}M)?(?:{_N}W)?(?:{_N}D)?(?:T(?:{_N}H)?(?:{_N}M)?(?:{_N}S)?)?", re.ASCII
    ),
    re.compile(rf"P(\d{{4}})-(\d\d)-()(\d\d)(?:T(\d\d):(\d\d):{_N})?", re.ASCII),
    re.compile(r"P(\d{4})(\d\d)()(\d\d)(?:T(\d\d)(\d\d)(\d\d))?", re.ASCII),
)
_ISO_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")


class Interval(NamedTuple):
    months: int
    days: int
    microseconds: int

    @classmethod
    def parse(cls, text: str, modifiers: Sequence[int | None] = (), session: Session = NO_SESSION) -> Self:
        """`modifiers` are those of the type's name in the statement's tree: its fields and its precision."""
        fields, precision = (*modifiers, None, None)[:2]
        fields = fields or _ALL_FIELDS
        finest = next((unit for bit, unit in _FIELDS.items() if fields & bit), None)
        if len(text) > _LONGEST or not text.isascii() or finest is None:
            raise _unreadable()
        amounts = _iso(text) if text.startswith("P") else _terms(text.lower(), fields, finest, session)
        months, days, microseconds = map(sum, zip((0, 0, 0), *amounts, strict=True))
        if max(abs(months), abs(days)) >= 2**31 or abs(microseconds) >= 2**63:
            raise _overflow()
        part, size, _ = _UNITS[finest]
        if finest != "second":
            parts = [months, days, microseconds]
            return cls._make([*parts[:part], _toward_zero(parts[part], size), 0, 0][:3])
        step = 10 ** (6 - min(6 if precision is None else precision, 6))
        return cls(months, days, _toward_zero(microseconds + step // 2 * _sign(microseconds), step))

    def times(self, factor: int) -> "Interval":
        return Interval(*(part * factor for part in self))

    def scaled(self, factor: float, divisor: float = 1) -> "Interval":
        """What is left of a month becomes days, 30 to the month, and what is left of a day becomes hours."""
        if divisor == 0:
            raise Refused("an interval is divided by zero", sqlstate="22012")
        months, days, microseconds = (part * factor / divisor for part in self)
        if not (abs(months) < 2**31 and abs(days) < 2**31 and abs(microseconds) < 2**63):
            raise Refused("an interval is out of range", sqlstate="22008")
        spilled = _to_millionths(math.modf(months)[0] * 30)
        seconds = _to_millionths((math.modf(days)[0] + spilled - int(spilled)) * (DAY // SECOND))
        carried = int(seconds / (DAY // SECOND))
        clock = round(microseconds + (seconds - carried * (DAY // SECOND)) * SECOND)
        return Interval(int(months), int(days) + int(spilled) + carried, clock)

    def after(self, moment: datetime) -> datetime:
        """Raises ValueError or OverflowError outside the years 1 to 9999."""
        year, month = divmod(moment.year * 12 + moment.month - 1 + self.months, 12)
        day = min(moment.day, calendar.monthrange(year, month + 1)[1])
        return moment.replace(year, month + 1, day) + timedelta(self.days, microseconds=self.microseconds)


def _unreadable() -> Refused:
    return Refused("cannot read an interval", "write it as '1 year 2 months 3 days 04:05:06'", "22007")


def _overflow() -> Refused:
    return Refused("an interval is out of range", sqlstate="22015")


def _to_millionths(number: float) -> float:
    return round(number * 1e6) / 1e6


def _sign(number: float) -> int:
    return -1 if number < 0 else 1


def _toward_zero(number: int, step: int) -> int:
    return abs(number) // step * step * _sign(number)


def _amount(unit: str, whole: int, fraction: float = 0) -> Interval:
    """A fraction of years is rounded to months. Any other spills into the finer parts, at 30 days a month."""
    part, size, _ = _UNITS[unit]
    parts = [0, 0, 0]
    parts[part] = whole * size
    if part == _MONTHS and unit != "month":
        parts[_MONTHS] += round(fraction * (size // 12) * 12)
        return Interval(*parts)
    if part != _MICROSECONDS:
        fraction, days = math.modf(fraction * (30 if unit == "month" else size))
        parts[_DAYS] += int(days)
        size = DAY
    rest, microseconds = math.modf(fraction * size)
    parts[_MICROSECONDS] += int(microseconds) + (_sign(rest) if abs(rest) > 0.5 else 0)
    return Interval(*parts)


def _iso(text: str) -> Iterator[Interval]:
    found = next(filter(None, (form.fullmatch(text) for form in _ISO_FORMS)), None)
    if found is None:
        raise _unreadable()
    for unit, number in zip(_ISO_UNITS, found.groups(), strict=True):
        fraction, whole = math.modf(float(number or 0))
        yield _amount(unit, int(whole), fraction)


def _terms(text: str, fields: int, finest: str, session: Session) -> Iterator[Interval]:
    text, is_past = re.subn(r"(?<=\s)ago$", "", text.strip().removeprefix("@").strip())
    terms: list[re.Match[str]] = []
    at = 0
    while at < len(text) or not terms:
        if not (term := _TERM.match(text, at)):
            raise _unreadable()
        terms.append(term)
        at = term.end()
    signs = [term["sign"] for term in terms]
    if (
        signs[0] == "-"
        and signs[1:]
        and not any(signs[1:])
        and session.setting("IntervalStyle") == "sql_standard"
    ):
        signs = ["-"] * len(signs)
    # A bare number is of the finest field if it is last, and of days if hours follow it.
    implied: str | None = finest
    used: list[str] = []
    has_spilled = False
    for term, sign in zip(reversed(terms), reversed(signs), strict=True):
        if term["clock"]:
            # PostgreSQL forgets the hours in a fraction of days that comes after a clock.
            if has_spilled:
                raise _unreadable()
            units, amount = ["hour", "minute", *_SECONDS], _clock(term["clock"], fields)
        elif term["years"]:
            if int(term["months"]) > 11:
                raise _overflow()
            units, amount = ["month"], _amount("month", 12 * int(term["years"]) + int(term["months"]))
        else:
            unit = _SPELLINGS.get(term["unit"]) if term["unit"] else implied
            if unit is None or (is_past and not term["unit"] and term is terms[-1]):
                raise _unreadable()
            whole, _, digits = term["number"].partition(".")
            fraction = float(f"0.{digits}")
            units = [*_SECONDS] if unit == "second" and fraction else [unit]
            amount = _amount(unit, int(whole or 0), fraction)
            has_spilled |= bool(fraction)
        if set(units) & set(used):
            raise _unreadable()
        used += units
        implied = "day" if "hour" in units else None
        yield amount.times(-1 if (sign == "-") != bool(is_past) else 1)


def _clock(text: str, fields: int) -> Interval:
    whole, _, digits = text.partition(".")
    parts = [int(each) for each in whole.split(":")]
    if len(parts) == 2:
        parts = [0, *parts] if digits or fields == _MINUTE_TO_SECOND else [*parts, 0]
    hours, minutes, seconds = parts
    if minutes > 59 or seconds > 60:
        raise _overflow()
    fraction = round(float(f"0.{digits}") * SECOND)
    return Interval(0, 0, hours * HOUR + minutes * MINUTE + seconds * SECOND + fraction)
