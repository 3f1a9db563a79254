"""Decrypts the ciphertexts inside an array, a row or a range in binary, and gives them their plain types.

An anonymous row has no entry in the catalog, so a value is taken for what it parses as, to its last byte. It
changes only where it names an encrypted type or holds an authentic ciphertext, so any other passes untouched.
"""

import functools
import struct

from opreplay_database.client.catalog import Question, may_be_container
from opreplay_database.client.sealer import Hidden, Sealer
from opreplay_database.client.style import Style
from opreplay_database.proxy import arrays, formats
from opreplay_database.proxy.arrays import next_cell, with_length
from opreplay_database.proxy.messages import BINARY, Body, Fatal
from opreplay_runtime.types import Type

_DEEPEST = 50
_EMPTY = 0x01
# For each bound of a range, the flags that say that it is included, and that it is absent.
_BOUNDS = ((0x02, 0x08), (0x04, 0x10))
_CIPHERTEXT_FORMAT = b"\x01"


Varchars = frozenset[tuple[int, int]]
"""The fields of named rows that are an enc_text with a size: each one's row type, and its position."""

VARCHARS = Question("""
    select reltype, position from (
        select reltype, atttypid, atttypmod, row_number() over (partition by reltype order by attnum) - 1
        from pg_catalog.pg_class join pg_catalog.pg_attribute on attrelid = pg_class.oid
        where reltype <> 0 and attnum > 0 and not attisdropped
    ) fields (reltype, type, modifier, position)
    where type = 'opreplay.enc_text'::regtype and modifier >= 0""")
_VARCHAR = formats.twin(Type.TEXT, modifier=0).oid


class BinaryContainers:
    def __init__(
        self,
        sealer: Sealer,
        encrypted: dict[int, Type],
        of_arrays: dict[int, Type],
        style: Style,
        varchars: Varchars,
    ) -> None:
        self._sealer, self._encrypted, self._style, self._varchars = sealer, encrypted, style, varchars
        self._plain_oids = {oid: formats.twin(type_).oid for oid, type_ in encrypted.items()} | {
            oid: formats.twin(type_).array_oid for oid, type_ in of_arrays.items()
        }

    def opened(self, data: bytes, depth: int = 0, oid: int = 0) -> bytes:
        # A domain and a range do not name the type of the ciphertext.
        if data.startswith(_CIPHERTEXT_FORMAT) and (found := self._sealer.recognize(data.hex())):
            return self._written(*found)
        if depth < _DEEPEST:
            for shape in (self._array, functools.partial(self._row, oid), self._range, self._multirange):
                if (result := shape(data, depth + 1)) and result != data:
                    return result
        return data

    def _written(self, type_: Type, encoded: bytes) -> bytes:
        return formats.writer(type_, BINARY, self._style)(encoded)

    def _cell(self, oid: int, cell: bytes | None, depth: int) -> bytes | None:
        if cell is None or not may_be_container(oid):
            return cell
        try:
            if type_ := self._encrypted.get(oid):
                return self._written(type_, self._sealer.decrypt(type_, cell))
            return self.opened(cell, depth, oid)
        except Hidden:
            return None

    def _array(self, data: bytes, depth: int) -> bytes | None:
        if (array := arrays.from_binary(data)) is None:
            return None
        cells = [self._cell(array.element, cell, depth) for cell in array.cells]
        return array._replace(element=self._plain_oids.get(array.element, array.element), cells=cells).write()

    def _row(self, row_type: int, data: bytes, depth: int) -> bytes | None:
        body = Body(data)
        try:
            fields = [
                (int.from_bytes(body.raw(4)), next_cell(body)) for _ in range(int.from_bytes(body.raw(4)))
            ]
            body.end()
        except Fatal:
            return None
        parts = [data[:4]]
        for at, (oid, cell) in enumerate(fields):
            plain = _VARCHAR if (row_type, at) in self._varchars else self._plain_oids.get(oid, oid)
            parts += [struct.pack("!I", plain), with_length(self._cell(oid, cell, depth))]
        return b"".join(parts)

    def _range(self, data: bytes, depth: int) -> bytes | None:
        body = Body(data)
        try:
            (flags,) = body.raw(1)
            bounds = [(each, body.raw(body.int32())) for each in _BOUNDS if not flags & (_EMPTY | each[1])]
            body.end()
        except Fatal:
            return None
        rest = b""
        for (included, absent), cell in bounds:
            try:
                rest += with_length(self.opened(cell, depth))
            except Hidden:
                flags = flags & ~included | absent
        return bytes([flags]) + rest

    def _multirange(self, data: bytes, depth: int) -> bytes | None:
        body = Body(data)
        try:
            ranges = [body.raw(body.int32()) for _ in range(int.from_bytes(body.raw(4)))]
            body.end()
        except Fatal:
            return None
        return data[:4] + b"".join(with_length(self._range(each, depth) or each) for each in ranges)
