"""KLEE's constraints agree with compiled code too."""

import pytest

from opreplay_engines.paths import Paths
from support.agreement import assert_exact
from support.modelled import INTEGER_CASES, MEMORY_CASES, samples_for

pytestmark = [pytest.mark.klee, pytest.mark.slow]


@pytest.fixture(scope="module")
def paths(modelled_pack, klee):
    with Paths(modelled_pack, klee) as opened:
        yield opened


@pytest.mark.parametrize("name", INTEGER_CASES | MEMORY_CASES)
def test_formula_agrees_with_compiled_code(paths, name):
    # KLEE does not know this intrinsic.
    engine = "embedded" if name == "bitreverse16_" else "klee"
    assert_exact(paths, name, samples_for(paths.pack.operator(name), 24), engine)
