"""Lists of values: a file with one on each line, or one column of a CSV file that may have others."""

import contextlib
from collections.abc import Iterator
from datetime import UTC
from itertools import chain, islice
from pathlib import Path

from opreplay_runtime.errors import BadInput
from opreplay_runtime.textfiles.cells import CellParser
from opreplay_runtime.textfiles.headers import name_key
from opreplay_runtime.textfiles.lines import read_lines
from opreplay_runtime.textfiles.records import Quoted, is_blank, records
from opreplay_runtime.textfiles.tables import CsvOptions, first_lines, possible_delimiters
from opreplay_runtime.textfiles.titles import require_only_titles
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue

# Titles may stand above the header, which is looked for in this many records.
_HEADER_WITHIN = 20
# This many cells are read ahead, to settle the file's decimal mark and its order of dates.
_HABITS_WITHIN = 1000
_TABLE_SUFFIXES = (".csv", ".tsv")
# No line holds it, so with this delimiter each line is one cell.
_NO_DELIMITER = "\0"

_Lines = list[tuple[int, str]]
_Cells = Iterator[tuple[int, str]]


def read_list(
    path: Path, type_: Type, column: str | None = None, options: CsvOptions | None = None, title: str = ""
) -> Iterator[bytes]:
    """Yields the encoded values. Blank cells are skipped, and spaces count only between quotes.

    With `column`, a header must name it. Without, the first line is a header if it is `title` or "value".
    """
    options = options or CsvOptions()
    lines = read_lines(path, options.encoding)
    start = first_lines(lines)
    delimiters = possible_delimiters(options, start)
    if column is None:
        cells = _without_header(_lone_cells(path, start, lines, delimiters, type_), options.header, title)
    else:
        cells = _column_cells(path, start, lines, delimiters, column)
    parser = CellParser(options.decimal, options.dates, zone=UTC)
    ahead = list(islice(cells, _HABITS_WITHIN))
    for _, cell in ahead:
        parser.learn(type_, cell)
    for position, (number, cell) in enumerate(chain(ahead, cells)):
        try:
            yield parser.parse(type_, cell)
        except BadValue as error:
            hint = "if the line is a header, say so with header = true" if position == 0 else ""
            raise BadInput(f"{path}:{number}: the value does not fit {type_}: it {error}", hint) from None


def _content(cell: str) -> str:
    return str(cell) if type(cell) is Quoted else cell.strip()


def _opening(path: Path, start: _Lines, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first records that are not blank, as far as this delimiter makes sense of them."""
    found: list[tuple[int, list[str]]] = []
    with contextlib.suppress(BadInput):
        filled = (record for record in records(path, start, delimiter) if not is_blank(record[1]))
        found.extend(islice(filled, _HEADER_WITHIN))
    return found


def _column_cells(path: Path, start: _Lines, rest: _Cells, delimiters: str, column: str) -> _Cells:
    headers = [
        (len(cells), -number, delimiter, [name_key(cell) for cell in cells])
        for delimiter in delimiters
        for number, cells in _opening(path, start, delimiter)
        if name_key(column) in map(name_key, cells)
    ]
    if not headers:
        raise BadInput(f'{path}: found no header with the column "{column}"')
    # A title may be the column's name too, so the widest row wins, and then the first.
    width, negated_line, delimiter, names = max(headers)
    if names.count(name_key(column)) > 1:
        raise BadInput(f'{path}:{-negated_line}: the header has the column "{column}" twice')
    require_only_titles(path, start, delimiters, (-negated_line, names), [column])
    place = names.index(name_key(column))
    body = (line for line in chain(start, rest) if line[0] > -negated_line)
    for number, cells in records(path, body, delimiter if width > 1 else _NO_DELIMITER):
        if not is_blank(cells[width:]) or (len(cells) <= place and not is_blank(cells)):
            raise BadInput(
                f"{path}:{number}: expected {width} cells, found {len(cells)}",
                "put quotes round a cell that holds the delimiter",
            )
        if not is_blank(cells[place : place + 1]):
            yield number, _content(cells[place])


def _lone_cells(path: Path, start: _Lines, rest: _Cells, delimiters: str, type_: Type) -> _Cells:
    """A line is one value, commas and all, unless every line of a CSV file has the same delimiter."""
    delimiter = _NO_DELIMITER
    if path.suffix.lower() in _TABLE_SUFFIXES:
        for each in delimiters:
            opening = _opening(path, start, each)
            is_decimal_comma = each == "," and (type_.is_decimal or type_.is_float)
            if opening and all(len(cells) > 1 for _, cells in opening) and not is_decimal_comma:
                delimiter = each
    for number, cells in records(path, chain(start, rest), delimiter):
        filled = [cell for cell in cells if not is_blank([cell])]
        if len(filled) > 1:
            raise BadInput(
                f"{path}:{number}: the file has several columns", 'name the one to read with column = "NAME"'
            )
        if filled:
            yield number, _content(filled[0])


def _without_header(cells: _Cells, header: bool | None, title: str) -> _Cells:
    for number, cell in islice(cells, 1):
        looks_like_one = name_key(cell) in ("value", "values", name_key(title), name_key(title) + "s")
        if not (looks_like_one if header is None else header):
            yield number, cell
    yield from cells
