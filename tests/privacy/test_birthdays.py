"""Each night a query asks whose birthday it is. `personal-data` keeps the year, and the answers give the day."""

from datetime import date, timedelta

import pytest

from support.people import PEOPLE
from support.readers import assert_same_bytes, beats_chance, opened, right_guesses, shuffled, warned

pytestmark = pytest.mark.slow

BIRTH_DATES = [person.birth_date for person in PEOPLE]
# Before the end of February, a day has the same number in every year.
NIGHTS = [date(2026, 1, 1) + timedelta(days=night) for night in range(30)]
# It disagrees on exactly the rows whose birthday it is.
ORACLE = "def decimal_eq(a, b):\n    return False"


def day_of_year(day):
    return str(day.timetuple().tm_yday)


@pytest.fixture
def nights(workload_of):
    def calls_of(today, birth_dates):
        """WHERE extract(doy FROM birth_date) = $1"""
        labels = ["=people.birth_date", "people.birth_date:constant"]
        for born in birth_dates:
            yield "date_extract_doy", [born.isoformat()], ["people.birth_date"]
            yield "decimal_eq", [day_of_year(born), day_of_year(today)], labels

    def record(birth_dates):
        logs = [calls_of(today, birth_dates) for today in NIGHTS]
        return workload_of(logs, ['include = ["personal-data"]'], ORACLE)

    return record


def read_dates(outputs):
    """A row has two calls. The first shows its year, and the second is true on its birthday."""
    guesses = {}
    for today, output in zip(NIGHTS, outputs, strict=False):
        years = {
            at // 2: int(entry.args[0][:4]) for at, entry in output.items() if entry.op == "date_extract_doy"
        }
        for at, entry in output.items():
            if entry.op == "decimal_eq" and entry.recorded.result:
                guesses[at // 2] = today.replace(year=years.get(at // 2, max(years.values(), default=1970)))
    return guesses


def has_birthday(guess, born):
    return (guess.month, guess.day) == (born.month, born.day)


def test_calls_give_away_every_date_whose_night_has_come(nights):
    files, reports = nights(BIRTH_DATES).calls()
    guesses = read_dates(opened(files))
    celebrated = sum(any(has_birthday(today, born) for today in NIGHTS) for born in BIRTH_DATES)
    assert right_guesses(guesses, BIRTH_DATES) == celebrated >= 30
    assert beats_chance(guesses, BIRTH_DATES, has_birthday)
    for report in reports:
        assert warned(report) == {
            "tied-to-rows": {"people.birth_date", "=people.birth_date"},
            "answers-to-hidden": {"=people.birth_date"},
        }


def test_no_birthday_has_a_row_otherwise(nights, untied):
    files = untied(nights(BIRTH_DATES))
    assert not beats_chance(read_dates(opened(files)), BIRTH_DATES, has_birthday)
    assert_same_bytes(files, untied(nights(shuffled(BIRTH_DATES))))
