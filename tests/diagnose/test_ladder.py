"""Each level is used only when it must be, and the bundle depends on nothing that its level was not given."""

import math
import random
from functools import partial

import pytest

from opreplay import api
from opreplay.anonymize import Selection
from opreplay.diagnose import EqualsRealCall
from support import diagnosing
from support.diagnosing import stand_ins, symptoms, write_oracle

pytestmark = pytest.mark.slow
# Many of these searches are meant to find nothing, which takes all the work that they are allowed.
diagnosed = partial(diagnosing.diagnosed, effort=1 / 16)

# No engine can follow `mixed`, so the search can get past it only with what it is given.
OPERATORS = """
static uint64_t mixed(uint64_t x) { return (uint64_t)(fabs(sin((double)x)) * 1e15); }
static bool is_magic(uint64_t x) { return mixed(x) == MAGIC; }
op_status third(int32_t a, int32_t *out) { *out = a / 3 + (a % 3 == 2); return OP_OK; }
op_status ratio(int32_t a, int32_t b, int32_t *out) { *out = a / (b % 10); return OP_OK; }
op_status initial(op_text name, int32_t *out) { OP_ASSERT(name.len == 0 || name.data[0] != 'Q'); return OP_OK; }
op_status last(op_text name, int32_t *out) { OP_ASSERT(name.len == 0 || name.data[name.len - 1] != '!'); return OP_OK; }
op_status by_mode(int32_t a, int64_t mode, int32_t *out) { *out = is_magic(mode) && a > 9 ? 0 : a; return OP_OK; }
op_status by_ending(op_text phone, int32_t *out) {
    uint64_t ending = 0;
    for (uint32_t i = phone.len < 9 ? 0 : phone.len - 9; i < phone.len; i++) ending = ending * 10 + (phone.data[i] & 15);
    *out = is_magic(ending) & phone.data[0];
    return OP_OK;
}
op_status checked_add(int32_t a, int32_t b, int32_t *out) { return __builtin_add_overflow(a, b, out) ? OP_OVERFLOW : OP_OK; }
"""
ORACLE = """
    def third(a): return int(a / 3)
    def by_mode(a, mode): return a
    def by_ending(phone): return 0
"""
PUBLIC_MODE = '[columns]\n"t.mode" = "public"'
KEPT_ENDING = '[columns]\n"t.phone" = { rule = "partial", keep_last = 9 }'


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(OPERATORS.replace("MAGIC", str(int(abs(math.sin(573920184)) * 1e15))))


@pytest.fixture
def oracle(tmp_path):
    return write_oracle(tmp_path, ORACLE)


def phones(generator, count):
    return [("by_ending", [f"1{generator.randrange(10**9, 10**10)}573920184"]) for _ in range(count)]


def test_other_secrets_orders_counts_and_jobs_give_the_same_bundle(pack, oracle, tmp_path):
    def bundle(seed, count, **options):
        generator = random.Random(seed)
        calls = [("third", [generator.randrange(10**6)]) for _ in range(count)]
        calls += [("ratio", [generator.randrange(10**6), generator.randrange(10**6)]) for _ in range(count)]
        calls += [("initial", ["Q" + "x" * generator.randrange(20)]) for _ in range(1 + count // 100)]
        generator.shuffle(calls)
        found = diagnosed(tmp_path, pack, calls, oracle, **options)
        assert [each.level for each in found.symptoms] == ["symptom"] * 3
        return found.bundle.read_bytes()

    assert bundle(1, 60) == bundle(2, 900, jobs=3, chunk_calls=64)


def test_an_oracle_that_remembers_cannot_steer_the_search(pack, tmp_path):
    remembering = write_oracle(
        tmp_path,
        """
        seen = []
        def third(a):
            seen.append(a)
            return int(a / 3) if 700001 not in seen or a > 700000 else NotImplemented
        """,
    )
    assert stand_ins(diagnosed(tmp_path, pack, [("third", [700001])], remembering)) == [[2]]


def test_the_shape_is_used_only_if_allowed_and_is_chosen_by_content(pack, oracle, tmp_path):
    calls = [("by_mode", [4711, 573920184]), ("by_mode", [52, 573920184]), ("by_mode", [52, 3])]
    low = diagnosed(tmp_path, pack, calls, oracle, rules=PUBLIC_MODE, reveal="symptom")
    assert (symptoms(low), low.bundle) == ([("by_mode", "wrong-result", 2, None)], None)
    assert "--reveal shape" in low.symptoms[0].hint

    found = diagnosed(tmp_path, pack, calls, oracle, rules=PUBLIC_MODE, reveal="path")
    assert symptoms(found) == [("by_mode", "wrong-result", 2, "shape")]
    assert stand_ins(found) == [[10, 573920184]]
    others = [("by_mode", [77 + n, 573920184]) for n in range(9)]
    again = diagnosed(tmp_path, pack, others, oracle, rules=PUBLIC_MODE, chunk_calls=2, jobs=2)
    assert again.bundle.read_bytes() == found.bundle.read_bytes()


def test_the_path_is_used_only_if_allowed_and_keeps_only_what_the_rule_keeps(pack, oracle, tmp_path):
    generator = random.Random(3)
    found = diagnosed(tmp_path, pack, phones(generator, 5), oracle, rules=KEPT_ENDING, reveal="path")
    assert symptoms(found) == [("by_ending", "wrong-result", 5, "path")]
    ((phone,),) = stand_ins(found)
    assert phone.endswith("573920184") and not found.symptoms[0].equals_real_call

    # A longer phone has a later shape, so it changes nothing.
    others = [("by_ending", ["111" + "0" * 20 + "573920184"]), *phones(generator, 40)]
    again = diagnosed(tmp_path, pack, others, oracle, rules=KEPT_ENDING, reveal="path", chunk_calls=7)
    assert again.bundle.read_bytes() == found.bundle.read_bytes()


def test_a_path_that_gives_the_secret_away_is_withheld(pack, oracle, tmp_path):
    found = diagnosed(tmp_path, pack, [("by_mode", [4711, 573920184])], oracle, reveal="path")
    (symptom,) = found.symptoms
    assert (symptom.level, symptom.reached, found.bundle) == (None, "path", None)
    assert "release check withheld" in symptom.remarks[0] and 'rule = "public"' in symptom.hint


def test_a_wrong_result_on_few_inputs_of_a_path_is_withheld(pack, tmp_path):
    """The path and the rule leave many phones, but the oracle objects to only two."""
    picky = write_oracle(
        tmp_path, "def by_ending(phone): return 0 if phone[:-9] in ('a', 'c') else NotImplemented"
    )
    calls = [("by_ending", ["a573920184"])]
    (symptom,) = diagnosed(tmp_path, pack, calls, picky, rules=KEPT_ENDING, reveal="path").symptoms
    assert symptom.level is None and "would give the call away" in symptom.remarks[0]


@pytest.mark.parametrize(
    ("table", "wanted", "remarks"),
    [
        ("min = 500, max = 900", [500], 0),
        ("min = 0, max = 1", [2], 1),
        ('rule = "range", low = 30, high = 40', [32], 0),
        ('rule = "constant", value = 8', [8], 0),
        ('rule = "constant", value = 9, fallback = ["hide"]', [2], 0),
        ('rule = "bucket", size = 100', [2], 0),
    ],
)
def test_domains_come_first_and_masks_hold(pack, oracle, tmp_path, table, wanted, remarks):
    found = diagnosed(tmp_path, pack, [("third", [701])], oracle, rules=f'[columns]\n"t.a" = {{ {table} }}')
    assert (stand_ins(found), len(found.symptoms[0].remarks)) == ([wanted], remarks)


def test_a_mask_in_the_way_is_named_and_its_hint_works(pack, tmp_path):
    rules = '[columns."t.name"]\nrule = "partial"\nmask_first = 3\n'
    assert stand_ins(diagnosed(tmp_path, pack, [("last", ["Hello!"])], rules=rules)) == [["XXX!"]]
    found = diagnosed(tmp_path, pack, [("initial", ["Quentin"])], rules=rules, reveal="symptom")
    assert found.bundle is None and "t.name is in the way" in found.symptoms[0].hint
    assert 'fallback = ["hide"]' in found.symptoms[0].hint
    found = diagnosed(tmp_path, pack, [("initial", ["Quentin"])], rules=rules + 'fallback = ["hide"]')
    assert stand_ins(found) == [["Q"]]


def test_a_stand_in_that_equals_a_real_call_is_told_or_refused(pack, oracle, tmp_path):
    calls = [("third", [4]), ("third", [701]), ("third", [2])]
    assert not diagnosed(tmp_path, pack, calls[:2], oracle, strict=True).symptoms[0].equals_real_call
    assert diagnosed(tmp_path, pack, calls, oracle, chunk_calls=1).symptoms[0].equals_real_call
    bundles = set(tmp_path.glob("*.bundle"))
    with pytest.raises(EqualsRealCall) as refusal:
        diagnosed(tmp_path, pack, calls, oracle, strict=True)
    assert (refusal.value.status, refusal.value.diagnosis.symptoms[0].stand_ins) == (3, [])
    assert set(tmp_path.glob("*.bundle")) == bundles


def test_a_status_is_a_failure_only_if_it_is_counted_or_an_oracle_disagrees(pack, tmp_path):
    calls = [("checked_add", [2**31 - 5, 77]), ("checked_add", [1, 2]), ("ratio", [1, 20])]
    only_add = {"selection": Selection(operators=["checked_*"])}
    assert symptoms(diagnosed(tmp_path, pack, calls, **only_add)) == []
    found = diagnosed(tmp_path, pack, calls, outcomes=["error"], **only_add)
    assert symptoms(found) == [("checked_add", "overflow", 1, "symptom")]
    saturating = write_oracle(tmp_path, "def checked_add(a, b): return max(min(a + b, 2**31 - 1), -(2**31))")
    found = diagnosed(tmp_path, pack, calls, saturating, outcomes=["overflow"], **only_add)
    assert symptoms(found) == [("checked_add", "wrong-status", 1, "symptom")]
    assert next(api.show(found.bundle)).expected in (2**31 - 1, -(2**31))
