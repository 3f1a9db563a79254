"""How a value of each SQL type passes between an operator and the extension (see postgres/wrappers.h)."""

from dataclasses import dataclass

from opreplay_engines.adapters.sql.schema import SqlType, type_name
from opreplay_runtime.types import Type

# The server's OIDs. Where arguments differ, the highest of these is the call's.
NO_COLLATION, _DEFAULT_COLLATION, _C_COLLATION = 0, 100, 950


@dataclass(frozen=True)
class Passing:
    type: Type
    """The operator's."""
    conversion: str
    """NAME in op_pg_NAME_argument and op_pg_NAME_result."""
    input: str = ""
    output: str = ""
    """For a type that travels as text, the symbols of the functions that read and write it."""
    collation: int = NO_COLLATION


def _spelled(input_: str, output: str, collation: int = NO_COLLATION) -> Passing:
    return Passing(Type.TEXT, "spelled", input_, output, collation)


SERVER_TYPES = {
    "bool": Passing(Type.BOOL, "bool"),
    "int2": Passing(Type.INT2, "int2"),
    "int4": Passing(Type.INT4, "int4"),
    "int8": Passing(Type.INT8, "int8"),
    "oid": Passing(Type.UINT4, "oid"),
    "float4": Passing(Type.FLOAT4, "float4"),
    "float8": Passing(Type.FLOAT8, "float8"),
    "numeric": Passing(Type.DECIMAL, "numeric"),
    "date": Passing(Type.DATE, "date"),
    "timestamp": Passing(Type.TIMESTAMP, "timestamp"),
    "uuid": Passing(Type.UUID, "uuid"),
    # This and bytea keep the types that the operators of stored packs and logs have for them.
    "timestamptz": Passing(Type.TIMESTAMP, "timestamp"),
    "text": Passing(Type.TEXT, "text", collation=_DEFAULT_COLLATION),
    "varchar": Passing(Type.TEXT, "text", collation=_DEFAULT_COLLATION),
    "bpchar": Passing(Type.TEXT, "text", collation=_DEFAULT_COLLATION),
    "cstring": Passing(Type.TEXT, "cstring"),
    "bytea": Passing(Type.TEXT, "bytea"),
    "name": _spelled("namein", "nameout", _C_COLLATION),
    "char": _spelled("charin", "charout"),
}


class CannotPass(Exception):
    """Its argument is the name of the type."""


def passing_of(type_: SqlType) -> Passing:
    if isinstance(type_, str):
        if type_ in SERVER_TYPES:
            return SERVER_TYPES[type_]
    elif type_.base is not None:
        return passing_of(type_.base)
    elif type_.input and type_.output:
        collation = _DEFAULT_COLLATION if type_.is_collatable else NO_COLLATION
        return _spelled(type_.input.symbol, type_.output.symbol, collation)
    raise CannotPass(type_name(type_))
