"""The indexes of entries give what holding every entry against every label would."""

import random
from pathlib import Path

import pytest

from opreplay_rules import Rules
from opreplay_rules.doubts import Cause, Doubt, Doubter, Seen, Suspect
from opreplay_rules.names import matches, readings
from opreplay_rules.options import Options, Source

TABLES, COLUMNS = ["u", "users", "people", "t1", "t12"], ["ssn", "tax_id", "name", "u", "a"]
ODD_TABLES, ODD_COLUMNS = ["*", "t?", "*s", "public.u", '"u"', "user"], ["*", "*_id", "s%n", "?", "snn"]


def random_name(generator, tables, columns):
    table = generator.choice(tables) + "." if generator.random() < 0.85 else ""
    return table + generator.choice(columns) + generator.choice(["", "", "", ":value"])


def random_case(seed):
    generator = random.Random(seed)
    names = [random_name(generator, TABLES + ODD_TABLES, COLUMNS + ODD_COLUMNS) for _ in range(25)]
    entries = {name: Options({}, Source(Path("rules"), "", generator.random() < 0.3)) for name in names}
    labels = [random_name(generator, TABLES, COLUMNS) for _ in range(8)] + ["constant:value"]
    queries = [" ".join(generator.sample(TABLES + COLUMNS, words)) for words in (0, 2, 2, 3) * 3]
    uses = [(query, tuple(generator.sample(labels, 2))) for query in queries]
    return entries, labels, Seen(frozenset(labels), lambda: uses)


@pytest.mark.parametrize("seed", range(5))
def test_no_matching_entry_is_missed(seed):
    entries, labels, _ = random_case(seed)
    rules = Rules(columns=entries)
    for label in labels:
        assert rules.entries_matching(label) == [name for name in entries if matches(name, label)]


def doubts_without_index(entries, seen, suspect):
    for entry, options in entries.items():
        covers = any(each.covers(name) for each in readings(entry) for name in seen.names)
        is_stray = not (options.source.is_shipped or covers or entry in seen.labels)
        if cause := suspect.cause(entry, options, seen, is_stray=is_stray):
            yield Doubt(entry, cause)


def test_no_doubt_is_missed():
    causes = set()
    for seed in range(40):
        entries, labels, seen = random_case(seed)
        doubter = Doubter(entries, seen)
        for suspect in (Suspect(label, "", keeps, keeps) for label in labels for keeps in (False, True)):
            doubts = list(doubter.doubts(suspect))
            assert doubts == list(doubts_without_index(entries, seen, suspect))
            causes |= {doubt.cause for doubt in doubts}
    assert causes == set(Cause)


def test_a_label_is_held_against_few_of_many_entries():
    entries = {f"t{number}.*": Options({}, Source(Path("rules"), "")) for number in range(1000)}
    doubter = Doubter(entries, Seen(frozenset(f"t{number}.a" for number in range(1000)), tuple))
    assert doubter.candidates(Suspect("t567.a", "t567.*", True, False)) <= {"t5.*", "t56.*", "t567.*"}
