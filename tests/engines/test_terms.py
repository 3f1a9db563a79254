"""Z3 is the judge of the simplifier, of evaluation, and of reading and writing SMT-LIB."""

import operator as python
from random import Random

import pytest
import z3

from opreplay_engines.paths import Paths
from opreplay_runtime.errors import BadInput

WIDTHS = (8, 8, 16, 32)
VARIABLES = [z3.BitVec(f"v{number}", width) for number, width in enumerate(WIDTHS)]
BINARY = [python.add, python.sub, python.mul, python.and_, python.or_, python.xor] * 3
BINARY += [python.truediv, python.mod, z3.UDiv, z3.URem, z3.SRem, python.lshift, python.rshift, z3.LShR]
COMPARISONS = [python.eq, python.eq, python.ne, python.lt, python.le, python.gt, z3.ULT, z3.ULE, z3.UGT]
COMPARISONS += [lambda a, b: z3.BVMulNoOverflow(a, b, False)]


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of("op_status f(uint8_t a, int8_t b, int16_t c, int32_t d, bool *r) { return OP_OK; }")


@pytest.fixture
def paths(pack):
    with Paths(pack) as opened:
        opened.follow(pack.operator("f"), [bytes(width // 8) for width in WIDTHS])
        yield opened


def number(random, width):
    top = 1 << random.choice([width - 1, min(width - 1, 7), min(width - 1, 8)])
    choices = [0, 0, 1, -1, top, top - 1, -top, 8, random.randint(-130, 260), random.getrandbits(width)]
    return random.choice(choices) % (1 << width)


def resized(random, term, width):
    if term.size() > width:
        low = random.choice([0, 0, random.randint(0, term.size() - width)])
        return z3.Extract(low + width - 1, low, term)
    return random.choice([z3.ZeroExt, z3.SignExt])(width - term.size(), term)


def vector(random, width, depth, made):
    """Terms are often used again, as they are in real code, since many rules look for that."""
    kind = random.random()
    if kind < 0.25:
        return z3.BitVecVal(number(random, width), width)
    if depth == 0 or kind < 0.4:
        return resized(random, random.choice(random.choice([VARIABLES, made[-3:]])), width)

    def inner(bits=width):
        return vector(random, bits, depth - 1, made)

    if kind < 0.7:
        term = random.choice(BINARY)(inner(), inner())
    elif kind < 0.82:
        term = z3.If(condition(random, depth - 1, made), inner(), inner())
    elif kind < 0.92:
        term = resized(random, inner(random.choice([1, 8, 16, 32, 64])), width)
    elif kind < 0.96 and width > 1:
        term = z3.Concat(inner(width - width // 2), inner(width // 2))
    else:
        term = random.choice([python.neg, python.invert])(inner())
    made.append(term)
    return term


def condition(random, depth, made):
    if depth > 0 and random.random() < 0.15:
        parts = [condition(random, depth - 1, made) for _ in range(2)]
        return random.choice([z3.And, z3.Or, z3.Xor, z3.Implies])(*parts)
    width = random.choice([1, 8, 8, 16, 32, 32, 64, 128])
    return random.choice(COMPARISONS)(vector(random, width, depth, made), vector(random, width, depth, made))


def holds(formula, values):
    model = z3.Model()
    for variable, value in zip(VARIABLES, values, strict=True):
        model.update_value(variable, z3.BitVecVal(value, variable.size()))
    return z3.is_true(model.eval(formula))


def assert_round_trip(paths, formula, random):
    paths.replace_formula(f"(assert {formula.sexpr()})")
    written = z3.And(z3.parse_smt2_string(paths.formula().smtlib))
    for _ in range(8):
        values = [number(random, width) for width in WIDTHS]
        arguments = [
            value.to_bytes(width // 8, "little") for value, width in zip(values, WIDTHS, strict=True)
        ]
        expected = holds(formula, values)
        assert paths.evaluate(arguments)[0] == expected, (formula.sexpr(), values)
        assert holds(written, values) == expected, (formula.sexpr(), values)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_random_formulas_keep_their_meaning(paths, seed):
    random = Random(seed)
    for _ in range(700):
        assert_round_trip(paths, condition(random, random.randint(1, 4), list(VARIABLES)), random)


def test_floats_are_read(paths):
    x = z3.fpBVToFP(VARIABLES[3], z3.Float32())
    y = z3.fpSignedToFP(z3.RNE(), VARIABLES[2], z3.Float32())
    wide = z3.fpFPToFP(z3.RNE(), x, z3.Float64())
    formulas = [x < y, x >= -y, x + y == y, z3.fpAbs(x) * 2.5 > 1, z3.fpEQ(x / y, x - y), wide <= -0.0]
    formulas += [z3.fpIsNaN(z3.fpSqrt(z3.RNE(), y)), z3.fpIsInf(x), z3.fpIsZero(x), z3.fpIsNegative(x)]
    formulas += [z3.fpToSBV(z3.RTP(), y / 3, z3.BitVecSort(16)) > 0, x != z3.fpNaN(z3.Float32())]
    for formula in formulas:
        paths.replace_formula(f"(assert {formula.sexpr()})")
        for value in (0, 1, 0x3F800000, 0x7F800000, 0x80000000, 0xC0000000, 0xFFFFFFFF):
            for small in (0, 1, 0xFFFE):
                arguments = [b"\0", b"\0", small.to_bytes(2, "little"), value.to_bytes(4, "little")]
                assert paths.evaluate(arguments)[0] == holds(formula, [0, 0, small, value]), formula


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("(assert (= v0 v3))", "use of = that cannot be expressed"),
        ("(assert (> v0 1))", "unknown function or name"),
        ("(assert (= v0 other))", "unknown function or name other"),
        ("(assert v0)", "not a condition"),
        ("(assert (bvult v0))", "use of bvult"),
        ("(assert (= ((_ extract 9 0) v0) v0))", "use of extract"),
        ("(assert (= ((_ zero_extend 200) v0) v0))", "use of zero_extend"),
        ("(assert (fp.isNaN v0))", "use of fp.isNaN"),
        ("(assert (let (()) true))", "too short"),
        ("(declare-fun v0 () (_ BitVec 9))", "wrong width"),
        ("(assert true", "not closed"),
        pytest.param("(" * 20_000, "nest too deeply", id="deep"),
    ],
)
def test_what_cannot_be_expressed_is_refused(paths, script, complaint):
    with pytest.raises(BadInput, match=complaint):
        paths.replace_formula(script)
