"""How the text and CSV formats write a row's cells. Their marks are ASCII in every supported encoding."""

import re

from opreplay_database.proxy.copying.options import Options

_LETTERS = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_CONTROLS = {control: letter for letter, control in _LETTERS.items()}
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.?))", re.DOTALL)
END_MARK = b"\\."


class Text:
    def __init__(self, options: Options, codec: str) -> None:
        self.delimiter, self.null = options.delimiter.encode(), options.null.encode(codec, "replace")
        delimiter = re.escape(self.delimiter)
        self._cell = re.compile(rb"(?:[^\\%s]++|\\.?)*+" % delimiter, re.DOTALL)
        self._special = re.compile(rb"[\\\x08-\r%s]" % delimiter)
        self._protects = b"\\"
        """What can make a delimiter part of a cell."""

    def split(self, line: bytes) -> list[bytes]:
        """The cells as they are written."""
        if self._protects not in line:
            return line.split(self.delimiter)
        cells, at = [], 0
        while at <= len(line) and (cell := self._cell.match(line, at)):
            cells.append(cell[0])
            at = cell.end() + 1
        return cells

    def read(self, cell: bytes, position: int) -> bytes | None:
        if cell == self.null:
            return None
        return _ESCAPE.sub(_unescaped, cell) if b"\\" in cell else cell

    def has_stray_quote(self, cell: bytes) -> bool:
        """Whether a quote that was not meant as one has made several lines into this cell."""
        return False

    def write(self, value: bytes | None, position: int, count: int) -> bytes:
        if value is None:
            return self.null
        return self._special.sub(lambda found: b"\\" + _CONTROLS.get(found[0], found[0]), value)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, other = escape.groups()
    if other is not None:
        return _LETTERS.get(other, other)
    return bytes([int(octal, 8) % 256 if octal else int(hexadecimal, 16)])


class Csv(Text):
    def __init__(self, options: Options, codec: str) -> None:
        super().__init__(options, codec)
        self._forced = options.forced
        self._protects, self._escape = options.quote.encode(), options.escape.encode()
        delimiter, quote, escape = map(re.escape, (self.delimiter, self._protects, self._escape))
        pair = quote * 2 if quote == escape else escape + b"."
        quoted = rb"%s((?:[^%s%s]++|%s)*+)%s" % (quote, quote, escape, pair, quote)
        self._quoted = re.compile(quoted, re.DOTALL)
        self._cell = re.compile(rb"(?:[^%s%s]++|%s)*+" % (delimiter, quote, quoted), re.DOTALL)
        self._escaped = re.compile(rb"%s([%s%s])" % (escape, quote, escape))
        self._needs_escape = re.compile(rb"[%s%s]" % (quote, escape))
        self._special = re.compile(rb"[\r\n%s%s]" % (delimiter, quote))

    def read(self, cell: bytes, position: int) -> bytes | None:
        if cell == self.null and position not in self._forced["force_not_null"]:
            return None
        if self._protects not in cell:
            return cell
        value = self._quoted.sub(lambda found: self._escaped.sub(rb"\1", found[1]), cell)
        return None if value == self.null and position in self._forced["force_null"] else value

    def has_stray_quote(self, cell: bytes) -> bool:
        return (b"\n" in cell or b"\r" in cell) and not self._quoted.fullmatch(cell)

    def write(self, value: bytes | None, position: int, count: int) -> bytes:
        if value is None:
            return self.null
        is_ambiguous = value == self.null or (count == 1 and value == END_MARK) or self._special.search(value)
        if not is_ambiguous and position not in self._forced["force_quote"]:
            return value
        escaped = self._needs_escape.sub(lambda found: self._escape + found[0], value)
        return self._protects + escaped + self._protects


def dialect(options: Options, codec: str) -> Text:
    return (Csv if options.format == "csv" else Text)(options, codec)
