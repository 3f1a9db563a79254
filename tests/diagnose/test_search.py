"""What the search finds, and how simple it makes it."""

import pytest

from opreplay.diagnose.model import Example
from support.diagnosing import diagnosed, stand_ins, symptoms, verdicts, write_oracle

pytestmark = pytest.mark.slow

OPERATORS = """
op_status needle(uint32_t a, uint32_t b, uint32_t *out) {
    *out = a ^ b;
    if (b > 1000)
        if (a * 2654435761u == 0x12345678) *out += 1;
    return OP_OK;
}
op_status no_branch(uint32_t a, uint32_t *out) { *out = a + (a * 2654435761u == 0x12345678); return OP_OK; }
op_status after_sine(uint32_t a, double x, double *out) {
    OP_ASSERT((a * 2654435761u ^ a >> 15) != 0xCAFEF00D + 1);
    *out = sin(x);
    return OP_OK;
}
op_status keyword(op_text a, int32_t *out) {
    if (a.len > 12 && memcmp(a.data + 2, "OVERDRAWN", 9) == 0) *out = 100 / (a.data[0] - a.data[1]);
    return OP_OK;
}
op_status three_ways(int32_t a, int32_t *out) {
    if (a < -50) *out = 1; else if (a > 5000) *out = 2; else if (a == 7) *out = 3; else if (a == 300) *out = 4;
    return OP_OK;
}
op_status count_up(int64_t n, int64_t *out) { for (int64_t i = 0; i < n; i++) *out ^= i; return OP_OK; }
op_status forever(int32_t a, int32_t *out) { while (a == 77) *out ^= 1; return OP_OK; }
op_status short_wait(uint32_t a, int32_t *out) {
    for (uint32_t i = 0; i < (a < 3000000 ? a : 3000000); i++) *out ^= 1;
    return OP_OK;
}
static uint32_t depth(const uint8_t *at, uint32_t left) { return left && *at == '(' ? depth(at + 1, left - 1) + 1 : 0; }
op_status nesting(op_text a, uint32_t *out) { *out = depth(a.data, a.len); return OP_OK; }
op_status nothing(int32_t *out) { OP_ASSERT(*out); return OP_OK; }
"""
NEEDLE = 0x12345678 * pow(2654435761, -1, 2**32) % 2**32


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(OPERATORS)


def test_the_solver_finds_a_needle_that_mutation_misses(pack, tmp_path, monkeypatch):
    from opreplay_runtime.messages.smt_pb2 import SmtAnswer
    from opreplay_solver.smt_process import SmtProcess

    oracle = write_oracle(tmp_path, "def needle(a, b): return a ^ b")
    calls = [("needle", [NEEDLE, 987654]), ("needle", [NEEDLE, 5])]
    assert stand_ins(diagnosed(tmp_path, pack, calls, oracle)) == [[NEEDLE, 1001]]

    monkeypatch.setattr(SmtProcess, "answer", lambda *_: SmtAnswer(gave_up=SmtAnswer.GaveUp()))
    assert symptoms(diagnosed(tmp_path, pack, calls, oracle)) == [("needle", "wrong-result", 1, None)]


def test_a_needle_needs_no_branch_of_its_own(pack, tmp_path):
    oracle = write_oracle(tmp_path, "def no_branch(a): return a")
    assert stand_ins(diagnosed(tmp_path, pack, [("no_branch", [NEEDLE])], oracle)) == [[NEEDLE]]


def test_a_word_from_the_code_is_tried(pack, tmp_path):
    found = diagnosed(tmp_path, pack, [("keyword", ["77OVERDRAWN by 1,200"])])
    assert stand_ins(found) == [["aaOVERDRAWNaa"]]


def test_three_stand_ins_are_on_different_paths_and_the_simplest_is_first(pack, tmp_path):
    oracle = write_oracle(tmp_path, "def three_ways(a): return 0")
    assert stand_ins(diagnosed(tmp_path, pack, [("three_ways", [81234])], oracle)) == [[7], [300], [5001]]


@pytest.mark.parametrize(
    ("op", "real", "is_right", "remarks"),
    [
        ("count_up", 2**40, lambda n: n > 2**34, 0),
        ("forever", 77, lambda n: n == 77, 0),
        ("short_wait", 2**31, lambda n: n > 2**21, 1),
    ],
)
def test_a_hang_lasts_or_the_owner_is_told(pack, tmp_path, op, real, is_right, remarks):
    found = diagnosed(tmp_path, pack, [(op, [real])])
    ((n,),) = stand_ins(found)
    assert is_right(n)
    assert len(found.symptoms[0].remarks) == remarks


def test_a_stack_overflow_is_reproduced(pack, tmp_path):
    found = diagnosed(tmp_path, pack, [("nesting", ["(" * 100_000])])
    assert [each.outcome for each in found.symptoms] == ["stack-overflow"]
    assert set(stand_ins(found)[0][0]) == {"("}


def test_an_operator_may_have_no_arguments(pack, tmp_path):
    assert stand_ins(diagnosed(tmp_path, pack, [("nothing", [])])) == [[]]


@pytest.mark.klee
def test_klee_can_follow_the_paths_of_a_search(pack, tmp_path):
    oracle = write_oracle(tmp_path, "def needle(a, b): return a ^ b")
    found = diagnosed(tmp_path, pack, [("needle", [NEEDLE, 987654])], oracle, engine="klee")
    assert stand_ins(found) == [[NEEDLE, 1001]]


def test_a_plainly_wrong_result_is_preferred_to_a_last_digit(pack_of, tmp_path):
    tenth = pack_of("op_status tenth(double x, double *out) { *out = x > 5000 ? 0 : x * 0.1; return OP_OK; }")
    oracle = write_oracle(tmp_path, "def tenth(x): return x / 10")
    assert stand_ins(diagnosed(tmp_path, tenth, [("tenth", [7777.5])], oracle)) == [[5001]]
    lenient = write_oracle(tmp_path, "def tenth(x): return x / 10 if 1 < x < 5000 else NotImplemented")
    assert stand_ins(diagnosed(tmp_path, tenth, [("tenth", [4002.0])], lenient, effort=1 / 16)) == [[3]]


def test_a_leak_hides_no_wrong_result_or_status(pack_of, tmp_path):
    leaky = pack_of("""op_status half(int32_t a, int32_t *out) {
        char *lost = malloc(1);
        *out = a / 2 + (a > 100);
        return a < 0 ? OP_OVERFLOW : OP_OK;
    }""")
    oracle = write_oracle(tmp_path, "def half(a): return int(a / 2)")
    found = diagnosed(tmp_path, leaky, [("half", [a]) for a in (8, 9, 7777, -40)], oracle)
    by_name = {each.outcome: each for each in found.symptoms}
    assert {name: each.calls for name, each in by_name.items()} == {
        "leak": 2,
        "wrong-result": 1,
        "wrong-status": 1,
    }
    assert by_name["wrong-result"].stand_ins == [Example([101], 51, 50)]
    assert by_name["wrong-status"].stand_ins == [Example([-1], {"status": "overflow"}, 0)]
    assert (found.failing, found.unjudged) == (4, {})
    assert set(verdicts(found.bundle)) == {"as-recorded"}
