"""Takes the text of a date or a timestamp apart, by the rules in PostgreSQL's appendix on dates and times.

    Fri Jan 8 4:05 pm 1999 PST      weekday, month, day, clock, half, year, zone

A number's meaning depends on the fields before it, and at times on DateStyle. Oddities on which PostgreSQL's
versions disagree are refused.
"""

import re
from typing import Any

from opreplay_database.client.days import (
    DAY,
    HOUR,
    JULIAN_ZERO,
    MINUTE,
    MONTHS,
    SECOND,
    WEEKDAYS,
    calendar_day,
)
from opreplay_database.client.refusal import Refused
from opreplay_database.client.style import Session
from opreplay_database.client.zones import ABBREVIATIONS, to_local, zone_named

_MONTHS = {"sept": 9} | {word: at for at, name in enumerate(MONTHS, 1) for word in (name, name[:3])}
_WEEKDAYS = {"tues", "weds", "thur", "thurs", *WEEKDAYS, *(name[:3] for name in WEEKDAYS)}
_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_KEYWORDS = "|".join((*_MONTHS, *_WEEKDAYS, *_FROM_TODAY, "t", "at", "on", "am", "pm", "ad", "bc"))
_TOKEN = re.compile(
    rf"""[\s,]*+(?:
        (?P<clock>   \d+:[\d:.]* )
      | (?P<joined>  \d+(?P<mark>[-/.])(?: \d+(?P=mark)(?:\d|(?P=mark))* | (?!\d)(?:[a-z\d]|(?P=mark))* )
                   | \d+[-/]\d+ )
      | (?P<number>  \d+(?:\.\d+)? )
      | (?P<julian>  (?:j|jd|julian)\s*\d++(?![-/.:]) )
      | (?P<word>    (?:{_KEYWORDS})(?=[\d+]) | [a-z]++(?![-/.+\d]) )
      | (?P<name>    [a-z][-+/_.:a-z\d]* )
      | (?P<offset>  [+-]\s*\d[\d:.-]* )
    )[\s,]*""",
    re.ASCII | re.VERBOSE,
)
_CLOCK = re.compile(r"(\d+):(\d+)(?::(\d+))?(\.\d+)?")
_OFFSET = re.compile(r"([+-])\s*(\d+)(?::(\d+)(?::(\d+))?)?")
_ZONE_NAME = re.compile(r"[a-z/_-]+|(etc/)?(gmt|utc)[+-][\d:]+|[ecmp]st\d[ecmp]dt")
_DATE = ("year", "month", "day")
_LARGEST_OFFSET_HOURS = 15


class Unreadable(Exception):
    """Its argument is the SQLSTATE."""


MALFORMED, OUT_OF_RANGE, BAD_OFFSET = "22007", "22008", "22009"


class Fields:
    def __init__(self, text: str, session: Session) -> None:
        """`text` is in lower case."""
        self.found: dict[str, Any] = {}
        """A year is its digits, a clock is in microseconds, and a zone is a tzinfo, an offset or a word."""
        self._session = session
        self._has_month_name = False
        at = 0
        while at < len(text):
            token = _TOKEN.match(text, at)
            if not token or not token.lastgroup:
                raise Unreadable(MALFORMED)
            at = token.end()
            if token["word"] != "t":
                getattr(self, f"_{token.lastgroup}")(token[token.lastgroup])
            elif self._date_so_far() != _DATE or not text[at : at + 1].isdigit():
                raise Unreadable(MALFORMED)

    def _set(self, **fields: Any) -> None:
        if fields.keys() & self.found.keys():
            raise Unreadable(MALFORMED)
        self.found.update(fields)

    def _date_so_far(self) -> tuple[str, ...]:
        return tuple(name for name in _DATE if name in self.found)

    def _clock(self, text: str) -> None:
        if not (clock := _CLOCK.fullmatch(text)):
            raise Unreadable(MALFORMED)
        *parts, fraction = clock.groups("")
        # Two parts with a fraction are minutes and seconds.
        hours, minutes, seconds = ("0", *parts[:2]) if fraction and not parts[2] else parts
        self._set_clock(hours, minutes, seconds, fraction)

    def _set_clock(self, hours: str, minutes: str, seconds: str, fraction: str) -> None:
        clock = int(hours) * HOUR + int(minutes) * MINUTE + int(seconds or 0) * SECOND
        clock += round(float(fraction or 0) * SECOND)
        if int(minutes) > 59 or int(seconds or 0) > 60 or clock > DAY:
            raise Unreadable(OUT_OF_RANGE)
        self._set(clock=clock, hour=int(hours))

    def _packed_clock(self, text: str) -> None:
        digits, point, fraction = text.partition(".")
        if len(digits) not in (4, 6) or not digits.isdigit():
            raise Unreadable(MALFORMED)
        self._set_clock(digits[:2], digits[2:4], digits[4:], point + fraction)

    def _joined(self, text: str) -> None:
        """A whole date, such as 08-jan-99; or after one, a time and its offset, such as 040506-08."""
        if self._date_so_far() == _DATE:
            clock, dash, offset = text.partition("-")
            self._offset(dash + offset)
            self._packed_clock(clock)
            return
        parts = re.split(r"[-/.]", text)
        if self.found or not all(part.isdigit() or part in _MONTHS for part in parts):
            raise Unreadable(MALFORMED)
        for part in sorted(parts, key=str.isdigit):
            if self._date_so_far() == _DATE:
                raise Unreadable(MALFORMED)
            (self._part_of_date if part.isdigit() else self._word)(part)
        if self._date_so_far() != _DATE:
            raise Unreadable(MALFORMED)

    def _name(self, text: str) -> None:
        if "month" in self.found and "day" in self.found and _ZONE_NAME.fullmatch(text):
            self._set(zone=zone_named(text))
        else:
            self._joined(text)

    def _number(self, text: str) -> None:
        so_far = self._date_so_far()
        if so_far == _DATE or (so_far and "." in text):
            self._packed_clock(text)
        elif "." in text:
            self._joined(text)
        elif len(text) >= 6:
            self._set(year=text[:-4], month=int(text[-4:-2]), day=int(text[-2:]))
        else:
            self._part_of_date(text)

    def _part_of_date(self, digits: str) -> None:
        number, is_long, so_far = int(digits), len(digits) > 2, self._date_so_far()
        if number >= 2**31:
            raise Unreadable(OUT_OF_RANGE)
        if so_far == ("year",) and len(digits) == 3 and 1 <= number <= 366:
            self._set(month=1, day=1, later_days=number - 1)
            return
        if not so_far:
            name = "year" if is_long else self._first_field()
        elif so_far == ("month",) and self._has_month_name:
            name = "year" if is_long or self._first_field() == "year" else "day"
        elif (
            so_far == ("year", "month") and self._has_month_name and is_long and len(self.found["year"]) <= 2
        ):
            # In 08-jan-1999 the long number is the year, whatever DateStyle made of the short one.
            self._set(day=int(self.found.pop("year")))
            name = "year"
        elif "month" not in so_far:
            name = "month"
        else:
            name = "year" if "day" in so_far else "day"
        self._set(**{name: digits if name == "year" else number})

    def _first_field(self) -> str:
        order = self._session.setting("DateStyle")[-3:]
        return {"YMD": "year", "DMY": "day", "MDY": "month"}[order]

    def _julian(self, text: str) -> None:
        self._set_day(JULIAN_ZERO + int(re.sub(r"\D", "", text)))

    def _set_day(self, number: int) -> None:
        year, month, day = calendar_day(number)
        self._set(year=f"{year if year > 0 else 1 - year:04}", month=month, day=day, is_bc=year <= 0)

    def _offset(self, text: str) -> None:
        if not (offset := _OFFSET.fullmatch(text)):
            raise Unreadable(MALFORMED)
        hours, minutes, seconds = (int(each) for each in offset.groups("0")[1:])
        if offset[3] is None and len(offset[2]) > 2:
            hours, minutes = divmod(hours, 100)
        if hours > _LARGEST_OFFSET_HOURS or max(minutes, seconds) > 59:
            raise Unreadable(BAD_OFFSET)
        self._set(zone=(hours * HOUR + minutes * MINUTE + seconds * SECOND) * int(f"{offset[1]}1"))

    def _word(self, word: str) -> None:
        if word in _MONTHS:
            # In "8 jan" the number was taken for the month.
            if not self._has_month_name and "day" not in self.found and 1 <= self.found.get("month", 0) <= 31:
                self._set(day=self.found.pop("month"))
            self._set(month=_MONTHS[word])
            self._has_month_name = True
        elif word in _WEEKDAYS:
            self._set(weekday=word)
        elif word in _FROM_TODAY:
            zone = zone_named(self._session.setting("TimeZone"))
            self._set_day(to_local(zone, self._session.now()) // DAY + _FROM_TODAY[word])
        elif word in ("am", "pm"):
            self._set(half=word)
        elif word in ("ad", "bc"):
            self._set(is_bc=word == "bc")
        elif word == "allballs":
            self._set(clock=0, hour=0, zone=0)
        elif word in ABBREVIATIONS:
            self._set(zone=word)
        elif word not in ("at", "on"):
            try:
                self._set(zone=zone_named(word))
            except Refused:
                raise Unreadable(MALFORMED) from None
