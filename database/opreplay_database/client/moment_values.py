"""Dates and timestamps as numbers (see days.py): read from text, and cast, as PostgreSQL does it."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import Any

from opreplay_database.client.days import DAY, HOUR, day_number, finite, infinities
from opreplay_database.client.moment_fields import MALFORMED, OUT_OF_RANGE, Fields, Unreadable
from opreplay_database.client.refusal import Refused
from opreplay_database.client.style import Session
from opreplay_database.client.zones import ABBREVIATIONS, clock_at, to_instant, to_local, zone_named
from opreplay_runtime.types import Meaning, Type
from opreplay_runtime.values import EPOCH

# Nearly all that programs send has this form, which Python reads quickly and with the same meaning.
_ISO = re.compile(
    r"(\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])"
    r"(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?)?)"
    r"(?:(?<=.{19})([+-])(0\d|1[0-5])(?::([0-5]\d))?)?",
    re.ASCII,
)
_MICROSECOND = timedelta(microseconds=1)
_UNIX_EPOCH = day_number(1970, 1, 1) * DAY
_LONGEST = 128
_SPACE = " \t\n\r\v\f"
_UNIVERSAL = ("z", "zulu", "utc", "gmt")
_HALF_A_YEAR = 182 * DAY


def read_moment(text: str, type_: Type, session: Session) -> int:
    try:
        if iso := _ISO.fullmatch(text):
            day, clock = divmod((datetime.fromisoformat(iso[1]) - EPOCH) // _MICROSECOND, DAY)
            zone = iso[2] and int(iso[2] + "1") * (60 * int(iso[3]) + int(iso[4] or 0)) * HOUR // 60
            return _as_type(day, clock, zone, type_, session)
        if len(text) > _LONGEST or not text.isascii():
            raise Unreadable(MALFORMED)
        return _read(text.lower().strip(_SPACE), type_, session)
    except (ValueError, OverflowError):
        sqlstate = OUT_OF_RANGE
    except Unreadable as error:
        (sqlstate,) = error.args
    if sqlstate == MALFORMED:
        raise Refused(f"a constant is not a valid {type_}", "write it as '2024-01-31 23:59:59'", sqlstate)
    raise Refused(f"a constant is out of range for {type_}", sqlstate=sqlstate)


def cast_moment(number: int, source: Type, target: Type, session: Session) -> int:
    if number in infinities(source):
        return infinities(target)[number > 0]
    if source.meaning is Meaning.DATE:
        number *= DAY
    if source.is_instant != target.is_instant:
        number = (to_local if source.is_instant else to_instant)(session_zone(session), number)
    if target.meaning is Meaning.DATE:
        number //= DAY
    if number not in finite(target):
        raise Refused(f"a constant is out of range for {target}", sqlstate=OUT_OF_RANGE)
    return number


def session_zone(session: Session) -> tzinfo:
    return zone_named(session.setting("TimeZone"))


def _read(text: str, type_: Type, session: Session) -> int:
    if text in ("infinity", "+infinity", "-infinity"):
        return infinities(type_)[text[0] != "-"]
    if text == "epoch":
        return _as_type(_UNIX_EPOCH // DAY, 0, 0, type_, session)
    if text == "now":
        return cast_moment(session.now(), Type.TIMESTAMPTZ, type_, session)
    found = Fields(text, session).found
    if type_.is_instant and found.get("weekday") == "sat":
        _require_usual_abbreviations(session)  # It is a zone in the set Australia.
    return _as_type(_day(found), _clock(found), found.get("zone"), type_, session)


def _day(found: dict[str, Any]) -> int:
    digits = found.get("year", "2000")
    year = int(digits)
    if len(digits) <= 2 and not found.get("is_bc"):
        year += 2000 if year < 70 else 1900
    if year == 0:
        raise Unreadable(OUT_OF_RANGE)
    # What is there is checked first, as PostgreSQL's SQLSTATE depends on that.
    number = day_number(1 - year if found.get("is_bc") else year, found.get("month", 1), found.get("day", 1))
    if not found.keys() >= {"year", "month", "day"}:
        raise Unreadable(MALFORMED)
    return number + int(found.get("later_days", 0))


def _clock(found: dict[str, Any]) -> int:
    clock, hour = int(found.get("clock", 0)), int(found.get("hour", 0))
    if "half" not in found:
        return clock
    if hour > 12:
        raise Unreadable(OUT_OF_RANGE)
    return clock + (hour % 12 - hour + (12 if found["half"] == "pm" else 0)) * HOUR


def _as_type(day: int, clock: int, zone: tzinfo | int | str | None, type_: Type, session: Session) -> int:
    """A date ignores the clock, and only a timestamptz heeds the zone."""
    number = day if type_.meaning is Meaning.DATE else day * DAY + clock
    if type_.is_instant:
        if isinstance(zone, str):
            zone = _abbreviated(zone, number, session)
        number = number - zone if isinstance(zone, int) else to_instant(zone or session_zone(session), number)
    if number not in finite(type_):
        raise Unreadable(OUT_OF_RANGE)
    return number


def _abbreviated(word: str, local: int, session: Session) -> int:
    east = ABBREVIATIONS[word]
    if word not in _UNIVERSAL:
        _require_usual_abbreviations(session)
        # From version 18 on, PostgreSQL prefers what the word means in the session's zone.
        for near in (local, local + _HALF_A_YEAR, 0):
            offset, name = clock_at(session_zone(session), near)
            if name.lower() == word and offset != east:
                raise Refused("a time zone's abbreviation has two meanings", "write its offset, as in +01:00")
    return east


def _require_usual_abbreviations(session: Session) -> None:
    if session.setting("timezone_abbreviations") != "Default":
        raise Refused("the client knows only the Default of timezone_abbreviations", "write an offset")
