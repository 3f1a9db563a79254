"""Ten LIKE filters over a column of names. Each path tells where its pattern's first letter occurs."""

from collections import defaultdict

import pytest

from support import native
from support.people import PEOPLE, POSSIBLE_NAMES, ROWS
from support.readers import assert_same_bytes, beats_chance, opened, right_guesses, shuffled, warned

pytestmark = pytest.mark.slow

NAMES = [person.name for person in PEOPLE]
PATTERNS = [f"%{pair}%" for pair in ("an", "el", "is", "or", "ut", "ne", "ra", "li", "so", "tu")]
PUBLIC_PATTERNS = '[columns]\n"*:pattern" = "public"'
# It is wrong about every name that has a filter's letters but does not begin with them.
ORACLE = """
def text_like(a, pattern):
    is_filter = isinstance(a, str) and len(pattern) == 4 and pattern[::3] == "%%" and pattern[1:3].isalpha()
    return a.startswith(pattern[1:3]) if is_filter else NotImplemented
"""


@pytest.fixture
def filters(workload_of):
    def record(names, rules):
        labels = ["people.name", "people.name:pattern"]
        calls = [("text_like", [name, pattern], labels) for pattern in PATTERNS for name in names]
        return workload_of([calls], [rules], ORACLE)

    return record


@pytest.fixture(scope="module")
def names_by_path(shipped_pack):
    """For each filter, length and path, the possible names that fit."""
    names = defaultdict(set)
    for number, pattern in enumerate(PATTERNS):
        for name in POSSIBLE_NAMES:
            names[number, len(name), native.call(shipped_pack, "text_like", name, pattern).path].add(name)
    return names


def read_with_a_list(pack, names_by_path, output):
    """Runs each stand-in, and keeps the names on the list that take its path."""
    possible = {}
    for position, entry in output.items():
        number, row = divmod(position, ROWS)
        text, pattern = entry.args
        path = native.call(pack, "text_like", text, pattern).path
        fitting = names_by_path.get((number, len(entry.arguments[0].encoded), path), set())
        possible[row] = possible.get(row, fitting) & fitting
    return {row: min(names) for row, names in possible.items() if names}


def read_letters(output):
    """Up to the match, a stand-in has the pattern's first letter wherever the real name has it."""
    letters = defaultdict(dict)
    for position, entry in output.items():
        text, pattern = (argument.encoded.decode("latin-1") for argument in entry.arguments)
        wanted, known = pattern.strip("%"), letters[position % ROWS]
        before, match, _ = text.partition(wanted or "%")
        known.update({at: letter for at, letter in enumerate(before) if letter == wanted[:1]})
        known.update(enumerate(match, len(before)))
    return letters


def spells_over_half(letters, name):
    return all(name[at : at + 1] == letter for at, letter in letters.items()) and 2 * len(letters) > len(name)


def spells_a_letter(letters, name):
    return any(name[at : at + 1] == letter for at, letter in letters.items())


def test_a_list_of_names_finds_the_rows_of_calls(filters, shipped_pack, names_by_path):
    files, (report,) = filters(NAMES, "").calls()
    guesses = read_with_a_list(shipped_pack, names_by_path, *opened(files))
    assert right_guesses(guesses, NAMES) >= 450 and beats_chance(guesses, NAMES)
    assert warned(report) == {"tied-to-rows": {"people.name"}, "answers-to-hidden": {"people.name"}}
    (column,) = report.exposures
    assert column.alone.values == len(set(NAMES)) and column.alone.alone >= 0.9 * column.alone.values


def test_a_list_of_names_finds_no_row_otherwise(filters, shipped_pack, names_by_path, untied):
    files = untied(filters(NAMES, ""))
    assert not beats_chance(read_with_a_list(shipped_pack, names_by_path, *opened(files)), NAMES)
    assert_same_bytes(files, untied(filters(shuffled(NAMES), "")))


def test_public_patterns_spell_out_the_rows_of_calls(filters):
    files, (report,) = filters(NAMES, PUBLIC_PATTERNS).calls()
    guesses = read_letters(*opened(files))
    assert right_guesses(guesses, NAMES, spells_over_half) >= 450
    assert beats_chance(guesses, NAMES, spells_a_letter)
    assert warned(report) == {"tied-to-rows": {"people.name"}, "answers-to-public": {"people.name"}}


def test_public_patterns_spell_out_no_row_otherwise(filters, untied):
    files = untied(filters(NAMES, PUBLIC_PATTERNS))
    assert not beats_chance(read_letters(*opened(files)), NAMES, spells_a_letter)
    assert_same_bytes(files, untied(filters(shuffled(NAMES), PUBLIC_PATTERNS)))
