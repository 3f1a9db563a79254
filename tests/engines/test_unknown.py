"""A function with no model costs only the constraints that depend on it."""

import pytest

from opreplay_engines.paths import Paths
from support.agreement import encoded
from support.anonymizing import anonymized
from support.native import call

SOURCE = """
op_status branch(int32_t zone, double x, int32_t *out) {
    if (zone > 3)
        if (sin(x) > 0.5)
            if (x < 1) *out = 1;
    return OP_OK;
}
op_status both(int32_t zone, float x, bool *out) { *out = (zone == 7) & (cosf(x) > 0); return OP_OK; }
op_status unused(double x, bool *out) { double y = tan(x); *out = x > 2; return OP_OK; }
op_status remainder_of(double x, bool *out) { *out = fmod(x, 3) > 1; return OP_OK; }
op_status extended(double x, int32_t n, bool *out) { if (n > 2) *out = (long double)x * x > 2; return OP_OK; }
op_status written(double x, int32_t n, bool *out) {
    struct { int32_t kept, quotient; } pair = {n, 0};
    remquo(x, 2, &pair.quotient);
    if (pair.quotient > 1) *out = pair.kept > 5;
    return OP_OK;
}
op_status only_read(op_text a, bool *out) {
    char copy[8] = {a.data[0]};
    if (strtod(copy, NULL) > 5) *out = copy[0] == '7';
    return OP_OK;
}
#include <errno.h>
op_status range(double x, int32_t n, bool *out) {
    errno = 0;
    if (errno == 0 && n > 1 && tgamma(x) > 0 && errno == ERANGE) *out = n < 9;
    return OP_OK;
}
op_status index_by(double x, int32_t n, int32_t *out) {
    static const int32_t table[] = {5, 6, 7};
    if (table[(int)(sin(x) + 1)] > 5 && n == 4) *out = 1;
    return OP_OK;
}
op_status needle(op_text a, double x, bool *out) {
    if (sin(x) > 0.5) *out = memcmp(a.data, "ID#7:", 5) == 0;
    return OP_OK;
}
"""


@pytest.fixture(scope="module")
def paths(pack_of):
    with Paths(pack_of(SOURCE)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("name", "values", "function", "line", "kept"),
    [
        ("branch", [4, 0.9], "sin", 4, ["zone > 3", "x < 1"]),
        ("both", [7, 0.1], "cosf", 8, ["zone == 7"]),
        ("remainder_of", [5.0], "fmod", 10, []),
        ("extended", [2.0, 3], "long double", 11, ["n > 2"]),
        ("written", [9.0, 6], "remquo", 14, ["n > 5"]),
        ("only_read", ["7"], "strtod", 20, ["a[0] == '7'"]),
        ("range", [500.0, 2], "tgamma", 26, ["n > 1", "n < 9"]),
        ("index_by", [1.0, 4], "sin", 31, ["n == 4"]),
    ],
)
def test_the_other_constraints_are_kept_and_the_call_is_named(paths, name, values, function, line, kept):
    explanation = explain(paths, name, values)
    assert (explanation.followed.problem, explanation.followed.site.line) == (
        f"no model for {function}",
        line,
    )
    assert [constraint.text for constraint in explanation.constraints] == kept


def test_a_result_that_nothing_depends_on_costs_nothing(paths):
    explanation = explain(paths, "unused", [3.0])
    assert (explanation.followed.engine, explanation.followed.problem) == ("embedded", "")
    assert [constraint.text for constraint in explanation.constraints] == ["x > 2"]


def test_the_search_goes_by_the_constraints_that_were_kept(tmp_path, paths):
    secret = ["ID#7:Margaret Fairweather, Leeds", 1.25]
    (stand_in,) = anonymized(tmp_path, paths.pack, [("needle", secret)]).args.values()
    assert call(paths.pack, "needle", *stand_in).result is True
    assert stand_in[0] != secret[0]


def explain(paths, name, values):
    operator = paths.pack.operator(name)
    return paths.explain(operator, encoded(operator, values))
