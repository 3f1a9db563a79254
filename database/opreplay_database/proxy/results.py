"""What the server sends back, as the application must see it: decrypted, and with the plain types."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from opreplay_database.client.catalog import may_be_container
from opreplay_database.client.sealer import Hidden, Sealer
from opreplay_database.client.spelling import spell, spell_array, spell_container
from opreplay_database.client.style import Style
from opreplay_database.proxy import formats, messages
from opreplay_database.proxy.backend import Fields
from opreplay_database.proxy.binary_containers import BinaryContainers, Varchars
from opreplay_database.proxy.encodings import python_encoding
from opreplay_database.proxy.messages import BINARY, Body, Column
from opreplay_database.proxy.plain_definitions import converter_for
from opreplay_runtime.types import Type

Convert = Callable[[bytes], bytes | None]

_KEPT_LAYOUTS = 1000
# The server cuts a long value short where it quotes a row.
_CIPHERTEXT = re.compile(rb"(?<![0-9a-f])01[0-9a-f]{60,}(\.\.\.)?")
_POSITIONS = (b"P", b"p")


class Layout(NamedTuple):
    """Of the rows of one result."""

    description: bytes
    """The message for the application."""
    types: tuple[int, ...]
    converters: tuple[tuple[int, Convert], ...]
    """For the columns that may hold ciphertext, by their positions."""

    def row(self, body: bytes) -> bytes:
        if self.converters:
            cells = Body(body).values()
            for at, convert in self.converters:
                if (cell := cells[at]) is not None:
                    try:
                        cells[at] = convert(cell)
                    except Hidden:
                        cells[at] = None
            body = messages.values(cells)
        return messages.message(b"D", body)


class Results:
    def __init__(
        self, sealer: Sealer, encrypted: dict[int, Type], arrays: dict[int, Type], own: frozenset[str]
    ) -> None:
        """`own` are the names of the user's operators."""
        self._own = own
        self._sealer, self._encrypted, self._arrays = sealer, encrypted, arrays
        self.layout = functools.lru_cache(_KEPT_LAYOUTS)(self._layout)

    def presentable(self, fields: Fields, encoding: str) -> Fields:
        """An error or a notice. Its positions are left out, since they are in the rewritten statement."""

        def opened(found: re.Match[bytes]) -> bytes:
            try:
                known = self._sealer.recognize(found[0].decode())
            except Hidden:
                known = None
            return spell(*known).encode(encoding, "replace") if known else b"(encrypted)"

        return {
            letter: _CIPHERTEXT.sub(opened, text).replace(b"\0", b"")
            for letter, text in fields.items()
            if letter not in _POSITIONS
        }

    def _layout(
        self,
        description: bytes,
        style: Style,
        shows_definitions: bool = False,
        varchars: Varchars = frozenset(),
    ) -> Layout:
        columns = messages.read_columns(description)
        plain = [self._plain(column) for column in columns]
        converters = [(at, self._converter(column, style, varchars)) for at, column in enumerate(columns)]
        if shows_definitions:
            converters += [
                (at, converter_for(each, self._sealer, style, self._own)) for at, each in enumerate(columns)
            ]
        return Layout(
            messages.write_columns(plain),
            tuple(column.type for column in plain),
            tuple((at, convert) for at, convert in converters if convert),
        )

    def _plain(self, column: Column) -> Column:
        if type_ := self._encrypted.get(column.type):
            size = -1 if type_.varies_in_length or type_.is_decimal else type_.size
            return column._replace(type=formats.twin(type_, column.modifier).oid, size=size)
        if type_ := self._arrays.get(column.type):
            return column._replace(type=formats.twin(type_, column.modifier).array_oid)
        return column

    def _converter(self, column: Column, style: Style, varchars: Varchars) -> Convert | None:
        if type_ := self._encrypted.get(column.type):
            return self._opener(type_, column.format, style)
        if not may_be_container(column.type):
            return None
        if column.format == BINARY:
            containers = BinaryContainers(self._sealer, self._encrypted, self._arrays, style, varchars)
            return functools.partial(containers.opened, oid=column.type)
        return functools.partial(self._container, self._arrays.get(column.type), style)

    def _opener(self, type_: Type, format_: int, style: Style) -> Convert:
        sealer, write = self._sealer, formats.writer(type_, format_, style)

        def opened(cell: bytes) -> bytes:
            if format_ == BINARY:
                return write(sealer.decrypt(type_, cell))
            return write(sealer.open(type_, cell.decode("latin-1")))

        return opened

    def _container(self, element: Type | None, style: Style, cell: bytes) -> bytes:
        if not _CIPHERTEXT.search(cell):
            return cell
        codec = python_encoding(style.client_encoding)
        text = cell.decode(codec, "replace")
        if element:
            return formats.in_encoding(spell_array(self._sealer, text, element, style), codec)
        return formats.in_encoding(spell_container(self._sealer, text, style), codec)
