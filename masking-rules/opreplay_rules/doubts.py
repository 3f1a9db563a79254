"""Finds the entries that miss a column, but may have been meant to protect it.

With `"u.*" = "public"`, each of these hides the column labelled `u.ssn`:

    "public.u.ssn" = "hide"    the same name, written another way
    "u.snn" = "hide"           a slip, unless the log has a column u.snn
    "u.tax_id" = "hide"        its new name, if a query that says tax_id worked on values labelled u.ssn;
                               or perhaps its new name, if the log has no u.tax_id at all

A label is sealed into each ciphertext, so a value keeps the name that its column had when it was stored.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from opreplay_rules.index import ReadingIndex
from opreplay_rules.names import Name, is_pattern, is_wider, letters, matches, readings, undecorated
from opreplay_rules.options import Options
from opreplay_runtime.labels import CONSTANT

Use = tuple[str, tuple[str, ...]]
"""A query's text, which may be empty, and the labels of the arguments of one of its calls."""

# Only the first group is a name. The last alternative passes over a string.
_WORD = re.compile(r"""("(?:[^"]|"")*+"|[\w$]+)|'[^']*+'""")
# A constant that met no column, in a statement that writes. It may have been stored in any column.
_STORED_ANYWHERE = f"{CONSTANT}:value"


class Cause(Enum):
    """From the surest to the least sure. Each value ends a sentence that begins with the entry's name."""

    SPELLING = "seems to mean it, but does not match it"
    RENAMED = "seems to be its column's present name"
    SLIP = "may be a misspelling of it"
    ABSENT = "matches nothing in the log, and may be its new name"


class Doubt(NamedTuple):
    entry: str
    cause: Cause


class _Context(NamedTuple):
    """Where a label was seen."""

    words: frozenset[str]
    """The names in the query."""
    beside: tuple[Name, ...]
    """The call's other arguments, where each has a single column."""


@dataclass(frozen=True, eq=False)
class Seen:
    """What some logs say about their columns."""

    labels: frozenset[str]
    """In lower case."""
    read_uses: Callable[[], Iterable[Use]]
    """It goes through every call, so it is called only if a rule's fate depends on it."""

    @cached_property
    def names(self) -> set[Name]:
        return {Name.of_label(label) for label in self.labels if not label.startswith("=")}

    @cached_property
    def contexts(self) -> Mapping[str, set[_Context]]:
        found: dict[str, set[_Context]] = defaultdict(set)
        words: dict[str, frozenset[str]] = {}
        for query, labels in self.read_uses():
            if query not in words:
                words[query] = frozenset(undecorated(word) for word in set(_WORD.findall(query)) if word)
            single = [label.casefold() for label in labels if "=" not in label and "+" not in label]
            for label in single:
                beside = tuple(Name.of_label(other) for other in single if other != label)
                found[label].add(_Context(words[query], beside))
        return found

    @cached_property
    def tables(self) -> set[str]:
        return {name.table for name in self.names if not name.role}


@dataclass(frozen=True)
class Suspect:
    """A label that no entry names exactly."""

    label: str
    winner: str
    """The pattern that matches it. It is empty if the rule comes from [types], or there is none."""
    keeps_something: bool
    is_public: bool

    @cached_property
    def name(self) -> Name:
        return Name.of_label(self.label)

    def can_show_rename(self) -> bool:
        return (not self.name.role or self.label == _STORED_ANYWHERE) and self.label != CONSTANT

    def meant(self, entry: str) -> list[Name]:
        """A reading that the winner is narrower than would have lost to it, however it was spelled."""
        return [each for each in readings(entry) if not is_wider(str(each), self.winner)]

    def cause(self, entry: str, options: Options, seen: Seen | None, *, is_stray: bool) -> Cause | None:
        """Why the entry may be meant for this label. Without a log, only the names can tell."""
        if matches(entry, self.label):
            return None
        name, meant = self.name, self.meant(entry)
        is_own = not options.source.is_shipped
        if is_own and any(each.covers(name) for each in meant):
            return Cause.SPELLING
        if not self.keeps_something:
            return None
        if is_stray and (
            _same_letters(entry, name)
            or any(each.resembles(name) or each.is_reverse_of(name) for each in meant)
        ):
            return Cause.SLIP
        if seen is None or not self.can_show_rename():
            return None
        stored = [each for each in meant if not each.role]
        if any(_shows_rename(each, name, at) for each in stored for at in seen.contexts.get(self.label, ())):
            return Cause.RENAMED
        may_be_renamed = is_stray and self.is_public and not name.role and "formerly" not in options
        if may_be_renamed and any(self._is_one_rename_from(entry, each, seen) for each in stored):
            return Cause.ABSENT
        return None

    def _is_one_rename_from(self, entry: str, reading: Name, seen: Seen) -> bool:
        name = self.name
        if is_pattern(reading.table):
            # A pattern such as "*.ssn" is a net for columns that need not exist, but a bare name is not.
            return not is_pattern(entry)
        if reading.has_table_of(name):
            return not is_pattern(reading.column)
        if reading.table in seen.tables:
            return False
        # Whoever wrote "u.*" knows u as a table of its own, which "people.*" is not about.
        is_known_table = self.winner.partition(".")[0] == name.table
        return matches(reading.column, name.column) and not (reading.column == "*" and is_known_table)


class Doubter:
    """Holds labels against the entries that protect something."""

    def __init__(self, entries: Mapping[str, Options], seen: Seen | None) -> None:
        self._entries, self._seen = entries, seen
        self._places = {entry: place for place, entry in enumerate(entries)}
        self._index = ReadingIndex(entries)

    def doubts(self, suspect: Suspect) -> Iterator[Doubt]:
        """In the order of the entries."""
        for entry in sorted(self.candidates(suspect), key=self._places.__getitem__):
            is_stray = suspect.keeps_something and entry in self._strays
            if cause := suspect.cause(entry, self._entries[entry], self._seen, is_stray=is_stray):
                yield Doubt(entry, cause)

    def candidates(self, suspect: Suspect) -> set[str]:
        """Has every entry for which `Suspect.cause` finds one."""
        name = suspect.name
        found = self._index.covering(name)
        if not suspect.keeps_something:
            return found
        found |= self._strays
        if self._seen and self._may_be_renamed(suspect):
            contexts = self._seen.contexts.get(suspect.label, ())
            words = {name.table, name.column}.union(*(context.words for context in contexts))
            found |= self._index.mentioned(words)
            for other in {other for context in contexts for other in context.beside}:
                found |= self._index.covering(other._replace(role=""))
        return found

    @cached_property
    def _strays(self) -> set[str]:
        """The owner's own entries that cover no label of the log."""
        strays = {entry for entry, options in self._entries.items() if not options.source.is_shipped}
        if self._seen:
            strays.difference_update(self._seen.labels, *map(self._index.covering, self._seen.names))
        return strays

    def _may_be_renamed(self, suspect: Suspect) -> bool:
        """If not, the log's calls need not be read."""
        others = (entry for entry in self._entries if not matches(entry, suspect.label))
        return suspect.can_show_rename() and any(
            not reading.role for entry in others for reading in suspect.meant(entry)
        )


def _same_letters(entry: str, name: Name) -> bool:
    """As when `u_ssn` is written for `u.ssn`."""
    return letters(undecorated(entry)) == letters("".join(name))


def _may_be_called(wanted: str, part: str, words: frozenset[str]) -> bool:
    """A part of a label that its query does not say may now be called by any of the query's words."""
    if matches(wanted, part):
        return True
    if part in words:
        return False
    return any(matches(wanted, word) for word in words) if is_pattern(wanted) else wanted in words


def _shows_rename(reading: Name, name: Name, context: _Context) -> bool:
    """Whether a call worked on the label where its query, or its other argument, has the entry's name."""
    words = context.words
    if _may_be_called(reading.table, name.table, words) and _may_be_called(
        reading.column, name.column, words
    ):
        return True
    is_unsaid = bool(words) and not {name.table, name.column} <= words
    # The client labels a constant by its column's present name, and ANALYZE compares old values with new.
    return any(
        (other.role or is_unsaid) and reading.covers(other._replace(role="")) for other in context.beside
    )
