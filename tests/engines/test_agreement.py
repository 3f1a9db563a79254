"""Every modelled instruction, intrinsic and library function agrees with compiled code."""

from random import Random

import pytest

from support.agreement import assert_computed, assert_exact, assert_solvers_agree
from support.modelled import CASES, samples_for
from support.samples import sample_arguments

TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan")
WITHOUT_FORMULA = (
    "pow",
    "cbrt",
    "exp",
    "ln",
    "log10",
    "atan2",
    *TRIGONOMETRY,
    *(f"{each}h" for each in TRIGONOMETRY),
)


@pytest.mark.parametrize("name", CASES)
def test_formula_agrees_with_compiled_code(modelled, name):
    samples = samples_for(modelled.pack.operator(name), 80)
    assert_exact(modelled, name, samples)
    assert_computed(modelled, name, samples[:40])


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_z3_and_bitwuzla_agree_with_compiled_code(modelled, name):
    for values in samples_for(modelled.pack.operator(name), 5):
        assert_solvers_agree(modelled, name, values)


@pytest.mark.slow
def test_every_shipped_operator_is_followed_exactly(shipped):
    for name, operator in shipped.pack.operators.items():
        random = Random(name)
        samples = [sample_arguments(random, operator) for _ in range(3 if name == "decimal_pow" else 30)]
        if name in ("text_lpad", "text_rpad", "text_repeat"):
            samples = [each for each in samples if each[1] < 100]  # a huge result is left to the search
        assert_computed(shipped, name, samples)
        if name.removeprefix("float8_") not in WITHOUT_FORMULA:
            assert_exact(shipped, name, samples)
