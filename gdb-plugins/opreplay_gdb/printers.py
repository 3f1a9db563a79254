"""Prints the types of operator.h as their SQL values."""

import datetime
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import gdb
import gdb.printing

_EPOCH = datetime.datetime(2000, 1, 1)
_LARGEST_TEXT = 1 << 20
_DECIMAL_DIGITS = 38


def escaped(data: bytes, *, quotes: bool = True) -> str:
    """Nothing in the result can act on a terminal. A byte that is not UTF-8 becomes \\xNN."""

    def spell(character: str) -> str:
        if "\udc80" <= character <= "\udcff":
            return f"\\x{ord(character) - 0xDC00:02x}"
        if quotes and character in '"\\':
            return f"\\{character}"
        if character.isprintable() and (character.isascii() or gdb.host_charset() == "UTF-8"):
            return character
        return f"\\u{ord(character):04x}" if "\x80" <= character <= "\xff" else ascii(character)[1:-1]

    text = "".join(map(spell, data.decode(errors="surrogateescape")))
    return f'"{text}"' if quotes else text


def text_bytes(value: Any, most: int = _LARGEST_TEXT) -> bytes:
    size = min(int(value["len"]), most)
    return bytes(gdb.selected_inferior().read_memory(int(value["data"]), size)) if size else b""


def _in_hex(data: bytes) -> str:
    return f"\\x{data.hex()}"


def _text(value: Any, spell: Callable[[bytes], str] = escaped) -> str:
    size, most = int(value["len"]), gdb.parameter("print elements") or _LARGEST_TEXT
    try:
        shown = spell(text_bytes(value, most))
    except gdb.MemoryError:
        return f"<{size} bytes at {int(value['data']):#x}, unreadable>"
    return shown if size <= most else f"{shown}... ({size} bytes)"


def _buffer(value: Any, spell: Callable[[bytes], str] = escaped) -> str:
    return f"{_text(value, spell)} ({int(value['len'])} of {int(value['cap'])} bytes)"


def _date(value: Any) -> str:
    try:
        return f"{(_EPOCH + datetime.timedelta(days=int(value))).date()} ({int(value)})"
    except OverflowError:
        return f"{int(value)} days from 2000-01-01"


def _timestamp(value: Any, zone: str = "") -> str:
    try:
        return f"{(_EPOCH + datetime.timedelta(microseconds=int(value))).isoformat()}{zone} ({int(value)})"
    except OverflowError:
        return f"{int(value)} microseconds from 2000-01-01"


def _uuid(value: Any) -> str:
    return str(uuid.UUID(bytes=bytes(int(value["bytes"][at]) for at in range(value.type.sizeof))))


def _decimal(value: Any) -> str:
    # gdb cannot turn more than 8 bytes into a Python number, but it can print them.
    coefficient, scale = int(value["coefficient"].format_string(format="d")), int(value["scale"])
    if not 0 <= scale <= _DECIMAL_DIGITS:
        return f"<coefficient {coefficient}, invalid scale {scale}>"
    whole, fraction = divmod(abs(coefficient), 10**scale)
    return f"{'-' if coefficient < 0 else ''}{whole}{f'.{fraction:0{scale}}' if scale else ''}"


def _constant(value: Any) -> str:
    names = {field.enumval: field.name for field in value.type.strip_typedefs().fields()}
    return str(names.get(int(value), f"{int(value)} (not an {value.type.unqualified()})"))


_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "op_text": _text,
    "op_text_buf": _buffer,
    "op_bytea": partial(_text, spell=_in_hex),
    "op_bytea_buf": partial(_buffer, spell=_in_hex),
    "op_uuid": _uuid,
    "op_date": _date,
    "op_timestamp": _timestamp,
    "op_timestamptz": partial(_timestamp, zone="+00:00"),
    "op_decimal": _decimal,
    "op_status": _constant,
    "op_order": _constant,
}


class _Printer:
    def __init__(self, spell: Callable[[Any], str], value: Any) -> None:
        self._spell, self._value = spell, value

    def to_string(self) -> str:
        return self._spell(self._value)


class _Printers(gdb.printing.PrettyPrinter):  # type: ignore[misc]
    def __call__(self, value: Any) -> _Printer | None:
        # A date is an int32_t to everything but its typedef, so the typedefs are taken off one by one.
        type_ = value.type.unqualified()
        while type_.code == gdb.TYPE_CODE_TYPEDEF:
            if type_.name in _SPELLINGS:
                return _Printer(_SPELLINGS[type_.name], value)
            type_ = type_.target().unqualified()
        return None


def install() -> None:
    gdb.printing.register_pretty_printer(None, _Printers("opreplay"), replace=True)
