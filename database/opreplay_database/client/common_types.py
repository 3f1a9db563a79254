"""The types that values take when they meet, by PostgreSQL's rules."""

from collections.abc import Sequence

from opreplay_database.client.plain_types import assigns, twin_of
from opreplay_database.client.refusal import Refused
from opreplay_database.client.scope import Value
from opreplay_database.sql_types import ALL_MOMENTS, NUMBERS, UNRELATED
from opreplay_runtime.types import Type


def type_of(value: Value) -> Type | None:
    if value.known:
        return twin_of(value.known())
    return value.type or (value.constant.type if value.constant else None)


def is_interval(value: Value) -> bool:
    return value.constant is not None and value.constant.is_interval


def is_untyped(value: Value) -> bool:
    """Whether it is a quoted string, NULL or a parameter that takes its type from what it meets."""
    return value.constant is not None and value.constant.type is None and not value.constant.is_interval


def common_type(values: Sequence[Value], *, for_operator: bool) -> Type:
    types = {type_ for value in values if (type_ := type_of(value))}
    names = sorted(map(str, types))
    if any(map(is_interval, values)):
        raise _mismatch([*names, "interval"], for_operator=for_operator)
    if not types:
        return Type.TEXT
    for family in (NUMBERS, ALL_MOMENTS, *((type_,) for type_ in UNRELATED)):
        if types <= set(family):
            widest = max(types, key=family.index)
            # PostgreSQL's operators take a real with any other number as double precision.
            return Type.FLOAT8 if for_operator and widest is Type.FLOAT4 and len(types) > 1 else widest
    raise _mismatch(names, for_operator=for_operator)


def _mismatch(names: list[str], *, for_operator: bool) -> Refused:
    cause = f"the types {' and '.join(names)} do not match"
    return Refused(cause, "cast one of them", "42883" if for_operator else "42804")


def needs_zone(source: Type | None, target: Type) -> bool:
    return (
        source is not None
        and source.is_moment
        and target.is_moment
        and source.is_instant != target.is_instant
    )


def needs_client_cast(source: Type | None, target: Type | None) -> bool:
    """Whether the twins have an assignment cast that the server lacks for these types."""
    is_spelled = target is Type.TEXT and source in (Type.BOOL, Type.TIMESTAMPTZ)
    return is_spelled or (target is not None and needs_zone(source, target))


def require_assignable(source: Type | None, column: Type) -> None:
    if source and source.sql_twin and column.sql_twin and not assigns(source.sql_twin, column.sql_twin):
        raise Refused(f"a value of type {source} is assigned to a column of {column}", "cast it", "42804")
