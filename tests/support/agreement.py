"""Holds an engine's formulas against compiled code."""

import bitwuzla
import z3

from opreplay_runtime.types import Type
from opreplay_runtime.values import decode, encode
from support.native import call


def encoded(operator, values):
    return [encode(argument.type, value) for argument, value in zip(operator.arguments, values, strict=True)]


def _shape(operator, arguments):
    """What an engine takes as given: the lengths of texts and the scales of decimals."""
    types = [argument.type for argument in operator.arguments]
    return [
        each[16] if type_ is Type.DECIMAL else len(each) for type_, each in zip(types, arguments, strict=True)
    ]


def _spelled(operator, result):
    return repr(decode(operator.result, result))


def assert_exact(paths, name, samples, engine="embedded"):
    """Each sample's constraints hold for just the samples that take its path, and give their results."""
    operator = paths.pack.operator(name)
    calls = [(values, encoded(operator, values), call(paths.pack, name, *values)) for values in samples]
    followed_paths = set()
    for values, arguments, native in calls:
        if (key := (native.path, *_shape(operator, arguments))) in followed_paths:
            continue
        followed_paths.add(key)
        followed = paths.follow(operator, arguments, with_result=True)
        assert (followed.engine, followed.problem) == (engine, ""), (name, values)
        for others, other_arguments, other in calls:
            if _shape(operator, other_arguments) != _shape(operator, arguments):
                continue
            holds, result = paths.evaluate(other_arguments)
            assert holds == (other.path == native.path), (name, values, others)
            if holds and followed.outcome.has_result:
                assert _spelled(operator, result) == repr(other.result), (name, values, others)


def assert_computed(paths, name, samples):
    """With every argument public, the engine computes what compiled code does."""
    operator = paths.pack.operator(name)
    for values in samples:
        arguments = encoded(operator, values)
        followed = paths.follow(operator, arguments, range(len(values)), with_result=True)
        assert followed.problem == "", (name, values)
        if followed.outcome.has_result:
            result = paths.evaluate(arguments)[1]
            assert _spelled(operator, result) == _spelled(operator, followed.result), (name, values)


def ask_z3(script):
    solver = z3.SimpleSolver()
    solver.from_string(script)
    return str(solver.check())


def ask_bitwuzla(script):
    parser = bitwuzla.Parser(bitwuzla.TermManager(), bitwuzla.Options())
    parser.parse(script, True, False)
    return str(parser.bitwuzla().check_sat())


def _result_parts(operator, result, count):
    if operator.result is Type.TEXT:
        return [len(result), *result.ljust(count - 1, b"\0")]
    if decode(operator.result, result) == "NaN":
        result = encode(operator.result, "NaN")
    return [int.from_bytes(result[:16], "little"), *result[16:]]


def assert_solvers_agree(paths, name, values):
    """Given these arguments, both solvers find that the constraints hold and that there is just one result."""
    operator = paths.pack.operator(name)
    arguments = encoded(operator, values)
    followed = paths.follow(operator, arguments, with_result=True)
    formula = paths.formula()
    script = formula.smtlib + "(assert true)"
    for each in formula.variables:
        if f"(declare-fun {each.name} " in script:
            value = int.from_bytes(arguments[each.argument][each.offset :][: each.width // 8], "little")
            script += f"(assert (= {each.name} (_ bv{value} {each.width})))\n"
    parts = _result_parts(operator, followed.result, len(formula.result)) if formula.result else []
    same = "".join(
        f"(= {name} (_ bv{part} {width}))" for (name, width), part in zip(formula.result, parts, strict=True)
    )
    for ask in (ask_z3, ask_bitwuzla):
        assert ask(script) == "sat", (ask.__name__, name, values)
        assert ask(f"{script}(assert (not (and true true {same})))") == "unsat", (ask.__name__, name, values)
