"""Nothing but the set of paths that had a crowd shapes the output."""

import random

from opreplay_replay.anonymized import AnonymizedLog, Holds

RULES = """[columns]
"*:constant" = "public"
"t.code" = { rule = "partial", mask_first = 1, fallback = [{ rule = "partial", keep_last = 1 }] }
"""


def workload():
    """Many of its footprints have just enough values, or just too few, and some need a fallback."""
    generator = random.Random(15)

    def text(letters, length):
        return "".join(generator.choices(letters, k=length))

    calls = [("spaces", [text("abcdefg  ", 9)]) for _ in range(900)]
    calls += [("dashed", [text("-a", 1) + text("abcdefghijklmnop", 5)], ["t.code"]) for _ in range(170)]
    for _ in range(300):
        calls.append(
            ("young", [generator.randrange(99), generator.randrange(20, 50)], ["p.age", "p.age:constant"])
        )
    return [*calls, ("share", [7, 0])]


def test_order_repetition_chunks_jobs_memory_and_cache_change_no_byte(unlinked, tmp_path):
    calls, generator = workload(), random.Random(1)
    first = unlinked(calls, RULES)
    assert {(row.op, row.fate) for row in first.report.fates} >= {
        (op, fate) for op in ("spaces", "dashed", "young") for fate in ("published", "no-crowd")
    }
    shuffled = generator.sample(calls, len(calls))
    repeated = shuffled + generator.choices(calls, k=4000)
    sliced = unlinked(shuffled, RULES, memory=3000)
    assert sliced.report.totals.passes > 10
    assert sliced.report.fates == first.report.fates
    others = {
        "sliced": sliced,
        "reversed": unlinked(calls[::-1], RULES, chunk_calls=17),
        "repeated": unlinked(repeated, RULES, jobs=3),
        "half cached": (unlinked(calls[::2], RULES, cache=tmp_path), unlinked(calls, RULES, cache=tmp_path))[
            1
        ],
        "cached": unlinked(repeated, RULES, cache=tmp_path, memory=10_000, chunk_calls=500),
    }
    assert [
        name for name, other in others.items() if other.path.read_bytes() != first.path.read_bytes()
    ] == []


def test_stand_ins_are_numbered_without_gaps_in_the_order_of_their_content(unlinked):
    paths = unlinked(workload(), RULES)
    log = AnonymizedLog(paths.path)
    assert log.header.holds is Holds.PATHS
    assert [call.position for call in log] == list(range(paths.report.totals.stand_ins))
    assert [entry.op for entry in paths.entries] == sorted(entry.op for entry in paths.entries)
    ages = [tuple(entry.args) for entry in paths.entries if entry.op == "young"]
    assert ages == sorted(set(ages))


def test_other_values_on_the_same_paths_give_the_same_bytes(unlinked):
    def names(letters, rare):
        return [("spaces", [f"{letter}ob Ray"]) for letter in letters] + [("spaces", [rare])]

    assert (
        unlinked(names("BCDFG", "Ada")).path.read_bytes()
        == unlinked(names("LMNPRST", "X Y Z")).path.read_bytes()
    )


def test_a_rare_outcome_does_not_tell_its_column(unlinked):
    rules = '[columns]\n"b.n" = { rule = "range", low = 1000, high = 2000 }'
    usual = [("share", [n, n + 1], [column] * 2) for n in range(9) for column in ("a.n", "b.n")]
    in_a, in_b = (unlinked([*usual, ("share", [5, 0], [column] * 2)], rules) for column in ("a.n", "b.n"))
    assert in_a.path.read_bytes() == in_b.path.read_bytes()
    assert [entry.recorded.outcome.name for entry in in_a.from_code] == ["division-by-zero"]


def test_many_stand_ins_stay_in_order_across_chunks(unlinked):
    values = random.Random(2).sample(range(-(10**6), 10**6), 17_000)
    rules = '[columns]\n"t.a" = { rule = "public", min_crowd = 1 }'
    paths = unlinked([("needle", [value]) for value in values], rules, memory=1 << 20)
    assert len(AnonymizedLog(paths.path).extents) == 2
    assert [entry.args[0] for entry in paths.entries] == sorted(values)
