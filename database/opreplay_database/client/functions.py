"""Calls of functions and aggregates, on arguments that have been evaluated."""

import copy
import re
from dataclasses import replace

from pglast import ast

from opreplay_database.client import (
    instants,
    moments,
    operators,
    scalars,
    scaled_intervals,
    sizes,
    texts,
    tree,
)
from opreplay_database.client.body_flows import landing_of
from opreplay_database.client.catalog import Attribute, Function
from opreplay_database.client.coercion import STORED, cannot_tell
from opreplay_database.client.common_types import is_untyped, type_of
from opreplay_database.client.constants import Constant, convert
from opreplay_database.client.landings import ANYWHERE, MAYBE_STORED, label_for, placeholder
from opreplay_database.client.refusal import WORK_IT_OUT, Refused
from opreplay_database.client.requirements import require_operator
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Value, container_of, made_of, sources
from opreplay_database.client.sealer import SCHEMA
from opreplay_database.client.tree import Node
from opreplay_database.sql_functions import FORM_OF, FORMS, SPREADS, spread_operators, spread_type
from opreplay_database.sql_types import MOMENTS, NUMBERS, TWINS
from opreplay_runtime.types import Type

_TEXT, _INT4, _DECIMAL = Type.TEXT, Type.INT4, Type.DECIMAL
# The role of a constant after the first argument, in shipped operators that sql_functions.py does not list.
_LATER_ROLES = {"decimal_fit": "position", "text_like": "pattern", "text_not_like": "pattern"}
# The first release took these for PostgreSQL's, on the types that it had, even if a user had such a function.
_FIRST_NAMES = (
    *("abs", "round", "mod", "pow", "power", "sum", "avg", "min", "max", "extract", "date_part"),
    *("length", "char_length", "character_length", "lower", "upper", "substr", "substring"),
)
# The catalog has encrypted forms under these names, so such a form is not the user's own.
_OVERLOADED = (*_FIRST_NAMES, *SPREADS, "octet_length", "string_agg")
_OPERATORS = {"mod": "%", "pow": "^", "power": "^"}
_TOTALS = {
    "sum": {Type.INT2: Type.INT8, Type.INT4: Type.INT8, Type.INT8: _DECIMAL},
    "avg": {Type.INT2: _DECIMAL, Type.INT4: _DECIMAL, Type.INT8: _DECIMAL, Type.FLOAT4: Type.FLOAT8},
}
_OF_TRUTHS = ("bool_and", "bool_or", "every")
# These work on any type, and never look inside a value.
_PICKS = ("min", "max", "first_value", "last_value", "nth_value", "lag", "lead")
_ORDERED_PICKS = {"mode": 1, "percentile_disc": 2}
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
    if not schema and name in (*FORMS, *_OVERLOADED, *_OF_TRUTHS, *texts.NAMES, *instants.NAMES, *TWINS):
        built_in = not _is_users_own(rewrite, node, name, arguments)
    if built_in and any(not value.is_plain for value in arguments):
        result = _built_in(rewrite, node, name, arguments)
        if result is not None:
            return result
    if built_in and all(value.is_plain for value in arguments):
        if name == "like_escape" and (pattern := _escaped(arguments)):
            return Value(constant=pattern)
        if name == "make_interval" and (interval := scaled_intervals.made(node, arguments)):
            return Value(constant=interval)
        is_at_zone = name == "timezone" and len(arguments) == 2 and arguments[0].constant
        if name in moments.NAMES or (is_at_zone and not is_untyped(arguments[1])):
            return made_of(arguments[1:], unchanged=False)
        untyped = all(value.constant and not value.constant.type for value in arguments)
        if untyped and name in (*FORMS, "pow", "power"):
            scalars.note_untyped(rewrite, name, arguments)
        if untyped and not schema and name in _OVERLOADED and name in (*FORMS, *_OPERATORS, *SPREADS):
            # The server would find `abs(NULL)` ambiguous, given the encrypted forms.
            rewrite.changes[id(node)] = qualified = copy.copy(node)
            qualified.funcname = tree.call(("pg_catalog", name)).funcname
        if name in (*FORMS, *texts.NAMES, *SPREADS, *_TOTALS, *_OPERATORS, "min", "max"):
            return made_of(arguments, unchanged=False)
    function = resolve(rewrite, node, arguments)
    columns = sources(arguments) if function.result == "plain" else _sources(rewrite, node, arguments)
    return Value(function.result, columns=columns)


def _sources(rewrite: Rewrite, node: Node, arguments: list[Value]) -> frozenset[str]:
    """A constant that is given to a function may come back as its result, and be stored."""
    return sources(arguments) | placeholder(id(node)) if rewrite.stores else sources(arguments)


def _is_users_own(rewrite: Rewrite, node: Node, name: str, arguments: list[Value]) -> bool:
    """A user's function on encrypted values may have the name of one of PostgreSQL's. It goes first."""
    types = [value.type for value in arguments]
    rounds_whole = name == "round" and types not in ([None], [_DECIMAL]) and len(types) == 1
    if name in _FIRST_NAMES and not (rounds_whole or Type.INT2 in types or Type.BOOL in types):
        return False
    return any(
        (parameters := _parameters(function, node, len(arguments)))
        and any(kind != "plain" for kind in (function.result, *(each.kind for each in parameters)))
        and all(map(_takes, parameters, arguments))
        for function in rewrite.catalog.functions([name])
        if not _is_overload(function, name)
    )


def _is_overload(function: Function, name: str) -> bool:
    """Whether the catalog has declared it as an encrypted form of PostgreSQL's function."""
    return name in _OVERLOADED and function.schema in (SCHEMA, "pg_catalog") and not function.is_operator


def resolve(rewrite: Rewrite, node: Node, arguments: list[Value]) -> Function:
    """Finds the function in the catalog, and encrypts the arguments that it takes encrypted."""
    name = tree.names(node.funcname)
    fitting = [
        (function, parameters)
        for function in rewrite.catalog.functions(name)
        if (parameters := _parameters(function, node, len(arguments))) is not None
        and all(map(_takes, parameters, arguments))
    ]
    if any(not value.is_plain for value in arguments):
        types = [type_of(value) for value in arguments]
        exact = [each for each in fitting if [p.kind for p in each[1]] == types]
        # A user's function may be older than the overloads of its name, and so goes before them.
        own = [each for each in fitting if not _is_overload(each[0], name[-1])]
        converting = [] if name[-1] in _FIRST_NAMES else own
        fitting = [each for each in exact if each in own] or converting or exact or fitting
    elif any(value.from_server for value in arguments):
        # The server encrypts only what must be encrypted.
        fitting = [each for each in fitting if all(p.kind == "plain" for p in each[1])] or fitting
    if not fitting and any(id(each) in rewrite.marks for each in tree.walk(node)):
        raise Refused(
            f"a value with a constant in it must be encrypted, and there is no function {name[-1]} for that",
            WORK_IT_OUT,
            "42883",
        )
    if not fitting:
        raise _no_function(rewrite, name, arguments)
    if len({(function.result, *(each.kind for each in parameters)) for function, parameters in fitting}) > 1:
        raise cannot_tell(f"the overloaded function {name[-1]}")
    function, parameters = fitting[0]
    for at, (parameter, value) in enumerate(zip(parameters, arguments, strict=True)):
        columns, role = _sources(rewrite, node, arguments), _role(rewrite, function, name[-1], at)
        if parameter.kind != "plain" and function.schema not in (SCHEMA, "pg_catalog"):
            stored_in, is_whole = landing_of(rewrite, function, name[-1], parameter)
            if stored_in:
                rewrite.landings.note(value if is_whole else replace(value, unchanged=frozenset()), stored_in)
            if stored_in >= ANYWHERE:
                rewrite.landings.note(Value(columns=columns), ANYWHERE)
            elif is_whole:
                columns, role = stored_in, STORED
            elif stored_in:
                columns, role = frozenset(label_for(stored_in).columns), MAYBE_STORED
        if isinstance(parameter.kind, Type):
            rewrite.coerce(value, parameter.kind, columns, role)
        elif parameter.kind == "opaque":
            rewrite.merge([value, Value("opaque")])
    return function


def _no_function(rewrite: Rewrite, name: list[str], arguments: list[Value]) -> Refused:
    words = {"plain": "a plain value", "opaque": "a row or array with encrypted values"}
    kinds = (f"encrypted {value.type}" if value.type else words[str(value.kind)] for value in arguments)
    hint = ""
    if rewrite.catalog.functions(name) and not all(value.is_plain for value in arguments):
        hint = "if it has no form for encrypted values, select those, and do its work in the application"
    return Refused(f"there is no function {name[-1]}({', '.join(kinds)})", hint, "42883")


def _role(rewrite: Rewrite, function: Function, name: str, at: int) -> str:
    """For a constant that is given there. A user's function of a shipped name may take a secret anywhere."""
    if function.schema != SCHEMA:
        return "constant"
    if _is_overload(function, name):
        return "position" if at and name in ("round", "substr", "substring") else "constant"
    if (form := FORM_OF.get(name)) and not rewrite.catalog.is_users_operator(name):
        is_shipped = tuple(each.kind for each in function.parameters) == form.types
        return scalars.role_of(rewrite, form.arguments[at]) if is_shipped else "constant"
    return _LATER_ROLES.get(name, "constant") if at else "constant"


def _parameters(function: Function, node: Node, count: int) -> list[Attribute] | None:
    """The parameter that each argument goes to."""
    if not function.accepts(count):
        return None
    chosen = function.taking(count)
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
        return (has_no_literal and is_whole) or scalars.converts(value, parameter.kind)
    return parameter.kind == "opaque" or value.is_plain


def _built_in(rewrite: Rewrite, node: Node, name: str, arguments: list[Value]) -> Value | None:
    first, columns = arguments[0], sources(arguments)
    # The server would refuse `max(pay, 5000)` too, but only after it had seen the constant.
    if name in (*_BLIND, *_PICKS, *_TOTALS, "array_agg") and len(arguments) > _MOST_ARGUMENTS.get(name, 1):
        return None
    if name in ("num_nulls", "num_nonnulls") and container_of(arguments).loose:
        raise Refused(f"{name} has a constant beside an encrypted value", "leave the constant out")
    if name in _BLIND:
        return PLAIN
    if name == "array_agg":
        return container_of(arguments)
    if name in _PICKS and all(offset.is_plain and not offset.is_quoted for offset in arguments[1:2]):
        return rewrite.merge([first, *arguments[2:]])
    if name in _TOTALS and first.type in NUMBERS and first.type:
        return Value(_TOTALS[name].get(first.type, first.type), columns=columns)
    if name in SPREADS and len(arguments) == 1 and first.type in NUMBERS and first.type:
        for operator in spread_operators(name, first.type).all:
            require_operator(rewrite.catalog, operator)
        return Value(spread_type(first.type), columns=columns)
    if name in _OF_TRUTHS and len(arguments) == 1 and first.type is Type.BOOL:
        rewrite.wrap(first.node, "bool_is_true")
        return PLAIN
    if result := instants.call(rewrite, node, name, arguments):
        return result
    if name in moments.NAMES and len(arguments) == 2 and arguments[1].type in MOMENTS:
        return moments.call(rewrite, node, name, *arguments)
    if name in _OPERATORS and len(arguments) == 2:
        rewrite.changes[id(node)] = tree.operation(_OPERATORS[name], *(value.node for value in arguments))
        return operators.binary(rewrite, node, _OPERATORS[name], *arguments)
    if node.agg_within_group and len(arguments) == _ORDERED_PICKS.get(name) and arguments[-1].type:
        # An array of fractions gives an array, so the fraction must be seen to be one number.
        if name == "mode" or (first.is_plain and type_of(first) in NUMBERS):
            return Value(arguments[-1].type, columns=columns)
        return container_of(arguments[-1:]) if first.is_plain else None
    if name in texts.NAMES:
        return texts.call(rewrite, node, name, arguments)
    if name in TWINS and len(arguments) == 1 and first.type:
        # A type's name is a cast too, as in date(seen).
        sizes.cast(rewrite, node, first, TWINS[name], [])
        return Value(TWINS[name], columns=columns)
    return scalars.call(rewrite, node, name, arguments)


def _escaped(arguments: list[Value]) -> Constant | None:
    """The pattern of `LIKE pattern ESCAPE character`, with the usual escape in place of that one."""
    match [value.constant for value in arguments]:
        case [Constant(type=None | Type.TEXT) as pattern, Constant(value=str(escape))] if len(escape) <= 1:
            if isinstance(pattern.value, str):
                return _with_backslashes(pattern, escape)
            if pattern.is_parameter and not pattern.is_interval:
                return Constant(_TEXT, convert(pattern, _TEXT).value.then(_with_backslashes, escape))
    return None


def _with_backslashes(pattern: Constant, escape: str) -> Constant:
    def respelled(found: re.Match[str]) -> str:
        return "\\" + ("\\" if found[1] is None else found[1])

    escaped = f"{re.escape(escape)}(.?)|" if escape else "(?!)()|"
    return Constant(_TEXT, re.sub(escaped + r"\\", respelled, pattern.value, flags=re.S))
