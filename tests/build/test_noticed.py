"""An overlapping copy and a use of uninitialized memory are seen by every part, and stop no call."""

import pytest

from opreplay_engines.paths import Paths
from support.agreement import assert_exact, encoded
from support.anonymizing import anonymized
from support.debugger import debug
from support.diagnosing import diagnosed, stand_ins, symptoms, verdicts
from support.native import call
from support.noticed import CASES, CORRECT, FAULT_OF, SOURCE

OTHERS = r"""op_status needle(uint32_t a, int32_t *out) {
    int t[2];
    t[0] = 7;
    *out = t[(a + 7654321 >> 1 ^ 0x1234567) - 1 >> 31];
    return OP_OK;
}
op_status first(int32_t a, int32_t *out) {
    int x;
    if (x) *out = 1;
    if (x) *out = 2;
    if (a == 1) return OP_OVERFLOW;
    if (a == 2) op_raise(OP_OVERFLOW);
    if (a == 3) malloc(1);
    *out = 12 / (a - 4);
    return OP_OK;
}
op_status failing(int32_t a, int32_t *out) { int x; *out = x; return OP_OVERFLOW; }
op_status decimal(int32_t a, op_decimal *out) { op_decimal d; d.coefficient = 7; if (a) d.scale = 1; *out = d; return OP_OK; }
op_status count(op_text t, int32_t *out) {
    int *seen = malloc(256 * sizeof *seen);
    for (int i = 0; i < 256; i++) seen[i] = 0;
    for (uint32_t i = 0; i < t.len; i++) seen[t.data[i]]++;
    *out = seen['a'];
    free(seen);
    return OP_OK;
}
static int deep(int n) { char b[40000]; b[n] = 1; return n ? deep(n - 1) + b[n] : 0; }
op_status recurse(int32_t n, int32_t *out) { *out = deep(n); return OP_OK; }
#include <stdio.h>
op_status shorten(int32_t a, op_text_buf *out) {
    char *text = strcpy((char *)out->data, "abc");
    sscanf(text, "%*c%s", text);
    out->len = strlen(text);
    return OP_OK;
}
"""
LIBRARIES = pytest.mark.parametrize("library", ["operators.so", "debug.so"])


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(OTHERS + SOURCE)


@LIBRARIES
@pytest.mark.parametrize("name", FAULT_OF)
def test_the_fault_is_seen_at_its_line_and_only_when_it_happens(pack, name, library):
    failed, passed = (call(pack, name, a, library=library) for a in (0, 1))
    assert (failed.outcome, failed.line) == (FAULT_OF[name], pack.operator(name).line)
    assert failed.result is not None
    assert (passed.outcome, passed.result) == ("ok", CASES[name][2])


@LIBRARIES
@pytest.mark.parametrize("name", CORRECT)
def test_correct_code_has_no_fault(pack, name, library):
    called = call(pack, name, 0, library=library)
    assert (called.outcome, called.result) == ("ok", CORRECT[name][2])


def test_the_first_use_counts_unless_the_call_has_another_fault(pack):
    called = [call(pack, "first", a) for a in range(5)]
    assert [(each.outcome, each.line, each.result) for each in called] == [
        ("uninitialized-memory", 9, -3),
        ("uninitialized-memory", 9, None),
        ("uninitialized-memory", 9, None),
        ("leak", 13, -12),
        ("integer-divide-by-zero", 14, None),
    ]


def test_a_word_that_is_scanned_onto_its_own_text_is_the_one_that_glibc_gives(pack):
    called = call(pack, "shorten", 0)
    assert (called.outcome, called.result) == ("overlapping-copy", "bc")


def test_only_the_value_of_a_result_that_is_returned_must_be_set(pack):
    assert call(pack, "failing", 0).outcome == "overflow"
    assert [call(pack, "decimal", a).outcome for a in (1, 0)] == ["ok", "uninitialized-memory"]


@LIBRARIES
def test_the_check_takes_nothing_of_the_stack_limit(pack, library):
    assert call(pack, "recurse", 100, library=library).result == 100
    assert call(pack, "recurse", 110, library=library).outcome == "stack-overflow"


def test_a_pack_may_rely_on_zeroed_memory(pack, pack_of):
    zeroed = pack_of("OP_ZEROED_MEMORY;\n" + SOURCE)
    for name, fault in FAULT_OF.items():
        relying, checked = call(zeroed, name, 0), call(pack, name, 0)
        assert relying.outcome == ("ok" if fault == "uninitialized-memory" else fault), name
        assert (relying.result, relying.path[:2]) == (checked.result, checked.path[:2]), name


@pytest.mark.parametrize(
    "engine", ["embedded", pytest.param("klee", marks=[pytest.mark.klee, pytest.mark.slow])]
)
def test_a_path_says_whether_the_fault_happened(pack, engine, request):
    with Paths(pack, request.getfixturevalue("klee") if engine == "klee" else None) as paths:
        for name in FAULT_OF:
            served = "embedded" if name == "floating" else engine
            assert_exact(paths, name, [[a] for a in range(-2, 4)], served)


def test_memory_that_is_all_set_adds_no_constraint(pack):
    operator = pack.operator("count")
    with Paths(pack) as paths:
        explained = paths.explain(operator, encoded(operator, ["abca"]), ())
    assert explained.followed.problem == ""
    assert [each.text for each in explained.constraints if each.site.kind == "result"] == []


@pytest.mark.slow
def test_diagnose_finds_the_one_value_and_gdb_stops_at_the_use(pack, tmp_path):
    secret = 0x1234567 * 2 - 7654321
    found = diagnosed(
        tmp_path, pack, [("needle", [5]), ("needle", [secret]), ("first", [9]), ("memcpy_", [8])]
    )
    assert symptoms(found) == [
        ("first", "uninitialized-memory", 1, "symptom"),
        ("memcpy_", "overlapping-copy", 1, "symptom"),
        ("needle", "uninitialized-memory", 1, "symptom"),
    ]
    assert verdicts(found.bundle) == {"as-recorded": len(stand_ins(found))}
    _, stopped = debug(found.bundle, ["continue"])
    assert "uninitialized-memory at ops.c:9" in stopped and " in first (" in stopped


@pytest.mark.slow
def test_a_stand_in_has_the_fault_only_if_its_call_had(pack, tmp_path):
    calls = [(name, [a]) for name in ("element", "length", "memcpy_") for a in (5000, 5001)]
    result = anonymized(tmp_path, pack, calls)
    assert [result.args[at][0] % 2 for at in range(6)] == [0, 1] * 3
