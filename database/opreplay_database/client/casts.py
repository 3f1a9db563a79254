"""Casts, on values that have been evaluated."""

from dataclasses import replace

from opreplay_database.client import sizes, tree
from opreplay_database.client.coercion import STORED, lacks_cast_from_text
from opreplay_database.client.constants import Constant
from opreplay_database.client.intervals import Interval
from opreplay_database.client.landings import placeholder
from opreplay_database.client.modified import FINEST_PRECISION, cast_to, written_in
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Value, made_of
from opreplay_database.client.sealer import TYPE_PREFIX, type_name
from opreplay_database.client.style import for_reading
from opreplay_database.client.text_casts import NoCastFromText
from opreplay_database.client.tree import Node
from opreplay_database.modifiers import MODIFIED_AS, NO_MODIFIER
from opreplay_database.sql_types import SQL_TYPES, TWINS
from opreplay_runtime.types import Type

PLAIN_TYPES = TWINS | {"varchar": Type.TEXT}


def no_type(name: str) -> Refused:
    encrypted = ", ".join(type_name(type_)[-1] for type_ in SQL_TYPES)
    hint = f"the encrypted types are {encrypted}" if name.startswith("enc") else ""
    return Refused(f'there is no type "{name}"', hint, "42704")


def cast(rewrite: Rewrite, node: Node, operand: Value) -> Value:
    """A cast of an encrypted value to a plain type, such as `::date`, gives that type's encrypted twin."""
    *schema, name = qualified = tree.names(node.typeName.names)
    is_array = bool(node.typeName.arrayBounds)
    modifiers = written_in(node.typeName)
    built_in = schema in ([], ["pg_catalog"]) and not is_array
    twin = PLAIN_TYPES.get(name) if built_in else None
    kind = "plain" if twin else rewrite.catalog.type(qualified, array=is_array)
    if kind is None:
        raise no_type(name)
    if isinstance(kind, Type):
        # The server applies the modifier of a domain.
        is_limited = (
            not name.startswith(TYPE_PREFIX) and rewrite.catalog.modifier_in(qualified) != NO_MODIFIER
        )
        result = _to_encrypted(rewrite, node, operand, kind, may_fold=not is_limited)
        return replace(result, is_varchar=kind is Type.TEXT and (is_limited or bool(modifiers)))
    if kind == "opaque":
        return rewrite.merge([operand, Value("opaque")])
    if operand.is_plain:
        if built_in and name == "interval" and operand.constant and isinstance(operand.constant.value, str):
            return Value(constant=_interval(operand.constant, modifiers))
        if built_in and name == "interval" and operand.constant and operand.constant.is_parameter:
            return (
                PLAIN if modifiers else Value(constant=Constant(None, operand.constant.value.as_interval()))
            )
        if twin and operand.constant:
            return Value(constant=_converted(operand.constant, twin, modifiers), is_varchar=name == "varchar")
        return made_of([operand], unchanged=False) if twin else PLAIN
    if twin and twin.is_moment and modifiers == [FINEST_PRECISION]:
        modifiers = []
    if twin is None or (modifiers and name not in MODIFIED_AS.values()):
        raise Refused(f'an encrypted value cannot be cast to this form of "{name}"', sqlstate="42846")
    if operand.type is Type.TEXT and not operand.constant and lacks_cast_from_text(twin):
        raise NoCastFromText(node, twin)
    sizes.cast(rewrite, node, operand, twin, modifiers)
    return Value(twin, columns=operand.columns, is_varchar=name == "varchar")


def _to_encrypted(rewrite: Rewrite, node: Node, operand: Value, type_: Type, *, may_fold: bool) -> Value:
    constant = operand.constant
    if constant and isinstance(constant.value, str) and rewrite.sealer.is_sealed(type_, constant.value):
        return Value(type_)
    if constant and may_fold:
        # It stays a constant, to be labelled anew if it meets a column.
        own = placeholder(id(node)) if rewrite.stores else frozenset()
        result = Value(type_, node, own, cast_to(constant, type_, written_in(node.typeName)), unchanged=own)
        columns, is_whole = rewrite.landings.of(own)
        rewrite.coerce(result, type_, *((columns, STORED) if is_whole else (own, "constant")))
        return result
    if operand.kind != "opaque" or operand.loose:
        rewrite.coerce(operand, type_, operand.columns)
    return Value(type_, columns=operand.columns)


def _converted(constant: Constant, type_: Type, modifiers: list[int | None]) -> Constant:
    try:
        return cast_to(constant, type_, modifiers)
    except Refused as refusal:
        return Constant(type_, refusal)


def _interval(text: Constant, modifiers: list[int | None]) -> Constant:
    try:
        if modifiers and text.type:
            raise Refused(
                "the client cannot cast a text to an interval with fields", "write interval '3' day"
            )
        return Constant(
            None,
            Interval.parse(text.value, modifiers, text.session if text.type else for_reading(text.session)),
        )
    except Refused as refusal:
        return Constant(None, refusal)
