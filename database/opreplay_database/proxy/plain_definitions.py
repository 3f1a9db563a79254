"""Shows a default, a check, an index or a view, which the server has printed, as it reads for plain columns.

    CHECK (int4_to_decimal(age) > '01...'::enc_decimal)   becomes   CHECK (age::numeric > 2.5)

The server prints fragments that no parser takes, in a layout that tools rely on, so the text is changed word
by word. Constants are opened by the session's own cipher, so a viewer gets no more of them than of a row.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

import psycopg

from opreplay_database.client.containers import array_element
from opreplay_database.client.sealer import Hidden, Sealer, type_name
from opreplay_database.client.spelling import spell
from opreplay_database.client.style import Style
from opreplay_database.proxy import arrays
from opreplay_database.proxy.encodings import python_encoding
from opreplay_database.proxy.messages import BINARY, Column
from opreplay_database.sql_functions import FUNCTION_OF, SYMBOL_OF
from opreplay_database.sql_types import SQL_TYPES
from opreplay_database.zone_tables import SESSION_ZONE
from opreplay_enclave.cipher import describe
from opreplay_runtime.labels import CONSTANT, Label
from opreplay_runtime.types import Type

_TYPES = {type_name(type_)[-1]: type_ for type_ in SQL_TYPES}
_TYPE = rf"::(?:opreplay\.)?(?P<type>{'|'.join(_TYPES)})\b(?P<modifier>\([-\d,]+\))?"
_TOKEN = re.compile(
    rf"""(?:'(?P<ciphertext>01[0-9a-f]{{60,}})')?{_TYPE}
    | (?:opreplay\.)?(?P<call>\w+|"[^"]+")\(
    | '[^']*' | "[^"]*" | \w+\.? | .""",
    re.S | re.X,
)
_TEXTS = (psycopg.postgres.types["text"], psycopg.postgres.types["varchar"])
_DOCUMENTS = (psycopg.postgres.types["json"].oid, psycopg.postgres.types["jsonb"].oid)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"', re.S)
_ELEMENT = re.compile(_QUOTED.pattern + r'|[^",{}]+', re.S)
_OPERAND = re.compile(r"[\w.]+(\([^()]*\))?")
_UNSIGNED = re.compile(r"\d+(\.\d+)?")
_CASTS = {f"{source}_to_{target}": target for source in SQL_TYPES for target in SQL_TYPES}
_SYMBOLS = {"date_add_days": "+", "date_sub_days": "-", "date_sub": "-"} | SYMBOL_OF
_FROM_ZONE = {"timestamptz_at_zone": Type.TIMESTAMP, "timestamp_at_zone": Type.TIMESTAMPTZ}
_OF_A_FIELD = re.compile(r"(?:date|timestamp)_(?P<verb>extract|trunc)_(?P<field>[a-z]+)")


@dataclass
class _Brackets:
    opening: str = ""
    function: str = ""
    items: list[list[str]] = field(default_factory=lambda: [[]])

    @property
    def text(self) -> str:
        return self.opening + ",".join("".join(item) for item in self.items)


def converter_for(
    column: Column, sealer: Sealer, style: Style, own: frozenset[str]
) -> Callable[[bytes], bytes] | None:
    """For a column of a query that may give definitions: texts, arrays of them, and JSON."""
    codec = python_encoding(style.client_encoding)

    def text(cell: bytes) -> bytes:
        return plain_definition(cell.decode(codec, "replace"), sealer, style, own).encode(codec, "replace")

    def element(found: re.Match[str]) -> str:
        written = re.sub(r"\\(.)", r"\1", found[1], flags=re.S) if found[1] else found[0]
        plain = plain_definition(written, sealer, style, own)
        return found[0] if plain == written else array_element(plain)

    def array(cell: bytes) -> bytes:
        return _ELEMENT.sub(element, cell.decode(codec, "replace")).encode(codec, "replace")

    def string(found: re.Match[str]) -> str:
        written = json.loads(found[0])
        plain = plain_definition(written, sealer, style, own)
        return found[0] if plain == written else json.dumps(plain, ensure_ascii=False)

    def document(cell: bytes) -> bytes:
        return _QUOTED.sub(string, cell.decode(codec, "replace")).encode(codec, "replace")

    def binary_array(cell: bytes) -> bytes:
        found = arrays.from_binary(cell)
        return found._replace(cells=[each and text(each) for each in found.cells]).write() if found else cell

    if any(column.type == each.oid for each in _TEXTS):
        return text
    if any(column.type == each.array_oid for each in _TEXTS):
        return binary_array if column.format == BINARY else array
    return document if column.type in _DOCUMENTS else None


def plain_definition(text: str, sealer: Sealer, style: Style, own: frozenset[str]) -> str:
    """A text with nothing of ours in it comes back as it is, and so does a call of an `own` operator."""
    open_ = [_Brackets()]
    for token in _TOKEN.finditer(text):
        word = token[0]
        if token["call"] or word in "([":
            open_.append(_Brackets(word, (token["call"] or "").strip('"')))
        elif word == ",":
            open_[-1].items.append([])
        elif word in ")]" and len(open_) > 1:
            closed = open_.pop()
            arguments = ["".join(item).strip() for item in closed.items]
            plain = None if closed.function in own else _call(closed.function, arguments)
            open_[-1].items[-1].append(plain or closed.text + word)
        elif token["type"]:
            item, cast = open_[-1].items[-1], _cast(token, sealer, style)
            # A cast around decimal_fit only declares the size that is shown already.
            if token["modifier"] and item and item[-1].startswith("(") and item[-1].endswith(f"{cast})"):
                item[-1] = item[-1][1:-1]
            else:
                item.append(cast)
        else:
            open_[-1].items[-1].append(word)
    return "".join(each.text for each in open_)


def _twin(type_: Type, modifier: str = "") -> str:
    name = "varchar" if type_.is_text and modifier else str(type_.sql_twin)
    spelled = psycopg.postgres.types[name].regtype
    return (
        spelled.replace(" with", f"{modifier} with")
        if type_.is_moment and " " in spelled
        else spelled + modifier
    )


def _cast(token: re.Match[str], sealer: Sealer, style: Style) -> str:
    type_ = _TYPES[token["type"]]
    cast = f"::{_twin(type_, token['modifier'] or '')}"
    if not token["ciphertext"]:
        return cast
    try:
        opened = sealer.recognize(token["ciphertext"])
    except Hidden:
        return f"NULL{cast}"
    if opened is None:
        return token[0]
    value = spell(*opened, style)
    quoted = "'" + value.replace("'", "''") + "'"
    # If such a constant came back with a plain type, nothing would say that it is a secret.
    if Label.parse(describe(bytes.fromhex(token["ciphertext"])).label).columns == (CONSTANT,):
        return f"{quoted}::{token['type']}"
    if type_.is_truth:
        return "true" if value == "t" else "false"
    is_bare = type_.is_number and not type_.is_float and _UNSIGNED.fullmatch(value)
    return value if is_bare else quoted + cast


def _operand(text: str) -> str:
    return text if _OPERAND.fullmatch(text) else f"({text})"


def _call(function: str, arguments: list[str]) -> str | None:
    """SQL's own way to write a call of one of the pack's operators."""
    if function in FUNCTION_OF:
        return f"{FUNCTION_OF[function]}({', '.join(arguments)})"
    if function in _SYMBOLS:
        left = f"{_operand(arguments[0])} " if len(arguments) > 1 else ""
        return f"({left}{_SYMBOLS[function]} {_operand(arguments[-1])})"
    match arguments:
        case [value] if function in _CASTS:
            return f"{_operand(value)}::{_twin(_CASTS[function])}"
        case [value] if found := _OF_A_FIELD.fullmatch(function):
            if found["verb"] == "extract":
                return f"EXTRACT({found['field']} FROM {value})"
            return f"date_trunc('{found['field']}'::text, {value})"
        case [value, _] if function.startswith("encrypt "):
            return _operand(value)
        case [value, precision, scale] if function == "decimal_fit" and (precision + scale).isdigit():
            return f"{_operand(value)}::numeric({precision},{scale})"
        case [value, zone] if function in _FROM_ZONE and SESSION_ZONE in zone:
            return f"{_operand(value)}::{_twin(_FROM_ZONE[function])}"
        case [value, *parts, zone] if function == "timestamptz_add_interval" and SESSION_ZONE in zone:
            return _call("timestamp_add_interval", [value, *parts])
        case [value, *parts] if function == "timestamp_add_interval":
            if len(parts) == 3 and all(
                numbers := [re.fullmatch(r"'?(-?\d+)('::\w+)?", each) for each in parts]
            ):
                months, days, microseconds = (found[1] for found in numbers if found)
                return (
                    f"({_operand(value)} + '{months} mons {days} days {microseconds} microseconds'::interval)"
                )
    return None
