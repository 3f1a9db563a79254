"""Splits lines into CSV records. Python's csv module cannot tell a quoted empty cell (an empty text) from
a bare one (NULL) before 3.12, and PostgreSQL's files depend on that difference."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from opreplay_runtime.errors import BadInput
from opreplay_runtime.textfiles.lines import END_OF_FILE, LONGEST_LINE, MARK

Record = tuple[int, list[str]]

_INSIDE_QUOTES = re.compile(r'(?:[^"]++|"")*+')
_SEAM = re.compile(rf"{MARK}*(?:{END_OF_FILE}|sep=.\s*$)", re.IGNORECASE)


class Quoted(str):
    """A cell that stood in quotes, and so is neither NULL nor padding."""

    __slots__ = ()


class Marked(list[str]):
    """The cells of a record that began with a byte-order mark, as a file does that was joined to another."""

    __slots__ = ()


def records(path: Path, lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Record]:
    """Yields the cells of each record, with the number of its first line."""
    lines = iter(lines)
    for number, line in lines:
        if seam := _SEAM.match(line):
            sign = "a Ctrl-Z" if seam[0].endswith(END_OF_FILE) else 'a "sep=" line'
            raise BadInput(
                f"{path}:{number}: {sign} shows that another file begins here",
                "give the files one at a time; if it is data, put its cell in quotes",
            )
        if line.startswith(MARK):
            yield number, Marked(_split(f"{path}:{number}", line.lstrip(MARK), lines, delimiter))
        elif '"' in line:
            yield number, _split(f"{path}:{number}", line, lines, delimiter)
        else:
            yield number, line.rstrip("\r\n").split(delimiter)


def is_blank(cells: Iterable[str]) -> bool:
    return not any(cell.strip() or type(cell) is Quoted for cell in cells)


def _split(where: str, line: str, more: Iterator[tuple[int, str]], delimiter: str) -> list[str]:
    cells: list[str] = []
    at = 0
    while True:
        end = line.find(delimiter, at)
        cell = line[at:end] if end >= 0 else line[at:].rstrip("\r\n")
        if cell.lstrip(" ").startswith('"'):
            cell, line, at = _quoted(where, line, line.index('"', at) + 1, more)
            end = line.find(delimiter, at)
            if (line[at:end] if end >= 0 else line[at:]).strip():
                raise BadInput(
                    f"{where}: cell {len(cells) + 1} goes on after its closing quote",
                    'write a quote inside quotes as ""',
                )
        cells.append(cell)
        if end < 0:
            return cells
        at = end + 1


def _quoted(where: str, line: str, at: int, more: Iterator[tuple[int, str]]) -> tuple[Quoted, str, int]:
    """The cell that starts at `at`, the line on which it ends, and the position after its closing quote."""
    parts = []
    size = 0
    while size < LONGEST_LINE:
        inside = _INSIDE_QUOTES.match(line, at)
        assert inside
        parts.append(inside[0])
        if inside.end() < len(line):
            return Quoted("".join(parts).replace('""', '"')), line, inside.end() + 1
        size += len(line)
        at, line = 0, next(more, (0, ""))[1]
        if not line:
            break
    raise BadInput(f"{where}: a quote opens and never closes", 'write a quote inside quotes as ""')
