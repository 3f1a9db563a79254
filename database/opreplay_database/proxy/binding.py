"""Encrypts the parameters of a prepared statement, as its slots say (see client/slots.py)."""

from collections.abc import Sequence

import psycopg

from opreplay_database.client.plain_values import require_fit
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slot, Slots
from opreplay_database.client.style import Style
from opreplay_database.proxy import formats
from opreplay_database.proxy.messages import BINARY, TEXT, Bind


class Binder:
    def __init__(self, slots: Slots, sealer: Sealer) -> None:
        self._slots, self._sealer = slots, sealer
        self._count = max(slots.count, *slots.by_number, 0)
        self._sent_as = {
            number: _plain_type(slot) for number, slot in slots.by_number.items() if number <= slots.count
        }

    def types_for_server(self, declared: Sequence[int]) -> tuple[int, ...]:
        """The server takes a slot's type from the cast around it."""
        return tuple(0 if at + 1 in self._sent_as else oid for at, oid in enumerate(declared))

    def types_for_application(self, described: Sequence[int]) -> tuple[int, ...]:
        return tuple(self._sent_as.get(at + 1, oid) for at, oid in enumerate(described[: self._slots.count]))

    def bound(self, bind: Bind, style: Style) -> Bind:
        slots = self._slots
        if len(bind.values) != slots.count:
            cause = f"the statement takes {slots.count} parameters, and was given {len(bind.values)}"
            raise Refused(cause, sqlstate="08P01")
        for number, column in slots.plain_columns.items():
            value = bind.values[number - 1]
            if value is not None and bind.formats[number - 1] == TEXT:
                require_fit(value.decode("latin-1"), column)
        added = self._count - slots.count
        values, value_formats = [*bind.values, *[None] * added], [*bind.formats, *[TEXT] * added]
        for number, slot in slots.by_number.items():
            source = slot.parameter.number
            value = bind.values[source - 1]
            if value is not None:
                value = self._sealed(slot, self._sent_as[source], value, bind.formats[source - 1], style)
            values[number - 1], value_formats[number - 1] = value, TEXT if slot.is_array else BINARY
        return Bind(bind.portal, bind.statement, value_formats, values, bind.result_formats)

    def _sealed(self, slot: Slot, oid: int, data: bytes, format_: int, style: Style) -> bytes:
        if not slot.is_array:
            return self._ciphertext(slot, formats.read_value(oid, data, format_, style), style)
        elements = formats.read_array(oid, data, format_, style)
        sealed = ("NULL" if each is None else self._ciphertext(slot, each, style).hex() for each in elements)
        return f"{{{','.join(sealed)}}}".encode()

    def _ciphertext(self, slot: Slot, text: str, style: Style) -> bytes:
        return self._sealer.encrypt(slot.type, slot.label, slot.parameter.encoded(text, style, slot.type))


def _plain_type(slot: Slot) -> int:
    known = psycopg.postgres.types[slot.parameter.reads_as]
    return known.array_oid if slot.is_array else known.oid
