"""Calls made from values typed on the command line."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from opreplay.build import build_pack
from opreplay.calls import Call
from opreplay_rules import Rules
from opreplay_runtime.errors import BadInput
from opreplay_runtime.labels import CONSTANT, BadLabel, Label
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.textfiles import parse_value
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue, encode

_BODY = "{ (void)value; *out = true; return OP_OK; }"
_LIKELY_TYPES = (Type.TEXT, Type.INT8, Type.DECIMAL, Type.FLOAT8, Type.DATE, Type.TIMESTAMP, *Type)


def idle_pack(folder: Path) -> Pack:
    """An operator for each type that decides nothing, so that the rule is all that shapes a stand-in."""
    source = folder / "idle.c"
    operators = (
        f"op_status any_{type_}({type_.c_type} value, bool *out) {_BODY}\n"
        for type_ in Type
        if type_ is not Type.ORDER
    )
    source.write_text('#include "operator.h"\n' + "".join(operators))
    return build_pack([source], folder / "pack")


def sample_calls(
    pack: Pack, rules: Rules, label: str, type_: Type | None, values: Sequence[str]
) -> list[Call]:
    """One call of the idle pack for each value."""
    operator = pack.operator(f"any_{type_ or _likely_type(rules, label, values)}")
    return [typed_call(operator, [label], [value], position) for position, value in enumerate(values)]


def typed_call(operator: Operator, labels: Sequence[str], values: Sequence[str], position: int = 0) -> Call:
    arity = len(operator.arguments)
    if len(values) != arity or len(labels) > arity:
        names = ", ".join(argument.name for argument in operator.arguments)
        raise BadInput(
            f"{operator.name} takes ({names})", "give one value for each, and at most one --column"
        )
    try:
        labels = [str(Label.parse(label)) for label in labels] + [CONSTANT] * (arity - len(labels))
    except BadLabel as error:
        raise BadInput(f"a --column {error}") from None
    encoded = []
    for number, (argument, value) in enumerate(zip(operator.arguments, values, strict=True), position + 1):
        try:
            encoded.append(_parse(argument.type, value))
        except BadValue as error:
            raise BadInput(f"value {number} does not fit {argument.type}: it {error}") from None
    return Call(operator, tuple(encoded), tuple(labels), position)


def typed_labels(calls: Iterable[Call]) -> list[tuple[Type, str]]:
    pairs = (zip(call.operator.arguments, call.labels, strict=True) for call in calls)
    return list({(argument.type, label) for each in pairs for argument, label in each})


def _parse(type_: Type, value: str) -> bytes:
    if type_ is Type.TEXT:
        return encode(type_, value.encode(errors="surrogateescape"))
    return parse_value(type_, value)


def _likely_type(rules: Rules, label: str, values: Sequence[str]) -> Type:
    """The first that the values fit and for which the column has a rule; or else text."""
    for type_ in _LIKELY_TYPES:
        with contextlib.suppress(BadInput, BadValue):
            choice = rules.choose(label, type_)
            is_ruled = choice.doubts or (choice.table and not choice.misfit)
            if is_ruled and all(_parse(type_, each) is not None for each in values):
                return type_
    if rules.entry_for(label):
        raise BadInput(
            f"the values are of no type that the rule for {label} fits",
            "name the type with --type, to see what is wrong",
        )
    return Type.TEXT
