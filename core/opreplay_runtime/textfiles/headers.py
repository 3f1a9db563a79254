"""Finds the headers of files that were joined to a table, as by `cat`.

After a byte-order mark, the first file's header is surely a header, and is left out. Any other row that looks
like a header could be data too, so it is refused.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from opreplay_runtime.errors import BadInput
from opreplay_runtime.textfiles.lines import MARK
from opreplay_runtime.textfiles.records import Marked, Quoted, Record, is_blank

_SEPARATORS = re.compile(r"[\s_-]+")


def name_key(name: str) -> str:
    """The same for all the spellings of a column's name."""
    return _SEPARATORS.sub("_", name.strip().casefold())


class LaterHeaders:
    def __init__(self, path: Path, header: list[str], names: Iterable[str]) -> None:
        """`names` are all that the file's columns could be called."""
        self._path, self._header = path, header
        self._keys = _keys(header)
        self._known = {*self._keys, *map(name_key, names)}
        self._first_letters = {key[:1] for key in self._known}

    def left_out_of(self, body: Iterable[Record]) -> Iterator[Record]:
        for number, cells in body:
            if type(cells) is Marked:
                if is_blank(cells) or _keys(cells) == self._keys:
                    continue
                raise self._refusal(
                    number,
                    "a byte-order mark shows that another file begins here, but not with the same header",
                    "give the files one at a time; if the mark is data, put its cell in quotes",
                )
            if self._ends_in_header(cells):
                raise self._refusal(
                    number, "another file begins inside the line", "end each file with a line end"
                )
            if self._is_header(cells) and not self._is_quoted_as_data(cells):
                raise self._refusal(
                    number,
                    "the header is repeated",
                    "delete it; if it is data, put quotes round its first cell only, and none in the header",
                )
            yield number, cells

    def _refusal(self, number: int, cause: str, hint: str) -> BadInput:
        return BadInput(f"{self._path}:{number}: {cause}", hint)

    def _ends_in_header(self, cells: list[str]) -> bool:
        """Whether a file with no last line end is followed by a marked header."""
        seam = cells[len(self._header) - 1] if len(cells) >= len(self._header) else ""
        if MARK not in seam or type(seam) is Quoted:
            return False
        return name_key(seam.rpartition(MARK)[2].strip('"')) in self._known

    def _is_header(self, cells: list[str]) -> bool:
        # This spares most rows the rest.
        if cells[0][:1].isalnum() and cells[0][:1].casefold()[:1] not in self._first_letters:
            return False
        if cells == self._header:
            return True
        keys = [key for key in _keys(cells) if key]
        # Single letters, such as an operator's a and b, are common as data.
        return (
            self._known.issuperset(keys)
            and len(keys) == len(set(keys)) == sum(map(bool, self._keys))
            and any(len(key) > 1 for key in keys)
        )

    def _is_quoted_as_data(self, cells: list[str]) -> bool:
        """Programs quote all the names of a header or none, and do so in the same way each time."""
        quoted = [type(cell) is Quoted for cell in cells if cell]
        if quoted == [type(cell) is Quoted for cell in self._header if cell]:
            return False
        return any(quoted) and (len(quoted) == 1 or not all(quoted))


def _keys(cells: list[str]) -> list[str]:
    keys = list(map(name_key, cells))
    while keys and not keys[-1]:
        keys.pop()
    return keys
