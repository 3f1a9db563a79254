"""What the calls on one column show together, to a reader who can tie them to rows."""

from dataclasses import dataclass

from opreplay_runtime.types import Type


@dataclass(frozen=True)
class Answers:
    """Calls that gave a plaintext answer about a row."""

    calls: int = 0
    gaps: int = 0
    """Those of them that were withheld."""


@dataclass(frozen=True)
class Alone:
    """Of a column's distinct real values, how many had a set of footprints that no other value had."""

    alone: int = 0
    values: int = 0
    one_in: int = 1
    """Above 1, the two counts are of a sample that has this share of the column's values."""

    @property
    def is_sampled(self) -> bool:
        return self.one_in > 1


@dataclass(frozen=True)
class Exposure:
    """A call counts once, however many of its arguments are from the column. Constants are no columns."""

    label: str
    type: Type
    is_public: bool = False
    released: int = 0
    withheld: int = 0
    order_tests: int = 0
    """Calls that compared two of its values, for more than equality."""
    equality_tests: int = 0
    public_answers: Answers = Answers()
    """To a public argument."""
    hidden_answers: Answers = Answers()
    """To a hidden constant."""
    alone: Alone = Alone()
    calls_under_other_labels: int = 0
    """On the same column, in another letter case, under a former name or with another type."""

    @property
    def calls(self) -> int:
        return self.released + self.withheld
