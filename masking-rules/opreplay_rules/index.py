"""Narrows down which entries can have to do with a label, so that they need not all be held against it.

Whatever `customer.*_id` matches has both `customer` and `_id` in it. The entry is filed under the rarer of
such pieces, and a label is looked up by its substrings. That finds some entries too many, but misses none.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from opreplay_rules.names import Name, readings

Item = TypeVar("Item")


class PatternIndex(Generic[Item]):
    def __init__(self, patterns: Mapping[Item, Sequence[str]]) -> None:
        """Each item has some patterns or plain names, all of which must match for it to be wanted."""
        pieces = {item: re.findall(r"[^*?]+", "*".join(own)) for item, own in patterns.items()}
        counts = Counter(piece for own in pieces.values() for piece in own)
        self._by_piece: dict[str, list[Item]] = defaultdict(list)
        for item, own in pieces.items():
            rarest = min(own, key=lambda piece: (counts[piece], -len(piece)), default="")
            self._by_piece[rarest].append(item)
        self._lengths = {len(piece) for piece in self._by_piece}

    def candidates(self, *texts: str) -> set[Item]:
        """Has every item whose patterns each match one of the texts."""
        substrings = {
            text[at : at + length]
            for text in texts
            for length in self._lengths
            for at in range(len(text) - length + 1)
        }
        return {item for piece in substrings for item in self._by_piece.get(piece, ())}


class ReadingIndex:
    """Finds entries by what their authors may have meant."""

    def __init__(self, entries: Iterable[str]) -> None:
        pairs = [(entry, reading) for entry in entries for reading in readings(entry)]
        self._by_both = PatternIndex({pair: (pair[1].table, pair[1].column) for pair in pairs})
        self._by_column = PatternIndex({pair: (pair[1].column,) for pair in pairs if pair[1].column != "*"})

    def covering(self, name: Name) -> set[str]:
        """The entries with a reading that covers the name."""
        index = self._by_both if name.table else self._by_column
        return {entry for entry, reading in index.candidates(name.table, name.column) if reading.covers(name)}

    def mentioned(self, words: Iterable[str]) -> set[str]:
        """Has every entry with a reading whose table and column each match one of the words."""
        return {entry for entry, _ in self._by_both.candidates(*words)}
