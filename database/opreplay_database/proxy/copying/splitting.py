"""Finds the rows in the data of a COPY FROM, which the application may cut into messages anywhere."""

import re
import struct
from collections.abc import Iterator

from opreplay_database.client.refusal import Refused
from opreplay_database.proxy.copying.dialects import END_MARK
from opreplay_database.proxy.copying.options import Options

LONGEST_ROW = 64 << 20
SIGNATURE = b"PGCOPY\n\xff\r\n\0"
BINARY_HEADER, BINARY_END = SIGNATURE + bytes(8), b"\xff\xff"
# From this version on, \. is an ordinary value in CSV.
_NO_END_MARK_IN_CSV = 18


def malformed(cause: str, hint: str = "") -> Refused:
    return Refused(cause, hint, "22P04")


def _require_short(size: int) -> None:
    if size > LONGEST_ROW:
        raise Refused(f"a row is longer than {LONGEST_ROW >> 20} MiB", "is a quote left open?", "54000")


class Lines:
    """For the text and CSV formats."""

    def __init__(self, options: Options, version: int) -> None:
        self.line = 1
        """The number of the line that is being read, or on which the row that was given last ends."""
        self._is_csv = options.format == "csv"
        self._has_end_mark = not self._is_csv or version < _NO_END_MARK_IN_CSV
        self._quote = options.quote.encode()
        quote, escape = (re.escape(each.encode()) for each in (options.quote, options.escape))
        outside = rb"[^%s\r\n]*+" % quote if self._is_csv else rb"(?:[^\\\r\n]++|\\.)*+"
        inside = rb"[^%s]*+" % quote if quote == escape else rb"(?:[^%s%s]++|%s.)*+" % (quote, escape, escape)
        self._outside, self._inside = re.compile(outside, re.DOTALL), re.compile(inside, re.DOTALL)
        self._data = bytearray()
        self._scanned = 0
        self._is_quoted = False
        self._line_end = b""
        self._has_ended = False

    def rows(self, data: bytes, *, is_last: bool) -> Iterator[bytes]:
        if self._has_ended:
            return
        self._data += data
        while (end := self._next_end(is_last)) is not None:
            row = bytes(self._data[: self._scanned])
            del self._data[: self._scanned + len(end)]
            self._scanned = 0
            if self._line_end and end not in (self._line_end, b""):
                raise malformed("the lines do not all end alike", "escape or quote a line break in a value")
            self._line_end = end
            if row == END_MARK and self._has_end_mark:
                self._has_ended = True
                return
            if self._is_csv:
                self.line += row.count(b"\r" if end == b"\r" else b"\n")
            elif END_MARK in row and END_MARK in row.replace(b"\\\\", b""):
                raise malformed("the end mark \\. is not alone on its line")
            yield row
            self.line += 1
        _require_short(len(self._data))

    def _next_end(self, is_last: bool) -> bytes | None:
        """Scans up to the row's end. Returns its line break, or None if more data is needed."""
        data = self._data
        while found := (self._inside if self._is_quoted else self._outside).match(data, self._scanned):
            self._scanned = found.end()
            if not (self._is_csv and data.startswith(self._quote, self._scanned)):
                break
            self._scanned += 1
            self._is_quoted = not self._is_quoted
        following = bytes(data[self._scanned : self._scanned + 2])
        if self._is_quoted:
            if is_last:
                raise malformed("a quoted value has no end")
            return None
        if following.startswith((b"\r", b"\n")) and (is_last or following != b"\r"):
            return following if following == b"\r\n" else following[:1]
        if is_last and data:
            self._scanned = len(data)
            return b""
        return None


class BinaryRows:
    def __init__(self, count: int) -> None:
        self.line = 1
        self._count = count
        self._data = bytearray()
        self._has_begun = self._has_ended = False

    def rows(self, data: bytes, *, is_last: bool) -> Iterator[bytes]:
        """Each has its count of cells, as in a DataRow."""
        self._data += data
        self._has_begun = self._has_begun or self._header()
        while self._has_begun and self._data:
            if self._has_ended:
                raise malformed("there is data after the end mark")
            if self._data.startswith(BINARY_END):
                self._has_ended = True
                del self._data[: len(BINARY_END)]
            elif size := self._row_size():
                yield bytes(self._data[:size])
                del self._data[:size]
                self.line += 1
            else:
                break
        if is_last and (self._data or not self._has_begun):
            raise malformed("the data ends too early")

    def _header(self) -> bool:
        if not SIGNATURE.startswith(self._data[: len(SIGNATURE)]):
            raise malformed("the data is not in COPY's binary format")
        if len(self._data) < len(BINARY_HEADER):
            return False
        needed_flags, _, extension = struct.unpack_from("!HHI", self._data, len(SIGNATURE))
        if needed_flags or extension > LONGEST_ROW:
            raise malformed("the header asks for something unknown")
        if len(self._data) < len(BINARY_HEADER) + extension:
            return False
        del self._data[: len(BINARY_HEADER) + extension]
        return True

    def _row_size(self) -> int:
        """It is 0 if more data is needed."""
        data, at = self._data, 2
        if len(data) >= at and int.from_bytes(data[:at]) != self._count:
            raise malformed(f"a row does not have {self._count} cells")
        for _ in range(self._count):
            if len(data) < at + 4:
                return 0
            size = int.from_bytes(data[at : at + 4], signed=True)
            if size < -1:
                raise malformed("a cell has a negative length")
            at += 4 + max(size, 0)
            _require_short(at)
        return at if at <= len(data) else 0
