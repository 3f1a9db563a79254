"""The encrypted types that SQL's operators and casts cover: the rows of the table that have a twin."""

from opreplay_runtime.types import Type

TWINS = {type_.sql_twin: type_ for type_ in Type if type_.sql_twin}
"""By the name of PostgreSQL's own type with the same values."""

# In each of these families a type is cast implicitly to those after it, as its twin is. Exact numbers go
# before floats, and otherwise the narrower type goes first.
NUMBERS = tuple(
    sorted(
        (type_ for type_ in TWINS.values() if type_.is_number), key=lambda type_: (type_.is_float, type_.size)
    )
)
MOMENTS = tuple(type_ for type_ in TWINS.values() if type_.is_moment and not type_.is_instant)
"""A timestamptz is not among them, since its casts to and from these need a time zone."""
ALL_MOMENTS = (*MOMENTS, Type.TIMESTAMPTZ)
"""The client can make those casts too."""

UNRELATED = tuple(type_ for type_ in TWINS.values() if type_ not in NUMBERS + ALL_MOMENTS)
"""These, such as text, meet only values of their own type."""

SQL_TYPES = (*NUMBERS, *UNRELATED, *ALL_MOMENTS)


def encrypting(type_: Type) -> str:
    """The name of the SQL function that has the enclave encrypt a value of the type's twin."""
    return f"encrypt {type_}"
