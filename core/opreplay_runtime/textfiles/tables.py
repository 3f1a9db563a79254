"""CSV tables with known columns: finds the delimiter and the header, and streams typed rows."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from itertools import chain, islice
from pathlib import Path

from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.textfiles.cells import CellParser
from opreplay_runtime.textfiles.headers import LaterHeaders, name_key
from opreplay_runtime.textfiles.lines import LONGEST_LINE, read_lines
from opreplay_runtime.textfiles.records import Quoted, Record, is_blank, records
from opreplay_runtime.textfiles.titles import require_only_titles
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue

_DELIMITERS = ",;\t|"
# Titles may stand above the header, which is looked for in this many records.
_HEADER_WITHIN = 20
# This many lines are read ahead, to settle the file's decimal mark and its order of dates.
_HABITS_WITHIN = 1000

Row = tuple[int, list[bytes | None]]
"""A line number, and an encoded value (None for NULL) for each column of the table."""


@dataclass(frozen=True)
class CsvOptions:
    """What a file cannot show for itself. Each field is the command-line option of the same name."""

    delimiter: str | None = None
    decimal: str | None = None
    """The decimal mark: "." or ","."""
    dates: str | None = None
    """The order in 01/02/2024: "dmy" or "mdy"."""
    header: bool | None = None
    """True: the first row is a header, even if it names no column. False: there is none."""
    null: str | None = None
    """The unquoted cell that means NULL; by default, an empty one."""
    encoding: str | None = None


@dataclass(frozen=True)
class Column:
    name: str
    type: Type = Type.TEXT
    nullable: bool = False
    """If not, a bare empty cell is an empty text, or an error."""
    optional: bool = False
    """Whether a header may leave it out."""
    aliases: tuple[str, ...] = ()
    respell: Callable[[CellParser, str], str] | None = None
    """For a text that holds dates or numbers: rewrites a cell by the file's habits, or raises BadValue."""

    def parse(self, cells: CellParser, cell: str) -> bytes:
        return cells.parse(self.type, self.respell(cells, cell) if self.respell else cell)


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    """Those that the file has, in the order in which they were asked for."""
    rows: Iterator[Row]


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    places: dict[int, Column]
    """The position of each column in a record."""
    header: Record | None = None


def read_table(
    path: Path, columns: Sequence[Column], options: CsvOptions | None = None, zone: tzinfo | None = None
) -> Table:
    """Reads a table whose header names `columns` in any order and letter case.

    A file with no header has them in the order given. That needs `header=False` if all of them are text,
    since a misspelt header would then pass for a row. `zone` is for a timestamptz that names none.
    """
    options = options or CsvOptions()
    lines = read_lines(path, options.encoding)
    start = first_lines(lines)
    delimiters = possible_delimiters(options, start)
    layout = _by_names(path, start, delimiters, columns) if options.header is not False else None
    layout = layout or _by_position(path, start, delimiters, columns, options)

    cells = CellParser(options.decimal, options.dates, presume_point=layout.delimiter in ",|", zone=zone)
    header_line = layout.header[0] if layout.header else 0
    body = records(path, (line for line in start if line[0] > header_line), layout.delimiter)
    with contextlib.suppress(BadInput):  # A bad record is reported when the rows reach it.
        for _, record in body:
            for at, column in layout.places.items():
                if at < len(record) and (column.respell or not column.type.is_text):
                    with cells.learning():
                        column.parse(cells, record[at])
    body = records(path, chain((line for line in start if line[0] > header_line), lines), layout.delimiter)
    if layout.header:
        names = [name for column in columns for name in (column.name, *column.aliases)]
        body = LaterHeaders(path, layout.header[1], names).left_out_of(body)
    return Table(tuple(layout.places.values()), _rows(path, body, layout, cells, options))


def first_lines(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    start, size = [], 0
    for line in islice(lines, _HABITS_WITHIN):
        start.append(line)
        size += len(line[1])
        if size > LONGEST_LINE:
            break
    return start


def possible_delimiters(options: CsvOptions, start: list[tuple[int, str]]) -> str:
    """The possible delimiters. Takes Excel's `sep=;` line out of `start`."""
    stated = re.fullmatch(r'"?sep=(.)"?\s*', start[0][1], re.IGNORECASE) if start else None
    if stated:
        del start[0]
    if options.delimiter is not None and (len(options.delimiter) != 1 or options.delimiter in '"\r\n'):
        raise BadInput("the delimiter must be one character, and not a quote or a line end")
    return options.delimiter or (stated[1] if stated else _DELIMITERS)


def _opening(path: Path, start: list[tuple[int, str]], delimiter: str) -> list[Record]:
    """The first records that are not blank, as far as this delimiter makes sense of them."""
    found: list[Record] = []
    with contextlib.suppress(BadInput):
        found.extend(
            islice((r for r in records(path, start, delimiter) if not is_blank(r[1])), _HEADER_WITHIN)
        )
    return found


def _width(cells: list[str]) -> int:
    """The number of cells, less the blank ones at the end."""
    return next((at for at in range(len(cells), 0, -1) if not is_blank([cells[at - 1]])), 0)


def _by_names(
    path: Path, start: list[tuple[int, str]], delimiters: str, columns: Sequence[Column]
) -> _Layout | None:
    keys = {name_key(name) for column in columns for name in (column.name, *column.aliases)}
    most_named = 0
    best: tuple[str, Record] | None = None
    for delimiter in delimiters:
        opening = _opening(path, start, delimiter)
        for line, cells in opening:
            named = sum(name_key(cell) in keys for cell in cells)
            if named > most_named and 2 * named >= sum(bool(cell.strip()) for cell in cells):
                most_named, best = named, (delimiter, (line, cells))
            # A title may stand above the header. A row of data may not: the names below it are data too.
            if (len(columns) > 1 or not columns[0].type.is_text) and _is_data(cells, columns):
                break
    if best is None:
        return None
    delimiter, header = best
    if len(columns) == 1 and len(delimiters) > 1 and not columns[0].type.is_text:
        # A lone column shows no delimiter. A semicolon keeps a decimal comma inside its cell.
        delimiter = delimiter if len(header[1]) > 1 else ";"
    places = _places(f"{path}:{header[0]}", header[1], columns)
    orders = (places, dict(enumerate(columns)))
    require_only_titles(
        path, start, delimiters, header, keys, lambda cells: any(_fits(cells, order) for order in orders)
    )
    return _Layout(delimiter, places, header)


def _fits(cells: list[str], places: dict[int, Column]) -> bool:
    """Whether the cells could be a row, or the start of one. A text that stands alone is a title."""
    filled = [(places[at], cell) for at, cell in enumerate(cells) if at in places and not is_blank([cell])]
    if len(filled) < 2 and all(column.type.is_text for column, _ in filled):
        return False
    return all(_could_be(column.type, cell) for column, cell in filled)


def _is_data(cells: list[str], columns: Sequence[Column]) -> bool:
    """Whether the cells could be a row of these columns, in order."""
    if not _width(cells) <= len(columns) <= len(cells):
        return False
    if sum(not is_blank([cell]) for cell in cells) == 1 < len(columns):
        return False
    return all(
        (column.nullable and not cell) or _could_be(column.type, cell)
        for column, cell in zip(columns, cells, strict=False)
    )


def _could_be(type_: Type, cell: str) -> bool:
    for parser in (CellParser(".", "dmy", zone=UTC), CellParser(",", "mdy", zone=UTC)):
        with contextlib.suppress(BadValue):
            parser.parse(type_, cell)
            return True
    return False


def _places(where: str, header: list[str], columns: Sequence[Column]) -> dict[int, Column]:
    free = {at: cell for at, cell in enumerate(header) if cell.strip()}
    found: dict[Column, int] = {}
    # Exact names go first: columns may differ in letter case alone.
    for same in (str.strip, name_key):
        for column in columns:
            names = {same(name) for name in (column.name, *column.aliases)}
            at = next((at for at, cell in free.items() if same(cell) in names), None)
            if at is not None and column not in found:
                found[column] = at
                del free[at]
    missing = [column for column in columns if column not in found]
    expected = f"the columns are {', '.join(column.name for column in columns)}"
    for at, cell in free.items():
        raise BadInput(
            f"{where}: cell {at + 1} of the header names no column, or repeats one",
            did_you_mean(cell, [column.name for column in missing]) or expected,
        )
    for column in missing:
        if not column.optional:
            raise BadInput(f'{where}: the header has no column "{column.name}"', expected)
    return {found[column]: column for column in columns if column in found}


def _by_position(
    path: Path, start: list[tuple[int, str]], delimiters: str, columns: Sequence[Column], options: CsvOptions
) -> _Layout:
    places = dict(enumerate(columns))
    firsts = {each: opening[0] for each in delimiters if (opening := _opening(path, start, each))}
    fitting = [each for each, (_, cells) in firsts.items() if _width(cells) <= len(columns) <= len(cells)]
    typed = [each for each in fitting if _is_data(firsts[each][1], columns)]
    if not any(line.strip() for _, line in start) and options.header is not False:
        raise BadInput(f"{path} is empty", "a table with no rows still has its header")
    if not firsts:
        return _Layout(delimiters[0], places)
    line = min(line for line, _ in firsts.values())
    names = ",".join(column.name for column in columns)
    if options.header is None and (not typed or all(column.type.is_text for column in columns)):
        raise BadInput(
            f"{path}:{line}: found no header that names the columns",
            f'begin with the line "{names}", or take the columns in that order with --header or --no-header',
        )
    choices = (fitting if options.header else typed or fitting) or [delimiters[0]]
    if len(choices) > 1 and len(columns) > 1:
        raise BadInput(f"{path}:{line}: more than one delimiter fits", "name it with --delimiter")
    return _Layout(choices[0], places, firsts.get(choices[0]) if options.header else None)


def _rows(
    path: Path, body: Iterable[Record], layout: _Layout, cells: CellParser, options: CsvOptions
) -> Iterator[Row]:
    places = list(layout.places.items())
    header = layout.header[1] if layout.header else None
    width = max(layout.places) + 1
    # A space after every delimiter of the header is the file's style, not part of its texts.
    spaced = header is not None and width > 1 and all(cell.startswith(" ") for cell in header[1:width])
    null = "" if options.null in (None, '""') else options.null
    blank_could_be_data = all(column.nullable or column.type.is_text for _, column in places)
    doubtful = None
    for number, record in body:
        if not record[0].strip() and is_blank(record):
            if len(record) < width or not blank_could_be_data or options.null:
                continue
            if options.null is None:
                doubtful = doubtful or number
                continue
        if doubtful:
            raise BadInput(
                f"{path}:{doubtful}: the empty row could be a gap or a row of empty values",
                "delete it, or keep such rows with --null ''",
            )
        if len(record) != len(places) and (
            len(record) < width or not is_blank(c for at, c in enumerate(record) if at not in layout.places)
        ):
            raise BadInput(
                f"{path}:{number}: expected {len(places)} cells, found {len(record)}",
                "put quotes round a cell that holds the delimiter",
            )
        values: list[bytes | None] = []
        for at, column in places:
            cell = record[at]
            bare = type(cell) is not Quoted
            if spaced and bare:
                cell = cell.removeprefix(" ")
            try:
                if not column.nullable:
                    is_null = False
                elif bare or cell:
                    is_null = bare and cell == null
                else:
                    is_null = _quoted_empty_is_null(column, [*(header or [""]), *record], options)
                values.append(None if is_null else column.parse(cells, cell))
            except BadValue as error:
                hint = "if it stands for NULL, say so with --null" if column.nullable else ""
                raise BadInput(
                    f'{path}:{number}: the value in column "{column.name}" {error}', hint
                ) from None
        yield number, values


def _quoted_empty_is_null(column: Column, neighbours: list[str], options: CsvOptions) -> bool:
    if not column.type.is_text or options.null == '""':
        return True
    if options.null is None and all(type(cell) is Quoted for cell in neighbours):
        raise BadValue(
            """is "" in a file that quotes everything; give --null '""' for NULL, or --null '' for text"""
        )
    return False
