"""Which footprints are published."""

import pytest

from opreplay_runtime.errors import BadInput

AGE = ["p.age", "p.age:constant"]
PUBLIC_LIMIT = '[columns]\n"*:constant" = "public"\n'


def under_forty(ages, columns=AGE):
    return [("young", [age, 40], columns) for age in ages]


def test_a_footprint_needs_five_distinct_values(unlinked):
    paths = unlinked(under_forty([17, 23, 31, 35, 38] + [52, 61, 70, 85] * 50), PUBLIC_LIMIT)
    assert paths.fates == {"published": 5, "no-crowd": 200}
    (crowded,), (filled_in,) = paths.from_crowds, paths.from_code
    assert (crowded.args[0] < 40, crowded.args[1], crowded.arguments[0].column) == (True, 40, "p.age")
    assert filled_in.recorded.result is False
    assert [(row.result, row.source) for row in paths.report.outcomes] == [(False, "code"), (True, "crowd")]


@pytest.mark.parametrize(
    ("op", "values"),
    [
        ("negative", [0.0, -0.0, "NaN", 1.0, 2.0]),
        ("cheap", ["1.5", "1.50", "1.500", "1.5000", "01.5", "2.5", "3.5", "4.5"]),
    ],
)
def test_equal_values_are_one_however_they_are_spelled(unlinked, op, values):
    calls = [(op, [value]) for value in values]
    assert set(unlinked(calls).fates) == {"no-crowd"}
    assert "published" in unlinked(calls, "[defaults]\nmin_crowd = 4").fates


@pytest.mark.parametrize(
    ("other", "fate"),
    [
        ("p.age:constant", "published"),
        ("constant", "published"),
        ("p.retirement", "no-crowd"),
        ("=p.start+p.years", "no-crowd"),
    ],
)
def test_every_argument_but_a_constant_needs_a_crowd_of_its_own(unlinked, other, fate):
    (row,) = unlinked(under_forty(range(20), ["p.age", other])).report.fates
    assert (row.fate, row.cause) == (fate, other if fate == "no-crowd" else None)


def test_calls_without_any_label_are_not_taken_for_constants(unlinked):
    paths = unlinked([("spaces", ["Ada Lovelace"], [None])])
    assert paths.fates == {"no-crowd": 1}
    assert "names no column" in paths.report.notes[0]


def test_columns_do_not_lend_each_other_values(unlinked):
    calls = under_forty(range(4)) + under_forty(range(10, 14), ["q.age", "q.age:constant"])
    assert unlinked(calls).from_crowds == []


def test_a_footprint_of_several_columns_has_one_stand_in(unlinked):
    paths = unlinked(under_forty(range(5), ["q.age", "q.age:constant"]) + under_forty(range(5)))
    assert [entry.arguments[0].column for entry in paths.entries] == ["p.age"]


def test_the_largest_min_crowd_of_its_sources_holds_for_a_computed_value(unlinked):
    calls = under_forty(range(7), ["=p.a+p.b", "constant"])
    assert unlinked(calls, '[columns]\n"p.b" = { min_crowd = 7 }').fates == {"published": 7}
    assert unlinked(calls, '[columns]\n"p.b" = { min_crowd = 8 }').fates == {"no-crowd": 7}


@pytest.mark.parametrize("value", ["0", "-1", '"5"', "2.5"])
def test_a_bad_min_crowd_is_refused(unlinked, value):
    with pytest.raises(BadInput, match=r"toml:2: min_crowd must be a whole number from 1"):
        unlinked(under_forty([1]), f"[defaults]\nmin_crowd = {value}")


def test_a_crowd_does_not_excuse_the_release_check(unlinked):
    rules = PUBLIC_LIMIT + '"p.age" = { min = 33, max = 120 }'
    paths = unlinked(under_forty(range(33, 40)), rules)
    assert (paths.fates, paths.from_crowds) == ({"too-few-candidates": 7}, [])


def test_what_a_rule_keeps_needs_a_crowd_too(unlinked):
    rules = '[columns]\n"p.age" = { rule = "bucket", size = 20 }'
    paths = unlinked(under_forty([1, 2, 3, 4, 5, 21, 22, 23, 24]), rules)
    assert paths.fates == {"published": 5, "no-crowd": 4}
    assert [0 <= entry.args[0] < 20 for entry in paths.entries] == [True]


@pytest.mark.parametrize("rule", ['"public"', '"pseudonym"', '{ rule = "noise", interval = 10 }'])
def test_a_rule_that_shows_single_values_is_set_aside(unlinked, rule):
    """A filter may have let only these rows through, so even their public values must not show."""
    rules = f'[columns]\n"p.age" = {rule}'
    these, those = (unlinked(under_forty(range(start, start + 5)), rules) for start in (1, 21))
    assert these.path.read_bytes() == those.path.read_bytes()
    assert [entry.arguments[0].rule for entry in these.from_crowds] == ["hide"]
    assert these.report.notes[0].startswith("p.age: hidden here")


def test_a_crowd_of_one_shows_a_public_column_and_says_so(unlinked):
    paths = unlinked(under_forty([7, 3, 7]), '[columns]\n"p.age" = { rule = "public", min_crowd = 1 }')
    assert [entry.args[0] for entry in paths.entries] == [3, 7]
    assert paths.report.notes == ["p.age: min_crowd is 1, so a stand-in can stand for a single row"]


def test_allow_releases_a_constant_but_no_value_of_a_column(unlinked):
    rules = '[defaults]\nallow = ["boundary"]'
    of_constant = unlinked([("share", [a, 0], ["t.a", "t.a:constant"]) for a in range(9)], rules)
    assert [entry.args[1] for entry in of_constant.from_crowds] == [0]
    of_column = unlinked([("share", [a, 0]) for a in range(9)], rules)
    assert (of_column.fates, of_column.from_crowds) == ({"no-crowd": 9}, [])


def test_allow_does_not_pick_a_value_out_of_a_withheld_crowd(unlinked):
    rules = PUBLIC_LIMIT + '"p.age" = { min = 33, max = 120, allow = [35] }'
    paths = unlinked(under_forty(range(33, 40)), rules)
    assert (paths.fates, paths.from_crowds) == ({"too-few-candidates": 7}, [])


@pytest.mark.parametrize("memory", [1, 1 << 20])
def test_a_fallback_that_splits_a_crowd_counts_the_parts(unlinked, memory):
    rules = """[columns."t.t"]
        rule = "partial"
        mask_first = 1
        fallback = [{ rule = "partial", keep_last = 1 }]"""
    texts = [f"-{number}xyza" for number in range(5)] + [f"-{number}xyzb" for number in range(4)]
    paths = unlinked([("dashed", [text]) for text in texts], rules, memory=memory)
    assert paths.fates == {"published": 5, "no-crowd": 4}
    assert [entry.args[0][-1] for entry in paths.entries] == ["a"]


def test_a_fallback_to_public_shows_nothing(unlinked):
    rules = '[columns."t.t"]\nrule = "partial"\nmask_first = 1\nfallback = ["public"]'
    paths = unlinked([("dashed", [f"-{number}xyz"]) for number in range(9)], rules)
    assert (paths.fates, paths.from_crowds) == ({"no-crowd": 9}, [])
