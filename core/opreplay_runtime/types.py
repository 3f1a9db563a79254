"""The table of types. The build writes it out for C and C++ as runtime/tables.h (see write_tables.py).

Code asks a type for a property, such as `varies_in_length`, and names a type only where it means that one.
Logs and packs store the codes, so a row is never changed, and a new one goes last.
"""

from enum import Enum, IntEnum, auto
from typing import Any, Self


class Encoding(Enum):
    """How a value is stored. All numbers are little-endian."""

    SIGNED = auto()
    UNSIGNED = auto()
    FLOAT = auto()
    DECIMAL = auto()
    """A signed coefficient of 16 bytes, and one byte of scale."""
    BYTES = auto()
    """As many bytes as the size says, or with the size 0 any number up to 1 MiB. The length is not secret."""


class Meaning(Enum):
    """What a value stands for, which decides how it is spelled and which masking rules fit it."""

    TRUTH = auto()
    """0 or 1."""
    ORDER = auto()
    """-1, 0 or 1."""
    NUMBER = auto()
    TEXT = auto()
    """Characters in UTF-8, though a value may hold bytes that are not valid as such."""
    BINARY = auto()
    """Bytes that are not characters."""
    DATE = auto()
    """Days since 2000-01-01."""
    TIMESTAMP = auto()
    """Microseconds since 2000-01-01 00:00:00."""
    INSTANT = auto()
    """The same in UTC, so it is one moment all over the world."""
    UUID = auto()
    """Sixteen bytes, in the order in which they are written."""


class Type(IntEnum):
    # fmt: off
    #           code  encoding        size  meaning            C type            SQL twin       plain result
    BOOL        =  1, Encoding.UNSIGNED, 1, Meaning.TRUTH,     "bool",           "bool",        True
    INT1        =  2, Encoding.SIGNED,   1, Meaning.NUMBER,    "int8_t",         None,          False
    INT2        =  3, Encoding.SIGNED,   2, Meaning.NUMBER,    "int16_t",        "int2",        False
    INT4        =  4, Encoding.SIGNED,   4, Meaning.NUMBER,    "int32_t",        "int4",        False
    INT8        =  5, Encoding.SIGNED,   8, Meaning.NUMBER,    "int64_t",        "int8",        False
    UINT1       =  6, Encoding.UNSIGNED, 1, Meaning.NUMBER,    "uint8_t",        None,          False
    UINT2       =  7, Encoding.UNSIGNED, 2, Meaning.NUMBER,    "uint16_t",       None,          False
    UINT4       =  8, Encoding.UNSIGNED, 4, Meaning.NUMBER,    "uint32_t",       None,          False
    UINT8       =  9, Encoding.UNSIGNED, 8, Meaning.NUMBER,    "uint64_t",       None,          False
    FLOAT4      = 10, Encoding.FLOAT,    4, Meaning.NUMBER,    "float",          "float4",      False
    FLOAT8      = 11, Encoding.FLOAT,    8, Meaning.NUMBER,    "double",         "float8",      False
    DECIMAL     = 12, Encoding.DECIMAL, 17, Meaning.NUMBER,    "op_decimal",     "numeric",     False
    TEXT        = 13, Encoding.BYTES,    0, Meaning.TEXT,      "op_text",        "text",        False
    DATE        = 14, Encoding.SIGNED,   4, Meaning.DATE,      "op_date",        "date",        False
    TIMESTAMP   = 15, Encoding.SIGNED,   8, Meaning.TIMESTAMP, "op_timestamp",   "timestamp",   False
    ORDER       = 16, Encoding.SIGNED,   4, Meaning.ORDER,     "op_order",       None,          True
    BYTEA       = 17, Encoding.BYTES,    0, Meaning.BINARY,    "op_bytea",       "bytea",       False
    TIMESTAMPTZ = 18, Encoding.SIGNED,   8, Meaning.INSTANT,   "op_timestamptz", "timestamptz", False
    UUID        = 19, Encoding.BYTES,   16, Meaning.UUID,      "op_uuid",        "uuid",        False
    # fmt: on

    _value_: int
    encoding: Encoding
    size: int
    """Of the encoding, in bytes; 0 if it varies."""
    meaning: Meaning
    c_type: str
    """How an operator declares an argument of this type."""
    sql_twin: str | None
    """PostgreSQL's own type with the same values. Only a type that has one gets SQL's operators and casts."""
    is_plain_result: bool
    """Whether a result of this type is plaintext to the database. An argument never is."""

    def __new__(cls, code: int, *columns: Any) -> Self:
        row = int.__new__(cls, code)
        row._value_ = code
        row.encoding, row.size, row.meaning, row.c_type, row.sql_twin, row.is_plain_result = columns
        return row

    def __str__(self) -> str:
        return self.name.lower()

    @classmethod
    def named(cls, name: str) -> Self:
        return cls[name.upper()]

    @property
    def varies_in_length(self) -> bool:
        return self.size == 0

    @property
    def is_bytes(self) -> bool:
        """Whether it is a string of bytes, of any length or of a fixed one."""
        return self.encoding is Encoding.BYTES

    @property
    def is_text(self) -> bool:
        return self.meaning is Meaning.TEXT

    @property
    def is_truth(self) -> bool:
        return self.meaning is Meaning.TRUTH

    @property
    def is_number(self) -> bool:
        return self.meaning is Meaning.NUMBER

    @property
    def is_integer(self) -> bool:
        return self.is_number and self.encoding in (Encoding.SIGNED, Encoding.UNSIGNED)

    @property
    def is_float(self) -> bool:
        return self.encoding is Encoding.FLOAT

    @property
    def is_decimal(self) -> bool:
        return self.encoding is Encoding.DECIMAL

    @property
    def is_moment(self) -> bool:
        """Whether it is a date, or a timestamp with or without a time zone."""
        return self.meaning in (Meaning.DATE, Meaning.TIMESTAMP, Meaning.INSTANT)

    @property
    def is_instant(self) -> bool:
        return self.meaning is Meaning.INSTANT

    @property
    def is_uuid(self) -> bool:
        return self.meaning is Meaning.UUID

    @property
    def c_result_type(self) -> str:
        """What an operator's last parameter points to."""
        return f"{self.c_type}_buf" if self.varies_in_length else self.c_type
