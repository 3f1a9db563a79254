"""The words and statements of a body in SQL or PL/pgSQL, which has no parser here."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pglast

from opreplay_database.client.refusal import Refused
from opreplay_database.nesting import TooDeep, depth_of

_HEADS = {"if": "then", "elsif": "then", "elseif": "then", "when": "then", "while": "loop", "for": "loop"}
_ALONE = ("begin", "declare", "else", "loop", "exception")
_FOLDED = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


class Word(NamedTuple):
    text: str
    kind: str
    line: int
    depth: int
    """Of the brackets around it."""
    place: int
    """Among the parts of its source."""

    @property
    def name(self) -> str:
        is_quoted = self.text.startswith('"')
        return self.text[1:-1].replace('""', '"') if is_quoted else self.text.translate(_FOLDED)


Words = Sequence[Word]


class Source:
    def __init__(self, text: str) -> None:
        try:
            self.depth = depth_of(text)
            tokens = pglast.parser.scan(text)
        except (pglast.parser.ParseError, TooDeep):
            raise Refused("the body has a syntax error, or nests too deeply", sqlstate="42601") from None
        self.words: list[Word] = []
        self.parts: list[str] = []
        """Together they are the text, less its comments."""
        brackets, line, end = 0, 1, 0
        for token in tokens:
            written, gap = text[token.start : token.end + 1], text[end : token.start]
            line, end = line + gap.count("\n"), token.end + 1
            if token.name.endswith("_COMMENT"):
                self.parts += [gap, " " + "\n" * written.count("\n")]
            else:
                self.parts += [gap, written]
                brackets -= written in (")", "]")
                self.words.append(Word(written, token.name, line, brackets, len(self.parts) - 1))
                brackets += written in ("(", "[")
            line += written.count("\n")
        self.parts.append(text[end:])


def as_sql(words: Words) -> str:
    """A parameter such as $1 becomes a name."""
    return " ".join(f'"{word.text}"' if word.kind == "PARAM" else word.text for word in words)


def pieces(words: Words) -> Iterator[Words]:
    """Statements, declarations, and the heads of conditions and loops. Every word with a value is in one."""
    start = 0
    while start < len(words):
        first, end = words[start].text.lower(), start + 1
        if first not in (*_ALONE, ";"):
            closers = (";", _HEADS.get(first, ";"))
            while end < len(words) and (words[end].depth or words[end].text.lower() not in closers):
                end += 1
        if first != ";":
            yield words[start:end]
        start = end if first in (*_ALONE, ";") else end + 1


def cut(words: Words, *separators: str) -> tuple[Words, Words]:
    """What comes before the first of these outside brackets, and what comes after it."""
    for at, word in enumerate(words):
        if at and not word.depth and word.text.lower() in separators:
            return words[:at], words[at + 1 :]
    return words, []
