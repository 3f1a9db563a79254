"""Writes a checked tree out as SQL that the server will read as that very tree."""

import pglast
from pglast.stream import RawStream

from opreplay_database.client.catalog import Catalog
from opreplay_database.client.refusal import Refused
from opreplay_database.client.tree import Node
from opreplay_runtime.grammar import Requoted


def printed(node: Node, catalog: Catalog, written: str = "") -> str:
    """pglast drops a few parentheses and quotes, and the server must not get another statement.

    If nothing in the statement has been changed, the words in which it was `written` serve instead.
    """
    if _reads_as(text := _for_postgres_15(RawStream()(node)), node, catalog):
        return text
    tokens = [token for token in pglast.parser.scan(written) if "COMMENT" not in token.name]
    if _reads_as(text := " ".join(written[token.start : token.end + 1] for token in tokens), node, catalog):
        return text
    raise Refused(
        "the client cannot write this statement out without changing its meaning",
        "write it another way; or if it holds no secret, send it with `opreplay sql --verbatim`",
    )


def _reads_as(text: str, node: Node, catalog: Catalog) -> bool:
    # Otherwise a backslash would end a string elsewhere for the server than for the client.
    if "\\" in text and catalog.setting("standard_conforming_strings") != "on":
        raise Refused("the client needs standard_conforming_strings", "SET it to on")
    try:
        return [each.stmt for each in pglast.parse_sql(Requoted(text, catalog.version).text)] == [node]
    except pglast.parser.ParseError:
        return False


def _for_postgres_15(text: str) -> str:
    """pglast prints MERGE's NOT MATCHED in a longer form that came with PostgreSQL 17."""
    if "MATCHED BY TARGET" in text:
        for token in reversed(pglast.parser.scan(text)):
            if token.name == "MATCHED":
                text = text[: token.end + 1] + text[token.end + 1 :].removeprefix(" BY TARGET")
    return text
