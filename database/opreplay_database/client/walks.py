"""Walks a statement until it is settled what must be encrypted (see rewrite.py), and then changes it."""

import copy
import functools

from pglast import ast

from opreplay_database.client import (
    changes,
    definitions,
    kinds,
    objects,
    queries,
    repeats,
    sizes,
    text_casts,
    tree,
)
from opreplay_database.client.catalog import Catalog
from opreplay_database.client.expressions import evaluate
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Field, Scope, Value
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slots
from opreplay_database.client.tree import Node

_QUERIES = (ast.SelectStmt, ast.InsertStmt, ast.UpdateStmt, ast.DeleteStmt, ast.MergeStmt)
_WRITES = (
    ast.InsertStmt,
    ast.UpdateStmt,
    ast.MergeStmt,
    ast.IntoClause,
    ast.CreateStmt,
    ast.AlterTableStmt,
    ast.CallStmt,
    ast.CreateDomainStmt,
    ast.AlterDomainStmt,
    ast.CreateFunctionStmt,
)


def stores(node: Node) -> bool:
    return any(isinstance(each, _WRITES) for each in tree.walk(node))


def rewrite_for(node: Node, catalog: Catalog, sealer: Sealer, slots: Slots) -> Rewrite:
    rewrite = Rewrite(catalog, sealer, _query, stores=stores(node), slots=slots)
    rewrite.is_kept = definitions.is_kept(node)
    return rewrite


def settled(node: Node, catalog: Catalog, sealer: Sealer, slots: Slots) -> Rewrite:
    """Walks the statement until all its changes are noted."""
    while True:
        rewrite = rewrite_for(node, catalog, sealer, slots)
        try:
            settle(node, rewrite)
            return rewrite
        except text_casts.NoCastFromText as refusal:
            if not text_casts.move_inwards(refusal.cast, node):
                raise


def with_repeats_hidden(node: Node, rewrite: Rewrite) -> tuple[Node, Rewrite] | None:
    """A settled copy of a settled statement, if that has plain repeats of its secrets (see repeats.py)."""
    if not (marks := repeats.marks_for(rewrite, node)):
        return None
    twin, twin_marks = copy.deepcopy((node, marks))
    again = rewrite_for(twin, rewrite.catalog, rewrite.sealer, rewrite.slots)
    again.marks = {id(each): mark for each, mark in twin_marks}
    settle(twin, again)
    return twin, again


def settle(node: Node, rewrite: Rewrite) -> None:
    marks = None
    while not rewrite.landings.is_settled() or marks != rewrite.marks:
        marks = dict(rewrite.marks)
        rewrite.changes.clear()
        rewrite.slots.first_types.clear()
        rewrite.settled = True
        try:
            _walk(rewrite, node)
            _mark_other_uses(rewrite, node)
        except Refused:
            # A newly marked constant had no type yet, so what followed from it was a guess.
            if marks == rewrite.marks:
                raise
    if not (_constants(node) <= rewrite.seen and rewrite.settled):
        raise Refused("cannot tell whether a constant in this statement must be encrypted")


def changed(node: Node, rewrite: Rewrite) -> Node:
    """Makes the changes that the walks have noted."""
    sizes.keep_in_new_columns(rewrite, node)

    unnamed = [
        (each, tree.output_name(each.val))
        for each in tree.walk(node)
        if isinstance(each, ast.ResTarget) and not each.name
    ]
    node = tree.substitute(node, lambda each: rewrite.changes.pop(id(each), None))
    if rewrite.copies:
        tree.flatten_conditions(node)
    for target, name in unnamed:
        if tree.output_name(target.val) != name:
            target.name = name
    return node


def _constants(node: Node) -> set[int]:
    nodes = tree.walk(node, skip=(ast.TypeName, ast.DefElem))
    return {id(each) for each in nodes if isinstance(each, ast.A_Const)}


def _left_plain(outer: Rewrite, node: Node, scope: Scope) -> list[Value]:
    """The outputs of a statement in a body, which is sent as it is written."""
    if any(isinstance(each, ast.DefElem) and each.defname == "password" for each in tree.walk(node)):
        raise Refused("a password in a body cannot be hashed")
    if kinds.is_harmless(node):
        return []
    rewrite, outputs = outer.scratch(), []
    if isinstance(node, _QUERIES):
        outputs = [each.value for each in rewrite.query(node, scope)]
    elif isinstance(node, ast.CallStmt):
        evaluate(rewrite, node.funccall, scope)
    else:
        _walk(rewrite, node)
    unchanged = {id(each) for each in tree.remaining(node, rewrite.changes)}
    if rewrite.marks or not _constants(node) <= rewrite.seen & unchanged:
        raise Refused("a constant in a body must be encrypted")
    return outputs


def _mark_other_uses(rewrite: Rewrite, node: Node) -> None:
    """A parameter that is a secret in one place is one everywhere, as in `$1 IS NULL OR name = $1`."""
    if not rewrite.encrypted_parameters:
        return
    for each in tree.remaining(node, rewrite.changes):
        if isinstance(each, ast.ParamRef) and each.number in rewrite.encrypted_parameters:
            rewrite.marks.setdefault(id(each), rewrite.encrypted_parameters[each.number])


def _query(rewrite: Rewrite, node: Node, outer: Scope) -> list[Field]:
    scope = queries.with_clause(rewrite, node.withClause, outer)
    follow = queries.select if isinstance(node, ast.SelectStmt) else changes.change
    return queries.from_outside(follow(rewrite, node, scope))


def _into(query: Node) -> Node:
    """The clause of SELECT INTO, which stands in the first arm of a set operation."""
    while isinstance(query, ast.SelectStmt) and query.larg:
        query = query.larg
    return query.intoClause if isinstance(query, ast.SelectStmt) else None


def _walk(rewrite: Rewrite, node: Node) -> None:
    match node:
        case ast.CreateTableAsStmt(query=ast.SelectStmt()):
            definitions.fill_new_table(rewrite, node.into, rewrite.query(node.query, Scope()))
        case _ if isinstance(node, _QUERIES):
            definitions.fill_new_table(rewrite, _into(node), rewrite.query(node, Scope()))
        case ast.ExplainStmt() | ast.ViewStmt() | ast.CreateTableAsStmt() | ast.DeclareCursorStmt():
            _walk(rewrite, node.query)
        case ast.CreateStmt():
            definitions.create_table(rewrite, node)
        case ast.AlterTableStmt():
            definitions.alter_table(rewrite, node)
        case ast.IndexStmt():
            definitions.create_index(rewrite, node)
        case ast.CallStmt():
            evaluate(rewrite, node.funccall, Scope())
        case ast.CreateFunctionStmt() | ast.DoStmt():
            objects.routine(rewrite, node, functools.partial(_left_plain, rewrite))
        case ast.CreateTrigStmt():
            objects.trigger(rewrite, node)
        case ast.CreatePolicyStmt() | ast.AlterPolicyStmt():
            objects.policy(rewrite, node)
        case ast.CreateStatsStmt():
            objects.statistics(rewrite, node)
        case ast.CreateDomainStmt() | ast.AlterDomainStmt():
            objects.domain(rewrite, node)
        case _:
            raise kinds.cannot_check(node)
