"""Statements that define tables and indexes: their defaults, checks and predicates hold constants too."""

from collections.abc import Sequence

from pglast import ast, enums

from opreplay_database.client import tree
from opreplay_database.client.common_types import needs_client_cast
from opreplay_database.client.expressions import evaluate, evaluate_all
from opreplay_database.client.queries import attribute, fields_of, table_fields
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import Field, Scope, Value, renamed
from opreplay_database.client.tree import Node
from opreplay_runtime.labels import column_label
from opreplay_runtime.types import Type

_Alter = enums.AlterTableType
_KEPT = (
    *(ast.CreateStmt, ast.IndexStmt, ast.ViewStmt, ast.CreateTrigStmt, ast.CreateFunctionStmt),
    *(ast.CreatePolicyStmt, ast.AlterPolicyStmt, ast.CreateDomainStmt, ast.AlterDomainStmt),
)
# They order texts by their bytes, as the default class of an encrypted text does.
_PATTERN_CLASSES = ("text_pattern_ops", "varchar_pattern_ops")


def is_kept(statement: Node) -> bool:
    """Whether its expressions are kept, and worked out later in other sessions."""
    match statement:
        case ast.AlterTableStmt():
            return any(command.subtype != _Alter.AT_AlterColumnType for command in statement.cmds)
        case ast.CreateTableAsStmt():
            return bool(statement.objtype == enums.ObjectType.OBJECT_MATVIEW)
    return isinstance(statement, _KEPT)


def create_table(rewrite: Rewrite, node: Node) -> None:
    name = node.relation.relname
    parents = [
        *(node.inhRelations or ()),
        *(each.relation for each in node.tableElts or () if isinstance(each, ast.TableLikeClause)),
    ]
    fields = {each.name: each for parent in parents for each in table_fields(rewrite, parent)}
    declared = [each for each in node.tableElts or () if isinstance(each, ast.ColumnDef) and each.typeName]
    fields |= {each.name: each for each in fields_of(name, [attribute(rewrite, each) for each in declared])}
    scope = _scope(name, list(fields.values()))
    for element in node.tableElts or ():
        _element(rewrite, element, scope)
    if node.partspec:
        evaluate_all(rewrite, [each.expr for each in node.partspec.partParams], scope)
    if node.partbound:
        _bounds(rewrite, node.partbound, node.inhRelations[0])


def fill_new_table(rewrite: Rewrite, into: Node, fields: list[Field]) -> None:
    """For CREATE TABLE AS, a materialized view and SELECT INTO. Any other query has no `into`."""
    for name, value in renamed(fields, tree.names(into.colNames)) if into else ():
        if not value.is_plain:
            rewrite.landings.note(value, frozenset([column_label(into.rel.relname, name)]))


def alter_table(rewrite: Rewrite, node: Node) -> None:
    _add_casts(rewrite, node)
    values = (ast.A_Const, ast.ColumnRef, ast.FuncCall, ast.SQLValueFunction)
    if not any(isinstance(each, values) for each in tree.walk(node, skip=(ast.TypeName,))):
        return
    name = node.relation.relname
    fields = {each.name: each for each in table_fields(rewrite, node.relation)}
    before = _scope(name, list(fields.values()))
    # Whatever their order, only USING sees the columns as they were.
    for command in node.cmds:
        if command.subtype in (_Alter.AT_AddColumn, _Alter.AT_AlterColumnType):
            column = ast.ColumnDef(
                colname=command.name or command.def_.colname, typeName=command.def_.typeName
            )
            fields[column.colname] = fields_of(name, [attribute(rewrite, column)])[0]
    scope = _scope(name, list(fields.values()))
    for command in node.cmds:
        definition = command.def_
        if command.subtype == _Alter.AT_ColumnDefault:
            _store(rewrite, definition, scope.column(command.name), scope)
        elif command.subtype == _Alter.AT_AlterColumnType:
            _store(rewrite, definition.raw_default, scope.column(command.name), before)
        elif command.subtype == _Alter.AT_AttachPartition:
            _bounds(rewrite, definition.bound, node.relation)
        else:
            _element(rewrite, definition, scope)


def _add_casts(rewrite: Rewrite, node: Node) -> None:
    """A change of type gets a USING, if the server has no cast of its own for it."""
    for command in node.cmds:
        if command.subtype != _Alter.AT_AlterColumnType or command.def_.raw_default:
            continue
        relation = rewrite.catalog.relation(tree.table_name(node.relation))
        before = (
            {each.name: each.kind for each in relation.attributes}.get(command.name) if relation else None
        )
        if isinstance(before, Type):
            after = attribute(rewrite, command.def_).kind
            if isinstance(after, Type) and needs_client_cast(before, after):
                command.def_.raw_default = ast.ColumnRef(fields=(ast.String(command.name),))


def create_index(rewrite: Rewrite, node: Node) -> None:
    scope = _scope(node.relation.relname, table_fields(rewrite, node.relation))
    evaluate_all(rewrite, [*(each.expr for each in node.indexParams), node.whereClause], scope)
    for key in node.indexParams:
        if key.opclass and key.opclass[-1].sval in _PATTERN_CLASSES:
            value = scope.column(key.name) if key.name else rewrite.values[id(key.expr)]
            key.opclass = key.opclass if value.is_plain else None


def _scope(name: str, fields: list[Field]) -> Scope:
    return Scope(fields=fields, tables={name: fields})


def _element(rewrite: Rewrite, node: Node, scope: Scope) -> None:
    is_column = isinstance(node, ast.ColumnDef)
    constraints: Sequence[Node] = node.constraints or () if is_column else [node]
    for constraint in constraints:
        if not isinstance(constraint, ast.Constraint):
            continue
        if constraint.contype in (enums.ConstrType.CONSTR_DEFAULT, enums.ConstrType.CONSTR_GENERATED):
            _store(rewrite, constraint.raw_expr, scope.column(node.colname), scope)
        else:
            evaluate_all(rewrite, [constraint.raw_expr, constraint.where_clause], scope)


def _store(rewrite: Rewrite, expression: Node, column: Value, scope: Scope) -> None:
    if expression is not None:
        rewrite.assign(evaluate(rewrite, expression, scope), column)


def _bounds(rewrite: Rewrite, bounds: Node, parent: Node) -> None:
    has_values = any(isinstance(each, ast.A_Const) for each in tree.walk(bounds))
    if has_values and rewrite.catalog.is_partitioned_by_ciphertext(tree.table_name(parent)):
        hint = "partition by hash, or by a plain column"
        raise Refused("the client cannot encrypt the bounds of a partition", hint)
    rewrite.seen.update(map(id, tree.walk(bounds)))
