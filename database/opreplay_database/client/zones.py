"""Time zones, by the names that PostgreSQL takes. The rules are those of this machine's zone database."""

import contextlib
import functools
import io
import re
import struct
import zoneinfo
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from opreplay_database.client.days import CYCLE_DAYS, DAY, HOUR, day_number
from opreplay_database.client.refusal import Refused
from opreplay_runtime.values import EPOCH

_MICROSECOND = timedelta(microseconds=1)
_CYCLE = CYCLE_DAYS * DAY
# Before the first of these years no zone has changed its clocks, and after the last they all follow a rule.
_FIRST, _LAST = (day_number(year, 1, 1) * DAY for year in (1000, 9000))

_LABEL, _OFFSET = r"<[^<>]*>|[^\d,+<-]*", r"[+-]?\d{1,2}(?::[0-5]?\d){0,2}"
_POSIX = re.compile(rf"({_LABEL})({_OFFSET})(?:([A-Z]{{3,}}(?:{_OFFSET})?)((?:,M[\d./:]+){{2}})?)?", re.ASCII)
_NO_SUCH_ZONE = (ValueError, OSError, zoneinfo.ZoneInfoNotFoundError)
_USUAL_SUMMER = ",M3.2.0,M11.1.0"

ABBREVIATIONS = {
    name: round(hours * HOUR)
    for hours, names in {
        -10: "hst",
        -9: "akst",
        -8: "pst akdt",
        -7: "mst pdt",
        -6: "cst mdt",
        -5: "est cdt cot pet",
        -4: "ast edt",
        -3.5: "nst",
        -3: "adt brt",
        -2.5: "ndt",
        -2: "brst",
        0: "z zulu ut utc uct gmt wet",
        1: "bst cet met mez wat",
        2: "cest mest mesz eet ist sast",
        3: "eest eat idt",
        4: "msd",
        5: "pkt",
        6.5: "mmt",
        7: "ict",
        8: "awst hkt myt pht",
        9: "jst kst",
        9.5: "acst",
        10: "aest",
        10.5: "acdt",
        11: "aedt",
        12: "nzst",
        13: "nzdt",
    }.items()
    for name in names.split()
}
"""The common ones of PostgreSQL's set Default that have one meaning, in microseconds east of UTC."""


@functools.lru_cache(maxsize=64)
def zone_named(name: str) -> tzinfo:
    """For a name such as Europe/Paris, in any case, or a POSIX rule such as UTC-3."""
    if name.upper() in ("UTC", "ETC/UTC"):
        return UTC
    # Listing all names is slow, and the server reports its own zone in the right case.
    if name[:1].isupper():
        with contextlib.suppress(*_NO_SUCH_ZONE):
            return zoneinfo.ZoneInfo(name)
    # The server's machine may have another local time than this one.
    if name.lower() != "localtime":
        with contextlib.suppress(*_NO_SUCH_ZONE):
            if known := _names().get(name.lower()):
                return zoneinfo.ZoneInfo(known)
            if rule := _POSIX.fullmatch(name.upper()):
                return _from_rule(*rule.groups(""))
    raise Refused("the client does not know a time zone", "name it as in Europe/Paris", "22023")


def clock_at(zone: tzinfo, instant: int) -> tuple[int, str]:
    """How many microseconds the zone is ahead of UTC, and what it is called then."""
    local = zone.fromutc(_stand_in(instant).replace(tzinfo=zone))
    return _east(local), local.tzname() or ""


def to_local(zone: tzinfo, instant: int) -> int:
    return instant + clock_at(zone, instant)[0]


def to_instant(zone: tzinfo, local: int) -> int:
    """Where clocks are changed, a time may have two readings. Like PostgreSQL, this takes the later."""
    moment = _stand_in(local)
    return local - min(_east(moment.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))


def _east(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // _MICROSECOND


def _stand_in(moment: int) -> datetime:
    if moment < _FIRST:
        moment = _FIRST + (moment - _FIRST) % _CYCLE
    elif moment > _LAST:
        moment = _LAST + (moment - _LAST) % _CYCLE
    return EPOCH + moment * _MICROSECOND


@functools.cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


def _from_rule(label: str, offset: str, summer: str, changes: str) -> tzinfo:
    if not summer:
        hours, minutes, seconds = map(int, [*offset.lstrip("+-").split(":"), "0", "0"][:3])
        west = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        return timezone(west if offset.startswith("-") else -west, label.strip("<>"))
    # Python reads such a rule only at the end of a zone's file (RFC 8536), so this is one with nothing else.
    empty = b"TZif2" + bytes(15) + struct.pack("!6I", 0, 0, 0, 0, 1, 1) + bytes(7)
    rule = f"\n{label}{offset}{summer}{changes or _USUAL_SUMMER}\n"
    return zoneinfo.ZoneInfo.from_file(io.BytesIO(2 * empty + rule.encode()))
