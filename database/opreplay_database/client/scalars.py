"""Puts a shipped operator in the place of one of the functions and operators of sql_functions.py."""

from opreplay_database.client.common_types import type_of
from opreplay_database.client.constants import Constant
from opreplay_database.client.refusal import Refused
from opreplay_database.client.requirements import require_operator
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Value, sources
from opreplay_database.client.tree import Node
from opreplay_database.sql_functions import FORMS, Argument, Form
from opreplay_database.sql_types import ALL_MOMENTS, NUMBERS
from opreplay_runtime.types import Type

# PostgreSQL computes these for a decimal to more digits than a float has.
_EXACT_FOR_DECIMALS = ("exp", "ln", "log", "log10")
# The bits that these move or flip depend on the width of the first operand, so it must not be widened.
_OF_ONE_WIDTH = ("~", "<<", ">>")
_OF_BITS = ("&", "|", "#", *_OF_ONE_WIDTH)
_SMALL_BITS = 16


def call(rewrite: Rewrite, node: Node, name: str, arguments: list[Value]) -> Value | None:
    """Gives None if no form takes these arguments."""
    if name in _EXACT_FOR_DECIMALS and any(type_of(value) is Type.DECIMAL for value in arguments):
        raise Refused(f"there is no {name} of an encrypted decimal", "cast it to float8", "42883")
    if name.startswith("substr") and len(arguments) > 1 and arguments[1].is_quoted:
        raise Refused("a quoted position means a regular expression, and encrypted text has none")
    if name in _OF_BITS and _are_small(arguments[:1] if name in _OF_ONE_WIDTH else arguments):
        return _on_small_bits(rewrite, node, name, arguments)
    form = _chosen(name, arguments)
    if form is None:
        return None
    require_operator(rewrite.catalog, form.operator)
    columns = sources(arguments)
    for value, argument in zip(arguments, form.arguments, strict=False):
        rewrite.coerce(value, argument.type, columns, role_of(rewrite, argument))
    nodes = [value.node for value in arguments]
    for omitted in form.arguments[len(arguments) :]:
        default = Constant(omitted.type, form.default)
        nodes.append(rewrite.literal(default, omitted.type, columns, role_of(rewrite, omitted)))
    rewrite.call(node, form.operator, *nodes)
    return PLAIN if form.result.is_plain_result else Value(form.result, columns=columns)


def _are_small(operands: list[Value]) -> bool:
    return {type_of(value) for value in operands} - {None} == {Type.INT2}


def _on_small_bits(rewrite: Rewrite, node: Node, symbol: str, arguments: list[Value]) -> Value | None:
    """The operators of integers serve for smallints, whose result is then narrowed again."""
    columns, count = sources(arguments), 1 if symbol in _OF_ONE_WIDTH else 2
    for value in arguments[:count]:
        rewrite.coerce(value, Type.INT2, columns)
        rewrite.wrap(value.node, "int2_to_int4")
    widened = [Value(Type.INT4, value.node, columns) for value in arguments[:count]]
    if call(rewrite, node, symbol, widened + arguments[count:]) is None:
        return None
    if symbol == "<<":
        # The bits that have left a smallint are dropped.
        for operator in ("int4_shl", "int4_shr"):
            places = rewrite.literal(Constant(Type.INT4, _SMALL_BITS), Type.INT4, columns, "position")
            rewrite.call(node, operator, rewrite.changes[id(node)], places)
    rewrite.wrap(node, "int4_to_int2")
    return Value(Type.INT2, columns=columns)


def note_untyped(rewrite: Rewrite, name: str, arguments: list[Value]) -> None:
    """For a plain call with no type in its arguments, in case they are marked. PostgreSQL prefers floats."""
    forms = [form for form in FORMS.get(name, ()) if len(form.types) >= len(arguments)]
    types = (
        min(forms, key=lambda form: form.types[0] is not Type.FLOAT8).types if forms else [Type.FLOAT8] * 2
    )
    rewrite.read_as.update((id(value.node), type_) for value, type_ in zip(arguments, types, strict=False))


def role_of(rewrite: Rewrite, argument: Argument) -> str:
    """For a constant that is given there."""
    return {"operand": "constant", "position": "position", "piece": rewrite.result_role}[argument.use]


def converts(value: Value, type_: Type) -> bool:
    """Whether the value becomes an encrypted `type_` without an explicit cast."""
    source = type_of(value)
    if source is None:
        return value.origins is not None
    return source is type_ or any(
        source in family and type_ in family[family.index(source) :] for family in (NUMBERS, ALL_MOMENTS)
    )


def _chosen(name: str, arguments: list[Value]) -> Form | None:
    fitting = [
        form
        for form in FORMS.get(name, ())
        if len(form.types) - (form.default is not None) <= len(arguments) <= len(form.types)
        and all(map(converts, arguments, form.types))
    ]
    first = type_of(arguments[0])
    exact = [form for form in fitting if form.types[0] is first]
    chosen = exact or ([] if name in _OF_ONE_WIDTH and first else fitting)
    return chosen[0] if chosen else None
