"""WHERE hiv = 1. The calls that would give a value away are withheld, and so their gaps give it away."""

import pytest

from support.people import PEOPLE, ROWS
from support.readers import assert_same_bytes, beats_chance, opened, shuffled, warned

pytestmark = pytest.mark.slow

STATUSES = [person.hiv for person in PEOPLE]
RULES = '[columns."people.hiv"]\nmin = 0\nmax = 1'
# It disagrees on exactly the rows that match.
ORACLE = "def int4_eq(a, b):\n    return False"


@pytest.fixture
def search(workload_of):
    def record(statuses):
        calls = [("int4_eq", [status, 1], ["people.hiv", "people.hiv:constant"]) for status in statuses]
        return workload_of([calls], [RULES], ORACLE)

    return record


def read_gaps(output):
    """A row matched unless its call is there and says that it did not."""
    return {row: int(row not in output or bool(output[row].recorded.result)) for row in range(ROWS)}


def test_the_gaps_of_calls_are_the_rows_that_matched(search):
    files, (report,) = search(STATUSES).calls()
    (output,) = opened(files)
    assert [int(row not in output) for row in range(ROWS)] == STATUSES
    assert beats_chance(read_gaps(output), STATUSES)
    assert warned(report) == {"tied-to-rows": {"people.hiv"}, "answers-to-hidden": {"people.hiv"}}
    (column,) = report.exposures
    assert (column.hidden_answers.gaps, column.alone.alone, column.alone.values) == (21, 2, 2)


def test_the_other_outputs_have_no_gaps(search, untied):
    files = untied(search(STATUSES))
    (output,) = opened(files)
    assert list(output) == list(range(len(output)))
    assert not beats_chance(read_gaps(output), STATUSES)
    assert_same_bytes(files, untied(search(shuffled(STATUSES))))
    # Nor do they tell how many rows matched.
    assert_same_bytes(files, untied(search([1 - status for status in STATUSES])))
