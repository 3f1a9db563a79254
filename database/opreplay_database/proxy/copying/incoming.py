"""Encrypts the rows of a COPY FROM. A row goes on only when all of it has been read and found right."""

import codecs
import functools
from collections import deque
from collections.abc import Callable, Iterator

from opreplay_database.client.catalog import Attribute
from opreplay_database.client.modified import as_stored
from opreplay_database.client.plain_values import require_fit
from opreplay_database.client.reading import read
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.style import Style
from opreplay_database.proxy import formats, messages
from opreplay_database.proxy.copying.dialects import Text, dialect
from opreplay_database.proxy.copying.options import Options
from opreplay_database.proxy.copying.splitting import BINARY_END, BINARY_HEADER, BinaryRows, Lines, malformed
from opreplay_database.proxy.copying.statements import Copy
from opreplay_database.proxy.encodings import decoded
from opreplay_database.proxy.messages import BINARY, Body
from opreplay_runtime.labels import column_label
from opreplay_runtime.types import Type

_SENT = Text(Options.of({}, (), is_from=True), "utf-8")
# The server is never this many rows behind.
_REMEMBERED_LINES = 100_000


class Incoming:
    def __init__(self, copy: Copy, sealer: Sealer, style: Style, codec: str, version: int) -> None:
        """`codec` is that of the text formats."""
        self._copy, self._sealer, self._style, self._codec = copy, sealer, style, codec
        self._names = [each.name for each in copy.columns]
        self._options = Options.of(copy.given, self._names, is_from=True)
        self._is_binary = self._options.format == "binary"
        self._dialect = dialect(self._options, "utf-8")
        self._source = BinaryRows(len(self._names)) if self._is_binary else Lines(self._options, version)
        self._converters = [self._converter(each) for each in copy.columns]
        self._is_first = True
        self._unsent = BINARY_HEADER if self._is_binary else b""
        self._position: int | None = None
        self._rows_sent = 0
        self._shifts = deque([(0, 0)], _REMEMBERED_LINES)
        """From which row on the application's line numbers are how far ahead of the server's."""

    @property
    def place(self) -> str:
        """Of a refusal, in the words of the server's context."""
        column = "" if self._position is None else f", column {self._names[self._position]}"
        return f"COPY {self._copy.table}, line {self._source.line}{column}"

    def line_of(self, row: int) -> int:
        """The application's number for a line of the server's."""
        return row + next((shift for first, shift in reversed(self._shifts) if first <= row), 0)

    def sealed(self, data: bytes, *, is_last: bool = False) -> Iterator[bytes]:
        """What the server gets for this piece of the data."""
        yield self._unsent
        self._unsent = b""
        for row in self._source.rows(data, is_last=is_last):
            if self._is_binary:
                yield messages.values(self._converted(Body(row).values()))
            elif (cells := self._cells(row)) is not None:
                self._count_row()
                yield (
                    b"\t".join(_SENT.null if each is None else each for each in self._converted(cells))
                    + b"\n"
                )
        if is_last and self._is_binary:
            yield BINARY_END

    def _cells(self, line: bytes) -> list[bytes | None] | None:
        """None for the header."""
        is_first, self._is_first = self._is_first, False
        if is_first and self._codec == "utf-8":
            line = line.removeprefix(codecs.BOM_UTF8)
        written = self._dialect.split(decoded(line, self._codec).encode())
        cells = [self._dialect.read(cell, at) for at, cell in enumerate(written)]
        if is_first and self._options.header != "false":
            if self._options.header == "match" and cells != [name.encode() for name in self._names]:
                raise malformed(f"the header is not {', '.join(self._names)}")
            return None
        if len(cells) != len(self._names):
            raise malformed(f"a row has {len(cells)} cells for {len(self._names)} columns")
        for column, cell in zip(self._copy.columns, written, strict=True):
            # The server would take such a cell, and with it the secrets of the lines that it has swallowed.
            if column.kind == "plain" and self._dialect.has_stray_quote(cell):
                raise malformed(f'a stray quote in "{column.name}" joins lines', "quote the whole value")
        return cells

    def _count_row(self) -> None:
        self._rows_sent += 1
        shift = self._source.line - self._rows_sent
        if shift != self._shifts[-1][1]:
            self._shifts.append((self._rows_sent, shift))

    def _converted(self, cells: list[bytes | None]) -> list[bytes | None]:
        for position, cell in enumerate(cells):
            if cell is not None:
                self._position = position
                cells[position] = self._converters[position](cell)
        self._position = None
        return cells

    def _converter(self, column: Attribute) -> Callable[[bytes], bytes]:
        if isinstance(column.kind, Type):
            label = column_label(self._copy.table, column.name)
            return functools.partial(self._encrypted, column.kind, column.modifier, label)
        if column.kind == "opaque":
            return _refuse_container
        return bytes if self._is_binary else functools.partial(_plain, column)

    def _encrypted(self, type_: Type, modifier: int, label: str, cell: bytes) -> bytes:
        if self._is_binary:
            text = formats.read_value(formats.twin(type_).oid, cell, BINARY, self._style)
        else:
            text = decoded(cell, "utf-8")
        encoded = as_stored(type_, read(text, type_, self._style), modifier)
        ciphertext = self._sealer.encrypt(type_, label, encoded)
        return ciphertext if self._is_binary else ciphertext.hex().encode()


def _plain(column: Attribute, cell: bytes) -> bytes:
    require_fit(decoded(cell, "utf-8"), column)
    return _SENT.write(cell, 0, 0)


def _refuse_container(cell: bytes) -> bytes:
    raise Refused("COPY cannot encrypt values in an array or a row", "use INSERT")
