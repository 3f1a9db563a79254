import json
import os

import pytest

from opreplay.checks.engines import assigned, difference
from opreplay_engines.paths import Paths
from opreplay_runtime.pack import MANIFEST
from opreplay_solver.smt import Impossible, solve
from support.cli import ROOT, opreplay

SOURCE = """\
static int32_t calls;
op_status counted(int32_t a, int32_t *r) { *r = ++calls; return OP_OK; }
op_status parsed(op_text a, int32_t *r) { char x[2] = {a.len, 0}; *r = a64l(x); return OP_OK; }
op_status angle(double x, bool *r) { *r = sin(x) > 0; return OP_OK; }
op_status pairs(op_text a, int64_t *r) {
    for (uint32_t i = 0; i < a.len; i++)
        for (uint32_t j = 0; j < a.len; j++) *r += a.data[i] < a.data[j];
    return OP_OK;
}
op_status secret(op_text a, int64_t pin, int32_t *r) {
    if (pin == 987654321) *r = 1;
    if (a.len > 1 && memcmp(a.data, "OK", 2) == 0) *r = 2;
    if (pin % 1000003 == 4242) *r = 3;
    return OP_OK;
}
op_status sum(int32_t a, int32_t b, int32_t *r) { *r = a + b; return OP_OK; }
op_status stuck(uint8_t a, bool *r) { while (a > 127) {} return OP_OK; }
op_status below(int32_t a, int32_t b, bool *r) { *r = a < b; return OP_OK; }
op_status above(int32_t b, int32_t a, bool *r) { *r = !(a <= b); return OP_OK; }
op_status wrong(int32_t a, int32_t b, bool *r) { *r = (a < b) | ((a == 77) & (b == 5)); return OP_OK; }
"""


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


def findings(pack, *options, status=None):
    done = opreplay("corpus", "check", "--ops", pack.folder, "--json", *options, status=status)
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.slow
def test_each_kind_of_trouble_is_found_at_its_line(pack):
    found = findings(pack, status=1)
    assert [(each["level"], each["kind"], each["line"]) for each in found] == [
        ("error", "global-state", 1),
        ("error", "endless-path", 17),
        ("warning", "long-path", 6),
        ("warning", "no-model", 3),
        ("warning", "no-model", 4),
        ("warning", "fault", 16),
        ("warning", "pins-input", 11),
        ("warning", "pins-input", 12),
        ("warning", "uncovered", 13),
    ]
    assert "a64l" in found[3]["message"] and "sin" in found[4]["message"]
    assert "micro-operator" in found[2]["message"]


def test_warnings_fail_only_under_strict(pack_of):
    pack = pack_of("op_status sum(int32_t a, int32_t b, int32_t *r) { *r = a + b; return OP_OK; }")
    done = opreplay("corpus", "check", "--ops", pack.folder)
    assert done.stdout == "ops.c:1: warning: a call ends in signed-integer-overflow [fault]\n"
    assert len(findings(pack, "--strict", status=1)) == 1
    assert findings(pack, "--strict", "--samples=0", status=0) == []


def test_given_calls_alone_cover_branches_and_are_never_quoted(pack, tmp_path):
    (tmp_path / "calls.jsonl").write_text(
        '{"op": "secret", "args": ["", 4242]}\n{"op": "secret", "args": ["", 5551234]}\n'
    )
    found = findings(pack, "--op=secret", "--calls", tmp_path / "calls.jsonl")
    assert {each["line"] for each in found if each["kind"] == "uncovered"} == {11, 12}
    assert "5551234" not in json.dumps(found)


def test_a_case_covers_branches():
    case = ROOT / "operator-corpus/bugs/prefix-intersect-upper-bound"
    done = opreplay("corpus", "check", case / "buggy.c", "--cases", case, "--samples=0")
    assert "no call takes the other way" in done.stdout and "no call reaches" not in done.stdout


def test_formulas_are_proved_equivalent_or_told_apart(pack):
    arguments = [(1).to_bytes(4, "little"), (2).to_bytes(4, "little")]
    with Paths(pack) as paths:
        below, above, wrong = (
            paths.follow(pack.operator(name), arguments) and paths.formula()
            for name in ("below", "above", "wrong")
        )
    assert isinstance(solve(difference(below, above)), Impossible)
    witness = assigned(arguments, below, solve(difference(below, wrong)).values)
    assert [int.from_bytes(each, "little") for each in witness] == [77, 5]


def test_a_hang_before_any_decision_is_found(pack_of):
    # The signal that the guard gets each second, sent at once.
    pack = pack_of("int raise(int); op_status wait(bool *r) {" + "raise(14);" * 9 + "return OP_OK; }")
    # Here `raise` stands for a harmless function that stalls, so it must not keep the calls from being run.
    (pack.folder / MANIFEST).write_text(json.dumps({**pack.manifest, "outside": []}))
    assert "endless-path" in [each["kind"] for each in findings(pack, status=1)]


def test_a_pack_is_not_taken_for_a_source(pack):
    assert "give it with --ops" in opreplay("corpus", "check", pack.folder, status=2).stderr


@pytest.mark.parametrize(
    ("options", "klee", "complaint"),
    [
        (["--op=bellow"], "", 'did you mean "below"'),
        (["extra.c"], "", "either sources or --ops"),
        (["--engines"], "/nowhere/klee", "https://klee-se.org/getting-started/"),
        (["--engines"], "/bin/true", "does not say that it is KLEE"),
    ],
)
def test_bad_input_is_explained(pack, options, klee, complaint):
    environment = {**os.environ, "OPREPLAY_KLEE": klee}
    assert (
        complaint
        in opreplay("corpus", "check", "--ops", pack.folder, *options, status=2, env=environment).stderr
    )
