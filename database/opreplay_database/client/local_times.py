"""now() has a time zone, and an encrypted date or timestamp has none.

The server gives its own value the kind of the encrypted one. That costs the enclave no call, and an index on
the encrypted column serves the comparison. It is not exact in the hour that a change of the clocks repeats or
skips, where one local time stands for two moments or for none. So a plain column is not compared in this way.
"""

from collections.abc import Mapping, Sequence

from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.scope import PLAIN, Value
from opreplay_database.sql_types import MOMENTS
from opreplay_runtime.types import Type

_UTC = ("UTC", "Etc/UTC", "GMT", "Etc/GMT")


def kinds_for(
    values: Sequence[Value], evaluated: Mapping[int, Value], catalog: Catalog, *, is_compared: bool
) -> dict[int, str]:
    """The plain type that the known moments among these take, by their origins."""
    encrypted = {value.type for value in values if value.type}
    others: tuple[str, ...]
    if encrypted == {Type.TIMESTAMPTZ}:
        others, kind = ("date", "timestamp"), "timestamptz"
        moments = list(values)
    elif encrypted and encrypted <= set(MOMENTS):
        others, kind = ("timestamptz",), "timestamp"
        moments = [_unmoved(value, evaluated, catalog) for value in values]
        if is_compared:
            moments = [value for value in moments if _is_clock(value, evaluated)]
    else:
        return {}
    known = (value for value in moments if value.known and value.known() in others)
    return {origin: kind for value in known for origin in value.origins or ()}


def _is_clock(value: Value, evaluated: Mapping[int, Value]) -> bool:
    places = tuple(evaluated[origin].node for origin in value.origins or () if origin in evaluated)
    return bool(places) and not any(isinstance(each, ast.ColumnRef) for each in tree.walk(places))


def _unmoved(value: Value, evaluated: Mapping[int, Value], catalog: Catalog) -> Value:
    """The now() of `now() - interval '1 day'`, if moving its local time has the same result."""
    while not value.known and isinstance(value.node, ast.A_Expr) and value.node.name[-1].sval in ("+", "-"):
        amount = evaluated.get(id(value.node.rexpr), PLAIN).constant
        if amount is None or not amount.is_interval:
            break
        has_hours = amount.is_parameter or amount.value[-1] != 0
        if has_hours and catalog.setting("TimeZone") not in _UTC:
            break
        value = evaluated.get(id(value.node.lexpr), PLAIN)
    return value
