"""Decrypts the rows of a COPY TO. The server sends each in a message of its own."""

from opreplay_database.client.sealer import Hidden
from opreplay_database.proxy.copying.dialects import dialect
from opreplay_database.proxy.copying.options import Options
from opreplay_database.proxy.copying.splitting import BINARY_END, BINARY_HEADER
from opreplay_database.proxy.results import Layout

_MESSAGE_HEADER = 5


class Outgoing:
    def __init__(self, options: Options, layout: Layout, codec: str) -> None:
        self._options, self._layout, self._dialect = options, layout, dialect(options, codec)
        self._is_first = True

    def opened(self, data: bytes) -> bytes:
        is_first, self._is_first = self._is_first, False
        if self._options.format == "binary":
            start = len(BINARY_HEADER) if is_first else 0
            if data[start:] in (b"", BINARY_END):
                return data
            return data[:start] + self._layout.row(data[start:])[_MESSAGE_HEADER:]
        return data if is_first and self._options.header != "false" else self._line(data[:-1]) + b"\n"

    def _line(self, line: bytes) -> bytes:
        """Plain cells stay just as the server wrote them."""
        cells = self._dialect.split(line)
        for at, convert in self._layout.converters:
            if (sent := self._dialect.read(cells[at], at)) is None:
                continue
            try:
                value = convert(sent)
            except Hidden:
                value = None
            if value != sent:
                cells[at] = self._dialect.write(value, at, len(cells))
        return self._dialect.delimiter.join(cells)
