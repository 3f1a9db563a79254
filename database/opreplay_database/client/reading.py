"""The text of a value, as PostgreSQL's input functions read it. No error quotes it."""

import decimal
import re
from collections.abc import Callable
from decimal import Decimal

from opreplay_database.client.floats import nearest
from opreplay_database.client.moment_values import read_moment
from opreplay_database.client.refusal import Refused
from opreplay_database.client.style import Session
from opreplay_runtime.types import Meaning, Type
from opreplay_runtime.values import DECIMAL_COEFFICIENT_SIZE, BadValue, encode

_WHOLE = re.compile(r"\s*+([+-]?)(?=\d)0*+(\d*+)\s*", re.ASCII)
_NUMBER = re.compile(r"\s*+[+-]?((\d++\.?\d*+|\.\d++)(e[+-]?\d++)?|nan|inf|infinity)\s*", re.ASCII | re.I)
_SHORT_DECIMAL = re.compile(r"(-?\d{1,18})(?:\.(\d{1,18}))?", re.ASCII)
_MOST_WHOLE_DIGITS = 20
_TRUTHS = {
    word[:length]: truth
    for truth, words in ((True, "true yes on 1"), (False, "false no off 0"))
    for word in words.split()
    for length in range(1, len(word) + 1)
    if word[:length] != "o"
}
_HEX = re.compile(r"(?:[ \t\r\n]|[0-9a-fA-F]{2})*+")
_ESCAPED = re.compile(rb"(?:[^\\]|\\\\|\\[0-3][0-7]{2})*+")
_ESCAPE = re.compile(rb"\\(\\|...)")


def read(text: str, type_: Type, session: Session) -> bytes:
    """Returns the value encoded."""
    try:
        return _READERS[type_](text, type_, session)
    except (BadValue, ArithmeticError) as error:
        raise out_of_range(type_, error) from None


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def is_truth(text: str) -> bool:
    return text.strip().lower() in _TRUTHS


def out_of_range(type_: Type, error: Exception) -> Refused:
    reason = error if isinstance(error, BadValue) else f"is out of range for {type_}"
    sqlstate = "22008" if type_.is_moment else "54000" if type_.varies_in_length else "22003"
    return Refused(f"a constant {reason}", sqlstate=sqlstate)


def _invalid(type_: Type, sqlstate: str = "22P02") -> Refused:
    return Refused(f"a constant is not a valid {type_}", sqlstate=sqlstate)


def _whole(text: str, type_: Type, _: Session) -> bytes:
    if not (found := _WHOLE.fullmatch(text)):
        raise _invalid(type_)
    if len(found[2]) > _MOST_WHOLE_DIGITS:
        raise OverflowError
    return encode(type_, int(f"{found[1]}0{found[2]}"))


def _number(text: str, type_: Type) -> Decimal:
    if not _NUMBER.fullmatch(text):
        raise _invalid(type_)
    return Decimal(text, decimal.BasicContext)


def _decimal(text: str, type_: Type, _: Session) -> bytes:
    if short := _SHORT_DECIMAL.fullmatch(text):
        whole, fraction = short.groups("")
        coefficient = int(whole + fraction).to_bytes(DECIMAL_COEFFICIENT_SIZE, "little", signed=True)
        return coefficient + bytes([len(fraction)])
    number = _number(text, type_)
    if not number.is_finite():
        raise BadValue("is NaN or infinite, which an encrypted decimal cannot be")
    return encode(type_, number)


def _float(text: str, type_: Type, _: Session) -> bytes:
    return encode(type_, nearest(type_, _number(text, type_)))


def _truth(text: str, type_: Type, _: Session) -> bytes:
    truth = _TRUTHS.get(text.strip(" \t\n\r\v\f").lower())
    if truth is None:
        raise _invalid(type_)
    return encode(type_, truth)


def _text(text: str, type_: Type, _: Session) -> bytes:
    return encode(type_, text)


def _binary(text: str, type_: Type, _: Session) -> bytes:
    if text.startswith("\\x"):
        if not _HEX.fullmatch(text, 2):
            raise _invalid(type_, "22023")
        return encode(type_, bytes.fromhex(text[2:]))
    data = text.encode()
    if not _ESCAPED.fullmatch(data):
        raise _invalid(type_)
    return encode(
        type_, _ESCAPE.sub(lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1], 8)]), data)
    )


def _uuid(text: str, type_: Type, _: Session) -> bytes:
    try:
        return encode(type_, text)
    except BadValue:
        raise _invalid(type_) from None


def _moment(text: str, type_: Type, session: Session) -> bytes:
    return read_moment(text, type_, session).to_bytes(type_.size, "little", signed=True)


def _reader(type_: Type) -> Callable[[str, Type, Session], bytes]:
    if type_.is_moment:
        return _moment
    if type_.is_float or type_.is_decimal:
        return _float if type_.is_float else _decimal
    by_meaning = {Meaning.TRUTH: _truth, Meaning.TEXT: _text, Meaning.BINARY: _binary, Meaning.UUID: _uuid}
    return by_meaning.get(type_.meaning, _whole)


_READERS = {type_: _reader(type_) for type_ in Type}
