"""Counts the values that share a pseudonym, from what tracer/pseudonyms.cpp lists for each chunk."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.figures_pb2 import ColumnPseudonyms


class Pseudonyms:
    def __init__(self) -> None:
        # For each type and label, the hashes of a value and of a stand-in that it got.
        self._pairs: dict[tuple[int, bytes], set[tuple[int, int]]] = defaultdict(set)

    def add(self, columns: Iterable[ColumnPseudonyms]) -> None:
        for column in columns:
            self._pairs[column.type, column.label].update(zip(column.values, column.stand_ins, strict=True))

    def collisions(self) -> dict[str, int]:
        """For each label, its distinct values whose stand-in another value got too.

        The other may be in any column of the same type, since a join would take the two for equal.
        """
        by_type: dict[int, set[tuple[int, int]]] = defaultdict(set)
        for (type_, _), pairs in self._pairs.items():
            by_type[type_] |= pairs
        owners = {type_: Counter(stand_in for _, stand_in in pairs) for type_, pairs in by_type.items()}
        found: Counter[str] = Counter()
        for (type_, label), pairs in sorted(self._pairs.items()):
            found[to_text(label)] += len({value for value, stand_in in pairs if owners[type_][stand_in] > 1})
        return dict(found)
