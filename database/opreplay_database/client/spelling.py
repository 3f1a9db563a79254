"""Values as PostgreSQL prints them, and rows as CSV."""

import re
from collections.abc import Iterable
from decimal import Decimal

from opreplay_database.client.containers import array_element, opened
from opreplay_database.client.sealer import Sealer
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode

_ELEMENT = re.compile(r"(?<=[{,])[0-9a-f]+")
_NEEDS_QUOTES = re.compile(r'[",\r\n]|^$|^\\\.$|^\ufeff|^\x1a|^(?i:sep)=.?\s*$')
_FORMULA = re.compile(r"[\t\r]|\s*([=@]|[+-](?![\d.]+(e[+-]?\d+)?$))")


def spell(type_: Type, encoded: bytes) -> str:
    if type_.is_text:
        return encoded.decode(errors="backslashreplace")
    if type_.varies_in_length:
        return f"\\x{encoded.hex()}"
    value = decode(type_, encoded)
    if isinstance(value, bool):
        return "t" if value else "f"
    if isinstance(value, float):
        number = Decimal(repr(value)).normalize()
        if -4 <= number.adjusted() < (6 if type_ is Type.FLOAT4 else 15):
            return format(number, "f")
        return f"{number.scaleb(-number.adjusted()):f}e{number.adjusted():+03}"
    if type_.is_moment:
        limit = 1 << (8 * len(encoded) - 1)
        if isinstance(value, int):
            return {-limit: "-infinity", limit - 1: "infinity"}.get(value, str(value))
        return re.sub(r"(\.\d+?)0+$", r"\1", str(value).replace("T", " "))
    return str(value)


def spell_cell(sealer: Sealer, text: str, type_: Type | None, element_type: Type | None) -> str:
    """A cell of a result, which is of an encrypted type, an array of one, or neither."""
    if type_:
        return spell(type_, sealer.open(type_, text))
    if element_type:
        return _ELEMENT.sub(
            lambda found: array_element(spell_cell(sealer, found[0], element_type, None)), text
        )
    return text


def spell_container(sealer: Sealer, text: str) -> str:
    """A cell that may be a row, an array or a range with ciphertext in it."""

    def open_(ciphertext: str) -> str | None:
        found = sealer.recognize(ciphertext)
        return None if found is None else spell(*found)

    return opened(text, open_)


def csv_line(cells: Iterable[str | None], *, for_spreadsheet: bool = False) -> str:
    """NULL is an empty cell and an empty text is "", as in PostgreSQL's COPY."""

    def spelled(cell: str) -> str:
        if for_spreadsheet and _FORMULA.match(cell):
            cell = "'" + cell
        return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

    return ",".join("" if cell is None else spelled(cell) for cell in cells)
