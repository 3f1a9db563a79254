"""Compares and spells the values of effects. An address counts only by where it points within its object."""

import re
import struct

from opreplay_engines.effects import Effect
from opreplay_replay.workbench.wording import value_in_words
from opreplay_runtime.messages.effects_pb2 import EffectSource

_INTEGERS = (EffectSource.SIGNED, EffectSource.UNSIGNED, EffectSource.CHARACTER)
_BYTES_SHOWN = 24


def same_value(one: Effect, other: Effect) -> bool:
    if one.value is None or other.value is None:
        return True
    if one.is_address and other.is_address:
        return one.extent != other.extent or one.offset == other.offset
    if len(one.value) == len(other.value):
        return one.value == other.value
    # A changed declaration has given the value another type, which alone is no difference.
    if one.spelling in _INTEGERS and other.spelling in _INTEGERS:
        return any(_integer(one.value, sign) == _integer(other.value, sign) for sign in (True, False))
    if one.spelling == other.spelling == EffectSource.FLOAT:
        return repr(_float(one.value)) == repr(_float(other.value))
    return one.kind not in (EffectSource.LIBRARY_WRITE, EffectSource.RESULT)


def same_output(one: Effect, other: Effect) -> bool:
    """Equal values differ too if they are written to different parts of their objects."""
    return same_value(one, other) and one.written_offset == other.written_offset


def first_unequal_byte(one: Effect, other: Effect) -> int:
    pairs = list(zip(one.value or b"", other.value or b"", strict=False))
    return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))


def short_name(effect: Effect) -> str:
    """A function of C++'s library comes with its template arguments, its return type and its parameters."""
    name, removed = effect.name, 1
    while removed:
        name, removed = re.subn(r"<[^<>]*>", "", name)
    return re.sub(r"(?:\w+::\S+ )?(\S+)\(.*\)(?: const)?", r"\1", name)


def unequal_part(one: Effect, other: Effect) -> tuple[Effect, Effect]:
    """Of a struct or an array, the first member or element that differs. Any other value stays whole."""
    byte = first_unequal_byte(one, other)
    mine, theirs = one.value or b"", other.value or b""
    for part in one.parts:
        end = part.offset + part.size
        is_held = end <= min(len(mine), len(theirs)) and not (one.is_address or other.is_address)
        if part.offset <= byte < end and is_held and part in other.parts:
            return (
                one._replace(name=part.name, spelling=part.spelling, value=mine[part.offset : end]),
                other._replace(name=part.name, spelling=part.spelling, value=theirs[part.offset : end]),
            )
    return one, other


def values_in_words(one: Effect, other: Effect) -> tuple[str, str]:
    # Of a long block, the part that differs is shown.
    start = max(0, first_unequal_byte(one, other) - _BYTES_SHOWN // 2)
    texts = [_text_in((each.value or b"")[start : start + _BYTES_SHOWN]) for each in (one, other)]
    # Two blocks are compared best if they are spelled alike.
    is_text = None not in texts and texts[0] != texts[1]
    return _in_words(one, start, is_text), _in_words(other, start, is_text)


def _text_in(block: bytes) -> str | None:
    """Without the NULs that end it. None if it is not plain text."""
    text = block.rstrip(b"\0")
    return text.decode() if re.fullmatch(rb"[\t\n\r -~]*", text) else None


def _in_words(effect: Effect, start: int, is_text: bool) -> str:
    value = effect.value or b""
    if effect.is_address:
        return f"a pointer to byte {effect.offset:,} of {effect.extent:,}" if effect.extent else "a pointer"
    if effect.spelling == EffectSource.POINTER and not any(value):
        return "NULL"
    if effect.spelling == EffectSource.POINTER and effect.parts:
        return "a pointer"
    if effect.spelling == EffectSource.FLOAT:
        return repr(_float(value))
    if effect.spelling == EffectSource.CHARACTER and value.isascii() and value.decode().isprintable():
        return f"{value[0]} ({value.decode()!r})"
    if effect.spelling != EffectSource.BYTES:
        return str(_integer(value, effect.spelling == EffectSource.SIGNED))
    shown = value[start : start + _BYTES_SHOWN]
    words = value_in_words(_text_in(shown) or "") if is_text else shown.hex(" ")
    return f"{'...' if start else ''}{words}{'...' if start + len(shown) < len(value) else ''}"


def _integer(value: bytes, is_signed: bool) -> int:
    return int.from_bytes(value, "little", signed=is_signed)


def _float(value: bytes) -> float:
    return float(struct.unpack("f" if len(value) == struct.calcsize("f") else "d", value)[0])
