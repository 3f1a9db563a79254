"""The part of the catalog that joins any number of texts: string_agg, and the client's concat_ws."""

from collections.abc import Iterator

from opreplay_database.ddl import enc, function_sql, named, native
from opreplay_runtime.types import Type

_TEXT = enc(Type.TEXT)
# With no part, the result is the empty text. The separator, trimmed of its own characters, is that.
_CONCAT_WS = """CASE WHEN $1 IS NOT NULL THEN coalesce(
    (SELECT opreplay.string_agg(part, $1) FROM pg_catalog.unnest($2) part), opreplay.text_btrim($1, $1)
) END"""


def join_statements(*, can_trim: bool) -> Iterator[str]:
    """The step's name tells the extension which operator to call: see extension/joins.c."""
    yield native("join text_concat", f"internal, {_TEXT}, {_TEXT}", "internal", "opr_join", "COST 100")
    yield native("joined text", "internal", _TEXT, "opr_joined")
    yield (
        f"CREATE OR REPLACE AGGREGATE opreplay.string_agg({_TEXT}, {_TEXT}) "
        "(STYPE = internal, SSPACE = 1024, PARALLEL = SAFE, "
        f"SFUNC = {named('join text_concat')}, FINALFUNC = {named('joined text')})"
    )
    if can_trim:
        # As an overload of concat_ws, it would make PostgreSQL's own ambiguous for quoted arguments.
        body = f"LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN {_CONCAT_WS}"
        yield function_sql("concat with separator", f"{_TEXT}, VARIADIC {_TEXT}[]", _TEXT, body)
