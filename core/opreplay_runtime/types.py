"""The types of arguments and results: the twin of OPR_TYPES in runtime/abi.h."""

from enum import IntEnum
from typing import Self


class Type(IntEnum):
    BOOL = 1
    INT1 = 2
    INT2 = 3
    INT4 = 4
    INT8 = 5
    UINT1 = 6
    UINT2 = 7
    UINT4 = 8
    UINT8 = 9
    FLOAT4 = 10
    FLOAT8 = 11
    DECIMAL = 12
    TEXT = 13
    DATE = 14
    TIMESTAMP = 15
    ORDER = 16

    def __str__(self) -> str:
        return self.name.lower()

    @classmethod
    def named(cls, name: str) -> Self:
        return cls[name.upper()]

    @property
    def is_float(self) -> bool:
        return self in (Type.FLOAT4, Type.FLOAT8)

    @property
    def is_integer(self) -> bool:
        return Type.INT1 <= self <= Type.UINT8

    @property
    def is_plain_result(self) -> bool:
        """Whether a result of this type is plaintext to the database."""
        return self in (Type.BOOL, Type.ORDER)
