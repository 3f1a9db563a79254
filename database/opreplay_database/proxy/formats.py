"""Plain values in the protocol's two formats."""

from dataclasses import dataclass
from typing import Any

from psycopg.adapt import Transformer
from psycopg.pq import Format

from opreplay_database.client.refusal import Refused
from opreplay_database.client.spelling import spell
from opreplay_runtime.types import Type

_TEXT_ARRAY = 1009


@dataclass(frozen=True)
class Style:
    """The session's settings that decide how values are written, in the order of extension/changes.c."""

    client_encoding: str = "UTF8"
    time_zone: str = "UTC"
    date_style: str = "ISO, MDY"
    interval_style: str = "postgres"
    extra_float_digits: str = "1"
    bytea_output: str = "hex"
    standard_conforming_strings: str = "on"


def python_encoding(name: str) -> str:
    if name not in ("UTF8", "SQL_ASCII"):
        raise Refused(f"the proxy does not know the encoding {name}")
    return "utf-8"


def write_value(type_: Type, encoded: bytes, format_: int, style: Style) -> bytes:
    """A decrypted value, as the server would send one of its twin."""
    if format_ == Format.TEXT or type_.is_text:
        return spell(type_, encoded).encode()
    return encoded[::-1]


def read_value(oid: int, data: bytes, format_: int, style: Style) -> str:
    """A parameter of this plain type, as a text that the client's constants take."""
    if format_ == Format.TEXT:
        return data.decode()
    return str(Transformer().get_loader(oid, Format.BINARY).load(data))


def read_array(oid: int, data: bytes, format_: int, style: Style) -> list[str | None]:
    """The same for all elements of an array of the type `oid`."""
    loaded: Any = (
        Transformer().get_loader(_TEXT_ARRAY if format_ == Format.TEXT else oid, Format(format_)).load(data)
    )
    return [None if each is None else str(each) for each in loaded]
