"""Encrypts the parameters of a prepared statement, as its slots say (see client/slots.py)."""

from collections.abc import Sequence

import psycopg

from opreplay_database.client.constants import convert
from opreplay_database.client.modified import modified
from opreplay_database.client.plain_values import misfit, require_fit
from opreplay_database.client.reading import read
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slot, Slots
from opreplay_database.client.style import Style
from opreplay_database.modifiers import NO_MODIFIER, surely_fits
from opreplay_database.proxy import formats
from opreplay_database.proxy.messages import BINARY, TEXT, Bind
from opreplay_runtime.values import encode


class Binder:
    def __init__(self, slots: Slots, sealer: Sealer) -> None:
        self._slots = slots
        self._count = max(slots.count, *slots.by_number, 0)
        self._checked = [
            (number, column, misfit(column.oid, "2") is None)
            for number, column in slots.plain_columns.items()
        ]
        self._sent_as = {
            number: _plain_type(slot) for number, slot in slots.by_number.items() if number <= slots.count
        }
        self._fillers = {
            number: _Filler(slot, self._sent_as[slot.parameter.number], sealer)
            for number, slot in slots.by_number.items()
        }

    def types_for_server(self, declared: Sequence[int]) -> tuple[int, ...]:
        """The server takes a slot's type from the cast around it."""
        return tuple(0 if at + 1 in self._sent_as else oid for at, oid in enumerate(declared))

    def types_for_application(self, described: Sequence[int]) -> tuple[int, ...]:
        return tuple(self._sent_as.get(at + 1, oid) for at, oid in enumerate(described[: self._slots.count]))

    def bound(self, bind: Bind, style: Style) -> Bind:
        """`bind` itself, if none of its values is a secret."""
        slots = self._slots
        if len(bind.values) != slots.count:
            cause = f"the statement takes {slots.count} parameters, and was given {len(bind.values)}"
            raise Refused(cause, sqlstate="08P01")
        for number, column, takes_digits in self._checked:
            value = bind.values[number - 1]
            if (
                value is not None
                and bind.formats[number - 1] == TEXT
                and not (takes_digits and value.isdigit())
            ):
                require_fit(value.decode("latin-1"), column)
        if not slots.by_number:
            return bind
        added = self._count - slots.count
        values, value_formats = [*bind.values, *[None] * added], [*bind.formats, *[TEXT] * added]
        for number, filler in self._fillers.items():
            value = bind.values[filler.source]
            values[number - 1] = (
                None if value is None else filler.fill(value, bind.formats[filler.source], style)
            )
            value_formats[number - 1] = filler.format
        return Bind(bind.portal, bind.statement, value_formats, values, bind.result_formats)


class _Filler:
    """Fills one slot."""

    def __init__(self, slot: Slot, sent_as: int, sealer: Sealer) -> None:
        self.source = slot.parameter.number - 1
        self.format = TEXT if slot.is_array else BINARY
        self._slot, self._sent_as, self._sealer = slot, sent_as, sealer
        self._modifier = _only_modifier(slot)

    def fill(self, data: bytes, format_: int, style: Style) -> bytes:
        if not self._slot.is_array:
            return self._ciphertext(formats.read_value(self._sent_as, data, format_, style), style)
        elements = formats.read_array(self._sent_as, data, format_, style)
        sealed = ("NULL" if each is None else self._ciphertext(each, style).hex() for each in elements)
        return f"{{{','.join(sealed)}}}".encode()

    def _ciphertext(self, text: str, style: Style) -> bytes:
        parameter, type_, label, _ = self._slot
        if self._modifier is not None:
            encoded = read(text, type_, style)
            if surely_fits(type_, encoded, self._modifier):
                return self._sealer.encrypt(type_, label, encoded)
        return self._sealer.encrypt(type_, label, encode(type_, parameter.given(text, style).value))


def _only_modifier(slot: Slot) -> int | None:
    """Most parameters need only be read, and perhaps fit their column. For any other, this is None."""
    first, *rest = slot.parameter.steps
    if first != (convert, (slot.type,)):
        return None
    match rest:
        case []:
            return NO_MODIFIER
        case [(function, (int(modifier), _))] if function is modified:
            return modifier
    return None


def _plain_type(slot: Slot) -> int:
    known = psycopg.postgres.types[slot.parameter.reads_as]
    return known.array_oid if slot.is_array else known.oid
