"""Interval constants. There is no encrypted interval: one is folded away, or sent as its three parts."""

import calendar
import re
from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple, Self

from opreplay_database.client.refusal import Refused

_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
# Each unit's spellings, the part that it adds to (months, days or microseconds), and by how much.
_UNITS = {
    spelling: (part, size)
    for spellings, part, size in (
        ("y yr yrs year years", 0, 12),
        ("mon mons month months", 0, 1),
        ("w week weeks", 1, 7),
        ("d day days", 1, 1),
        ("h hr hrs hour hours", 2, 3600 * _SECOND),
        ("m min mins minute minutes", 2, 60 * _SECOND),
        ("s sec secs second seconds", 2, _SECOND),
        ("ms millisecond milliseconds", 2, 1000),
        ("us microsecond microseconds", 2, 1),
    )
    for spelling in spellings.split()
}
# The type modifier that the parser gives to `interval '3' month`.
FIELDS = {
    1 << 1: "month",
    1 << 2: "year",
    1 << 3: "day",
    1 << 10: "hour",
    1 << 11: "minute",
    1 << 12: "second",
}
_NUMBER = r"\d{1,19}(?:\.\d{1,9})?"
_TERM = re.compile(
    rf"\s*([+-]?)(?:(\d{{1,9}}):([0-5]\d)(?::([0-5]\d(?:\.\d{{1,6}})?))?|({_NUMBER})\s*([a-z]+))\s*"
)


class Interval(NamedTuple):
    months: int
    days: int
    microseconds: int

    @classmethod
    def parse(cls, text: str, field: str = "") -> Self:
        unreadable = Refused(
            "cannot read an interval", "write it as '1 year 2 months 3 days 04:05:06'", "22007"
        )
        text = text.strip().lower()
        if field and not re.fullmatch(r"[+-]?\d+", text):
            raise unreadable
        text += field
        parts = [Fraction(0)] * 3
        at = 0
        while at < len(text) or at == 0:
            term = _TERM.match(text, at)
            if not term or (term[6] and term[6] not in _UNITS):
                raise unreadable
            part, size = _UNITS[term[6] or "s"]
            amount = Fraction(term[5] or term[4] or 0) + 60 * int(term[3] or 0) + 3600 * int(term[2] or 0)
            parts[part] += amount * size * (-1 if term[1] == "-" else 1)
            at = term.end()
        months, days, microseconds = parts
        if months.denominator != 1:
            raise unreadable
        return cls(int(months), int(days), round(microseconds + (days - int(days)) * _DAY))

    def times(self, factor: int) -> "Interval":
        return Interval(*(part * factor for part in self))

    def after(self, moment: datetime) -> datetime:
        """Raises ValueError or OverflowError outside the years 1 to 9999."""
        year, month = divmod(moment.year * 12 + moment.month - 1 + self.months, 12)
        day = min(moment.day, calendar.monthrange(year, month + 1)[1])
        return moment.replace(year, month + 1, day) + timedelta(self.days, microseconds=self.microseconds)
