"""extract, date_part and date_trunc. Each field has an operator of its own, so it must be written out."""

from opreplay_database.client.refusal import Refused
from opreplay_database.client.requirements import require_operator
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Value
from opreplay_database.client.tree import Node
from opreplay_database.sql_functions import FIELDS, UNITS
from opreplay_runtime.types import Type

NAMES = ("extract", "date_part", "date_trunc")

# PostgreSQL reads only this many letters of a field's name.
_SIGNIFICANT = 10
_SPELLINGS = {
    "microseconds": "us usec usecs useconds",
    "milliseconds": "ms msec msecs mseconds",
    "second": "s sec secs seconds",
    "minute": "m min mins minutes",
    "hour": "h hr hrs hours",
    "day": "d days",
    "week": "w weeks",
    "month": "mon mons months",
    "quarter": "qtr quarters",
    "year": "y yr yrs years",
    "decade": "dec decs decades",
    "century": "c cent centuries",
    "millennium": "mil mils millennia",
    "julian": "j jd",
    "timezone": "timezone_h timezone_m",
    "isoyear": "",
    # PostgreSQL does not take these plurals, but the first release did.
    **{field: f"{field}s" for field in ("doy", "dow", "isodow", "epoch")},
}
_FIELD_OF = {
    spelling[:_SIGNIFICANT]: field
    for field, others in _SPELLINGS.items()
    for spelling in (field, *others.split())
}


def call(rewrite: Rewrite, node: Node, name: str, field: Value, moment: Value) -> Value:
    type_ = moment.type or Type.DATE
    if name == "date_trunc":
        _apply(rewrite, node, f"timestamp_trunc_{named_field(field, UNITS, type_)}", moment)
        return Value(Type.TIMESTAMP, columns=moment.columns)
    # Unlike extract, date_part takes a date as its midnight.
    offered = FIELDS[type_] + (FIELDS[Type.TIMESTAMP] if name == "date_part" else ())
    unit = named_field(field, tuple(dict.fromkeys(offered)), type_)
    if unit not in FIELDS[type_]:
        type_ = Type.TIMESTAMP
        rewrite.coerce(moment, type_, moment.columns)
    _apply(rewrite, node, f"{type_}_extract_{unit}", moment)
    if name == "date_part":
        rewrite.wrap(node, "decimal_to_float8")
    return Value(Type.DECIMAL if name == "extract" else Type.FLOAT8, columns=moment.columns)


def named_field(field: Value, offered: tuple[str, ...], type_: Type) -> str:
    if field.constant is None or not field.is_quoted:
        raise Refused(
            f"the field of an encrypted {type_} must be written in the statement, as in 'month'",
            "if the driver makes a parameter of it, let the driver bind on the client for this statement",
        )
    unit = _FIELD_OF.get(field.constant.value.lower()[:_SIGNIFICANT])
    if unit is None or unit not in offered:
        cause = f"the field of an encrypted {type_} must be one of {', '.join(offered)}"
        # PostgreSQL tells a field that the type lacks from a word that is no field.
        is_known = unit is not None and (offered != UNITS or unit == "timezone")
        raise Refused(cause) if is_known else Refused(cause, sqlstate="22023")
    return unit


def _apply(rewrite: Rewrite, node: Node, operator: str, moment: Value) -> None:
    require_operator(rewrite.catalog, operator)
    rewrite.call(node, operator, moment.node)
