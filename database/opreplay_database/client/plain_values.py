"""Texts for plain columns, which the server reads.

One that cannot be of its column's type was most likely meant for another column, so it is not sent. And the
server knows nothing of a file's decimal mark or its order of dates, so a load respells what depends on them.
"""

import functools
import re
from collections.abc import Callable

import psycopg

from opreplay_database.client.catalog import Attribute
from opreplay_database.client.reading import is_number, is_truth
from opreplay_database.client.refusal import Refused
from opreplay_database.client.spelling import spell
from opreplay_runtime.textfiles import CellParser
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue


def _oids(*names: str) -> set[int]:
    return {psycopg.postgres.types[name].oid for name in names}


_NUMBERS = _oids("int2", "int4", "int8", "numeric", "float4", "float8")
_MOMENTS = _oids("date", "timestamp", "timestamptz")
_UUID, _MONEY, _INTERVAL = _oids("uuid"), _oids("money"), _oids("interval")
_BOOL = _oids("bool")
_TEXTS = _oids("text", "varchar", "bpchar", "name", "json", "jsonb")

# Each spelling that the server takes has a long number, two numbers, or one of these words.
_COULD_BE_MOMENT = re.compile(r"\d{3}|\d\D+\d|\b(now|today|tomorrow|yesterday|epoch|infinity)\b", re.I)
_COULD_BE_UUID = re.compile(r"\{?([0-9a-f]-?){32}\}?", re.I)
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d:./-])\d\d?([-/.]|\.? )\d\d?\1\d{2,4}(?![\d:])")
_LEADING_DOLLAR = re.compile(r"^(\s*[+-]?)\$")


def misfit(oid: int, text: str) -> str | None:
    """Why the text cannot be a value of this plain type, if that is sure."""
    if oid in _NUMBERS and not is_number(text):
        return "is not a number"
    if oid in _MOMENTS and not _COULD_BE_MOMENT.search(text):
        return "is not a date"
    if oid in _BOOL and not is_truth(text):
        return "is not true or false"
    if oid in _UUID and not _COULD_BE_UUID.fullmatch(text):
        return "is not a UUID"
    return None


def require_fit(text: str, column: Attribute) -> None:
    """The server would log a text that it cannot read."""
    if cause := misfit(column.oid, text):
        state = "22007" if cause.endswith("date") else "22P02"
        raise Refused(f'the value for "{column.name}" {cause}', sqlstate=state)


def respeller(itself: set[int], inside: set[int]) -> Callable[[CellParser, str], str] | None:
    """For the cells of a column whose type has these parts (see Catalog.parts)."""
    if itself & _MONEY:
        return _money
    if (itself | inside) & (_MOMENTS | _UUID | _MONEY | _INTERVAL):
        return functools.partial(_respelled, frozenset(itself), frozenset(inside))
    return None


def _money(cells: CellParser, cell: str) -> str:
    return spell(Type.DECIMAL, cells.parse(Type.DECIMAL, _LEADING_DOLLAR.sub(r"\1", cell)))


def _respelled(itself: frozenset[int], inside: frozenset[int], cells: CellParser, cell: str) -> str:
    for oid in itself:
        if cause := misfit(oid, cell):
            raise BadValue(cause)
    if (itself | inside) & _INTERVAL or inside & _MONEY:
        # In an array or a row, a comma outside quotes stands between two values.
        values = cell.split('"')[1::2] if inside else [cell]
        foreign = r"\d,\d|\d\.\d{3}(?!\d)" if cells.decimal == "," else r"\d,\d(?!\d\d[,.])"
        if any(re.search(foreign, value) for value in values):
            raise BadValue("has a number that the server would misread; write it as 1234.5")
    if not (itself | inside) & _MOMENTS:
        return cell
    if inside & _TEXTS and _DAY_OR_MONTH_FIRST.search(cell):
        raise BadValue("is a row that may hold a date with the day or the month first; write the year first")
    return _DAY_OR_MONTH_FIRST.sub(lambda found: spell(Type.DATE, cells.parse(Type.DATE, found[0])), cell)
