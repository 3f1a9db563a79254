"""What a call of the C library faults on, what it reveals, and what it leaves behind."""

import pytest

from opreplay_engines.paths import Paths
from opreplay_runtime.errors import BadInput
from support.agreement import assert_exact, encoded
from support.anonymizing import anonymized
from support.native import call

SOURCE = r"""
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>
int asprintf(char **, const char *, ...);
size_t strlcpy(char *, const char *, size_t), strlcat(char *, const char *, size_t);
#define TEXT(text) ((const char *)(text).data)
static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
op_status roomy(int32_t n, int32_t *out) { char b[4]; *out = snprintf(b, 100, "%d", n); return OP_OK; }
op_status one_over(int32_t n, int32_t *out) { char b[4]; *out = snprintf(b, 5, "%d", n); return OP_OK; }
op_status long_float(double x, int32_t *out) { char b[8]; *out = sprintf(b, "%.2f", x); return OP_OK; }
op_status print_open(op_text t, int32_t *out) { *out = snprintf(NULL, 0, "%.3s", TEXT(t)); return OP_OK; }
op_status print_format(op_text t, int32_t *out) { *out = snprintf(NULL, 0, TEXT(t), 12); return OP_OK; }
op_status print_freed(bool early, int32_t *out) { char *p = strdup("a"); if (early) free(p); *out = printf("%s", p); free(p); return OP_OK; }
op_status parse_open(op_text t, int32_t *out) { *out = atoi(TEXT(t)); return OP_OK; }
op_status parse_open_float(op_text t, double *out) { *out = atof(TEXT(t)); return OP_OK; }
op_status scan_word(op_text t, int32_t *out) { char b[4]; *out = sscanf(TEXT(t), "%s", b); return OP_OK; }
op_status scan_wide(op_text t, int32_t *out) { int n; *out = sscanf(TEXT(t), "%ld", (long *)&n); return OP_OK; }
op_status sort_past(int32_t n, int32_t *out) { int a[3] = {3, 1, 2}; qsort(a, n, 4, order); *out = a[0]; return OP_OK; }
op_status search_past(int32_t n, bool *out) { int a[3] = {1, 2, 3}; *out = bsearch(&n, a, n, 4, order); return OP_OK; }
op_status aligned(int32_t i, int32_t *out) { char *p; posix_memalign((void **)&p, 64, 3); *out = p[i] = 7; free(p); return OP_OK; }
op_status printed(int32_t i, int32_t *out) { char *p; asprintf(&p, "%d", 42); *out = p[i]; free(p); return OP_OK; }
op_status unfreed(bool keep, int32_t *out) { char *p; *out = asprintf(&p, "%d", 42); if (!keep) free(p); return OP_OK; }
op_status shrunk(int32_t n, bool *out) { char *p = malloc(1), *q = realloc(p, n); *out = q; free(q ? q : p); return OP_OK; }
op_status split_constant(op_text t, bool *out) { *out = strtok((char *)t.data, ","); return OP_OK; }
op_status wide_fill(int64_t n, int32_t *out) { wchar_t w[2] = {0}; *out = *wmemset(w, 7, n); return OP_OK; }
op_status wide_find(int32_t n, bool *out) { *out = wmemchr(L"a", 'b', n); return OP_OK; }
op_status quotient(int32_t n, int32_t *out) { *out = div(6, n).quot; return OP_OK; }
op_status bounded(int32_t n, int32_t *out) { char b[4]; *out = strlcpy(b, "ab", n) * 10 + strlcat(b, "cde", n) + b[2]; return OP_OK; }

op_status next_token(bool start, bool *out) { static char b[] = "a,b"; *out = strtok(start ? b : NULL, ","); return OP_OK; }
op_status point(bool b, int32_t *out) { *out = *localeconv()->decimal_point + *setlocale(LC_ALL, "") + !setlocale(LC_ALL, "de"); return OP_OK; }
op_status upward(bool quit, bool *out) { fesetround(FE_UPWARD); if (quit) abort(); *out = true; return OP_OK; }
op_status third(double x, double *out) { *out = x / 3; return OP_OK; }
op_status was_inexact(bool b, bool *out) { *out = fetestexcept(FE_INEXACT); return OP_OK; }
op_status chatty(int32_t n, int32_t *out) {
    *out = fprintf(stderr, "n is %d, %.1f\n", n, 0.5) + puts("two") + fwrite("three!", 1, 5, stdout) + putchar('.');
    return OP_OK;
}

op_status label(int64_t n, op_text_buf *out) {
    if (n < 1000) return OP_INVALID_ARGUMENT;
    out->len = sprintf((char *)out->data, "no. %ld of %d", n, (int)n);
    return OP_OK;
}
op_status label_float(int64_t n, double x, op_text_buf *out) {
    if (n < 1000) return OP_INVALID_ARGUMENT;
    out->len = snprintf((char *)out->data, out->cap, "%g and %.2f", x, x);
    return OP_OK;
}
op_status parse_unused(op_text t, int64_t *out) { char b[9] = {0}; memcpy(b, t.data, 8); *out = strtol(b, NULL, 10); return OP_OK; }
op_status parse_large(op_text t, bool *out) { char b[9] = {0}; memcpy(b, t.data, 8); *out = atoi(b) > 5000; return OP_OK; }
op_status parse_float(op_text t, int32_t n, bool *out) {
    char b[9] = {0};
    memcpy(b, t.data, 8);
    if (atof(b) > 2) *out = n == 7;
    return OP_OK;
}
"""

# operator, a harmless argument and its result, a failing argument and its outcome
FAULTS = [
    ("roomy", 999, 3, 1000, "out-of-bounds-write"),
    ("one_over", -99, 3, 123456, "out-of-bounds-write"),
    ("long_float", 9999.99, 7, 9999.999, "out-of-bounds-write"),
    ("print_open", "abc", 3, "ab", "out-of-bounds-read"),
    ("print_format", "%d\0", 2, "%d%d\0", "out-of-bounds-read"),
    ("print_format", "a\0", 1, "ab", "out-of-bounds-read"),
    ("print_freed", False, 1, True, "use-after-free"),
    ("parse_open", "12 ", 12, "123", "out-of-bounds-read"),
    ("parse_open_float", "1.5;", 1.5, "1.25", "out-of-bounds-read"),
    ("scan_word", " abc d\0", 1, "abcd e\0", "out-of-bounds-write"),
    ("scan_word", "a\0", 1, "a ", "out-of-bounds-read"),
    ("scan_wide", "x\0", 0, "1\0", "out-of-bounds-write"),
    ("sort_past", 3, 1, 4, "out-of-bounds-read"),
    ("search_past", 3, True, 4, "out-of-bounds-read"),
    ("aligned", 2, 7, 3, "out-of-bounds-write"),
    ("aligned", 0, 7, -1, "out-of-bounds-write"),
    ("printed", 2, 0, 3, "out-of-bounds-read"),
    ("unfreed", False, 2, True, "leak"),
    ("shrunk", 1, True, 0, "invalid-free"),
    ("split_constant", "ab\0", True, "a,\0", "out-of-bounds-write"),
    ("wide_fill", 2, 7, 3, "out-of-bounds-write"),
    ("wide_fill", 1, 7, 2**62, "out-of-bounds-write"),
    ("wide_find", 2, False, 3, "out-of-bounds-read"),
    ("quotient", 4, 1, 0, "integer-divide-by-zero"),
    ("bounded", 4, 25 + ord("c"), 5, "out-of-bounds-write"),
]
LIBRARIES = pytest.mark.parametrize("library", ["operators.so", "debug.so"])


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.fixture(scope="module")
def paths(pack):
    with Paths(pack) as opened:
        yield opened


def explain(paths, name, *values):
    operator = paths.pack.operator(name)
    return paths.explain(operator, encoded(operator, values))


@LIBRARIES
@pytest.mark.parametrize(("name", "harmless", "result", "failing", "outcome"), FAULTS)
def test_a_fault_is_found_at_the_line_of_the_call(pack, library, name, harmless, result, failing, outcome):
    passed, failed = (call(pack, name, value, library=library) for value in (harmless, failing))
    assert (passed.outcome, passed.result) == ("ok", result)
    assert (failed.outcome, failed.line) == (outcome, pack.operator(name).line)


@pytest.mark.parametrize(
    "case", [case for case in FAULTS if "float" not in case[0]], ids=lambda case: case[0]
)
def test_the_engine_tells_the_failing_call_from_the_harmless_one(paths, case):
    name, harmless, _, failing, _ = case
    assert_exact(paths, name, [[harmless], [failing]])


@LIBRARIES
def test_no_state_of_the_library_outlives_a_call(pack, library):
    def result(name, value):
        return call(pack, name, value, library=library).result

    assert result("next_token", True) is True
    assert call(pack, "next_token", False, library=library).outcome == "null-dereference"
    one, third = 1.0, 1 / 3
    for quits in (False, True):
        result("upward", quits)
        assert one / 3 == third
        assert result("third", one) == third
    assert result("was_inexact", True) is False


def test_the_locale_is_c(pack):
    assert call(pack, "point", True).result == ord(".") + ord("C") + 1


def test_only_the_library_for_gdb_prints(pack, capfd):
    expected = len("n is 12, 0.5\n") + len("two\n") + 5 + ord(".")
    assert call(pack, "chatty", 12).result == expected
    assert tuple(capfd.readouterr()) == ("", "")
    assert call(pack, "chatty", 12, library="debug.so").result == expected
    assert tuple(capfd.readouterr()) == ("", "n is 12, 0.5\ntwo\nthree.")


@pytest.mark.parametrize(
    ("name", "values", "count"),
    [
        ("label", [4242], 1),
        ("label_float", [4242, 2.5], 1),
        ("parse_unused", [" -123 ab"], 0),
        ("chatty", [5], 0),
    ],
)
def test_formatting_and_parsing_alone_add_no_constraint(paths, name, values, count):
    explanation = explain(paths, name, *values)
    assert (explanation.followed.problem, len(explanation.constraints)) == ("", count)


def test_the_number_of_digits_is_no_part_of_the_path(pack):
    assert call(pack, "label", 4242).path == call(pack, "label", 10**15).path


def test_a_float_costs_only_what_depends_on_it(paths):
    explanation = explain(paths, "parse_float", "2.500000", 7)
    assert explanation.followed.problem == "no model for atof"
    assert explanation.followed.site.line == paths.pack.operator("parse_float").line + 3
    assert [constraint.text for constraint in explanation.constraints] == ["n == 7"]


@pytest.mark.slow
def test_stand_ins_come_from_the_constraints_with_no_search(tmp_path, pack):
    calls = [("label", [4242]), ("label_float", [4242, 2.5]), ("parse_large", ["10004542"])]
    label, label_float, (text,) = anonymized(tmp_path, pack, calls, search=False).args.values()
    assert min(label[0], label_float[0]) >= 1000
    assert call(pack, "parse_large", text).result is True


def test_an_operators_own_function_does_not_replace_the_librarys(pack_of):
    pack = pack_of("""double strtod(const char *text, char **end) { return 7; }
        op_status f(op_text t, double *out) { *out = atof((const char *)t.data) + strtod("1", 0); return OP_OK; }""")
    assert call(pack, "f", "0.5\0").result == 7.5


def test_every_clock_is_refused(pack_of):
    with pytest.raises(BadInput) as refusal:
        pack_of("""#include <sys/times.h>
            op_status f(int64_t *out) { struct tms spent; *out = times(&spent); return OP_OK; }
            op_status g(int64_t *out) { *out = __builtin_readcyclecounter(); return OP_OK; }
            op_status h(int64_t *out) { *out = __builtin_ia32_rdtsc(); return OP_OK; }""")
    for line, name in enumerate(["times", "readcyclecounter", "rdtsc"], 2):
        assert f"ops.c:{line}: {name} would make a call depend on more than its arguments" in str(
            refusal.value
        )
