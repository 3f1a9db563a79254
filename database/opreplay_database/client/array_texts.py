"""The elements of an array that is written as a text."""

import re

from opreplay_database.client.refusal import Refused

MOST_DIMENSIONS = 6
_BOUNDS = re.compile(r"\s*((?:\[(?:[+-]?\d{1,10}:)?[+-]?\d{1,10}\]\s*)+)=", re.ASCII)
_TOKEN = re.compile(
    r'\s*+(?:([{},])|"((?:[^"\\]|\\.)*+)"|((?:\s*+(?:[^\s{},"\\]|\\.))++))\s*+', re.ASCII | re.DOTALL
)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


def elements_of(text: str) -> list[str | None]:
    bounds = _BOUNDS.match(text)
    at = bounds.end() if bounds else 0
    elements: list[str | None] = []
    # The text with an x for each element, such as {{x,x},{x,x}}.
    marks: list[str] = []
    while token := _TOKEN.match(text, at):
        mark, quoted, bare = token.groups()
        at = token.end()
        marks.append(mark or "x")
        if not mark:
            elements.append(None if bare and bare.upper() == "NULL" else _ESCAPED.sub(r"\1", bare or quoted))
    lengths = _lengths("".join(marks)) if at == len(text) else None
    if bounds:
        declared = re.findall(r"\[(?:([^:\]]+):)?([^\]]+)", bounds[1])
        lengths = (
            lengths if lengths == [int(last) - int(first or 1) + 1 for first, last in declared] else None
        )
    if lengths is None:
        raise Refused("a value is not a valid array", sqlstate="22P02")
    return elements


def _lengths(shape: str) -> list[int] | None:
    """Of the dimensions, if all parts of each level are alike."""
    if shape == "{}":
        return []
    lengths: list[int] = []
    while len(lengths) < MOST_DIMENSIONS and (innermost := re.search(r"\{x(?:,x)*+\}", shape)):
        if "x" in shape.replace(innermost[0], ""):
            return None
        lengths.insert(0, innermost[0].count("x"))
        shape = shape.replace(innermost[0], "x")
    return lengths if shape == "x" and lengths else None
