"""Functions with variable arguments compute what C says, natively and in the engines."""

import pytest

from opreplay_engines.paths import Paths
from support.agreement import assert_computed, assert_exact
from support.modelled import samples_for
from support.native import call

SOURCE = r"""
#include <stdarg.h>
typedef struct { int32_t small; int64_t large; } pair;
typedef struct { int64_t items[5]; } many;
typedef struct { int32_t count; double weight; } mixed;

static int64_t add_all(int n, va_list list) {
    int64_t total = 0;
    while (n-- > 0) total = total * 3 + va_arg(list, int);
    return total;
}
static int64_t sum(int n, ...) {
    va_list list;
    va_start(list, n);
    int64_t total = add_all(n, list);
    va_end(list);
    return total;
}
static int64_t twice(int n, ...) {
    va_list list, again;
    va_start(list, n);
    int first = va_arg(list, int);
    va_copy(again, list);
    int64_t total = add_all(n - 1, list) * 1000 + add_all(n - 1, again) + first;
    va_end(again);
    va_end(list);
    return total;
}
static int64_t nested(int depth, ...) {
    va_list list;
    va_start(list, depth);
    int64_t own = va_arg(list, int64_t);
    return depth == 0 ? own : nested(depth - 1, own + 1) + own;
}
static int64_t each_kind(int unused, ...) {
    va_list list;
    va_start(list, unused);
    int64_t total = va_arg(list, int);
    total += (int64_t)(va_arg(list, __int128) >> 64);
    total += va_arg(list, const char *)[1];
    total += va_arg(list, pair).large;
    total += va_arg(list, op_decimal).scale;
    total += va_arg(list, many).items[4];
    total += (int64_t)(va_arg(list, __int128) >> 64);
    return total;
}
static double with_floats(int unused, ...) {
    va_list list;
    va_start(list, unused);
    double total = va_arg(list, double);
    mixed both = va_arg(list, mixed);
    return total + both.count * both.weight + (double)va_arg(list, long double);
}
static int byte_of(int at, ...) {
    va_list list;
    va_start(list, at);
    return va_arg(list, const char *)[at];
}

op_status summed(uint8_t n, int32_t a, int64_t *out) { *out = sum(n, a, 2, 3, 4, 5, 6, 7, a); return OP_OK; }
op_status none(uint8_t n, int64_t *out) { *out = sum(n); return OP_OK; }
op_status copied(int16_t a, int16_t b, int64_t *out) { *out = twice(3, 7, a, b); return OP_OK; }
op_status pointed(bool which, int16_t a, int64_t *out) {
    int64_t (*function)(int, ...) = which ? sum : twice;
    *out = function(2, a, 5);
    return OP_OK;
}
op_status recursive(int32_t a, int64_t *out) { *out = nested(2, (int64_t)a); return OP_OK; }
op_status kinds(int32_t a, int64_t *out) {
    __int128 wide = (__int128)a * ((__int128)1 << 64);
    *out = each_kind(0, (char)1, wide, "ab", (pair){1, a}, (op_decimal){1, 20}, (many){{[4] = 300}}, wide);
    return OP_OK;
}
op_status floats(float a, double *out) { *out = with_floats(0, a, (mixed){3, 0.5}, 8.0L); return OP_OK; }
op_status reached(int32_t at, int32_t *out) { char text[3] = "xy"; *out = byte_of(at, text); return OP_OK; }
"""
FOLLOWED = ["summed", "none", "copied", "pointed", "recursive", "kinds", "reached"]


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.mark.parametrize("library", ["operators.so", "debug.so"])
@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("summed", (2, -1), -1),
        ("summed", (8, 0), 2 * 729 + 3 * 243 + 4 * 81 + 5 * 27 + 6 * 9 + 7 * 3),
        ("none", (0,), 0),
        ("copied", (1, 2), 5012),
        ("pointed", (True, 4), 17),
        ("pointed", (False, 4), 5009),
        ("recursive", (10,), 33),
        ("kinds", (-7,), 1 + ord("b") + 20 + 300 - 21),
        ("floats", (0.25,), 9.75),
        ("reached", (1,), ord("y")),
    ],
)
def test_arguments_arrive(pack, library, name, arguments, result):
    assert call(pack, name, *arguments, library=library).result == result


@pytest.mark.parametrize(
    ("name", "arguments", "read"),
    [("summed", (9, 0), "total * 3"), ("none", (1,), "total * 3"), ("reached", (3,), "const char *)[at]")],
)
def test_reading_too_far_faults_at_the_read(pack, name, arguments, read):
    called = call(pack, name, *arguments)
    assert called.outcome == "out-of-bounds-read"
    assert read in SOURCE.splitlines()[called.line - 1]


def test_va_arg_is_no_branch(pack):
    assert not [site for site in pack.sites if site.function == "each_kind" and site.kind == "branch"]


def test_the_embedded_engine_follows(pack):
    with Paths(pack) as paths:
        for name in FOLLOWED:
            samples = samples_for(pack.operator(name), 30)
            assert_exact(paths, name, samples)
            assert_computed(paths, name, samples)


@pytest.mark.klee
@pytest.mark.slow
def test_klee_follows(pack, klee):
    with Paths(pack, klee) as paths:
        for name in FOLLOWED:
            assert_exact(paths, name, samples_for(pack.operator(name), 12), "klee")
