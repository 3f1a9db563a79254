"""Calls of functions and aggregates, on arguments that have been evaluated."""

import re

from pglast import ast

from opreplay_database.client import operators, tree
from opreplay_database.client.catalog import Attribute, Function
from opreplay_database.client.constants import Constant
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite, cannot_tell, type_of
from opreplay_database.client.scope import PLAIN, Value, container_of, made_of, sources
from opreplay_database.client.sealer import SCHEMA
from opreplay_database.client.tree import Node
from opreplay_database.sql_types import MOMENTS, NUMBERS
from opreplay_runtime.types import Type

_TEXT, _INT4, _DECIMAL = Type.TEXT, Type.INT4, Type.DECIMAL
# PostgreSQL's functions that are operators of the pack: by name, each operator, its arguments and its result.
_SUBSTRINGS = [
    ("text_substring", (_TEXT, _INT4, _INT4), _TEXT),
    ("text_substring_from", (_TEXT, _INT4), _TEXT),
]
_SCALARS: dict[str, list[tuple[str, tuple[Type, ...], Type]]] = {
    "abs": [(f"{type_}_abs", (type_,), type_) for type_ in NUMBERS],
    "lower": [("text_lower", (_TEXT,), _TEXT)],
    "upper": [("text_upper", (_TEXT,), _TEXT)],
    "round": [("decimal_round", (_DECIMAL, _INT4), _DECIMAL)],
    **{name: [("text_length", (_TEXT,), _INT4)] for name in ("length", "char_length", "character_length")},
    "substring": _SUBSTRINGS,
    "substr": _SUBSTRINGS,
}
# The role of a constant after the first argument, in the shipped operators and their other names in SQL.
_LATER_ROLES = {
    **dict.fromkeys(("round", "decimal_round", "decimal_fit"), "position"),
    **dict.fromkeys(("substr", "substring", "text_substring", "text_substring_from"), "position"),
    **dict.fromkeys(("text_like", "text_not_like"), "pattern"),
}
_OPERATORS = {"mod": "%", "pow": "^", "power": "^"}
_DATE_FIELDS = ("year", "quarter", "month", "week", "day", "doy", "dow", "isodow", "epoch")
_FIELDS = {Type.DATE: _DATE_FIELDS, Type.TIMESTAMP: (*_DATE_FIELDS, "hour", "minute", "second")}
_TOTALS = {
    "sum": {Type.INT4: Type.INT8, Type.INT8: _DECIMAL},
    "avg": {Type.INT4: _DECIMAL, Type.INT8: _DECIMAL, Type.FLOAT4: Type.FLOAT8},
}
# These work on any type, and never look inside a value.
_PICKS = ("min", "max", "first_value", "last_value", "nth_value", "lag", "lead")
_BLIND = ("count", "num_nulls", "num_nonnulls", "pg_typeof", "pg_column_size", "cardinality", "array_length")
_MOST_ARGUMENTS = {
    "nth_value": 2,
    "lag": 3,
    "lead": 3,
    "array_length": 2,
    "num_nulls": 100,
    "num_nonnulls": 100,
}


def call(rewrite: Rewrite, node: Node, arguments: list[Value]) -> Value:
    *schema, name = tree.names(node.funcname)
    built_in = schema in ([], ["pg_catalog"])
    if built_in and any(not value.is_plain for value in arguments):
        result = _built_in(rewrite, node, name, arguments)
        if result is not None:
            return result
    if built_in and all(value.is_plain for value in arguments):
        if name == "like_escape" and (pattern := _with_backslashes(arguments)) is not None:
            return Value(constant=Constant(_TEXT, pattern))
        if name in ("extract", "date_part"):
            return made_of(arguments[1:], unchanged=False)
        untyped = all(value.constant and not value.constant.type for value in arguments)
        if untyped and not schema and name in (*_SCALARS, *_OPERATORS):
            # The server would find `abs(NULL)` ambiguous, given the encrypted forms.
            rewrite.changes[id(node)] = tree.call(("pg_catalog", name), *node.args or ())
        if name in (*_SCALARS, *_TOTALS, *_OPERATORS, "min", "max"):
            return made_of(arguments, unchanged=False)
    function = resolve(rewrite, node, arguments)
    return Value(function.result, columns=sources(arguments))


def resolve(rewrite: Rewrite, node: Node, arguments: list[Value]) -> Function:
    """Finds the function in the catalog, and encrypts the arguments that it takes encrypted."""
    name = tree.names(node.funcname)
    fitting = [
        (function, parameters)
        for function in rewrite.catalog.functions(name)
        if (parameters := _parameters(function, node, len(arguments))) is not None
        and all(map(_takes, parameters, arguments))
    ]
    exact = [each for each in fitting if [p.kind for p in each[1]] == [type_of(value) for value in arguments]]
    if any(not value.is_plain for value in arguments):
        fitting = exact or fitting
    if not fitting:
        kinds = ", ".join(f"encrypted {value.type}" if value.type else str(value.kind) for value in arguments)
        raise Refused(f"there is no function {name[-1]}({kinds})", sqlstate="42883")
    if len({(function.result, *(each.kind for each in parameters)) for function, parameters in fitting}) > 1:
        raise cannot_tell(f"the overloaded function {name[-1]}")
    function, parameters = fitting[0]
    # A user's function of the same name may take a secret there.
    later_role = _LATER_ROLES.get(name[-1], "constant") if function.schema == SCHEMA else "constant"
    for at, (parameter, value) in enumerate(zip(parameters, arguments, strict=True)):
        if isinstance(parameter.kind, Type):
            rewrite.coerce(value, parameter.kind, sources(arguments), later_role if at else "constant")
        elif parameter.kind == "opaque":
            rewrite.merge([value, Value("opaque")])
    return function


def _parameters(function: Function, node: Node, count: int) -> list[Attribute] | None:
    """The parameter that each argument goes to."""
    if not function.accepts(count):
        return None
    chosen = [function.parameters[min(at, len(function.parameters) - 1)] for at in range(count)]
    by_name = {each.name: each for each in function.parameters}
    for at, argument in enumerate(node.args or ()):
        if isinstance(argument, ast.NamedArgExpr):
            if argument.name not in by_name:
                return None
            chosen[at] = by_name[argument.name]
    return chosen


def _takes(parameter: Attribute, value: Value) -> bool:
    if isinstance(parameter.kind, Type):
        # SQL has no literal of the small and unsigned types that a user's operator may take.
        has_no_literal = parameter.kind.is_integer and parameter.kind not in (_INT4, Type.INT8)
        is_whole = value.constant is not None and (source := type_of(value)) is not None and source.is_integer
        return (has_no_literal and is_whole) or _converts(value, parameter.kind)
    return parameter.kind == "opaque" or value.is_plain


def _converts(value: Value, type_: Type) -> bool:
    """Whether the value becomes an encrypted `type_` without an explicit cast."""
    source = type_of(value)
    if source is None:
        return value.origins is not None
    return source is type_ or any(
        source in family and type_ in family[family.index(source) :] for family in (NUMBERS, MOMENTS)
    )


def _built_in(rewrite: Rewrite, node: Node, name: str, arguments: list[Value]) -> Value | None:
    first, columns = arguments[0], sources(arguments)
    # The server would refuse `max(pay, 5000)` too, but only after it had seen the constant.
    if name in (*_BLIND, *_PICKS, *_TOTALS, "array_agg") and len(arguments) > _MOST_ARGUMENTS.get(name, 1):
        return None
    if name in _BLIND:
        return PLAIN
    if name == "array_agg":
        return container_of(arguments)
    if name in _PICKS and all(offset.is_plain and not offset.is_quoted for offset in arguments[1:2]):
        return rewrite.merge([first, *arguments[2:]])
    if name in _TOTALS and first.type in NUMBERS and first.type:
        return Value(_TOTALS[name].get(first.type, first.type), columns=columns)
    if name in ("extract", "date_part") and len(arguments) == 2 and arguments[1].type in MOMENTS:
        return _extract(rewrite, node, name, *arguments)
    if name in _OPERATORS and len(arguments) == 2:
        rewrite.changes[id(node)] = tree.operation(_OPERATORS[name], *(value.node for value in arguments))
        return operators.binary(rewrite, node, _OPERATORS[name], *arguments)
    if name == "round" and len(arguments) == 1 and first.type is _DECIMAL:
        zero = rewrite.literal(Constant(_INT4, 0), _INT4, columns, "position")
        rewrite.call(node, "decimal_round", first.node, zero)
        return Value(_DECIMAL, columns=columns)
    if name.startswith("substr") and len(arguments) > 1 and arguments[1].is_quoted:
        raise Refused("a quoted position means a regular expression, and encrypted text has none")
    for operator, types, result in _SCALARS.get(name, ()):
        if len(types) == len(arguments) and all(map(_converts, arguments, types)):
            for at, (value, type_) in enumerate(zip(arguments, types, strict=True)):
                rewrite.coerce(value, type_, columns, "position" if at else "constant")
            rewrite.call(node, operator, *(value.node for value in arguments))
            return Value(result, columns=columns)
    return None


def _extract(rewrite: Rewrite, node: Node, name: str, field: Value, moment: Value) -> Value:
    fields = _FIELDS[moment.type or Type.DATE]
    unit = str(field.constant.value).lower().removesuffix("s") if field.constant else ""
    if unit not in fields:
        raise Refused(f"the field of an encrypted {moment.type} must be one of {', '.join(fields)}")
    rewrite.call(node, f"{moment.type}_extract_{unit}", moment.node)
    if name == "date_part":
        rewrite.wrap(node, "decimal_to_float8")
    return Value(_DECIMAL if name == "extract" else Type.FLOAT8, columns=moment.columns)


def _with_backslashes(arguments: list[Value]) -> str | None:
    """The pattern of `LIKE pattern ESCAPE character`, with the usual escape in place of that one."""
    if len(arguments) != 2 or not all(value.is_quoted for value in arguments):
        return None
    pattern, escape = (str(value.constant and value.constant.value) for value in arguments)
    if len(escape) > 1:
        return None
    escaped = f"{re.escape(escape)}(.?)|" if escape else "(?!)()|"
    return re.sub(
        escaped + r"\\", lambda found: "\\" + ("\\" if found[1] is None else found[1]), pattern, flags=re.S
    )
