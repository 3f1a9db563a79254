"""The models of the C library give what glibc gives, and the engines follow them exactly."""

import os

import pytest

from opreplay_engines.paths import Paths
from support.agreement import assert_computed, assert_exact, assert_solvers_agree, encoded
from support.library_cases import CASES, EXACT, SOURCE, samples_for
from support.native import call
from support.plain import PlainBuild

SAMPLES = int(os.environ.get("OPREPLAY_LIBRARY_SAMPLES", "1000"))


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.fixture(scope="module")
def plain(pack, tmp_path_factory):
    return PlainBuild(pack, tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def paths(pack):
    with Paths(pack) as opened:
        yield opened


@pytest.fixture(scope="module")
def klee_paths(pack, klee):
    with Paths(pack, klee) as opened:
        yield opened


def test_every_call_goes_to_a_model(pack):
    assert {each["name"] for each in pack.manifest["externals"]} == {"__errno_location"}


@pytest.mark.parametrize("name", CASES)
def test_a_model_gives_what_glibc_gives(pack, plain, name):
    for values in samples_for(name, SAMPLES):
        called = call(pack, name, *values)
        assert (called.outcome, called.result) == ("ok", plain.call(name, *values)), values


@pytest.mark.parametrize("name", CASES)
def test_both_libraries_take_one_path(pack, name):
    for values in samples_for(name, 100):
        assert call(pack, name, *values) == call(pack, name, *values, library="debug.so"), values


@pytest.mark.parametrize("name", EXACT)
def test_the_formula_agrees_with_compiled_code(paths, name):
    samples = samples_for(name, 40)
    assert_exact(paths, name, samples)
    assert_computed(paths, name, samples)


@pytest.mark.parametrize("name", [name for name in CASES if name not in EXACT])
def test_what_is_kept_beside_a_float_holds_for_the_call(paths, name):
    operator = paths.pack.operator(name)
    for values in samples_for(name, 20):
        problem = paths.follow(operator, encoded(operator, values)).problem
        assert problem == "" or problem.startswith("no model for "), values
        assert paths.evaluate(encoded(operator, values))[0], values


@pytest.mark.slow
@pytest.mark.parametrize("name", EXACT)
def test_z3_and_bitwuzla_agree_with_compiled_code(paths, name):
    assert_solvers_agree(paths, name, samples_for(name, 1)[0])


@pytest.mark.klee
@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["print_integer", "parse_strtol", "scan_date", "sort_pairs", "allocate_aligned"]
)
def test_klee_agrees_with_compiled_code(klee_paths, name):
    assert_exact(klee_paths, name, samples_for(name, 4), "klee")
