"""In which columns a statement stores the constants that meet no column, such as 'x'::enc_text.

Such a constant has a *placeholder* among its Value's columns. Like a column's label, that passes to whatever
is computed from it, until the result is assigned. The next walk then labels the constant by where it landed,
so that a viewer of those columns can use it, and no other can.
"""

from collections import defaultdict
from collections.abc import Iterable

from opreplay_database.client.scope import Value
from opreplay_runtime.labels import CONSTANT, LONGEST_LABEL, Label

MAYBE_STORED = "value"
"""The role of a constant that may end up in a table."""
ANYWHERE = frozenset(["?"])
"""In place of columns that cannot be told, such as those that get a domain's default."""


def placeholder(name: int | str) -> frozenset[str]:
    """No column's label begins with an equals sign."""
    return frozenset([f"={name}"])


def real(columns: Iterable[str]) -> frozenset[str]:
    return frozenset(column for column in columns if not column.startswith("="))


def label_for(columns: frozenset[str]) -> Label:
    """For a constant that may go into these, but may be no value of theirs.

    It names `constant` too, so that no rule for those columns alone makes it public.
    """
    if not columns:
        return Label((CONSTANT,))
    label = Label(tuple(sorted({CONSTANT, *columns})), MAYBE_STORED)
    is_too_long = len(str(label).encode()) > LONGEST_LABEL
    return Label((CONSTANT,), MAYBE_STORED) if columns >= ANYWHERE or is_too_long else label


class Landings:
    def __init__(self) -> None:
        self._written: set[str] = set()
        self._reached: dict[str, set[str]] = defaultdict(set)
        """By placeholder: the columns, and the placeholders of a body's variables, that it goes into."""
        self._reached_unchanged: dict[str, set[str]] = defaultdict(set)
        self._answers: set[tuple[frozenset[str], frozenset[str], bool]] = set()

    def note(self, value: Value, columns: frozenset[str]) -> None:
        """The value is assigned to these."""
        self._written |= real(columns)
        for each in value.columns - real(value.columns):
            self._reached[each] |= columns
        for each in value.unchanged:
            self._reached_unchanged[each] |= columns

    def of(self, placeholders: frozenset[str]) -> tuple[frozenset[str], bool]:
        """The columns that they may go into, and whether they are known to go into each as they are."""
        answer = self._trace(placeholders)
        self._answers.add((placeholders, *answer))
        return answer

    def is_settled(self) -> bool:
        """Whether the answers since the last call still hold."""
        answers, self._answers = self._answers, set()
        return all(self._trace(asked) == (columns, is_whole) for asked, columns, is_whole in answers)

    def _trace(self, placeholders: frozenset[str]) -> tuple[frozenset[str], bool]:
        reached, waiting = set[str](), list(placeholders)
        while waiting:
            new = self._reached[waiting.pop()] - reached
            reached |= new
            waiting += new
        # The way through an array or a row is not followed, so it may lead to any column that is written.
        columns = real(reached) or frozenset(self._written)
        unchanged = set[str]().union(*(self._reached_unchanged[each] for each in placeholders))
        return columns, bool(reached) and reached == unchanged == columns - ANYWHERE
