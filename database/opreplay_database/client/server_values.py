"""Tells which plain values the server already has, and so may encrypt.

A value is *known* to the server if it is made of plain columns, clocks, counts and the plain results of
encrypted operators, with no constant or parameter. One that only selects rows does not count.

    qty * rate          is known, and is encrypted whole
    qty * 12            is not: qty is encrypted by the server, 12 by the client, and the enclave multiplies
    md5(nick || 'x')    is refused, since md5 has no encrypted form

Whatever is not shown here to be known is not, so a kind of expression that this file misses is refused.
"""

import functools
from collections.abc import Iterator, Sequence

from pglast import ast, enums

from opreplay_database.client import tree
from opreplay_database.client.conditions import COMPARISONS, LIKES
from opreplay_database.client.plain_types import LazyType, Signature, best, result_of, widest
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Value, made_of
from opreplay_database.client.sealer import SCHEMA
from opreplay_database.client.tree import Node
from opreplay_database.sql_types import SQL_TYPES, encrypting
from opreplay_runtime.labels import CONSTANT, BadLabel, Label
from opreplay_runtime.types import Type

_Kind = enums.A_Expr_Kind
_CLOCKS = {
    "current_date": "date",
    "current_timestamp": "timestamptz",
    "localtimestamp": "timestamp",
    "current_time": "timetz",
    "localtime": "time",
}
_UNITS = (
    *("microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year"),
    *("decade", "century", "millennium", "epoch", "doy", "dow", "isodow", "isoyear", "julian"),
)
# Functions whose first argument is a name and no value, if it is one of these.
_NAMED_BY = {"date_trunc": _UNITS, "extract": _UNITS, "date_part": _UNITS, "timezone": ("utc",)}
_JSON_PARTS = ("->", "->>", "#>", "#>>")
_SEQUENCES = ("nextval", "currval")
# Window functions that give a value of another row. Their second argument selects that row.
_PICKS = ("first_value", "last_value", "nth_value", "lag", "lead")
# These give back constants that were sent for another purpose.
_ECHOES = ("current_setting", "current_query")
_ENCRYPTING = {encrypting(type_): type_ for type_ in SQL_TYPES}


def follow(rewrite: Rewrite, node: Node, value: Value) -> Value:
    """Adds what can be known to the plain value of a node whose parts have been evaluated."""
    match node:
        case ast.SQLValueFunction():
            return Value(known=lambda: _CLOCKS.get(tree.output_name(node), "name"))
        case ast.SubLink(subLinkType=enums.SubLinkType.EXISTS_SUBLINK):
            return truth_of([])
        case ast.GroupingFunc():
            return Value(known=lambda: "int4")
        case ast.NullTest() | ast.BooleanTest():
            return truth_of(_values(rewrite, [node.arg]))
        case ast.BoolExpr():
            return truth_of(_values(rewrite, node.args))
        case ast.TypeCast(typeName=target) if all(each.known for each in _values(rewrite, [node.arg])):
            name = tree.names(target.names)
            return Value(known=lambda: None if target.arrayBounds else rewrite.catalog.plain_type(name))
        case ast.A_Expr():
            return _operation(rewrite, node, value)
        case ast.FuncCall():
            return _call(rewrite, node, value)
    return value


def truth_of(operands: Sequence[Value]) -> Value:
    return _derived(operands, lambda: "bool")


def written_encryption(node: Node, arguments: Sequence[Value]) -> Value | None:
    """For a call that encrypts already, as in a recorded statement or a view's definition."""
    *schema, name = tree.names(node.funcname)
    if schema not in ([], [SCHEMA]) or name not in _ENCRYPTING:
        return None
    if len(arguments) != 2 or not arguments[0].known or not arguments[1].is_quoted:
        raise Refused(f'"{name}" takes a value with no constant in it, and a label', "leave the call out")
    try:
        columns = Label.parse(str(arguments[1].constant and arguments[1].constant.value)).columns
    except BadLabel as error:
        raise Refused(f'the label of "{name}" {error}') from None
    return Value(_ENCRYPTING[name], columns=frozenset(columns) - {CONSTANT})


def _values(rewrite: Rewrite, nodes: Sequence[Node]) -> list[Value]:
    return [rewrite.values.get(id(node), PLAIN) for node in _members(rewrite, nodes)]


def _members(rewrite: Rewrite, nodes: Sequence[Node]) -> Iterator[Node]:
    """The rows and arrays of a comparison are evaluated member by member."""
    for node in nodes:
        if isinstance(node, tuple):
            yield from _members(rewrite, node)
        elif isinstance(node, ast.NamedArgExpr):
            yield node.arg
        elif isinstance(node, ast.RowExpr | ast.A_ArrayExpr) and id(node) not in rewrite.values:
            yield from _members(
                rewrite, (node.args if isinstance(node, ast.RowExpr) else node.elements) or ()
            )
        elif node is not None:
            yield node


def _derived(operands: Sequence[Value], type_: LazyType) -> Value:
    """The plain result of these. The server has it whatever went into the encrypted ones."""
    if any(value.loose for value in operands):
        return PLAIN
    plain = [value for value in operands if value.is_plain]
    if all(value.known for value in plain):
        return Value(known=functools.cache(type_))
    return made_of(plain, unchanged=False)


def _types(operands: Sequence[Value]) -> list[str | None]:
    return [value.known() if value.known else None for value in operands]


def _operation(rewrite: Rewrite, node: Node, value: Value) -> Value:
    symbol, operands = node.name[-1].sval, _values(rewrite, [node.lexpr, node.rexpr])

    def result() -> str | None:
        types = _types(operands)
        signatures = [
            each for each in rewrite.catalog.operators(symbol) if len(each.parameters) == len(types)
        ]
        if node.kind == _Kind.AEXPR_NULLIF:
            return widest(each.parameters[0] for each in best(signatures, types))
        if symbol == "||" and None not in types and any(widest([each, "text"]) for each in types):
            return "text"
        return result_of(signatures, types)

    if symbol in _JSON_PARTS and node.kind == _Kind.AEXPR_OP and len(operands) == 2:
        # The key only selects a part of the document.
        document = _types(operands[:1])[0]
        if document in ("json", "jsonb") and operands[1].is_plain:
            return Value(known=lambda: "text" if symbol.endswith(">>") else document)
    if node.kind == _Kind.AEXPR_NULLIF:
        return _derived(operands, result) if all(each.known for each in operands) else value
    if node.kind != _Kind.AEXPR_OP or symbol in COMPARISONS + LIKES:
        return truth_of(operands)
    return _derived(operands, result)


def _call(rewrite: Rewrite, node: Node, unknown: Value) -> Value:
    *schema, name = qualified = tree.names(node.funcname)
    built_in = name if schema in ([], ["pg_catalog"]) else ""
    ordered = [each.node for each in node.agg_order] if node.agg_within_group else []
    operands = _values(rewrite, [*(node.args or ()), *ordered])
    if operands and _is_a_name(built_in, node.args, operands[0]):
        operands[0] = Value(known=lambda: "text")
    if built_in == "count" and len(operands) <= 1:
        return PLAIN if rewrite.known.constants_make_rows else Value(known=lambda: "int8")
    if built_in in _PICKS and node.over is not None:
        picked = [operands[0], *operands[2:]] if operands else []
        return _derived(picked, lambda: widest(_types(picked)))
    if built_in in _ECHOES:
        return PLAIN

    def result() -> str | None:
        signatures = [
            Signature(
                tuple(each.plain_type for each in function.taking(len(operands))), function.plain_result
            )
            for function in rewrite.catalog.functions(qualified)
            if function.accepts(len(operands)) and not isinstance(function.result, Type)
        ]
        return result_of(signatures, _types(operands))

    value = _derived(operands, result)
    if not value.known:
        note_rows(rewrite, qualified)
        return value if value.from_server else unknown
    if rewrite.known.constants_make_rows and any(
        each.reads_rows for each in rewrite.catalog.functions(qualified)
    ):
        return PLAIN
    return value


def note_rows(rewrite: Rewrite, function: Sequence[str]) -> None:
    """For a call that has a constant. The count of the rows of generate_series(1, 5000) is that constant."""
    rewrite.known.constants_make_rows |= any(each.makes_rows for each in rewrite.catalog.functions(function))


def _is_a_name(function: str, arguments: Sequence[Node], first: Value) -> bool:
    if function in _SEQUENCES:
        name = arguments[0].arg if isinstance(arguments[0], ast.TypeCast) else arguments[0]
        return isinstance(name, ast.A_Const) and isinstance(name.val, ast.String)
    text = str(first.constant.value).lower() if first.constant and first.is_quoted else ""
    return text.removesuffix("s") in _NAMED_BY.get(function, ())
