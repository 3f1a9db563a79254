"""Takes the constants out of a recorded statement, so that it can be shown to someone who may not see them.

    SELECT round(price, 2) FROM sales /* for Ann */ WHERE id IN (7, -8) AND note = $$x$$
    SELECT round(price, ?) FROM sales WHERE id IN (?) AND note = ?

PostgreSQL's scanner finds strings and numbers, in any kind of statement. Its parser tells which signs belong
to a number, and which words, such as TRUE, are values.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pglast.parser import ParseError, parse_sql_json, scan

from opreplay_database.nesting import TooDeep, depth_of, with_room
from opreplay_runtime.grammar import OLDEST_VERSION, later_keywords
from opreplay_runtime.terminal import printable

UNREADABLE = "-- a statement that cannot be parsed"

_COMMENTS = {"SQL_COMMENT", "C_COMMENT"}
_LITERALS = {"SCONST", "USCONST", "BCONST", "XCONST", "ICONST", "FCONST", "PARAM"}
_CLOSERS = {"(": ")", "[": "]"}
_NO_SPACE_BEFORE = {",", ".", "::"}
_NO_SPACE_AFTER = {".", "::"}
# pglast's scanner takes quadratic time on characters beyond ASCII. To PostgreSQL they are all letters, so
# each is spelled as a run of ASCII letters while the text is read.
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")
_SPELLED = re.compile(r"_opreplay_([0-9a-f]{6})")


class _Word(NamedTuple):
    """A token, or a pair of brackets with all that is between them."""

    text: str
    kind: str
    """The scanner's name for a token; or the opening bracket."""
    is_reserved: bool = False


_CONSTANT = _Word("?", "constant")


@dataclass
class _Places:
    """Where the parser found things, as offsets in the text."""

    values: set[int] = field(default_factory=set)
    """Constants other than numbers."""
    prefixes: set[int] = field(default_factory=set)
    """Numbers, with their signs, and operators with nothing on their left."""

    def notice(self, node: dict[str, Any]) -> dict[str, Any]:
        if (constant := node.get("A_Const")) is not None:
            is_number = "ival" in constant or "fval" in constant
            (self.prefixes if is_number else self.values).add(constant.get("location", 0))
        elif "A_Expr" in node and "lexpr" not in node["A_Expr"]:
            self.prefixes.add(node["A_Expr"].get("location", 0))
        return node


def without_constants(sql: str) -> str:
    """One line, with ? for each constant and no comments. What cannot be parsed gives UNREADABLE.

    The result does not depend on spacing, nor on how often a statement, a row of VALUES, or an item of an
    IN list or an array is repeated.
    """
    try:
        sql = _BEYOND_ASCII.sub(lambda found: _spelled(found[0]), sql)
        words = with_room(depth_of(sql), lambda: _read(sql))
    except (ParseError, ValueError, RecursionError, TooDeep):
        return UNREADABLE
    statements = dict.fromkeys(map(_spaced, _split(words, ";")))
    return "; ".join(filter(None, statements))


def _spelled(character: str) -> str:
    return f"_opreplay_{ord(character):06x}"


def _read(sql: str) -> list[_Word]:
    try:
        tree = parse_sql_json(sql)
    except ParseError:
        # The server may have been an older one. With its first letter spelled, a later keyword is a name.
        starts = {place.start for place in later_keywords(sql, OLDEST_VERSION)}
        sql = "".join(_spelled(each) if at in starts else each for at, each in enumerate(sql))
        tree = parse_sql_json(sql)
    places = _Places()
    json.loads(tree, object_hook=places.notice, strict=False)
    return _grouped(iter(_words(sql, places)))


def _words(sql: str, places: _Places) -> list[_Word]:
    words: list[_Word] = []
    signs = 0
    for token in scan(sql):
        if token.name in _COMMENTS:
            continue
        place = token.start
        text = _SPELLED.sub(lambda found: chr(int(found[1], 16)), sql[place : token.end + 1])
        is_field = len(words) > 1 and words[-2].kind == "EXTRACT" and words[-1].text == "("
        if token.name in _LITERALS or (place in places.values and not is_field):
            del words[len(words) - signs :]
            _add_constant(words)
        else:
            words.append(_Word(printable(text), token.name, token.kind == "RESERVED_KEYWORD"))
        signs = signs + 1 if text in ("+", "-") and (signs or place in places.prefixes) else 0
    return words


def _add_constant(words: list[_Word]) -> None:
    """The scanner gives N'a' and U&'a' UESCAPE '!' as several tokens."""
    if words and words[-1].kind == "NCHAR" and words[-1].text.upper() == "N":
        words.pop()
    if len(words) > 1 and words[-2] == _CONSTANT and words[-1].kind == "UESCAPE":
        del words[-2:]
    words.append(_CONSTANT)


def _grouped(words: Iterator[_Word], closer: str = "") -> list[_Word]:
    """Reads up to `closer`, and makes one word of each pair of brackets."""
    grouped: list[_Word] = []
    for word in words:
        if word.text == closer:
            break
        if word.text not in _CLOSERS:
            grouped.append(word)
            continue
        inside = _grouped(words, _CLOSERS[word.text])
        is_list = word.text == "[" or (bool(grouped) and grouped[-1].kind == "IN_P" and not _is_query(inside))
        content = _distinct(_split(inside, ",")) if is_list else _spaced(inside)
        grouped.append(_Word(f"{word.text}{content}{_CLOSERS[word.text]}", word.text))
    return _with_distinct_rows(grouped)


def _is_query(words: list[_Word]) -> bool:
    return any(word.kind in ("SELECT", "VALUES") for word in words)


def _with_distinct_rows(words: list[_Word]) -> list[_Word]:
    kept: list[_Word] = []
    at = 0
    while at < len(words):
        end = at + 1
        if kept and kept[-1].kind == "VALUES" and words[at].kind == "(":
            while end + 1 < len(words) and words[end].text == "," and words[end + 1].kind == "(":
                end += 2
            kept.append(_Word(_distinct(_split(words[at:end], ",")), "rows"))
        else:
            kept.append(words[at])
        at = end
    return kept


def _distinct(items: list[list[_Word]]) -> str:
    return ", ".join(sorted(set(map(_spaced, items))))


def _split(words: list[_Word], separator: str) -> list[list[_Word]]:
    parts: list[list[_Word]] = [[]]
    for word in words:
        if word.text == separator:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _spaced(words: list[_Word]) -> str:
    pieces = []
    for at, word in enumerate(words):
        if at > 0 and _needs_space(words[at - 1], word):
            pieces.append(" ")
        pieces.append(word.text)
    return "".join(pieces)


def _needs_space(before: _Word, word: _Word) -> bool:
    if word.kind == "(":
        is_name = before.text[-1].isalnum() and not before.is_reserved
        return not is_name
    return not (word.kind == "[" or word.text in _NO_SPACE_BEFORE or before.text in _NO_SPACE_AFTER)
