"""Paths that call for each part of the solver."""

import pytest

from opreplay import api
from opreplay_replay.anonymized import AnonymizedLog
from support.anonymizing import anonymized
from support.cli import opreplay
from support.native import call

SOURCE = r"""
#include <signal.h>
void swab(const void *, void *, long);
#include <stdio.h>
op_status mixed(uint32_t a, uint32_t b, bool *out) { *out = a * 2654435761u + (b ^ 0x5bd1e995) == 77; return OP_OK; }
op_status product(double a, double b, bool *out) { *out = isinf(a * b) && !isinf(a) && !isinf(b); return OP_OK; }
op_status power(double a, bool *out) { *out = pow(a, 1.5) > 1e6; return OP_OK; }
op_status exact_power(double a, bool *out) { *out = pow(a, 1.5) == pow(1234.5678, 1.5); return OP_OK; }
op_status parsed(op_text t, bool *out) { char s[9] = {0}; memcpy(s, t.data, 4); *out = atof(s) > 5000; return OP_OK; }
op_status lengths(op_text t, int32_t *out) {
    for (uint32_t i = 0; i < t.len; i++) if ((t.data[i] & 0xC0) != 0x80) ++*out;
    return OP_OK;
}
op_status has_wide(op_text t, bool *out) {
    for (uint32_t i = 0; i < t.len; i++) *out |= (t.data[i] & 0xC0) == 0x80;
    return OP_OK;
}
op_status binary(op_text t, bool *out) { *out = t.data[0] == 0xFF && t.data[1] < 9; return OP_OK; }
op_status sized(uint32_t n, int32_t *out) { free(malloc(n)); return OP_OK; }
op_status near(int64_t a, bool *out) { *out = llabs(a) >= 5000000000 && llabs(a) < 5000000100; return OP_OK; }
op_status season(op_date d, int32_t days, bool *out) { *out = d >= 9000 && d <= 9000 + days; return OP_OK; }
op_status few(int32_t a, bool *out) { *out = a >= 0 && a < 3; return OP_OK; }
op_status same(op_text a, op_text b, bool *out) { *out = a.len == b.len && !memcmp(a.data, b.data, a.len); return OP_OK; }
op_status cubed(uint32_t a, bool *out) { *out = (a * a * a) >> 3 == 0x1234567 && a % 2; return OP_OK; }
op_status starts(op_text a, op_text b, bool *out) { *out = a.len >= b.len && !memcmp(a.data, b.data, b.len); return OP_OK; }
op_status overread(op_text t, op_text_buf *out) { swab(t.data, out->data, out->len = 96); return OP_OK; }
static const struct { const char *name; int rate; } taxes[32] = {{"none", 0}, {"low", 7}};
op_status rate(uint32_t a, int32_t *out) { *out = taxes[a % 32].rate; return OP_OK; }
op_status before(op_text a, op_text b, bool *out) { *out = memcmp(a.data, b.data, 12) < 0; return OP_OK; }
op_status killer(int32_t a, bool *out) { if (a > 100) raise(SIGKILL); return OP_OK; }
op_status segfault(int32_t a, int32_t *out) { if (a > 100) swab((char *)8, out, 4); return OP_OK; }
op_status scale(int32_t a, int32_t *out) { *out = a / 16; return OP_OK; }
"""
REFERENCE = "op_status scale(int32_t a, int32_t *out) { *out = a >> 4; return OP_OK; }"


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


def stand_in(tmp_path, pack, op, args, rules="", **options):
    result = anonymized(tmp_path, pack, [(op, args)], rules, **options)
    assert result.reasons == {}
    assert call(pack, op, *result.args[0]).path == call(pack, op, *args).path
    return result.args[0], result.report.operators[0]


def withheld(tmp_path, pack, op, args, rules="", **options):
    result = anonymized(tmp_path, pack, [(op, args)], rules, **options)
    assert result.args == {}
    return next(each for row in result.report.arguments for each in row.withheld if each.is_cause)


@pytest.mark.slow
def test_z3_takes_what_the_search_leaves(tmp_path, pack):
    _, row = stand_in(tmp_path, pack, "mixed", [123456, ((77 - 123456 * 2654435761) % 2**32) ^ 0x5BD1E995])
    assert row.solved_by == {"SMT": 1}


def test_a_float_overflow_is_solved_without_search(tmp_path, pack):
    assert stand_in(tmp_path, pack, "product", [1e200, 3e150], search=False)[1].solved_by == {"SMT": 1}


def test_a_function_with_no_model_is_left_to_the_search(tmp_path, pack):
    assert stand_in(tmp_path, pack, "power", [123456.7])[1].solved_by == {"search": 1}
    assert stand_in(tmp_path, pack, "parsed", ["7215"])[0][0].isdigit()
    for op, value, options in (("power", 123456.7, {"search": False}), ("exact_power", 1234.5678, {})):
        why = withheld(tmp_path, pack, op, [value], **options)
        assert (why.reason, "pow" in why.detail) == ("no-model", True)


@pytest.mark.parametrize("search", [True, False])
def test_texts_are_readable_wherever_the_path_allows(tmp_path, pack, search):
    (text,), _ = stand_in(tmp_path, pack, "lengths", ["Zoë 北京 🙂!"], search=search)
    assert text.isprintable()
    assert [len(c.encode()) for c in text] == [len(c.encode()) for c in "Zoë 北京 🙂!"]
    (raw,), _ = stand_in(tmp_path, pack, "binary", [{"hex": "ff03616263"}], search=search)
    assert bytes.fromhex(raw["hex"])[2:].isalpha()


def test_a_character_is_completed_where_no_branch_asks_for_it(tmp_path, pack):
    (text,), _ = stand_in(tmp_path, pack, "has_wide", ["café au lait"])
    assert text.isprintable()


def test_a_size_that_an_engine_needs_counts_as_revealed(tmp_path, pack):
    why = withheld(tmp_path, pack, "sized", [4321])
    assert (why.reason, why.site) == ("too-few-candidates", f"ops.c:{pack.operator('sized').line}")


def test_a_sign_does_not_widen_a_span(tmp_path, pack):
    assert withheld(tmp_path, pack, "near", [5000000042]).reason == "span-too-narrow"


def test_dates_must_span_thirty_days(tmp_path, pack):
    rules = '[columns."t.days"]\nrule = "public"'
    assert withheld(tmp_path, pack, "season", [9005, 29], rules).reason == "span-too-narrow"
    stand_in(tmp_path, pack, "season", [9005, 30], rules)


@pytest.mark.slow
def test_smt_proves_that_there_are_too_few_candidates(tmp_path, pack):
    root = pow(0x1234567 * 8 + 3, pow(3, -1, 2**30), 2**32)
    why = withheld(tmp_path, pack, "cubed", [root])
    assert (why.reason, why.detail) == (
        "too-few-candidates",
        "the path leaves 4 of the 10 candidates that are needed",
    )


def test_only_an_allowed_value_passes_a_narrow_path(tmp_path, pack):
    calls = [("few", [value]) for value in (0, 1, 2, 50)]
    assert list(anonymized(tmp_path, pack, calls).args) == [3]
    result = anonymized(tmp_path, pack, calls, '[defaults]\nallow = ["boundary"]')
    assert {at: args for at, args in result.args.items() if at < 3} == {0: [0], 1: [1]}


def test_equality_with_a_public_value_is_withheld_and_counted(tmp_path, pack):
    calls = [("same", ["Boston", "Boston"]), ("same", ["Denver", "Boston"])]
    result = anonymized(tmp_path, pack, calls, '[columns."t.b"]\nrule = "public"')
    assert (list(result.args), result.report.arguments[0].equal_to_public) == ([1], 1)


@pytest.mark.slow
def test_texts_of_a_mebibyte(tmp_path, pack):
    (a, b), _ = stand_in(tmp_path, pack, "same", ["s" * 2**20] * 2)
    assert a == b != "s" * 2**20


@pytest.mark.parametrize("search", [True, False])
def test_disagreement_with_a_reference_is_kept_though_no_branch_shows_it(tmp_path, pack, pack_of, search):
    reference, calls = pack_of(REFERENCE), [("scale", [-35]), ("scale", [-32]), ("few", [9])]
    result = anonymized(tmp_path, pack, calls, reference=reference, search=search)
    differs = [
        call(pack, "scale", *result.args[at]).result != call(reference, "scale", *result.args[at]).result
        for at in (0, 1)
    ]
    assert (differs, len(result.args)) == ([True, False], 3)


def test_an_assertion_in_an_accepted_pack_becomes_the_outcome(tmp_path, pack, pack_of):
    rebuilt = pack_of(
        "op_status scale(int32_t a, int32_t *out) { *out = a / 16; OP_ASSERT(*out * 16 <= a); return OP_OK; }"
    )
    result = anonymized(
        tmp_path, pack, [("scale", [-35]), ("few", [9])], traced_with=rebuilt, accept_pack=True
    )
    assert call(rebuilt, "scale", *result.args[0]).outcome == "assertion-failed"
    assert result.reasons == {"not-reproduced": 1}


@pytest.mark.slow
def test_an_operator_that_kills_its_process_costs_only_its_own_call(tmp_path, pack):
    result = anonymized(tmp_path, pack, [("few", [9]), ("killer", [500]), ("killer", [5]), ("few", [-9])])
    assert (list(result.args), result.reasons) == ([0, 2, 3], {"not-reproduced": 1})


def test_a_crash_inside_libc_is_reproduced(tmp_path, pack):
    result = anonymized(tmp_path, pack, [("segfault", [500])])
    assert result.args[0][0] > 100


@pytest.mark.parametrize(("text", "start"), [("山田太郎", "山田太"), ("abc山田", "abc")])
def test_pinned_characters_count_whatever_their_size(tmp_path, pack, text, start):
    rules = '[columns."t.b"]\nrule = "public"\n[defaults]\nmax_pinned = 0.3'
    assert withheld(tmp_path, pack, "starts", [text, start], rules).reason == "too-many-pinned"


def test_most_of_a_name_is_not_released_for_having_long_characters(tmp_path, pack):
    why = withheld(tmp_path, pack, "starts", ["山田太郎", "山田太"], '[columns."t.b"]\nrule = "public"')
    assert why.detail == "9 of 12 hidden bytes are pinned"


def test_an_index_is_not_pinned_for_a_pointer_that_is_not_read(tmp_path, pack):
    result = anonymized(tmp_path, pack, [("rate", [1]), ("rate", [2])], search=False)
    assert result.args[0] == result.args[1]


def test_a_result_that_may_hold_the_tracers_memory_is_left_out(tmp_path, pack):
    result = anonymized(tmp_path, pack, [("overread", ["ab"]), ("lengths", ["a diagnosis " * 8])])
    assert [each.entry.recorded.result for each in AnonymizedLog(result.path)] == [None, 96]
    assert api.run(result.path, ops=pack.folder).unlike_recorded == 0


def test_a_wrong_result_that_is_left_out_still_counts_as_failing(tmp_path, pack_of):
    source = "op_status f(op_text t, int32_t *out) { char s[5] = {0}; memcpy(s, t.data, 4); *out = a64l(s) + 1; return 0; }"
    buggy, fixed = pack_of(source), pack_of(source.replace("+ 1", ""))
    log = anonymized(tmp_path, buggy, [("f", ["1234"])], reference=fixed).path
    assert (
        "ok, but the reference gives another result" in opreplay("show", log, "--failing", "--calls").stdout
    )
    replayed = opreplay("run", log, "--ops", fixed.folder, "--reference", fixed.folder, status=1)
    assert "[fixed]" in replayed.stdout


def test_the_search_finds_a_text_that_sorts_below_digits(tmp_path, pack):
    calls = [("before", ["453957876362" + "1" * n, "1 Main Street"]) for n in range(30)]
    result = anonymized(tmp_path, pack, calls, '[columns."t.a"]\nrule = "format"')
    assert (len(result.args), result.report.totals.solver_queries) == (30, 0)
