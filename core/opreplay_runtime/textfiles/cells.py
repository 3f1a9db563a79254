"""Typed values from the spellings that people and spreadsheets use.

`1,234` and `01/02/2024` each have two readings. A cell with one reading (`1,5` or `13/02/2024`) settles
the habit of its whole file; a cell that breaks the habit, or needs one that is not settled, is an error.
"""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal

from opreplay_runtime.types import Meaning, Type
from opreplay_runtime.values import BadValue, encode

_TRUTHS = dict.fromkeys(("t", "true", "y", "yes", "on", "1"), True) | dict.fromkeys(
    ("f", "false", "n", "no", "off", "0"), False
)
_SPECIAL_FLOATS = {"nan": "NaN"} | {
    sign + word: sign.strip("+") + "Infinity" for sign in ("", "+", "-") for word in ("inf", "infinity")
}
_NUMBER_SIGNS = str.maketrans("\u2212\u00a0\u202f\u2009'\u2019", "-     ")
_NUMBERS = {
    mark: re.compile(
        rf"([+-]?)(\d*|[1-9]\d{{0,2}}([ {group}])\d{{3}}(?:\3\d{{3}})*)(?:[{mark}](\d*))?(e[+-]?\d{{1,4}})?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
}
_TIME = re.compile(
    r"(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *(am|pm)? *"
    r"(z|utc|gmt|[+-]\d\d(?::?\d\d(?::\d\d)?)?)?$",
    re.ASCII,
)
_DATE_PARTS = re.compile(r"(\w+)([-/., ]+)(\w+)[-/., ]+(\w+)|(\d{4})(\d\d)(\d\d)", re.ASCII)
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
_LONGEST_VALUE = 1100  # every float8 can be written out exactly in fewer characters


class CellParser:
    """Parses the cells of one file. `decimal` is "." or ","; `dates` is "dmy" or "mdy".

    With `presume_point`, `1.234` is a fraction unless the file shows otherwise. `zone` is for a timestamptz
    that names none, which is otherwise an error.
    """

    settle_number = "say which with --decimal"
    settle_date = "say which with --dates"

    def __init__(
        self,
        decimal: str | None = None,
        dates: str | None = None,
        *,
        presume_point: bool = True,
        zone: tzinfo | None = None,
    ) -> None:
        self.decimal = decimal
        self.dates = dates
        self.presume_point = presume_point
        self.zone = zone

    def learn(self, type_: Type, cell: str) -> None:
        """Lets a cell further down settle the file's habits before the first is parsed."""
        with self.learning():
            self.parse(type_, cell)

    @contextlib.contextmanager
    def learning(self) -> Iterator[None]:
        """Inside, nothing is presumed, and a bad cell is no error."""
        presume_point, self.presume_point = self.presume_point, False
        with contextlib.suppress(BadValue):
            yield
        self.presume_point = presume_point

    def parse(self, type_: Type, cell: str) -> bytes:
        """The cell's value, encoded. Text is taken as it stands. Raises BadValue."""
        if type_.is_text:
            return encode(type_, cell)
        if type_.varies_in_length:
            return encode(type_, _read_hex(cell))
        cell = cell.strip().lower()
        if not cell:
            raise BadValue("is empty")
        if len(cell) > _LONGEST_VALUE:
            raise BadValue(f"is too long for {type_}")
        if type_.is_truth:
            return encode(type_, _TRUTHS.get(cell))
        if type_.is_uuid:
            return encode(type_, cell)
        if type_.is_moment:
            return encode(type_, self._moment(type_, cell))
        if type_.is_float:
            return encode(type_, _SPECIAL_FLOATS.get(cell) or self._number(cell, whole=False))
        if type_.is_decimal:
            return encode(type_, self._number(cell, whole=False))
        if cell.isascii() and cell.isdigit():
            return encode(type_, int(cell))
        number = self._number(cell, whole=True)
        if int(number.as_tuple().exponent) > 0:
            raise BadValue(
                "has an exponent in place of its last digits, so a spreadsheet may have rounded it"
            )
        if number != int(number):
            raise BadValue("is not a whole number")
        return encode(type_, int(number))

    def _number(self, cell: str, *, whole: bool) -> Decimal:
        if not cell.isascii() or "'" in cell:
            cell = cell.translate(_NUMBER_SIGNS)
        if self.decimal and (number := _read_number(cell, self.decimal)) is not None:
            return number
        point, comma = _read_number(cell, "."), _read_number(cell, ",")
        if point is not None and comma is not None:
            if point == comma:
                return point
            if whole or "," in cell or not self.presume_point:
                raise BadValue(f"could hold a decimal mark or a thousands separator; {self.settle_number}")
            comma = None
        number = comma if point is None else point
        if number is None:
            raise BadValue("is not a number")
        if self.decimal:
            raise BadValue(f'does not fit the decimal mark of this file, "{self.decimal}"; see --decimal')
        self.decimal = "," if point is None else "."
        return number

    def _moment(self, type_: Type, cell: str) -> date | int:
        if cell in ("infinity", "+infinity", "-infinity"):
            limit = 1 << (8 * type_.size - 1)
            return -limit if cell[0] == "-" else limit - 1
        clock = _TIME.search(cell)
        try:
            day = self._day(cell[: clock.start()] if clock else cell)
            hour = _read_time(clock) if clock else time()
            zone = _read_zone(clock[6]) if clock and clock[6] else None
        except BadValue:
            raise
        except (ValueError, OverflowError):
            form = "2024-01-31 or 2024-01-31 23:59:59"
            if type_.is_instant:
                form = "2024-01-31 23:59:59+01:00, with the offset of its zone and not the name"
            raise BadValue(f"is not a {type_}; write it as {form}") from None
        if type_.is_instant:
            if not (zone or self.zone):
                raise BadValue("has no time zone; write it as 2024-01-31 23:59:59+01")
            return in_zone(datetime.combine(day, hour), zone or self.zone or UTC)
        if zone:
            raise BadValue("has a time zone, which a timestamp cannot hold")
        if type_.meaning is Meaning.TIMESTAMP:
            return datetime.combine(day, hour)
        if hour != time():
            raise BadValue("has a time of day, which a date cannot hold")
        return day

    def _day(self, cell: str) -> date:
        parts = _DATE_PARTS.fullmatch(_ORDINAL.sub("", cell))
        if not parts or "_" in cell:
            raise ValueError
        first, separator, second, third = (
            parts.group(1, 2, 3, 4) if parts[1] else (parts[5], "", *parts.group(6, 7))
        )
        if len(first) == 4 and first.isdigit():
            return date(int(first), _MONTHS.get(second) or int(second), int(third))
        if len(third) == 2 and third.isdigit():
            raise BadValue("has a year of two digits; write all four")
        if len(third) != 4:
            raise ValueError
        if first in _MONTHS:
            return date(int(third), _MONTHS[first], int(second))
        if second in _MONTHS:
            return date(int(third), _MONTHS[second], int(first))
        a, b = int(first), int(second)
        order = self.dates or ("dmy" if a > 12 or separator[0] == "." else "mdy" if b > 12 else None)
        if order is None and a != b:
            raise BadValue(f"could have the day or the month first; {self.settle_date}")
        day, month = (a, b) if order == "dmy" else (b, a)
        if month > 12 >= day:
            raise BadValue(f'does not fit the date order of this file, "{order}"; see --dates')
        result = date(int(third), month, day)
        self.dates = order
        return result


class _LoneParser(CellParser):
    settle_number = "write it with no thousands separator, and with a point only before a fraction"
    settle_date = "write the year first, as in 2024-01-31"


def parse_value(type_: Type, text: str) -> bytes:
    """For a value outside any table, such as in a rule, where no option can say how to read it.

    A timestamptz that names no zone is in UTC.
    """
    return _LoneParser(zone=UTC).parse(type_, text)


def _read_hex(cell: str) -> bytes:
    """PostgreSQL writes a backslash and an x before the digits, and SQL Server and MySQL write 0x."""
    try:
        return bytes.fromhex(re.sub(r"\A(\\x|0[xX])", "", cell.strip()))
    except ValueError:
        raise BadValue("is not pairs of hex digits; write it as \\x0a1b") from None


def _read_number(cell: str, mark: str) -> Decimal | None:
    match = _NUMBERS[mark].fullmatch(cell)
    if not match:
        return None
    sign, whole, group, fraction, exponent = match.groups("")
    if not whole and not fraction:
        return None
    return Decimal(f"{sign}{whole.replace(group, '')}.{fraction}{exponent}")


def in_zone(local: datetime, zone: tzinfo) -> datetime:
    """Where clocks are changed, a time may have two readings. Like PostgreSQL, this takes the later."""
    offset = min(local.replace(tzinfo=zone, fold=fold).utcoffset() or timedelta() for fold in (0, 1))
    return local.replace(tzinfo=timezone(offset))


def _read_zone(zone: str) -> tzinfo:
    if zone.isalpha():
        return UTC
    digits = zone[1:].replace(":", "").ljust(6, "0")
    offset = time(int(digits[:2]), int(digits[2:4]), int(digits[4:]))
    east = timedelta(hours=offset.hour, minutes=offset.minute, seconds=offset.second)
    return timezone(-east if zone[0] == "-" else east)


def _read_time(clock: re.Match[str]) -> time:
    hours, minutes, seconds, fraction, half, _ = clock.groups("")
    if fraction[6:].strip("0"):
        raise BadValue("is finer than a microsecond")
    hour = int(hours)
    if half:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if half == "pm" else 0)
    return time(hour, int(minutes), int(seconds or 0), int(fraction[:6].ljust(6, "0")))
