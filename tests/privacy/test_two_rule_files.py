"""One log is anonymized twice. Each output keeps another part of every phone number."""

import pytest

from support.people import PEOPLE
from support.readers import assert_same_bytes, beats_chance, opened, right_guesses, shuffled, warned

pytestmark = pytest.mark.slow

PHONES = [person.phone for person in PEOPLE]
RULE_FILES = [
    f'[columns."people.phone"]\nrule = "partial"\n{keep}' for keep in ("keep_last = 4", "keep_first = 8")
]
# It disagrees on the numbers that end in 7.
ORACLE = "def text_upper(a):\n    return a[:-1] if a[-1:] == '7' else NotImplemented"


@pytest.fixture
def lookups(workload_of):
    def record(phones):
        return workload_of(
            [[("text_upper", [phone], ["people.phone"]) for phone in phones]], RULE_FILES, ORACLE
        )

    return record


def joined(start, end):
    return (start.arguments[0].encoded[:8] + end.arguments[0].encoded[-4:]).decode(errors="replace")


def read_phones(ends, starts):
    return {row: joined(starts[row], ends[row]) for row in ends.keys() & starts.keys()}


def test_two_outputs_of_calls_add_up_to_every_number(lookups):
    files, reports = lookups(PHONES).calls()
    guesses = read_phones(*opened(files))
    assert right_guesses(guesses, PHONES) == len(PHONES) and beats_chance(guesses, PHONES)
    assert [warned(report) for report in reports] == [{"tied-to-rows": {"people.phone"}}] * 2
    assert all(report.exposures[0].alone.alone >= 450 for report in reports)


def test_no_two_other_stand_ins_add_up_to_any_number(lookups, untied):
    files = untied(lookups(PHONES))
    ends, starts = opened(files)
    assert ends and starts and not beats_chance(read_phones(ends, starts), PHONES)
    assert not {joined(start, end) for start in starts.values() for end in ends.values()} & set(PHONES)
    assert_same_bytes(files, untied(lookups(shuffled(PHONES))))
