"""Values as PostgreSQL prints them, and rows as CSV."""

import functools
import re
import struct
from collections.abc import Callable, Iterable
from datetime import tzinfo

from opreplay_database.client.containers import opened
from opreplay_database.client.days import DAY, MONTHS, SECOND, WEEKDAYS, calendar_day, infinities
from opreplay_database.client.floats import spell_float
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.style import USUAL, Session
from opreplay_database.client.zones import clock_at, zone_named
from opreplay_runtime.types import Encoding, Meaning, Type
from opreplay_runtime.values import DECIMAL_COEFFICIENT_SIZE, decode

_NEEDS_QUOTES = re.compile(r'[",\r\n]|^$|^\\\.$|^\ufeff|^\x1a|^(?i:sep)=.?\s*$')
_FORMULA = re.compile(r"[\t\r]|\s*([=@]|[+-](?![\d.]+(e[+-]?\d+)?$))")
_ESCAPED_BYTES = [
    "\\\\" if byte == ord("\\") else chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in range(256)
]
# For each DateStyle: with the month first, and with the day first.
_DATES = {
    "ISO": ("{0:04}-{1:02}-{2:02}",) * 2,
    "SQL": ("{1:02}/{2:02}/{0:04}", "{2:02}/{1:02}/{0:04}"),
    "German": ("{2:02}.{1:02}.{0:04}",) * 2,
    "Postgres": ("{1:02}-{2:02}-{0:04}", "{2:02}-{1:02}-{0:04}"),
}
_LONGEST_ZONE_NAME = 10


def spell(type_: Type, encoded: bytes, session: Session = USUAL) -> str:
    return speller(type_, session)(encoded)


def speller(type_: Type, session: Session) -> Callable[[bytes], str]:
    """For many values of one type."""
    if type_.is_text:
        return lambda encoded: encoded.decode(errors="backslashreplace")
    if type_.varies_in_length and session.setting("bytea_output") == "escape":
        return lambda encoded: "".join(_ESCAPED_BYTES[byte] for byte in encoded)
    if type_.varies_in_length:
        return lambda encoded: f"\\x{encoded.hex()}"
    if type_.is_truth:
        return lambda encoded: "t" if any(encoded) else "f"
    if type_.is_decimal:
        return _decimal
    if type_.is_float:
        extra, layout = int(session.setting("extra_float_digits")), "<f" if type_.size == 4 else "<d"
        return lambda encoded: spell_float(type_, extra, *struct.unpack(layout, encoded))
    if type_.is_moment:
        style, _, order = session.setting("DateStyle").partition(", ")
        zone = zone_named(session.setting("TimeZone")) if type_.is_instant else None
        return functools.partial(_moment, type_, style, order == "DMY", zone)
    if type_.encoding is Encoding.SIGNED:
        return lambda encoded: str(int.from_bytes(encoded, "little", signed=True))
    return lambda encoded: str(decode(type_, encoded))


def _decimal(encoded: bytes) -> str:
    coefficient = int.from_bytes(encoded[:DECIMAL_COEFFICIENT_SIZE], "little", signed=True)
    scale = encoded[DECIMAL_COEFFICIENT_SIZE]
    if not scale:
        return str(coefficient)
    digits = str(abs(coefficient)).zfill(scale + 1)
    return f"{'-' * (coefficient < 0)}{digits[:-scale]}.{digits[-scale:]}"


def _moment(type_: Type, style: str, is_day_first: bool, zone: tzinfo | None, encoded: bytes) -> str:
    number = int.from_bytes(encoded, "little", signed=True)
    if number in infinities(type_):
        return "infinity" if number > 0 else "-infinity"
    east, zone_name = clock_at(zone, number) if zone else (0, "")
    days, clock = (number, 0) if type_.meaning is Meaning.DATE else divmod(number + east, DAY)
    year, month, day = calendar_day(days)
    year, era = (year, "") if year > 0 else (1 - year, " BC")
    text = _DATES[style][is_day_first].format(year, month, day)
    if type_.meaning is Meaning.DATE:
        return text + era
    if style == "Postgres":
        name = MONTHS[month - 1][:3]
        middle = f"{day:02} {name}" if is_day_first else f"{name} {day:02}"
        text = f"{WEEKDAYS[days % 7][:3]} {middle} {_clock(clock)} {year:04}".title()
    else:
        text += f" {_clock(clock)}"
    if zone and style == "ISO":
        text += "+-"[east < 0] + _clock(abs(east)).removesuffix(":00").removesuffix(":00")
    elif zone:
        text += f" {zone_name[:_LONGEST_ZONE_NAME]}"
    return text + era


def _clock(microseconds: int) -> str:
    seconds, fraction = divmod(microseconds, SECOND)
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{fraction:06}".rstrip("0") if fraction else text


def spell_array(sealer: Sealer, text: str, element: Type, session: Session = USUAL) -> str:
    """A cell that is an array of an encrypted type."""
    return opened(text, lambda ciphertext: spell(element, sealer.open(element, ciphertext), session))


def spell_container(sealer: Sealer, text: str, session: Session = USUAL) -> str:
    """A cell that may be a row, an array or a range with ciphertext in it."""

    def open_(ciphertext: str) -> str:
        found = sealer.recognize(ciphertext)
        return ciphertext if found is None else spell(*found, session)

    return opened(text, open_)


def csv_line(cells: Iterable[str | None], *, for_spreadsheet: bool = False) -> str:
    """NULL is an empty cell and an empty text is "", as in PostgreSQL's COPY."""

    def spelled(cell: str) -> str:
        if for_spreadsheet and _FORMULA.match(cell):
            cell = "'" + cell
        return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

    return ",".join("" if cell is None else spelled(cell) for cell in cells)
