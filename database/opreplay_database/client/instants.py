"""Functions and arithmetic of an encrypted timestamptz, most by way of the timestamp that a clock shows."""

from dataclasses import replace

from opreplay_database.client import moments
from opreplay_database.client.constants import Constant
from opreplay_database.client.requirements import require_operator
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Value
from opreplay_database.client.tree import Node
from opreplay_database.client.zone_constants import written_zone, zone_constant
from opreplay_database.sql_functions import FIELDS, UNITS
from opreplay_runtime.types import Type

NAMES = (*moments.NAMES, "timezone")

CLOCK_UNITS = {
    "microseconds": 1,
    "milliseconds": 10**3,
    "second": 10**6,
    "minute": 60 * 10**6,
    "hour": 3600 * 10**6,
}
"""In microseconds."""


def call(rewrite: Rewrite, node: Node, name: str, arguments: list[Value]) -> Value | None:
    """Gives None if no time zone is involved."""
    match name, arguments:
        case "timezone", [zone, Value(kind=Type.TIMESTAMP) as moment]:
            return _at_zone(rewrite, node, moment, written_zone(zone.constant))
        case "timezone", [zone, Value(kind=Type.TIMESTAMPTZ | Type.DATE) as moment]:
            return _at_zone(rewrite, node, _as_instant(rewrite, moment), written_zone(zone.constant))
        case "date_trunc", [field, Value(kind=Type.TIMESTAMPTZ | Type.DATE) as moment]:
            return _truncated(rewrite, node, field, _as_instant(rewrite, moment), rewrite.session_zone())
        case "date_trunc", [field, Value(kind=Type() as type_) as moment, zone] if type_.is_moment:
            return _truncated(rewrite, node, field, _as_instant(rewrite, moment), written_zone(zone.constant))
        case "extract" | "date_part", [field, Value(kind=Type.TIMESTAMPTZ) as moment]:
            is_epoch = moments.named_field(field, FIELDS[Type.TIMESTAMP], Type.TIMESTAMPTZ) == "epoch"
            rewrite.to_zone(moment, zone_constant("UTC") if is_epoch else rewrite.session_zone())
            return moments.call(rewrite, node, name, field, replace(moment, kind=Type.TIMESTAMP))
    return None


def add_interval(rewrite: Rewrite, node: Node, moment: Value, interval: Constant, parts: list[Node]) -> Value:
    """`parts` are the interval's months, days and microseconds, encrypted."""
    # An hour is the same in every zone.
    is_on_calendar = interval.is_parameter or interval.value.months or interval.value.days
    zone = rewrite.session_zone() if is_on_calendar else zone_constant("UTC")
    require_operator(rewrite.catalog, "timestamptz_add_interval")
    rewrite.call(node, "timestamptz_add_interval", moment.node, *parts, rewrite.zone(zone, moment.columns))
    return Value(Type.TIMESTAMPTZ, columns=moment.columns)


def _as_instant(rewrite: Rewrite, moment: Value) -> Value:
    rewrite.coerce(moment, Type.TIMESTAMPTZ, moment.columns)
    return replace(moment, kind=Type.TIMESTAMPTZ)


def _at_zone(rewrite: Rewrite, node: Node, moment: Value, zone: Constant) -> Value:
    result = rewrite.to_zone(moment, zone)
    rewrite.changes[id(node)] = moment.node
    return Value(result, columns=moment.columns)


def _truncated(rewrite: Rewrite, node: Node, field: Value, moment: Value, zone: Constant | None) -> Value:
    unit, columns = moments.named_field(field, UNITS, Type.TIMESTAMPTZ), moment.columns
    if unit in CLOCK_UNITS:
        require_operator(rewrite.catalog, "timestamptz_trunc_clock")
        size = rewrite.literal(Constant(Type.INT8, CLOCK_UNITS[unit]), Type.INT8, columns, "position")
        rewrite.call(node, "timestamptz_trunc_clock", moment.node, size, rewrite.zone(zone, columns))
    else:
        rewrite.to_zone(moment, zone)
        local = moments.call(rewrite, node, "date_trunc", field, replace(moment, kind=Type.TIMESTAMP))
        rewrite.to_zone(replace(local, node=node), zone)
    return Value(Type.TIMESTAMPTZ, columns=columns)
