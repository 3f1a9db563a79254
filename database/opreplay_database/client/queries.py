"""Follows names through SELECT: WITH, FROM, joins, views and output columns."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import pglast
from pglast import ast

from opreplay_database.client import constant_arrays, functions, plain_outputs, server_values, tree
from opreplay_database.client.casts import no_type
from opreplay_database.client.catalog import Attribute
from opreplay_database.client.expressions import arguments, evaluate, evaluate_all, evaluate_row, window
from opreplay_database.client.modified import required_modifier, written_in
from opreplay_database.client.padding import require_no_padding
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Field, Scope, Value, container_of, known_at, renamed
from opreplay_database.client.tree import Node
from opreplay_database.modifiers import NO_MODIFIER
from opreplay_database.nesting import TooDeep, depth_of, with_room
from opreplay_runtime.grammar import Requoted
from opreplay_runtime.labels import column_label
from opreplay_runtime.types import Type

_SERIALS = {"smallserial": "int2", "serial2": "int2", "bigserial": "int8", "serial8": "int8"}


def from_outside(fields: list[Field]) -> list[Field]:
    """A query's columns as others see them: none can be rewritten from there."""
    return [Field(name, replace(value, node=None, constant=None)) for name, value in fields]


def table_fields(rewrite: Rewrite, name: Node) -> list[Field]:
    relation = rewrite.catalog.relation(tree.table_name(name))
    if relation is None:
        raise Refused(f'there is no table "{name.relname}"', sqlstate="42P01")
    fields = fields_of(relation.name, relation.attributes)
    if relation.view and any(field.value.type for field in fields):
        # Constants are labelled with the columns under a view. If it cannot be followed, its own names serve.
        with contextlib.suppress(Refused, TooDeep, pglast.parser.ParseError):
            under = _view_fields(rewrite, relation.view)
            return [
                Field(
                    name,
                    replace(
                        value,
                        columns=source.columns or value.columns,
                        is_varchar=value.is_varchar or source.is_varchar,
                    ),
                )
                for (name, value), (_, source) in zip(fields, under, strict=True)
            ]
    return fields


def _view_fields(rewrite: Rewrite, definition: str) -> list[Field]:
    text = Requoted(definition, rewrite.catalog.version).text
    return with_room(depth_of(text), lambda: rewrite.scratch().query(pglast.parse_sql(text)[0].stmt, Scope()))


def fields_of(table: str, attributes: Sequence[Attribute]) -> list[Field]:
    return [Field(each.name, _column(table, each)) for each in attributes]


def _column(table: str, column: Attribute) -> Value:
    if column.kind == "plain":
        return Value(attribute=column, known=lambda: column.plain_type)
    label, is_varchar = column_label(table, column.name), column.kind is Type.TEXT and column.is_sized
    return Value(column.kind, columns=frozenset([label]), modifier=column.modifier, is_varchar=is_varchar)


def with_clause(rewrite: Rewrite, clause: Node, outer: Scope) -> Scope:
    scope = Scope(outer)
    if clause and clause.recursive:
        scope.queries = {cte.ctename: None for cte in clause.ctes}
    for cte in clause.ctes if clause else ():
        names, body = tree.names(cte.aliascolnames), cte.ctequery
        if clause.recursive and isinstance(body, ast.SelectStmt) and body.larg:
            # The first arm is followed again with the whole query, and must not be changed twice.
            changes = dict(rewrite.changes)
            start = rewrite.query(body.larg, with_clause(rewrite, body.withClause, scope))
            rewrite.changes = changes
            # Later rounds may add constants to what the first arm gave, and decide how many rows there are.
            start = [Field(name, replace(value, known=None)) for name, value in start]
            rewrite.known.constants_make_rows = True
            scope.queries[cte.ctename] = renamed(start, names)
        fields = renamed(rewrite.query(body, scope), names)
        scope.queries[cte.ctename] = fields + _search_fields(rewrite, cte, fields)
    return scope


def _search_fields(rewrite: Rewrite, cte: Node, fields: list[Field]) -> list[Field]:
    """The columns that SEARCH and CYCLE add."""
    search, cycle = cte.search_clause, cte.cycle_clause
    names, keys = [], []
    if search:
        names, keys = [search.search_seq_column], tree.names(search.search_col_list)
    if cycle:
        names += [cycle.cycle_mark_column, cycle.cycle_path_column]
        keys += tree.names(cycle.cycle_col_list)
        evaluate_all(rewrite, [cycle.cycle_mark_value, cycle.cycle_mark_default], Scope())
    if not all(Scope(fields=fields).column(key).is_plain for key in keys):
        raise Refused("SEARCH and CYCLE take only plain columns")
    return [Field(name, PLAIN) for name in names]


def select(rewrite: Rewrite, node: Node, outer: Scope) -> list[Field]:
    scope = Scope(outer)
    if node.valuesLists or node.larg:
        if node.larg:
            arms = [rewrite.query(arm, outer) for arm in (node.larg, node.rarg)]
            names, rows = [f.name for f in arms[0]], [[f.value for f in arm] for arm in arms]
        else:
            rows = [evaluate_row(rewrite, row, outer) for row in node.valuesLists]
            names = [f"column{at + 1}" for at in range(len(rows[0]))]
        if any(len(row) != len(names) for row in rows):
            raise Refused("the rows of VALUES or of a set operation differ in length", sqlstate="42601")
        fields = scope.fields = list(map(Field, names, map(rewrite.merge, zip(*rows, strict=True))))
    else:
        add_tables(rewrite, node.fromClause, scope)
        plain_outputs.spell_out_stars(rewrite, node, scope)
        fields = targets(rewrite, node.targetList, scope)
        evaluate_all(rewrite, [node.whereClause, node.havingClause], scope)
        for definition in node.windowClause or ():
            window(rewrite, definition, scope)
    keys = [
        *(node.groupClause or ()),
        *(node.distinctClause or ()),
        *(each.node for each in node.sortClause or ()),
    ]
    _keys(rewrite, keys, fields, scope)
    plain_outputs.note_compared(rewrite, node, keys, fields)
    plain_outputs.encrypt_keys_alike(rewrite, node, keys)
    evaluate_all(rewrite, [node.limitCount, node.limitOffset], outer)
    return fields


def _keys(rewrite: Rewrite, keys: Sequence[Node], outputs: list[Field], scope: Scope) -> None:
    """The keys of GROUP BY, DISTINCT ON and ORDER BY, which may be names of output columns."""
    for key in keys:
        match key:
            case ast.GroupingSet(content=parts) | ast.RowExpr(args=parts):
                _keys(rewrite, parts or (), outputs, scope)
            case ast.ColumnRef(fields=(ast.String(sval=name),)) if any(f.name == name for f in outputs):
                pass
            case _:
                evaluate_all(rewrite, [key], scope)


def targets(rewrite: Rewrite, nodes: Sequence[Node] | None, scope: Scope) -> list[Field]:
    fields: list[Field] = []
    for target in nodes or ():
        match target.val:
            case ast.ColumnRef(fields=(*table, ast.A_Star())):
                columns = scope.table(*tree.names(table)) if table else scope.fields
                fields += [Field(name, known_at(value, target.val)) for name, value in columns]
            case ast.A_Indirection(arg=ast.FuncCall() as call, indirection=(ast.A_Star(),)):
                fields += _function_fields(rewrite, ast.RangeFunction(functions=((call, None),)), scope)
            case ast.A_Indirection(indirection=(*_, ast.A_Star())):
                raise Refused("the client cannot follow (...).*", "put the function in FROM")
            case node:
                fields.append(Field(target.name or tree.output_name(node), evaluate(rewrite, node, scope)))
    return fields


def add_tables(rewrite: Rewrite, items: Sequence[Node] | None, scope: Scope) -> None:
    for item in items or ():
        scope.include(_table(rewrite, item, scope.outer or Scope(), scope))


def _table(rewrite: Rewrite, node: Node, outer: Scope, lateral: Scope) -> Scope:
    """The names that one item of FROM brings. `lateral` has the items before it too."""
    match node:
        case ast.RangeVar() if id(node) in rewrite.marks:
            return _table(rewrite, plain_outputs.as_subquery(rewrite, node), outer, lateral)
        case ast.RangeVar():
            name = node.relname
            levels = [] if node.schemaname else outer.levels()
            found = [level.queries[name] for level in levels if name in level.queries]
            known = found[0] if found else table_fields(rewrite, node)
            if known is None:
                raise Refused(f'the query "{name}" is used before its columns are known', "define it first")
            fields = [Field(column, known_at(value, node)) for column, value in known]
        case ast.RangeSubselect():
            name, fields = "", rewrite.query(node.subquery, lateral if node.lateral else outer)
        case ast.RangeFunction():
            name = tree.output_name(node.functions[0][0])
            fields = _function_fields(rewrite, node, lateral)
        case ast.RangeTableSample():
            evaluate_all(rewrite, [*node.args, node.repeatable], outer)
            if id(node.relation) in rewrite.marks:
                raise Refused(
                    "a plain column of a sampled table meets an encrypted one in USING", "join with ON"
                )
            return _table(rewrite, node.relation, outer, lateral)
        case ast.JoinExpr():
            joined = _join(rewrite, node, outer, lateral)
            if node.alias is None:
                return joined
            name, fields = "", joined.fields
        case _:
            raise Refused(f"the client cannot follow a FROM item of the kind {type(node).__name__}")
    result = Scope()
    alias = node.alias
    result.add(alias.aliasname if alias else name, renamed(fields, tree.names(alias and alias.colnames)))
    return result


def _join(rewrite: Rewrite, node: Node, outer: Scope, lateral: Scope) -> Scope:
    left = _table(rewrite, node.larg, outer, lateral)
    before = Scope(outer, lateral.fields + left.fields, lateral.tables | left.tables)
    right = _table(rewrite, node.rarg, outer, before)
    shared = tree.names(node.usingClause)
    if node.isNatural:
        shared = [each.name for each in left.fields if any(each.name == other.name for other in right.fields)]
    for name in shared:
        if Type.TEXT in (left.column(name).type, right.column(name).type):
            require_no_padding(left.column(name), right.column(name))
    merged = [
        Field(name, rewrite.merge([plain_outputs.for_using(side.column(name)) for side in (left, right)]))
        for name in shared
    ]
    rest = [each for each in left.fields + right.fields if each.name not in shared]
    left.include(right)
    joined = Scope(outer, merged + rest, left.tables)
    if node.join_using_alias:
        joined.tables[node.join_using_alias.aliasname] = merged
    evaluate_all(rewrite, [node.quals], joined)
    return joined


def _function_fields(rewrite: Rewrite, node: Node, scope: Scope) -> list[Field]:
    fields: list[Field] = []
    for call, definitions in node.functions:
        name = node.alias.aliasname if node.alias and len(node.functions) == 1 else tree.output_name(call)
        if not isinstance(call, ast.FuncCall):
            fields += from_outside([Field(name, evaluate(rewrite, call, scope))])
            continue
        values = arguments(rewrite, call, scope)
        if not all(value.known for value in values):
            server_values.note_rows(rewrite, tree.names(call.funcname))
        if constant_arrays.is_unnest(call):
            fields += [
                Field(name, constant_arrays.unnested(rewrite, value.node) or container_of([value]))
                for value in values
            ]
            continue
        function = functions.resolve(rewrite, call, values)
        declared = [attribute(rewrite, each) for each in definitions or node.coldeflist or ()]
        if any(each.kind != "plain" for each in declared) and any(value.is_plain for value in values):
            raise Refused(
                f"{tree.output_name(call)} would make encrypted columns from a plain value", "use VALUES"
            )
        columns = declared or function.columns or [Attribute(name, function.result)]
        fields += [
            Field(column, PLAIN if value.is_plain else value)
            for column, value in fields_of(tree.output_name(call), columns)
        ]
    return fields + [Field("ordinality", PLAIN)] * bool(node.ordinality)


def attribute(rewrite: Rewrite, definition: Node) -> Attribute:
    """A column as a statement declares it."""
    name = tree.names(definition.typeName.names)
    is_serial = name[-1].rstrip("248") in ("serial", "bigserial", "smallserial")
    kind = "plain" if is_serial else rewrite.catalog.type(name, array=bool(definition.typeName.arrayBounds))
    if kind is None:
        raise no_type(name[-1])
    if is_serial:
        plain_type: str | None = _SERIALS.get(name[-1], "int4")
    else:
        plain_type = None if definition.typeName.arrayBounds else rewrite.catalog.plain_type(name)
    written = written_in(definition.typeName)
    modifier = required_modifier(kind, written) if isinstance(kind, Type) else NO_MODIFIER
    return Attribute(definition.colname, kind, modifier=modifier, plain_type=plain_type)
