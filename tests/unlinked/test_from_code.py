"""Every operator and outcome is represented, even without a crowd."""

import pytest

from opreplay import api
from opreplay.anonymize import Selection


def endings(paths):
    return {(entry.op, entry.recorded.outcome.name, entry.recorded.outcome.plain) for entry in paths.entries}


def test_single_calls_of_the_shipped_operators(unlinked, shipped_pack):
    calls = {
        ("text_like", "ok", 1): ["Ada Lovelace", "%Love%"],
        ("text_like", "ok", 0): ["Ada Lovelace", "%Byron%"],
        ("text_eq", "ok", 1): ["Boston", "Boston"],
        ("text_cmp", "ok", 0): ["Boston", "Boston"],
        ("text_cmp", "ok", -1): ["Boston", "Denver"],
        ("int4_add", "overflow", 0): [2000000001, 1500000001],
        ("int8_div", "division-by-zero", 0): [1234567, 0],
        ("date_eq", "ok", 1): ["1984-03-07", "1984-03-07"],
        ("decimal_mul", "ok", 0): ["19.99", "0.07"],
    }
    paths = unlinked([(op, args) for (op, _, _), args in calls.items()], ops=shipped_pack)
    assert endings(paths) == set(calls)
    assert len(paths.from_code) == len(calls)
    assert not any(entry.args in calls.values() for entry in paths.entries)
    assert api.run(paths.path, ops=shipped_pack.folder).verdicts["as-recorded"] == len(calls)


def test_a_fault_is_represented_at_its_site(unlinked):
    paths = unlinked([("share", [-(2**31), -1])])
    assert endings(paths) == {("share", "division-overflow", 0)}
    assert [(row.site, row.source) for row in paths.report.outcomes] == [("ops.c:7", "code")]


@pytest.mark.slow
def test_the_hunter_finds_what_guessing_cannot(unlinked):
    assert endings(unlinked([("needle", [0x5DEECE66D ^ 0x123456789AB])])) == {("needle", "ok", 1)}


def test_the_domain_and_the_masks_are_obeyed(unlinked):
    rules = '[columns]\n"t.t" = { rule = "partial", mask_first = 3 }\n"t.age" = { min = 500, max = 520 }'
    spaces, young = unlinked([("spaces", ["Ada Lovelace"]), ("young", [510, 600])], rules).entries
    assert spaces.args[0].startswith("XXX")
    assert 500 <= young.args[0] <= 520


@pytest.mark.slow
def test_a_mask_that_forbids_the_outcome_is_dropped_with_a_note(unlinked):
    paths = unlinked([("negative", [-2.5])], '[columns]\n"t.x" = { rule = "constant", value = 1 }')
    assert endings(paths) == {("negative", "ok", 1)}
    assert "negative = true does not obey the masks" in paths.report.notes[0]


def test_only_selected_outcomes_are_represented(unlinked):
    calls = [("share", [7, 0]), ("share", [7, 2]), ("young", [1, 2])]
    paths = unlinked(calls, selection=Selection(outcomes=("error",)))
    assert endings(paths) == {("share", "division-by-zero", 0)}
    assert (paths.report.totals.calls, paths.report.totals.selected) == (3, 1)


@pytest.mark.parametrize("disagreeing", [1, 9])
def test_a_disagreement_with_the_reference_is_kept(unlinked, pack_of, operators, disagreeing):
    reference = pack_of(operators.replace("age < limit", "age <= limit"))
    calls = [("young", [age, age]) for age in range(disagreeing)]
    paths = unlinked(calls + [("young", [age + 9, age]) for age in range(9)], reference=reference)
    assert sorted((entry.disagree, entry.args[0] == entry.args[1]) for entry in paths.entries) == [
        (False, False),
        (True, True),
    ]
    assert len(paths.from_code) == (disagreeing == 1)


@pytest.mark.slow
def test_a_call_that_kills_its_process_costs_only_itself(unlinked, pack_of):
    pack = pack_of("""int raise(int);
        op_status risky(int32_t a, int32_t *out) { if (a == 4711) raise(9); return OP_OK; }""")
    paths = unlinked([("risky", [a]) for a in (1, 2, 3, 4711, 4, 5)], ops=pack)
    assert (paths.fates, len(paths.entries)) == ({"published": 5, "not-reproduced": 1}, 1)
    assert [(row.outcome, row.source) for row in paths.report.outcomes] == [("ok", "crowd"), ("crash", None)]
