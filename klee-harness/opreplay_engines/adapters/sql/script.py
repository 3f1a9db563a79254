"""Reads an extension's scripts. Only the statements that make, rename or drop functions and types matter.

    \\echo Use "CREATE EXTENSION phone" to load this file. \\quit
    CREATE FUNCTION phone_in(cstring) RETURNS phone AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
    CREATE FUNCTION phone_out(phone) RETURNS cstring AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
    CREATE TYPE phone (input = phone_in, output = phone_out);

Here the first function names a type that does not exist yet. As in the server, that makes an empty type,
which the last statement fills in.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pglast import ast, parse_sql
from pglast.enums import FunctionParameterMode, ObjectType
from pglast.parser import ParseError

from opreplay_engines.adapters.sql.datums import SERVER_TYPES
from opreplay_engines.adapters.sql.schema import (
    CATALOG,
    DEFAULT_SCHEMA,
    OwnType,
    Schema,
    SqlFunction,
    SqlType,
)
from opreplay_runtime.errors import BadInput
from opreplay_runtime.grammar import Requoted
from opreplay_runtime.textfiles.lines import read_text

_ECHO = re.compile(r"^\\echo.*$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"@extschema(:[^@\n]+)?@|@extowner@")
_FUNCTIONS = (ObjectType.OBJECT_FUNCTION, ObjectType.OBJECT_PROCEDURE, ObjectType.OBJECT_ROUTINE)
_TRUE = ("true", "on")
_TYPES = (ObjectType.OBJECT_TYPE, ObjectType.OBJECT_DOMAIN)
_RESULTS = (FunctionParameterMode.FUNC_PARAM_OUT, FunctionParameterMode.FUNC_PARAM_TABLE)


def read_scripts(folder: Path, scripts: Sequence[Path], server_version: int) -> Schema:
    schema = Schema()
    for script in scripts:
        schema.search_path = (DEFAULT_SCHEMA,)
        for statement in _statements(folder, script, server_version):
            _apply(statement.stmt, schema)
    return schema


def _statements(folder: Path, script: Path, server_version: int) -> Any:
    try:
        text = read_text(folder / script)
    except BadInput as error:
        raise BadInput(error.cause.replace(str(folder / script), str(script)), error.hint) from None
    source = Requoted(_PLACEHOLDER.sub(DEFAULT_SCHEMA, _ECHO.sub("", text)), server_version)
    try:
        return parse_sql(source.text)
    except ParseError as error:
        raise BadInput(
            f"{script}:{_line_of_error(source)}: {error.args[0].splitlines()[0]}",
            "--sql takes the script that CREATE EXTENSION runs; if `make` generates that, run `make` first",
        ) from None


def _line_of_error(source: Requoted) -> int:
    """pglast's offset is wrong after a character that is not ASCII, so it is asked again without any."""
    offset = len(source.text.rstrip())
    try:
        parse_sql(re.sub(r"[^\0-\x7f]", "x", source.text))
    except ParseError as error:
        offset = offset if error.args[1] is None else error.args[1]
    return source.line_and_column(offset)[0]


def _apply(statement: Any, schema: Schema) -> None:
    match statement:
        case ast.CreateFunctionStmt():
            schema.create(_function(statement, schema))
        case ast.DefineStmt(kind=ObjectType.OBJECT_TYPE):
            _define_type(statement, schema)
        case ast.CreateDomainStmt():
            _new_type(_words(statement.domainname), schema).base = _type(statement.typeName, schema)
        case ast.RenameStmt():
            for found in _objects(statement.renameType, statement.object, schema):
                found.name = statement.newname
        case ast.AlterObjectSchemaStmt():
            for found in _objects(statement.objectType, statement.object, schema):
                found.schema = statement.newschema
        case ast.DropStmt():
            for each in statement.objects:
                for found in _objects(statement.removeType, each, schema):
                    if isinstance(found, OwnType):
                        schema.drop_type(found)
                    else:
                        schema.functions.remove(found)
        case ast.VariableSetStmt(name="search_path"):
            given = [each.val.sval for each in statement.args or () if isinstance(each.val, ast.String)]
            schema.search_path = [each for each in given if each != "$user"] or [DEFAULT_SCHEMA]


def _function(statement: Any, schema: Schema) -> SqlFunction:
    options = {each.defname: each.arg for each in statement.options or ()}
    language = options["language"].sval.lower() if "language" in options else "sql"
    place = schema.place_of_new(_words(statement.funcname))
    # For C these are the library and, if it differs from the name, the symbol. For internal, only the symbol.
    linking = _words(options.get("as", ()))
    symbols = linking[1:] if language == "c" else linking
    parameters = statement.parameters or ()
    arguments = [each for each in parameters if each.mode not in _RESULTS]
    argument_types = tuple(_type(each.argType, schema) for each in arguments)
    return SqlFunction(
        *place,
        argument_types,
        tuple(each.name or "" for each in arguments),
        _result(statement, argument_types, schema),
        bool(statement.returnType and statement.returnType.setof),
        language,
        symbols[0] if symbols else place[1],
    )


def _result(statement: Any, argument_types: Sequence[SqlType], schema: Schema) -> SqlType:
    if statement.is_procedure:
        return "void"
    if statement.returnType is None:
        modes = (*_RESULTS, FunctionParameterMode.FUNC_PARAM_INOUT)
        results = [each.argType for each in statement.parameters or () if each.mode in modes]
        return _type(results[0], schema) if len(results) == 1 else "record"
    result = _type(statement.returnType, schema)
    may_be_input = list(argument_types[:1]) in (["cstring"], ["internal"])
    if may_be_input and isinstance(result, str) and result not in (*SERVER_TYPES, "internal", "void"):
        return _new_type(_words(statement.returnType.names), schema)
    return result


def _define_type(statement: Any, schema: Schema) -> None:
    name = _words(statement.defnames)
    type_ = _new_type(name, schema)
    for option in statement.definition or ():
        if option.defname == "collatable":
            type_.is_collatable = _is_true(option.arg)
        if option.defname not in ("input", "output"):
            continue
        function = _words(option.arg.names) if isinstance(option.arg, ast.TypeName) else [option.arg.sval]
        if option.defname == "input":
            candidates = [each for each in schema.functions_named(function) if each.result is type_]
            type_.input = next((each for each in candidates if each.argument_types[:1] == ("cstring",)), None)
        else:
            type_.output = next(iter(schema.functions_named(function, [type_])), None)


def _is_true(value: Any) -> bool:
    """An option with no value is on."""
    if isinstance(value, ast.Integer):
        return bool(value.ival)
    if isinstance(value, ast.TypeName):
        return _words(value.names)[-1].lower() in _TRUE
    return value is None or value.sval.lower() in _TRUE


def _new_type(name: Sequence[str], schema: Schema) -> OwnType:
    """The empty type that stands for it already, if there is one."""
    place = schema.place_of_new(name)
    if (found := schema.own_type(place)) is None:
        schema.types.append(found := OwnType(*place))
    return found


def _type(node: Any, schema: Schema) -> SqlType:
    name = _words(node.names)
    # The server's own types come first, whatever the search path.
    is_servers = name[:-1] in ([], [CATALOG]) and name[-1] in SERVER_TYPES
    own = None if is_servers or node.pct_type else schema.own_type(name)
    spelled = ".".join(name[1:] if name[0] == CATALOG else name)
    return f"{spelled}[]" if node.arrayBounds else own or spelled


def _objects(kind: Any, node: Any, schema: Schema) -> Sequence[SqlFunction | OwnType]:
    """The function or the type that a statement names, if the scripts made it."""
    if kind in _FUNCTIONS:
        types = None if node.args_unspecified else [_type(each, schema) for each in node.objargs or ()]
        return schema.functions_named(_words(node.objname), types)[:1]
    if kind in _TYPES:
        found = schema.own_type(_words(node.names if isinstance(node, ast.TypeName) else node))
        return [found] if found else []
    return []


def _words(nodes: Any) -> list[str]:
    return [node.sval for node in nodes]
