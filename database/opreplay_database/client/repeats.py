"""Finds the plain copies of a statement's secrets.

A driver that binds on the client writes one parameter out wherever it is used:

    'Ann' IS NULL OR tag ILIKE 'Ann' OR name ILIKE 'Ann'

But equal constants may also be chance, as in `SET pay = pay + 1 WHERE id = 1`. So a copy is marked (see
rewrite.py) only in a test that the enclave answers just as the server would, and only if that test reads no
column, or is an alternative to the one with the secret.
"""

from collections.abc import Iterator

from pglast import ast, enums

from opreplay_database.client import tree
from opreplay_database.client.coercion import Encryption
from opreplay_database.client.conditions import COMPARISONS, LIKES, is_condition
from opreplay_database.client.landings import real
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN
from opreplay_database.client.tree import Node
from opreplay_runtime.types import Type

Secrets = dict[str, Encryption]
"""By the spelling of each."""

_OVER_ARRAYS = (enums.A_Expr_Kind.AEXPR_OP_ANY, enums.A_Expr_Kind.AEXPR_OP_ALL)
_ORDERS = ("<", "<=", ">", ">=")
_FOLDING_CASE = ("~~*", "!~~*", "upper", "lower")
_OPERATIONS = (*COMPARISONS, *LIKES, *_FOLDING_CASE, "||", "btrim", "length", "concat")


def marks_for(rewrite: Rewrite, statement: Node) -> list[tuple[Node, Encryption]]:
    """For a statement whose walks have settled, and whose tree is not yet changed."""
    secrets = _secrets_in(rewrite, statement) if rewrite.encrypted_constants and not rewrite.is_kept else {}
    if not secrets:
        return []
    return [
        (constant, secrets[spelling])
        for test, alternatives in _tests(statement, None)
        for constant in _plain_constants(rewrite, test)
        for spelling in _spellings(constant)
        if spelling in secrets
        and (
            _can_move(rewrite, test, reads_columns=False)
            or (
                spelling in _secrets_in(rewrite, alternatives)
                and _can_move(rewrite, test, reads_columns=True)
            )
        )
    ]


def _secrets_in(rewrite: Rewrite, root: Node) -> Secrets:
    secrets: Secrets = {}
    for node in tree.walk(root):
        if use := rewrite.encrypted_constants.get(id(node)):
            # A quoted string that meets only constants is a text.
            mark = Encryption(Type.TEXT, real(use.columns), use.role)
            for spelling in _spellings(node):
                secrets[spelling] = secrets.get(spelling, mark).joined(mark)
    return secrets


def _spellings(root: Node) -> Iterator[str]:
    """Those of its strings and numbers. One with no letter or digit, such as '%', is no secret."""
    for node in tree.walk(root, skip=(ast.TypeName,)):
        match node:
            case ast.A_Const(val=ast.String(sval=text) | ast.Float(fval=text) | ast.Integer(ival=text)):
                if any(map(str.isalnum, str(text))):
                    yield str(text)


def _tests(node: Node, alternatives: Node) -> Iterator[tuple[Node, Node]]:
    """Each condition, with the widest OR that it is an operand of, directly or by way of AND and NOT."""
    match node:
        case ast.InferClause():
            pass  # It must stay as its index has it.
        case ast.JoinExpr(jointype=enums.JoinType.JOIN_FULL):
            # The server takes few kinds of condition for such a join.
            yield from _tests((node.larg, node.rarg), None)
        case ast.BoolExpr():
            is_or = node.boolop == enums.BoolExprType.OR_EXPR
            yield from _tests(node.args, alternatives or (node if is_or else None))
        case tuple():
            for each in node:
                yield from _tests(each, alternatives)
        case ast.Node():
            if is_condition(node):
                yield node, alternatives
            yield from _tests(_parts(node), None)


def _parts(node: Node) -> tuple[Node, ...]:
    return node if isinstance(node, tuple) else tuple(getattr(node, attribute) for attribute in node)


def _plain_constants(rewrite: Rewrite, node: Node) -> Iterator[Node]:
    """The widest expressions that the client can work out, and has not encrypted."""
    if not isinstance(node, tuple | ast.Node) or isinstance(node, ast.SubLink):
        return
    value = rewrite.values.get(id(node), PLAIN)
    if value.is_plain and value.constant:
        yield node
    elif id(node) not in rewrite.encrypted_constants:
        for part in _parts(node):
            yield from _plain_constants(rewrite, part)


def _can_move(rewrite: Rewrite, node: Node, *, reads_columns: bool) -> bool:
    """Whether the enclave gives the expression the same value as the server does."""
    if node is None or isinstance(node, tuple):
        return all(_can_move(rewrite, each, reads_columns=reads_columns) for each in node or ())
    value = rewrite.values.get(id(node), PLAIN)
    if value.constant:
        # A parameter would become a secret in all its other places too.
        has_parameter = any(isinstance(each, ast.ParamRef) for each in tree.walk(node))
        return not has_parameter and not value.constant.is_interval
    if value.known:
        return reads_columns and value.known() in ("text", "varchar") and rewrite.catalog.collations().exact
    operands: tuple[Node, ...]
    match node:
        case ast.NullTest() | ast.TypeCast():
            name, operands = "", (node.arg,)
        case ast.CoalesceExpr():
            name, operands = "", node.args
        case ast.A_ArrayExpr():
            name, operands = "", node.elements
        case ast.A_Expr(kind=kind) if kind not in _OVER_ARRAYS or isinstance(node.rexpr, ast.A_ArrayExpr):
            name, operands = _built_in(node.name), (node.lexpr, node.rexpr)
        case ast.FuncCall():
            name, operands = _built_in(node.funcname), node.args
        case _:
            return False
    if name in _ORDERS and not any(_is_no_text(rewrite, each) for each in operands):
        return False
    if name in _FOLDING_CASE and not rewrite.catalog.collations().fold_as_c:
        return False
    return name in ("", *_OPERATIONS) and _can_move(rewrite, operands, reads_columns=reads_columns)


def _built_in(name: Node) -> str:
    return ".".join(tree.names(name)).removeprefix("pg_catalog.")


def _is_no_text(rewrite: Rewrite, node: Node) -> bool:
    constant = rewrite.values.get(id(node), PLAIN).constant
    return constant is not None and constant.type not in (None, Type.TEXT)
