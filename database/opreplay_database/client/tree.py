"""Reading, building and changing pglast's syntax trees."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pglast import ast, enums

Node = Any

_FIXED_NAMES = {
    ast.A_ArrayExpr: "array",
    ast.CoalesceExpr: "coalesce",
    ast.GroupingFunc: "grouping",
    ast.MergeSupportFunc: "merge_action",
    ast.RowExpr: "row",
}


def walk(node: Node, skip: tuple[type, ...] = ()) -> Iterator[Node]:
    """Every node of a tree, but for those of the types in `skip` and all below them."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, tuple):
            pending.extend(node)
        elif isinstance(node, ast.Node) and not isinstance(node, skip):
            yield node
            pending.extend(getattr(node, attribute) for attribute in node)


def substitute(node: Node, replacement: Callable[[Node], Node | None]) -> Node:
    """Changes a tree in place, and returns its root. What a replacement holds is visited too."""
    if isinstance(node, tuple):
        return tuple(substitute(each, replacement) for each in node)
    if not isinstance(node, ast.Node):
        return node
    while (other := replacement(node)) is not None:
        node = other
    for attribute in node:
        child = getattr(node, attribute)
        if isinstance(child, tuple | ast.Node):
            setattr(node, attribute, substitute(child, replacement))
    return node


def remaining(node: Node, changes: Mapping[int, Node]) -> Iterator[Node]:
    """The nodes that a tree would have after these replacements, which go by the nodes' ids."""
    pending, unused = [node], dict(changes)
    while pending:
        node = pending.pop()
        if id(node) in unused:
            pending.append(unused.pop(id(node)))
        elif isinstance(node, tuple):
            pending.extend(node)
        elif isinstance(node, ast.Node):
            yield node
            pending.extend(getattr(node, attribute) for attribute in node)


def flatten_conditions(root: Node) -> None:
    """The parser reads `(a AND b) AND c` as one list of three."""
    for node in walk(root):
        if isinstance(node, ast.BoolExpr) and node.boolop != enums.BoolExprType.NOT_EXPR:
            while isinstance(first := node.args[0], ast.BoolExpr) and first.boolop == node.boolop:
                node.args = first.args + node.args[1:]


def names(strings: Node) -> list[str]:
    return [each.sval for each in strings or ()]


def table_name(range_var: Node) -> list[str]:
    return [part for part in (range_var.schemaname, range_var.relname) if part]


def returning(statement: Node) -> Node:
    """Its place in the tree differs between versions of pglast."""
    clause = getattr(statement, "returningClause", None)
    return clause.exprs if clause else getattr(statement, "returningList", None)


def is_star(node: Node) -> bool:
    """Whether it stands for several values in a list: `t.*` or `(row).*`."""
    match node:
        case ast.ColumnRef(fields=(*_, ast.A_Star())) | ast.A_Indirection(indirection=(*_, ast.A_Star())):
            return True
    return False


# What is built must equal what the parser makes of its text, down to the fields that say nothing.
def string(text: str) -> Node:
    return ast.A_Const(isnull=False, val=ast.String(text))


def integer(number: int) -> Node:
    return ast.A_Const(isnull=False, val=ast.Integer(number))


def null() -> Node:
    return ast.A_Const(isnull=True)


def cast(node: Node, *type_name: str, array: bool = False) -> Node:
    type_ = ast.TypeName(names=tuple(map(ast.String, type_name)), setof=False, pct_type=False, typemod=-1)
    if array:
        type_.arrayBounds = (ast.Integer(-1),)
    return ast.TypeCast(arg=node, typeName=type_)


def call(name: tuple[str, ...], *arguments: Node) -> Node:
    return ast.FuncCall(
        funcname=tuple(map(ast.String, name)),
        args=arguments or None,
        **dict.fromkeys(("agg_within_group", "agg_star", "agg_distinct", "func_variadic"), False),
        funcformat=enums.CoercionForm.COERCE_EXPLICIT_CALL,
    )


def operation(symbol: str, left: Node, right: Node) -> Node:
    return ast.A_Expr(kind=enums.A_Expr_Kind.AEXPR_OP, name=(ast.String(symbol),), lexpr=left, rexpr=right)


def output_name(node: Node) -> str:
    """The name that PostgreSQL gives to an output column with no alias."""
    return _name(node, firm=False) or "?column?"


def _name(node: Node, *, firm: bool) -> str | None:
    """A cast's or a CASE's own name is not firm: it is used only if what is inside has none."""
    match node:
        case ast.ColumnRef(fields=parts) | ast.FuncCall(funcname=parts):
            return getattr(parts[-1], "sval", None)
        case ast.A_Indirection():
            fields = [part.sval for part in node.indirection if isinstance(part, ast.String)]
            return fields[-1] if fields else _name(node.arg, firm=firm)
        case ast.TypeCast():
            return _name(node.arg, firm=True) or (None if firm else names(node.typeName.names)[-1])
        case ast.CollateClause():
            return _name(node.arg, firm=firm)
        case ast.CaseExpr():
            return _name(node.defresult, firm=True) or (None if firm else "case")
        case ast.A_Expr(kind=enums.A_Expr_Kind.AEXPR_NULLIF):
            return "nullif"
        case ast.MinMaxExpr():
            return "greatest" if node.op == enums.MinMaxOp.IS_GREATEST else "least"
        case ast.SQLValueFunction():
            return str(node.op.name).removeprefix("SVFOP_").removesuffix("_N").lower()
        case ast.SubLink(subLinkType=enums.SubLinkType.EXPR_SUBLINK) if node.subselect.targetList:
            target = node.subselect.targetList[0]
            return target.name or output_name(target.val)
        case ast.SubLink(subLinkType=enums.SubLinkType.EXISTS_SUBLINK | enums.SubLinkType.ARRAY_SUBLINK):
            return str(node.subLinkType.name).removesuffix("_SUBLINK").lower()
    return _FIXED_NAMES.get(type(node))
