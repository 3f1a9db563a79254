"""Checks the body of a function or of a DO block, which is sent as it is written, less its comments.

A secret could be in one of its constants, or come later in a plain parameter. So each statement or expression
that has a constant or names a plain variable must be one that the rewriter would leave plain, and what it
gives may go only to plain variables. The rest, such as `NEW.name := OLD.name`, has nothing to hide.
"""

import contextlib
import re
from collections.abc import Callable

import pglast
from pglast import ast

from opreplay_database.client import tree, triggers
from opreplay_database.client.body_words import Source, Words, as_sql, cut, pieces
from opreplay_database.client.common_types import type_of
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Field, Scope, Value
from opreplay_database.client.tree import Node
from opreplay_database.nesting import with_room
from opreplay_runtime.grammar import Requoted

Follow = Callable[[Node, Scope], list[Value]]
"""Gives a statement's outputs. Raises Refused unless all its constants may be sent as they are."""

UNKNOWN = Value("opaque")
_CONSTANTS = ("SCONST", "USCONST", "BCONST", "XCONST", "ICONST", "FCONST")
_SPECIAL = ("found", "sqlstate", "sqlerrm", "tg_op", "tg_name", "tg_when", "tg_table_name", "tg_table_schema")
_BEFORE_A_NAME = (("pg_notify", "("), ("nextval", "("))
_BEFORE_A_FIELD = (("new", "."), ("old", "."))
_ON_A_CURSOR = ("open", "fetch", "move", "close")
_LEVELS = ("debug", "log", "info", "notice", "warning", "exception")
_CONDITIONS = re.compile(r"(?:(?:when|or) (?:sqlstate '\w{5}'|[a-z_]+) ?)+", re.I)


def checked_body(
    rewrite: Rewrite,
    follow: Follow,
    text: str,
    variables: list[Field],
    result: Value,
    *,
    is_trigger: bool = False,
) -> str:
    """For SQL and for PL/pgSQL. `variables` are the parameters, under their names and as $1, $2 and so on."""
    source = Source(text)
    body = Body(rewrite, follow, variables, result)
    with_room(source.depth, lambda: body.check(source, is_trigger=is_trigger))
    return "".join(source.parts)


class Body:
    def __init__(self, rewrite: Rewrite, follow: Follow, variables: list[Field], result: Value) -> None:
        self._catalog, self._follow, self._result = rewrite.catalog, follow, result
        self._variables = dict.fromkeys(_SPECIAL, PLAIN) | dict(variables)

    def check(self, source: Source, *, is_trigger: bool) -> None:
        declaring = False
        for piece in pieces(source.words):
            first = piece[0].text.lower()
            declaring = first == "declare" or (declaring and first != "begin")
            try:
                if declaring and first != "declare":
                    self._declaration(piece)
                elif is_trigger and (assignment := triggers.assignment_in(piece)):
                    self._assignment(source, assignment)
                elif self._is_sensitive(piece):
                    self._statement(first, piece)
            except (Refused, pglast.parser.ParseError):
                raise Refused(
                    f"line {piece[0].line} of the body has a constant or a plain variable "
                    "that may be meant for an encrypted column",
                    "pass it in as a parameter of an enc_ type; "
                    "or if it is no secret, send the statement with `opreplay sql --verbatim`",
                ) from None

    def _assignment(self, source: Source, assignment: triggers.Assignment) -> None:
        if self._is_servers_own(assignment.value):
            triggers.adapt(source, assignment)
        elif self._is_sensitive(assignment.value):
            self._give(["SELECT"], assignment.value, [UNKNOWN])

    def _is_servers_own(self, words: Words) -> bool:
        """Whether it is a value such as now(), which reads no table or variable and has no constant in it."""
        with contextlib.suppress(Refused, pglast.parser.ParseError):
            query = self._parsed(f"SELECT {as_sql(words)}")
            # PL/pgSQL takes a query's clauses after the value, but the argument of a call cannot have any.
            self._parsed(f"SELECT coalesce({as_sql(words)})")
            if not any(isinstance(each, ast.ColumnRef | ast.RangeVar) for each in tree.walk(query)):
                return [bool(each.known and type_of(each)) for each in self._follow(query, Scope())] == [True]
        return False

    def _is_sensitive(self, words: Words) -> bool:
        for at, word in enumerate(words):
            before = tuple(each.name for each in words[max(at - 2, 0) : at])
            is_constant = word.kind in _CONSTANTS and before not in _BEFORE_A_NAME
            is_cursor = at == 1 and words[0].text.lower() in _ON_A_CURSOR
            is_variable = word.name not in _SPECIAL and before not in _BEFORE_A_FIELD and not is_cursor
            # A name with escapes could be that of any variable.
            if is_constant or word.kind == "UIDENT":
                return True
            if is_variable and self._variables.get(word.name, UNKNOWN).is_plain:
                return True
        return False

    def _declaration(self, words: Words) -> None:
        (name, *declared), value = cut(words, ":=", "=", "default")
        written = " ".join(word.text for word in declared if word.name not in ("constant", "not", "null"))
        variable = UNKNOWN
        if declared and declared[0].name in ("alias", "cursor", "scroll", "no"):
            self._require(not self._is_sensitive(declared) and "(" not in written)
        elif "%" not in written and written.lower() != "record":
            type_ = self._parsed(f"SELECT NULL::{written}").targetList[0].val.typeName
            kind = self._catalog.type(tree.names(type_.names), array=bool(type_.arrayBounds))
            variable = Value(kind) if kind else UNKNOWN
        known = self._variables.setdefault(name.name, self._declared(name.name, variable))
        self._require(known.kind == variable.kind)
        if self._is_sensitive(value):
            self._give(["SELECT"], value, [known])

    def _declared(self, name: str, variable: Value) -> Value:
        return variable

    def _statement(self, first: str, words: Words) -> None:
        rest = words[1:]
        if first == "when":
            self._require(bool(_CONDITIONS.fullmatch(" ".join(word.text for word in words))))
        elif first == "for" and len(words) > 3 and words[2].name == "in":
            self._give([], words[3:], [self._variables.get(words[1].name, UNKNOWN)])
        elif first == "open" and len(words) > 3 and words[2].name == "for":
            self._give([], words[3:], [UNKNOWN])
        elif first in ("if", "elsif", "elseif", "while", "perform", "assert"):
            self._give(["SELECT"], rest, [PLAIN])
        elif first == "raise":
            self._raise(rest[1:] if rest[0].name in _LEVELS else rest)
        elif first == "return":
            lead = rest[0].name
            value = rest[1:] if lead in ("query", "next") else rest
            self._give([] if lead == "query" else ["SELECT"], value, [self._result])
        elif len(words) > 2 and words[1].text in (":=", "="):
            self._give(["SELECT"], words[2:], [self._variables.get(words[0].name, UNKNOWN)])
        elif len(words) > 4 and words[1].text == "." and words[3].text in (":=", "="):
            self._give(["SELECT"], words[4:], [UNKNOWN])
        else:
            self._query(words)

    def _raise(self, words: Words) -> None:
        """Its message, each of its arguments and the value of each option."""
        arguments, options = cut(words, "using")
        for rest, skipped in ((arguments, 0), (options, len(("hint", "=")))):
            while rest:
                part, rest = cut(rest, ",")
                if self._is_sensitive(part):
                    self._give(["SELECT"], part[skipped:], [PLAIN])

    def _query(self, words: Words) -> None:
        """Without INTO, the rows of the last statement are the result of a function in SQL."""
        for at, word in enumerate(words):
            if (
                word.text.lower() == "into"
                and not word.depth
                and words[at - 1].name not in ("insert", "merge")
            ):
                names = list(words[at + 1 :])
                names = names[1:] if names and names[0].name == "strict" else names
                count = 1
                while len(names) > count and names[count].text == ",":
                    count += 2
                targets = [self._variables.get(each.name, UNKNOWN) for each in names[:count:2]]
                self._give([], [*words[:at], *names[count:]], targets)
                return
        self._give([], words, [self._result])

    def _give(self, lead: list[str], words: Words, targets: list[Value]) -> None:
        """Follows a statement whose outputs go to these. The last target takes all that remain."""
        text = " ".join([*lead, as_sql(words)])
        scope = Scope(fields=[Field(*each) for each in self._variables.items()])
        for at, output in enumerate(self._follow(self._parsed(text), scope)):
            is_stored = output.attribute is not None or not (output.is_plain or output.loose)
            self._require(is_stored or targets[min(at, len(targets) - 1)].is_plain)

    def _parsed(self, text: str) -> Node:
        parsed = pglast.parse_sql(Requoted(text, self._catalog.version).text)
        self._require(
            len(parsed) == 1 and not isinstance(parsed[0].stmt, ast.DoStmt | ast.CreateFunctionStmt)
        )
        return parsed[0].stmt

    def _require(self, condition: bool) -> None:
        if not condition:
            raise Refused("the body cannot be checked")
