"""Lines above a header are skipped as titles. Those that could be data instead are refused."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from opreplay_runtime.errors import BadInput
from opreplay_runtime.textfiles.headers import name_key
from opreplay_runtime.textfiles.lines import MARK
from opreplay_runtime.textfiles.records import Record, is_blank, records

_Lines = Sequence[tuple[int, str]]


def require_only_titles(
    path: Path,
    start: _Lines,
    delimiters: str,
    header: Record,
    names: Iterable[str],
    fits_columns: Callable[[list[str]], bool] = lambda _: False,
) -> None:
    """`start` has the file's first lines, and `names` are all that its columns could be called."""
    above = [line for line in start if line[0] < header[0]]
    written = [number for number, line in above if line.lstrip(MARK).strip()]
    if not written:
        return

    def refusal(number: int, cause: str) -> BadInput:
        return BadInput(
            f"{path}:{number}: the line stands above the header in line {header[0]}, but {cause}",
            "give joined files one at a time; if it is a title, delete it",
        )

    if any(written[0] < number <= header[0] and line.startswith(MARK) for number, line in start):
        raise refusal(written[0], "a byte-order mark shows that it belongs to another file")
    keys = set(map(name_key, names))
    for delimiter in delimiters:
        rows = _as_far_as_readable(path, above, delimiter)
        last_gap = max((number for number, cells in rows if is_blank(cells)), default=0)
        rows = [row for row in rows if not is_blank(row[1])]
        for number, cells in rows:
            named = sum(name_key(cell) in keys for cell in cells)
            if 2 * named >= _filled(cells) and number < rows[-1][0]:
                raise refusal(number, "could be another header, with rows of its own")
            if fits_columns(cells) or (number > last_gap and _filled(cells) >= _filled(header[1])):
                raise refusal(number, "could be a row of data")


def _filled(cells: list[str]) -> int:
    return sum(not is_blank([cell]) for cell in cells)


def _as_far_as_readable(path: Path, lines: _Lines, delimiter: str) -> list[Record]:
    found: list[Record] = []
    with contextlib.suppress(BadInput):
        found.extend(records(path, lines, delimiter))
    return found
