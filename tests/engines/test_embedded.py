"""The shape of the embedded engine's constraints, and what it does at its limits."""

import pytest

from opreplay_engines.paths import Paths
from support.agreement import assert_computed, encoded

SOURCE = r"""
op_status bracket(op_text a, bool *r) { *r = a.len > 3 && a.data[3] == '['; return OP_OK; }
op_status same(op_text a, op_text b, bool *r) { *r = memcmp(a.data, b.data, a.len) == 0; return OP_OK; }
op_status digit(op_text a, int32_t *r) { if (isdigit(a.data[0])) *r = a.data[0] - '0'; return OP_OK; }
op_status checked(op_text a, bool *r) {
    if ((a.data[0] == 0) | (a.data[1] == 0)) return OP_INVALID_ARGUMENT;
    *r = a.data[strnlen((const char *)a.data, 2)] == '[';
    return OP_OK;
}
op_status shifted(int32_t a, bool *r) { int64_t x = a; x += 5; x -= 2; *r = x >= 10; return OP_OK; }
op_status order(int16_t a, int16_t b, op_order *r) { *r = (a > b) - (a < b); return OP_OK; }
op_status recent(op_date day, bool *r) { *r = day >= 366; return OP_OK; }
op_status small(double x, bool *r) { *r = fabs(x) <= 0.25; return OP_OK; }
op_status power(double x, double y, double *r) {
    if (x > 0) *r = pow(x, y) + sinf(x) + ldexp(x, 3) + fmod(x, 3);
    return OP_OK;
}
op_status spin(op_text a, bool *r) { for (uint32_t i = 0; a.data[i] != 'x'; i ^= 1) {} return OP_OK; }
op_status count(int64_t n, bool *r) { for (int64_t i = 0; i < n; i++) {} return OP_OK; }
op_status halve(uint64_t n, bool *r) { while (n != 0) n = n * 3 + 2; return OP_OK; }
op_status deep(int32_t n, bool *r) { return n == 7 ? deep(n, r) : OP_OK; }
op_status crash(int32_t n, bool *r) { if (n > 7) abort(); return OP_OK; }
op_status extended(double x, double *r) { *r = (long double)x * x; return OP_OK; }
"""


@pytest.fixture(scope="module")
def paths(pack_of):
    with Paths(pack_of(SOURCE)) as opened:
        yield opened


def explain(paths, name, *values, public=()):
    operator = paths.pack.operator(name)
    return paths.explain(operator, encoded(operator, values), public)


def texts(explanation):
    assert explanation.followed.problem == ""
    return [constraint.text for constraint in explanation.constraints]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("bracket", ["555[1]"], ["a[3] == '['"]),
        ("bracket", ["5551"], ["a[3] != '['"]),
        ("same", ["ab", "ab"], ["a[0] == b[0]", "a[1] == b[1]"]),
        ("same", ["ab", "ac"], ["(a[0] != b[0]) || (a[1] != b[1])"]),
        ("digit", ["7"], ["a[0] >= '0'", "a[0] <= '9'"]),
        ("checked", ["ab["], ["a[0] != 0x00", "a[1] != 0x00", "a[2] == '['"]),
        ("shifted", [20], ["a >= 7"]),
        ("order", [1, 2], ["b >= a", "a < b"]),
        ("recent", ["1999-01-01"], ["day < date '2001-01-01'"]),
        ("small", [0.1], ["fabs(x) <= 0.25"]),
    ],
)
def test_constraints_are_as_simple_as_the_source(paths, name, values, expected):
    assert texts(explain(paths, name, *values)) == expected


def test_a_constraint_has_its_site_and_positions(paths):
    _, second = explain(paths, "same", "a\n", "a\n", public=[0]).constraints
    assert (second.text, second.positions, second.pins) == ("b[1] == 0x0A", ((1, 1),), True)
    assert second.site.function == "same"


def test_a_function_with_no_model_is_named_only_if_the_path_gives_it_a_secret(paths):
    power, extended = paths.pack.operator("power"), paths.pack.operator("extended")
    followed = paths.follow(power, encoded(power, [2.0, 3.0]), with_result=True)
    assert (followed.engine, followed.problem, followed.site.function) == ("", "no model for pow", "power")
    assert texts(explain(paths, "power", -2.0, 3.0)) == ["!(x > 0)"]
    assert_computed(paths, "power", [[2.5, 3.0], [1e300, 2.0]])
    assert "long double" in paths.follow(extended, encoded(extended, [2.0]), with_result=True).problem


@pytest.mark.parametrize(
    ("name", "value", "outcome", "expected"),
    [
        ("spin", "ab", "hang", ["a[0] != 'x'", "a[1] != 'x'"]),
        ("deep", 7, "stack-overflow", ["n == 7"]),
        ("crash", 8, "crash", ["n > 7"]),
    ],
)
def test_a_path_that_is_cut_off_gives_each_constraint_once(paths, name, value, outcome, expected):
    explanation = explain(paths, name, value)
    assert (explanation.followed.outcome.name, texts(explanation)) == (outcome, expected)


def test_a_counting_loop_keeps_its_tightest_bound(paths):
    explanation = explain(paths, "count", 50_000)
    assert texts(explanation)[-2:] == ["n > 49999", "n <= 50000"]
    assert len(explanation.constraints) < 5000


@pytest.mark.slow
def test_endless_constraints_are_given_up(paths):
    assert "too large" in explain(paths, "halve", 1).followed.problem
    assert texts(explain(paths, "bracket", "5551")) == ["a[3] != '['"]


def test_the_formula_does_not_depend_on_what_was_followed_before(shipped):
    calls = [("text_like", ["abc", "%c"]), ("decimal_add", ["1.5", "2.25"]), ("text_not_like", ["ab", "a_"])]

    def formulas(order):
        with Paths(shipped.pack) as paths:
            return {name: explain(paths, name, *values) and paths.formula() for name, values in order}

    assert formulas(calls) == formulas(reversed(calls))
