"""Keeps deep SQL from overflowing a stack. Whoever gives pglast's parser a text goes through here.

A flat `a + b + c` or `q UNION r UNION s` is a tree with a level for each link, and pglast's C code and
our own walks both recurse on it. So the depth is judged from the tokens, before there is any tree:

    SELECT a, f(b + c + d) FROM t WHERE x = 1 OR y = 2 UNION SELECT ...

has a level for UNION, one for the brackets and two for the sum. What commas, AND, OR and WHEN separate lies
side by side, so only the deepest such item counts.
"""

import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

from pglast.parser import ParseError, scan

_Result = TypeVar("_Result")

DEEPEST = 2500
# This many levels fit within Python's own limit on recursion, on any thread's stack.
_SHALLOW = 12
# A level may be five nodes, and printing a node takes about ten frames.
_FRAMES = 60 * DEEPEST
_STACK_BYTES = 256 << 20

# The scanner calls a token of one character by its code.
_DOT, _COMMA, _SEMICOLON = (f"ASCII_{ord(each)}" for each in ".,;")
_CLOSERS = {"ASCII_40": "ASCII_41", "ASCII_91": "ASCII_93", "CASE": "END_P"}
_SEPARATORS = {_COMMA, "AND", "OR", "WHEN", "THEN", "ELSE"}
# These chain whole queries or tables, and so reach across the separators.
_CONNECTIVES = {"UNION", "INTERSECT", "EXCEPT", "JOIN"}
_OPERATORS = {
    *(f"ASCII_{ord(each)}" for each in "+-*/%^<>="),
    *("Op", "OPERATOR", "LESS_EQUALS", "GREATER_EQUALS", "NOT_EQUALS", "TYPECAST", "COLLATE", "AT", "NOT"),
    *("IS", "ISNULL", "NOTNULL", "IN_P", "BETWEEN", "LIKE", "ILIKE", "SIMILAR"),
}
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")


class TooDeep(Exception):
    def __init__(self, line: int) -> None:
        super().__init__(f"line {line} has more than {DEEPEST} levels")
        self.line = line


@dataclass
class _Brackets:
    """What has been read so far of a statement, or of a pair of brackets in it."""

    closer: str = ""
    connectives: int = 0
    deepest_item: int = 0
    operators: int = 0
    """In the present item, as is `inner`."""
    inner: int = 0
    in_between: bool = False
    """The next AND belongs to a BETWEEN, and separates nothing."""

    @property
    def depth(self) -> int:
        return self.connectives + max(self.deepest_item, self.operators + self.inner)

    def read(self, token: str) -> None:
        if token == "AND" and self.in_between:
            self.in_between = False
        elif token in _OPERATORS:
            self.operators += 1
            self.in_between |= token == "BETWEEN"
        elif token in _SEPARATORS or token in _CONNECTIVES:
            self.connectives += token in _CONNECTIVES
            self.deepest_item = max(self.deepest_item, self.operators + self.inner)
            self.operators = self.inner = 0


def depth_of(text: str) -> int:
    """The levels of the deepest statement. Raises TooDeep, or the scanner's ParseError."""
    # The scanner takes quadratic time on characters beyond ASCII, which to PostgreSQL are all letters.
    spelled = _BEYOND_ASCII.sub(lambda found: f"u{ord(found[0]):x}_", text)
    try:
        tokens = scan(spelled)
    except ParseError:
        # This error has its position in the text itself.
        spelled, tokens = text, scan(text)
    open_, deepest, before = [_Brackets()], 0, ""
    for token in tokens:
        name = token.name
        if name.endswith("_COMMENT"):
            continue
        if before in (_DOT, "AS") and token.kind != "NO_KEYWORD":
            pass  # Here even a reserved word is a name, or the first word of a query.
        elif name == _SEMICOLON and len(open_) == 1:
            open_[0] = _Brackets()
        elif name in _CLOSERS:
            open_.append(_Brackets(_CLOSERS[name]))
        elif name == open_[-1].closer:
            _close(open_)
        else:
            open_[-1].read(name)
        before = name
        deepest = max(deepest, len(open_) - 1 + open_[-1].depth)
        if deepest > DEEPEST:
            raise TooDeep(spelled.count("\n", 0, token.start) + 1)
    # A column's alias can be the word CASE, which no END closes.
    while len(open_) > 1:
        _close(open_)
    if open_[0].depth > DEEPEST:
        raise TooDeep(text.count("\n") + 1)
    return max(deepest, open_[0].depth)


def _close(open_: list[_Brackets]) -> None:
    closed = open_.pop()
    open_[-1].inner = max(open_[-1].inner, closed.depth + 1)


def with_room(depth: int, work: Callable[[], _Result]) -> _Result:
    """Does recursive work on a statement of this depth: if need be, in a thread with a large stack."""
    if depth <= _SHALLOW:
        return work()
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            with _RAISED_LIMIT:
                result = work()
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(result)

    with _STARTING:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            threading.Thread(target=run, daemon=True).start()
        finally:
            threading.stack_size(usual)
    return outcome.result()


class _RaisedLimit:
    """Python has one limit on recursion for all threads. It is raised while any of ours needs it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._usual = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._usual = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._usual, _FRAMES))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                sys.setrecursionlimit(self._usual)


_RAISED_LIMIT = _RaisedLimit()
_STARTING = threading.Lock()
