"""Statements that define functions, triggers, policies, domains and statistics."""

from pglast import ast, enums
from pglast.stream import RawStream

from opreplay_database.client import tree, triggers
from opreplay_database.client.bodies import UNKNOWN, Follow, checked_body
from opreplay_database.client.casts import no_type
from opreplay_database.client.expressions import evaluate, evaluate_all
from opreplay_database.client.queries import fields_of, table_fields
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Field, Scope, Value
from opreplay_database.client.tree import Node

_Mode = enums.FunctionParameterMode
_OUTPUTS = (_Mode.FUNC_PARAM_OUT, _Mode.FUNC_PARAM_TABLE)


def routine(rewrite: Rewrite, node: Node, follow: Follow) -> None:
    """CREATE FUNCTION, CREATE PROCEDURE and DO."""
    is_block = isinstance(node, ast.DoStmt)
    options = {each.defname: each for each in (node.args if is_block else node.options) or ()}
    language = options["language"].arg.sval if "language" in options else "sql"
    if language not in ("sql", "plpgsql"):
        raise Refused(
            "only a body in SQL or PL/pgSQL can be checked for secrets",
            "if it holds none, send it with `opreplay sql --verbatim`",
        )
    variables, result = ([], PLAIN) if is_block else _signature(rewrite, node, language)
    if "as" in options:
        (body, *_) = [options["as"].arg] if is_block else options["as"].arg
        is_trigger = not is_block and bool(node.returnType) and node.returnType.names[-1].sval == "trigger"
        body.sval = checked_body(rewrite, follow, body.sval, variables, result, is_trigger=is_trigger)
        for table in rewrite.catalog.triggered(tree.names(node.funcname)) if is_trigger else ():
            triggers.require_workable(rewrite, body.sval, fields_of(table.name, table.attributes))
    if not is_block and node.sql_body:
        is_expression = isinstance(node.sql_body, ast.ReturnStmt)
        statements = [node.sql_body] if is_expression else node.sql_body[0] or ()
        checked_body(rewrite, follow, "; ".join(RawStream()(each) for each in statements), variables, result)
        rewrite.seen.update(map(id, tree.walk(node.sql_body)))


def _signature(rewrite: Rewrite, node: Node, language: str) -> tuple[list[Field], Value]:
    variables, outputs, count = [], [], 0
    for parameter in node.parameters or ():
        value = _declared(rewrite, parameter.argType)
        if parameter.mode in (*_OUTPUTS, _Mode.FUNC_PARAM_INOUT):
            outputs.append(value)
        if parameter.mode not in _OUTPUTS or language == "plpgsql":
            count += 1
            variables.append(Field(f"${count}", value))
        if parameter.name:
            variables.append(Field(parameter.name, value))
        if parameter.defexpr:
            rewrite.assign(evaluate(rewrite, parameter.defexpr, Scope()), value)
    if not outputs and node.returnType:
        is_any_row = node.returnType.names[-1].sval in ("record", "trigger")
        outputs.append(UNKNOWN if is_any_row else _declared(rewrite, node.returnType))
    return variables, PLAIN if all(each.is_plain for each in outputs) else UNKNOWN


def _declared(rewrite: Rewrite, type_: Node) -> Value:
    *table, name = names = tree.names(type_.names)
    if type_.pct_type:
        relation = rewrite.catalog.relation(table)
        kinds = [each.kind for each in relation.attributes if each.name == name] if relation else []
        kind = kinds[0] if kinds else None
    else:
        kind = rewrite.catalog.type(names, array=bool(type_.arrayBounds))
    if kind is None:
        raise no_type(name)
    return Value(kind)


def trigger(rewrite: Rewrite, node: Node) -> None:
    fields = table_fields(rewrite, node.relation)
    values = set(tree.names(node.args)) - {each.name for each in fields}
    if values and not all(each.value.is_plain for each in fields):
        raise Refused(
            "an argument of the trigger may be meant for an encrypted column",
            "if it is no secret, send the statement with `opreplay sql --verbatim`",
        )
    for body in rewrite.catalog.trigger_bodies(tree.names(node.funcname)) if node.row else ():
        triggers.require_workable(rewrite, body, fields)
    evaluate_all(rewrite, [node.whenClause], Scope(tables={"old": fields, "new": fields}))


def policy(rewrite: Rewrite, node: Node) -> None:
    fields = table_fields(rewrite, node.table)
    evaluate_all(
        rewrite, [node.qual, node.with_check], Scope(fields=fields, tables={node.table.relname: fields})
    )


def statistics(rewrite: Rewrite, node: Node) -> None:
    fields = [field for table in node.relations for field in table_fields(rewrite, table)]
    evaluate_all(rewrite, [each.expr for each in node.exprs], Scope(fields=fields))


def domain(rewrite: Rewrite, node: Node) -> None:
    """CREATE DOMAIN and ALTER DOMAIN."""
    if isinstance(node, ast.CreateDomainStmt):
        value, parts = _declared(rewrite, node.typeName), node.constraints or ()
    else:
        value = _declared(rewrite, ast.TypeName(names=node.typeName))
        parts = [node.def_] if node.def_ else []
    for part in parts:
        # ALTER DOMAIN gives a default as a bare expression.
        is_constraint = isinstance(part, ast.Constraint)
        rewrite.stores = not is_constraint or part.contype == enums.ConstrType.CONSTR_DEFAULT
        if not rewrite.stores:
            evaluate_all(rewrite, [part.raw_expr], Scope(fields=[Field("value", value)]))
        else:
            rewrite.assign(evaluate(rewrite, part.raw_expr if is_constraint else part, Scope()), value)
