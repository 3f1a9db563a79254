"""The statements that a catalog is made of. Each can be run again."""

from collections.abc import Sequence

from opreplay_runtime.pack import Operator
from opreplay_runtime.types import Type

SHIPPED = "a shipped operator"
"""The comment by which the client tells such a function from a user's of the same name."""
_COMMENTS = """DO $$ DECLARE entry record; BEGIN FOR entry IN
    SELECT oid::pg_catalog.regprocedure AS name, proname = ANY ('{{{names}}}') AS is_shipped
    FROM pg_catalog.pg_proc WHERE pronamespace = 'opreplay'::pg_catalog.regnamespace
        AND (proname = ANY ('{{{names}}}') OR pg_catalog.obj_description(oid, 'pg_proc') = '{comment}')
LOOP EXECUTE pg_catalog.format(
    'COMMENT ON FUNCTION %s IS %L', entry.name, CASE WHEN entry.is_shipped THEN '{comment}' END);
END LOOP; END $$"""


def enc(type_: Type) -> str:
    return f"opreplay.enc_{type_}"


def types_of(operator: Operator) -> tuple[Type, ...]:
    return tuple(argument.type for argument in operator.arguments)


def listed(types: Sequence[Type]) -> str:
    return ", ".join(map(enc, types))


def returned(type_: Type) -> str:
    if not type_.is_plain_result:
        return enc(type_)
    return "boolean" if type_.is_truth else "integer"


def named(name: str) -> str:
    schema, _, base = name.rpartition(".")
    return f'{schema or "opreplay"}."{base}"'


def once(statement: str) -> str:
    return f"DO $$ BEGIN {statement}; EXCEPTION WHEN duplicate_object OR duplicate_function THEN END $$"


def function_sql(name: str, arguments: str, result: str, body: str) -> str:
    signature = f"{named(name)}({arguments})"
    create = f"CREATE OR REPLACE FUNCTION {signature} RETURNS {result} {body}"
    # Only a function whose result has changed type is dropped, which fails if anything depends on it.
    return (
        f"DO $$ BEGIN {create}; "
        f"EXCEPTION WHEN invalid_function_definition THEN DROP FUNCTION {signature}; {create}; END $$"
    )


def native(name: str, arguments: str, result: str, symbol: str, traits: str = "STRICT") -> str:
    body = f"LANGUAGE c IMMUTABLE PARALLEL SAFE {traits} AS 'opreplay', '{symbol}'"
    return function_sql(name, arguments, result, body)


def inline(name: str, arguments: str, result: str, expression: str) -> str:
    return function_sql(
        name, arguments, result, f"LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE RETURN {expression}"
    )


def operator_sql(symbol: str, function: str, types: Sequence[Type], *options: str) -> str:
    sides = [
        f"{side} = {enc(type_)}" for side, type_ in zip(("RIGHTARG", "LEFTARG"), types[::-1], strict=False)
    ]
    clauses = ", ".join([f"FUNCTION = {named(function)}", *sides, *options])
    return once(f"CREATE OPERATOR opreplay.{symbol} ({clauses})")


def estimated_by(prefix: str) -> str:
    return f"RESTRICT = {prefix}sel, JOIN = {prefix}joinsel"


def shipped_sql(names: Sequence[str]) -> str:
    """Gives these functions the comment, and takes it from those of an earlier pack."""
    return _COMMENTS.format(names=",".join(names), comment=SHIPPED)
