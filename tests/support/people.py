"""Made-up people, the same on every run."""

import random
from dataclasses import dataclass
from datetime import date, timedelta

ROWS = 500


@dataclass(frozen=True)
class Person:
    name: str
    age: int
    birth_date: date
    hiv: int
    phone: str


def _words(generator, syllables):
    words = set()
    while len(words) < 40:
        parts = (generator.choice("nrlstnrlstmdkb") + generator.choice("aeiou") for _ in range(syllables))
        words.add("".join(parts) + generator.choice(["", "n", "s"]))
    return sorted(words)


def _people(generator):
    ill = set(generator.sample(range(ROWS), 21))
    return [
        Person(
            name=generator.choice(POSSIBLE_NAMES),
            age=generator.randint(18, 89),
            birth_date=date(1940, 1, 1) + timedelta(days=generator.randrange(60 * 365)),
            hiv=int(row in ill),
            phone=f"{generator.randint(200, 999)}-{generator.randint(200, 999)}-{generator.randrange(10_000):04}",
        )
        for row in range(ROWS)
    ]


_GENERATOR = random.Random(15)
_FIRST, _LAST = _words(_GENERATOR, 2), _words(_GENERATOR, 3)
POSSIBLE_NAMES = [f"{first} {last}" for first in _FIRST for last in _LAST]
PEOPLE = _people(_GENERATOR)
