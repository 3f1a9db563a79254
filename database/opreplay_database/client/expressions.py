"""Gives every expression its Value. A kind of expression that is not known here is refused."""

from collections.abc import Sequence
from dataclasses import replace

from pglast import ast, enums

from opreplay_database.client import (
    casts,
    constant_arrays,
    functions,
    lists,
    operators,
    server_values,
    sizes,
    tree,
)
from opreplay_database.client.coercion import STORED, cannot_tell
from opreplay_database.client.common_types import common_type
from opreplay_database.client.conditions import COMPARISONS, LIKES, require_truths
from opreplay_database.client.constants import Constant, from_literal
from opreplay_database.client.padding import is_varchar
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Scope, Value, container_of, known_at, made_of, sources
from opreplay_database.client.style import Written
from opreplay_database.client.tree import Node
from opreplay_runtime.types import Type

_Kind = enums.A_Expr_Kind
_Link = enums.SubLinkType
_DOCUMENTS = ("Xml", "Json")


def evaluate(rewrite: Rewrite, node: Node, scope: Scope) -> Value:
    if isinstance(node, ast.NamedArgExpr):
        return evaluate(rewrite, node.arg, scope)
    rewrite.seen.add(id(node))
    value = _evaluate(rewrite, node, scope)
    if value.is_plain and value.constant is None:
        value = server_values.follow(rewrite, node, value)
        if isinstance(node, ast.FuncCall) and constant_arrays.is_unnest(node) and len(node.args) == 1:
            value = constant_arrays.unnested(rewrite, node.args[0]) or value
    sizes.note(rewrite, node, value)
    rewrite.values[id(node)] = value = replace(value, node=node)
    rewrite.values[id(node)] = value = _as_marked(rewrite, node, value)
    return value


def _as_marked(rewrite: Rewrite, node: Node, value: Value) -> Value:
    constant, mark = value.constant, rewrite.marks.get(id(node))
    if value.known and mark:
        marked = frozenset([] if mark.is_whole else [id(node)])
        return replace(rewrite.encrypt_known(value, mark), marked=marked, is_varchar=is_varchar(value))
    if constant is None or not value.is_plain:
        return known_at(value, node)
    if mark:
        type_ = constant.type or rewrite.read_as.get(id(node), mark.type)
        fresh = mark.role == STORED and id(node) not in rewrite.known.grouped
        rewrite.changes[id(node)] = rewrite.literal(constant, type_, mark.columns, mark.role, fresh=fresh)
        rewrite.encrypted_constants[id(node)] = mark
        return Value(type_, node, mark.columns, marked=frozenset([id(node)]), is_varchar=value.is_varchar)
    # An interval is never encrypted whole: the operator that takes it deals with it.
    return replace(value, origins={} if constant.is_interval else {id(node): True})


def evaluate_all(rewrite: Rewrite, nodes: Sequence[Node] | None, scope: Scope) -> list[Value]:
    return [evaluate(rewrite, node, scope) for node in nodes or () if node is not None]


def evaluate_row(rewrite: Rewrite, nodes: Sequence[Node], scope: Scope) -> list[Value]:
    """For values that go to columns by their positions."""
    if any(map(tree.is_star, nodes)):
        raise Refused("the client cannot follow * in a row of values", "name the columns")
    return evaluate_all(rewrite, nodes, scope)


def window(rewrite: Rewrite, node: Node, scope: Scope) -> None:
    evaluate_all(rewrite, node.partitionClause, scope)
    order = evaluate_all(rewrite, [each.node for each in node.orderClause or ()], scope)
    offsets = evaluate_all(rewrite, [node.startOffset, node.endOffset], scope)
    by_value = node.frameOptions & enums.FRAMEOPTION_RANGE
    if offsets and by_value and not (order and all(value.is_plain for value in order)):
        raise Refused("a RANGE offset needs a plain ORDER BY in the same window", "use ROWS")


def _evaluate(rewrite: Rewrite, node: Node, scope: Scope) -> Value:
    def each(*nodes: Node) -> list[Value]:
        return evaluate_all(rewrite, nodes, scope)

    match node:
        case ast.A_Const():
            return Value(constant=from_literal(node, Written(rewrite.catalog, rewrite.catalog.when_prepared)))
        case ast.ColumnRef(fields=(*table, ast.A_Star())):
            return container_of(f.value for f in (scope.table(*tree.names(table)) if table else scope.fields))
        case ast.ColumnRef():
            return scope.column(*tree.names(node.fields))
        case ast.TypeCast():
            return casts.cast(rewrite, node, *each(node.arg))
        case ast.A_Expr():
            return _operation(rewrite, node, scope)
        case ast.FuncCall():
            values = arguments(rewrite, node, scope)
            return server_values.written_encryption(node, values) or functions.call(rewrite, node, values)
        case ast.SubLink():
            return _subquery(rewrite, node, scope)
        case ast.CaseExpr():
            tests = each(node.arg, *(when.expr for when in node.args))
            if node.arg is not None:
                lists.compare_whens(rewrite, node, tests, each)
            else:
                require_truths(rewrite.slots, tests, "WHEN has", "42804")
            return rewrite.merge(each(node.defresult, *(when.result for when in node.args)))
        case ast.CoalesceExpr() | ast.MinMaxExpr():
            return rewrite.merge(each(*node.args))
        case ast.A_ArrayExpr():
            return container_of([rewrite.merge(each(*node.elements or ()))])
        case ast.RowExpr():
            return container_of(each(*node.args or ()))
        case ast.A_Indirection():
            subscripts(rewrite, node.indirection, scope)
            return container_of(each(node.arg))
        case ast.CollateClause():
            if not (text := each(node.arg))[0].is_plain:
                raise Refused("encrypted text always has the C collation", "leave COLLATE out", "42804")
            return made_of(text, unchanged=False)
        case ast.BoolExpr():
            require_truths(rewrite.slots, each(*node.args), "AND, OR or NOT has", "42804")
            rewrite.read_as |= dict.fromkeys(map(id, node.args), Type.BOOL)
        case ast.GroupingFunc():
            each(*node.args)
        case ast.NullTest() | ast.BooleanTest():
            each(node.arg)
        case ast.ParamRef():
            return Value(constant=rewrite.slots.constant(node.number))
        case ast.SQLValueFunction() | ast.CurrentOfExpr() | ast.MergeSupportFunc():
            pass
        case _ if type(node).__name__.startswith(_DOCUMENTS):
            _require_plain_parts(rewrite, node, scope)
        case _:
            raise Refused(f"the client cannot follow an expression of the kind {type(node).__name__}")
    return PLAIN


def _require_plain_parts(rewrite: Rewrite, node: Node, scope: Scope) -> None:
    """For the syntax of XML and JSON, none of which has an encrypted form."""
    parts, is_plain = [], True
    if isinstance(node, tuple):
        parts = list(node)
    elif not isinstance(node, ast.Node) or isinstance(node, ast.String):
        return
    elif type(node).__name__.startswith(_DOCUMENTS) or isinstance(node, ast.ResTarget | ast.SortBy):
        parts = [getattr(node, attribute) for attribute in node]
    elif isinstance(node, ast.TypeName):
        is_plain = rewrite.catalog.type(tree.names(node.names)) == "plain"
    else:
        is_plain = evaluate(rewrite, node, scope).is_plain
    if not is_plain:
        raise Refused("XML and JSON cannot be made of encrypted values, nor give any", sqlstate="42883")
    for part in parts:
        _require_plain_parts(rewrite, part, scope)


def subscripts(rewrite: Rewrite, indirection: Sequence[Node] | None, scope: Scope) -> None:
    for part in indirection or ():
        if isinstance(part, ast.A_Indices):
            evaluate_all(rewrite, [part.lidx, part.uidx], scope)


def arguments(rewrite: Rewrite, call: Node, scope: Scope) -> list[Value]:
    """Evaluates every part of a function call, and returns those that the function takes."""
    order = evaluate_all(rewrite, [each.node for each in call.agg_order or ()], scope)
    evaluate_all(rewrite, [call.agg_filter], scope)
    if call.over is not None:
        window(rewrite, call.over, scope)
    return evaluate_all(rewrite, call.args, scope) + (order if call.agg_within_group else [])


def _row(rewrite: Rewrite, node: Node, scope: Scope) -> list[Value]:
    is_list = isinstance(node, ast.RowExpr) and not any(map(tree.is_star, node.args or ()))
    return evaluate_all(rewrite, node.args if is_list else [node], scope)


def _operation(rewrite: Rewrite, node: Node, scope: Scope) -> Value:
    symbol = node.name[-1].sval
    if node.kind in lists.KINDS:
        lists.compare_list(rewrite, node, scope, lambda each: _row(rewrite, each, scope))
        return PLAIN
    if node.kind in (_Kind.AEXPR_OP_ANY, _Kind.AEXPR_OP_ALL):
        if (array := rewrite.slots.array(node.rexpr)) is not None:
            return _against_parameter(rewrite, node, evaluate(rewrite, node.lexpr, scope), array)
        is_list = isinstance(node.rexpr, ast.A_ArrayExpr)
        left, *others = evaluate_all(
            rewrite, [node.lexpr, *((node.rexpr.elements or ()) if is_list else [node.rexpr])], scope
        )
        if not is_list and not left.is_plain and others[0].is_plain:
            if others[0].is_null or constant_arrays.is_empty(node.rexpr):
                # With no cast, it takes its type from the left side.
                rewrite.changes[id(node.rexpr)] = tree.null() if others[0].is_null else tree.string("{}")
                return PLAIN
            if (listed := constant_arrays.as_list(node.rexpr)) is None:
                raise Refused("the client cannot encrypt this array", "write ARRAY[...], or pass a list")
            rewrite.known.removed.append(node.rexpr)
            node.rexpr = listed
            return _operation(rewrite, node, scope)
        if is_list and not all(value.is_plain for value in (left, *others)):
            others = lists.as_elements(rewrite, others)
        return _against_each(rewrite, symbol, [left, *others])
    if node.lexpr is None:
        return operators.unary(rewrite, node, symbol, evaluate(rewrite, node.rexpr, scope))
    if node.kind == _Kind.AEXPR_NULLIF:
        return operators.nullif(rewrite, node, *evaluate_all(rewrite, [node.lexpr, node.rexpr], scope))
    if symbol in COMPARISONS:
        lists.compare_rows(rewrite, [_row(rewrite, each, scope) for each in (node.lexpr, node.rexpr)])
        return PLAIN
    if symbol in ("+", "-"):
        rewrite.amounts.update((id(node.lexpr), id(node.rexpr)))
    return operators.binary(rewrite, node, symbol, *evaluate_all(rewrite, [node.lexpr, node.rexpr], scope))


def _against_each(rewrite: Rewrite, symbol: str, values: list[Value]) -> Value:
    """ANY and ALL."""
    if symbol not in COMPARISONS + LIKES and not all(value.is_plain for value in values):
        raise Refused(f"ANY and ALL cannot take the operator {symbol} on encrypted values", sqlstate="42883")
    subject, *patterns = values
    if symbol in LIKES and any(value.type for value in values):
        # Only the right side holds patterns. A constant on the left is a text that is searched.
        columns = sources(values)
        rewrite.coerce(subject, common_type(values, for_operator=True), columns)
        rewrite.known.require_unpadded(subject, "LIKE")
        rewrite.compare([Value(Type.TEXT, columns=columns), *patterns], role="pattern")
    else:
        rewrite.compare(values)
    return PLAIN


def _against_parameter(rewrite: Rewrite, node: Node, subject: Value, element: Constant) -> Value:
    """ANY and ALL over an array that is a parameter. `element` stands for each of its elements."""
    symbol = node.name[-1].sval
    if subject.is_plain:
        return PLAIN
    if subject.type is None or symbol not in COMPARISONS + LIKES:
        raise cannot_tell("an array")
    type_ = common_type([subject, Value(constant=element)], for_operator=True)
    role = "pattern" if symbol in LIKES else "constant"
    rewrite.coerce(subject, type_, subject.columns)
    rewrite.changes[id(node.rexpr)] = rewrite.literal(element, type_, subject.columns, role, array=True)
    return PLAIN


def _subquery(rewrite: Rewrite, node: Node, scope: Scope) -> Value:
    columns = [field.value for field in rewrite.query(node.subselect, scope)]
    if node.subLinkType in (_Link.ANY_SUBLINK, _Link.ALL_SUBLINK):
        tests = _row(rewrite, node.testexpr, scope)
        if len(tests) != len(columns):
            raise Refused("a subquery has the wrong number of columns", sqlstate="42601")
        for pair in zip(tests, columns, strict=True):
            _against_each(rewrite, node.operName[-1].sval if node.operName else "=", list(pair))
        return server_values.truth_of([*(rewrite.values[id(each.node)] for each in tests), *columns])
    if node.subLinkType == _Link.EXPR_SUBLINK and len(columns) == 1:
        return columns[0]
    if node.subLinkType != _Link.EXISTS_SUBLINK:
        return container_of(columns)
    return PLAIN
