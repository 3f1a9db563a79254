"""Turns a definition that PostgreSQL printed back into the SQL that one would write for plain columns.

    int4_to_decimal(pay) > '01...'::enc_decimal   becomes   CAST(pay AS numeric) > CAST('2.5' AS numeric)

The client's rewriter then encrypts again whatever meets a column that is still encrypted. That is safe only
for constants that do meet a column, so all others stay as they are.
"""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pglast import ast, enums

from opreplay_database.client import tree
from opreplay_database.client.instants import CLOCK_UNITS
from opreplay_database.client.modified import written_in
from opreplay_database.client.sealer import SCHEMA, Sealer, type_name
from opreplay_database.client.spelling import spell
from opreplay_database.client.tree import Node
from opreplay_database.conversion.values import to_postgres
from opreplay_database.modifiers import MODIFIED_AS
from opreplay_database.sql_functions import FORMS, FUNCTION_OF, SPREADS, SYMBOL_OF
from opreplay_database.sql_types import MOMENTS, SQL_TYPES, encrypting
from opreplay_database.zone_tables import SESSION_ZONE, name_in
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode

_TYPES = {type_name(type_)[-1]: type_ for type_ in SQL_TYPES}
_CASTS = {f"{source}_to_{target}": target for source in SQL_TYPES for target in SQL_TYPES}
_ENCRYPTING = {encrypting(type_) for type_ in SQL_TYPES}
_OPERATIONS = {"date_add_days": "+", "date_sub_days": "-", "date_sub": "-"} | SYMBOL_OF
_FUNCTIONS = FUNCTION_OF | {"concat with separator": "concat_ws"}
_ADDING = ("timestamp_add_interval", "timestamptz_add_interval")
_WITH_NUMBERS = ("decimal_fit", *_ADDING)
_AT_ZONE = ("timestamp_at_zone", "timestamptz_at_zone")
_TRUNCATION, _CLOCK_TRUNCATION = "timestamp_trunc_", "timestamptz_trunc_clock"
_IN_A_ZONE = (*_AT_ZONE, _CLOCK_TRUNCATION)
_EXTRACTS = tuple(f"{type_}_extract_" for type_ in MOMENTS)
# The rewriter knows that these functions' arguments meet one another.
_OVERLOADED = {
    *FORMS,
    *SPREADS,
    *("mod", "pow", "power", "extract", "date_part", "date_trunc", "concat", "concat_ws", "string_agg"),
    *("sum", "avg", "min", "max", "lag", "lead", "first_value", "last_value", "nth_value"),
}
_QUANTIFIED = (enums.A_Expr_Kind.AEXPR_OP_ANY, enums.A_Expr_Kind.AEXPR_OP_ALL)


def without_idle_casts(statement: Node) -> Node:
    """PostgreSQL prints some casts that change nothing, and that the rewriter cannot see through."""
    for node in tree.walk(statement):
        # What an interval is multiplied by is printed with its cast to a float.
        if isinstance(node, ast.A_Expr) and {_cast_to(node.lexpr), _cast_to(node.rexpr)} == {
            "float8",
            "interval",
        }:
            node.lexpr, node.rexpr = (
                each.arg if _cast_to(each) == "float8" else each for each in (node.lexpr, node.rexpr)
            )
        match node:
            # In '3 mons'::interval month, the field has been applied already.
            case ast.TypeCast(arg=ast.A_Const()) if _name(node.typeName.names) == "interval":
                node.typeName.typmods = None
            # An IN list for a varchar is printed as ARRAY[...]::text[].
            case ast.A_Expr(rexpr=ast.TypeCast(arg=ast.A_ArrayExpr(elements=(_, *_))) as cast):
                if node.kind in _QUANTIFIED and tree.names(cast.typeName.names)[-1] == "text":
                    node.rexpr = cast.arg
    return statement


@contextlib.contextmanager
def unrecognized(statement: Node, operators: Collection[str]) -> Iterator[None]:
    """Keeps a user's operators from being taken for the shipped ones, or PostgreSQL's, of the same names."""
    calls = [
        (node, node.funcname)
        for node in tree.walk(statement)
        if isinstance(node, ast.FuncCall) and _name(node.funcname) in operators
    ]
    for call, _ in calls:
        call.funcname = (ast.String(""),)
    yield
    for call, name in calls:
        call.funcname = name


def as_plain(statement: Node, sealer: Sealer, stored: Sequence[Node] = ()) -> Node:
    """`stored` are the expressions whose value goes into a column that is being decrypted."""
    chosen = {id(node) for node in _flow(stored)}
    for node in tree.walk(statement):
        for group in _groups(node):
            flow = list(_flow(group))
            if any(isinstance(each, ast.ColumnRef | ast.SubLink) for each in flow):
                chosen.update(map(id, flow))
    # The chosen nodes are kept alive, so that no new node can take the id of one.
    nodes = list(tree.walk(statement))
    plain = tree.substitute(statement, lambda node: _plain(node, sealer) if id(node) in chosen else None)
    nodes.clear()
    return plain


def _name(names: Node) -> str:
    """Of a function or a type that may be ours."""
    *schema, name = tree.names(names)
    return name if schema in ([], [SCHEMA], ["pg_catalog"]) else ""


def _cast_to(node: Node) -> str:
    return _name(node.typeName.names) if isinstance(node, ast.TypeCast) else ""


def _is_known(name: str) -> bool:
    known = (
        _OVERLOADED,
        _CASTS,
        _OPERATIONS,
        _FUNCTIONS,
        _WITH_NUMBERS,
        _AT_ZONE,
        ("bool_is_true", _CLOCK_TRUNCATION),
    )
    return any(name in names for names in (*known, _ENCRYPTING)) or name.startswith((*_EXTRACTS, _TRUNCATION))


def _operands(node: Node) -> Sequence[Node]:
    """The parts from which an expression's value is made."""
    match node:
        case ast.A_Expr(rexpr=ast.A_ArrayExpr(elements=elements)) if node.kind in _QUANTIFIED:
            return [node.lexpr, *(elements or ())]
        case ast.A_Expr(lexpr=ast.RowExpr(), rexpr=ast.RowExpr()):
            return []
        case ast.A_Expr():
            return [node.lexpr, *(node.rexpr if isinstance(node.rexpr, tuple) else [node.rexpr])]
        case ast.TypeCast():
            return [node.arg]
        case ast.CoalesceExpr() | ast.MinMaxExpr():
            return list(node.args)
        case ast.FuncCall() if _is_known(_name(node.funcname)):
            return _arguments(node)
        case ast.CaseExpr():
            return [*(when.result for when in node.args), node.defresult]
    return []


def _arguments(call: Node) -> list[Node]:
    """PostgreSQL prints the arguments of a variadic function as an array."""
    match call:
        case ast.FuncCall(func_variadic=True, args=(*first, ast.A_ArrayExpr(elements=(_, *_) as others))):
            return [*first, *others]
    return list(call.args or ())


def _groups(node: Node) -> Iterator[Sequence[Node]]:
    """The sets of a node's parts that meet."""
    if _operands(node):
        yield [node]
    match node:
        case ast.CaseExpr() if node.arg is not None:
            yield [node.arg, *(when.expr for when in node.args)]
        case ast.A_Expr(lexpr=ast.RowExpr(args=left), rexpr=ast.RowExpr(args=right)):
            yield from zip(left or (), right or (), strict=False)


def _flow(nodes: Sequence[Node]) -> Iterator[Node]:
    pending = list(nodes)
    while pending:
        if (node := pending.pop()) is not None:
            yield node
            pending.extend(_operands(node))


def _opened(node: Node, sealer: Sealer) -> tuple[Type, bytes] | None:
    """The type and the value of an encrypted constant."""
    match node:
        case ast.TypeCast(arg=ast.A_Const(val=ast.String(sval=text))) if not node.typeName.arrayBounds:
            if type_ := _TYPES.get(_name(node.typeName.names)):
                return type_, sealer.open(type_, text)
    return None


def _cast(node: Node, type_: Type, modifiers: Node = None) -> Node:
    if modifiers:
        cast = tree.cast(node, "pg_catalog", MODIFIED_AS[type_])
        cast.typeName.typmods = modifiers
        return cast
    # Spelled as the parser would read it back. The name text is no keyword.
    schema = () if type_ in (Type.TEXT, Type.DATE) else ("pg_catalog",)
    return tree.cast(node, *schema, str(type_.sql_twin))


def _plain(node: Node, sealer: Sealer) -> Node | None:
    if opened := _opened(node, sealer):
        # This refuses a value that the plain type cannot hold, before the server's error could quote it.
        to_postgres(*opened)
        return _cast(tree.string(spell(*opened)), opened[0], node.typeName.typmods)
    match node:
        # This cast only declares the size that the operator has given.
        case ast.TypeCast(arg=ast.FuncCall(funcname=name, args=(_, *sizes))) if _name(name) == "decimal_fit":
            if _numbers(sizes, sealer) == written_in(node.typeName):
                return node.arg
    if isinstance(node, ast.TypeCast) and not node.typeName.arrayBounds:
        type_ = _TYPES.get(_name(node.typeName.names))
        return _cast(node.arg, type_, node.typeName.typmods) if type_ else None
    return _plain_call(node, sealer) if isinstance(node, ast.FuncCall) else None


def _plain_call(node: Node, sealer: Sealer) -> Node | None:
    name, arguments = _name(node.funcname), _arguments(node)
    if name in _ENCRYPTING or name == "bool_is_true":
        return arguments[0]
    if name in _CASTS:
        return _cast(arguments[0], _CASTS[name])
    if name in _OPERATIONS:
        left = arguments[0] if len(arguments) == 2 else None
        return tree.operation(_OPERATIONS[name], left, arguments[-1])
    if name in _FUNCTIONS:
        return tree.call((_FUNCTIONS[name],), *arguments)
    if name.startswith(_EXTRACTS):
        return tree.call(("pg_catalog", "extract"), tree.string(name.rpartition("_")[2]), *arguments)
    if name.startswith(_TRUNCATION):
        return tree.call(("date_trunc",), tree.string(name.removeprefix(_TRUNCATION)), *arguments)
    if name in _IN_A_ZONE and _is_session_zone(arguments[-1]):
        return _in_session_zone(name, arguments[:-1], sealer)
    if name in _AT_ZONE and (zone := _opened(arguments[1], sealer)):
        return tree.call(("pg_catalog", "timezone"), tree.string(name_in(zone[1])), arguments[0])
    if name == _CLOCK_TRUNCATION and (zone := _opened(arguments[2], sealer)):
        return _truncated(arguments[:2], sealer, tree.string(name_in(zone[1])))
    if name in _ADDING:
        return _with_interval(arguments[0], arguments[1:4], sealer)
    if name != "decimal_fit":
        return None
    sizes = _numbers(arguments[1:], sealer)
    if None in sizes:
        return None
    return _cast(arguments[0], Type.DECIMAL, tuple(map(tree.integer, sizes)))


def _numbers(nodes: Sequence[Node], sealer: Sealer) -> list[Any]:
    """None stands for what is no constant."""
    return [decode(*opened) if (opened := _opened(each, sealer)) else None for each in nodes]


def _is_session_zone(node: Node) -> bool:
    match node:
        case ast.FuncCall(args=(ast.FuncCall() as inner, _)):
            return _name(inner.funcname) == SESSION_ZONE
    return False


def _in_session_zone(name: str, arguments: Sequence[Node], sealer: Sealer) -> Node | None:
    if name == _CLOCK_TRUNCATION:
        return _truncated(arguments, sealer)
    return _cast(arguments[0], Type.TIMESTAMP if name == "timestamptz_at_zone" else Type.TIMESTAMPTZ)


def _truncated(arguments: Sequence[Node], sealer: Sealer, *zone: Node) -> Node | None:
    (size,) = _numbers(arguments[1:], sealer)
    unit = next((unit for unit, each in CLOCK_UNITS.items() if each == size), None)
    return tree.call(("date_trunc",), tree.string(unit), arguments[0], *zone) if unit else None


def _with_interval(moment: Node, parts: Sequence[Node], sealer: Sealer) -> Node | None:
    """One of the months, days and microseconds may be a product, if the others are 0."""
    numbers, count = _numbers(parts, sealer), None
    if None in numbers:
        at = numbers.index(None)
        product = parts[at]
        if numbers.count(0) != 2 or not isinstance(product, ast.A_Expr) or _name(product.name) != "*":
            return None
        count, numbers[at : at + 1] = product.lexpr, _numbers([product.rexpr], sealer)
    if None in numbers:
        return None
    text = tree.string("{} months {} days {} microseconds".format(*numbers))
    interval = tree.cast(text, "pg_catalog", "interval")
    return tree.operation("+", moment, tree.operation("*", count, interval) if count else interval)
