"""`corpus check --oblivious`. Each operator of SOURCE is one line, and its name starts with its verdict."""

import json
import re
from collections import defaultdict

import pytest

from opreplay.checks.inputs import generated_calls
from opreplay_engines.oblivious import prove_oblivious
from opreplay_engines.paths import Paths
from support.cli import ROOT, opreplay
from support.pages import run_page

SOURCE = """\
static const uint8_t table[256] = {1, 2, 3}; static int32_t scratch[4], *somewhere = scratch;
static op_status positive(int32_t a) { if (a <= 0) return OP_INVALID_ARGUMENT; return OP_OK; }
static int32_t depth(uint32_t n) { return n ? 1 + depth(n - 1) : 0; }
static int32_t negated(int32_t a) { return -a; } static int32_t apply(int32_t (*f)(int32_t), int32_t a) { return f(a); }
typedef uint8_t bytes __attribute__((vector_size(256))); static const bytes box = {9, 8, 7};
__attribute__((noreturn)) static void fail(int code, ...) { op_raise(code); }
op_status oblivious_two_raises(int32_t a, int32_t *r) { if (a > 9) op_raise(OP_OVERFLOW); if (a < 0) op_raise(OP_UNDERFLOW); return OP_OK; }
op_status oblivious_only_raises(int32_t a, int32_t *r) { op_raise(OP_OVERFLOW); }
op_status oblivious_vector(op_text t, uint8_t a, int32_t *r) { bytes v = box + a; *r = v[t.len & 255]; return OP_OK; }
op_status depends_raise_twice(int32_t a, int32_t *r) { if (a > 9) op_raise(OP_OVERFLOW); if (a < 0) op_raise(OP_OVERFLOW); return OP_OK; }
op_status depends_raise_or_return(int32_t a, int32_t *r) { if (a > 9) op_raise(OP_OVERFLOW); if (a < 0) return OP_OVERFLOW; return OP_OK; }
op_status depends_raise_in_loop(op_text a, int32_t *r) { for (uint32_t i = 0; i < a.len; i++) if (a.data[i] == '@') op_raise(OP_OVERFLOW); return OP_OK; }
op_status depends_sqlstate_in_loop(op_text a, int32_t *r) { for (uint32_t i = 0; i < a.len; i++) if (a.data[i]) op_raise(op_status_of_sqlstate("22023")); return OP_OK; }
op_status depends_before_raise(uint8_t a, int32_t *r) { if (a > 9) { *r = table[a]; op_raise(OP_OVERFLOW); } return OP_OK; }
op_status depends_vector_read(uint8_t a, int32_t *r) { *r = box[a]; return OP_OK; }
op_status depends_vector_write(uint8_t a, int32_t *r) { bytes v = box; v[a] = 1; *r = v[0]; return OP_OK; }
op_status unknown_hidden_raise(int32_t a, int32_t *r) { if (a > 9) fail(OP_OVERFLOW); if (a < 0) fail(OP_OVERFLOW); return OP_OK; }
op_status unknown_function(op_text a, double *r) { *r = j0(a.len); return OP_OK; }
op_status oblivious_sum(op_text a, int32_t *r) { for (uint32_t i = 0; i < a.len; i++) *r += a.data[i]; return OP_OK; }
op_status oblivious_error(int32_t a, int32_t b, int32_t *r) { if (b == 0) return OP_DIVISION_BY_ZERO; *r = a / b; return OP_OK; }
op_status oblivious_passed_on(int32_t a, int32_t *r) { op_status s = positive(a); if (s != OP_OK) return s; *r = a; return OP_OK; }
op_status oblivious_chosen_status(int32_t a, int32_t *r) { op_status s = a ? OP_OK : OP_OVERFLOW; if (s) return s; *r = 1; return OP_OK; }
op_status oblivious_raised(int32_t a, int32_t *r) { if (a < 0) op_raise(op_status_of_sqlstate("22023")); return OP_OK; }
op_status oblivious_order(int32_t a, int32_t b, op_order *r) { if (a < b) *r = OP_LESS; else if (a > b) *r = OP_GREATER; return OP_OK; }
op_status oblivious_truth(int32_t a, bool *r) { bool big = a > 9; if (big) scratch[0]++; *r = big; return OP_OK; }
op_status oblivious_scale(op_decimal a, int32_t *r) { if (a.scale > 2) *r = table[a.scale]; return OP_OK; }
op_status oblivious_overwritten(int32_t a, int32_t *r) { scratch[1] = a; scratch[1] = 2; if (scratch[1]) *r = 1; return OP_OK; }
op_status oblivious_pointer_call(int32_t a, int32_t *r) { *r = apply(negated, a); return OP_OK; }
op_status oblivious_assertion(int32_t a, int32_t *r) { OP_ASSERT(a > 0); *r = abs(a) + toupper(a); return OP_OK; }
op_status oblivious_public_sine(op_text a, double *r) { *r = sin(a.len); return OP_OK; }
op_status depends_branch(int32_t a, int32_t *r) { if (a < 0) *r = 1; return OP_OK; }
op_status depends_rare(int64_t a, int32_t *r) { if (a * 77u == 0x123456789) *r = 1; return OP_OK; }
op_status depends_long(op_text a, int32_t *r) { if (a.len > 99999 && a.data[99999]) *r = 1; return OP_OK; }
op_status depends_late_round(int32_t a, int32_t *r) { int32_t x = 0; for (int i = 0; i < 99; i++) { if (x) ++*r; if (i == 50) x = a; } return OP_OK; }
op_status depends_two_ways(int32_t a, int32_t *r) { if (a < 0) return OP_OVERFLOW; if (a > 9) return OP_OVERFLOW; return OP_OK; }
op_status depends_and(int32_t a, int32_t b, bool *r) { *r = a > 0 && b > 0; return OP_OK; }
op_status depends_early_exit(op_text a, bool *r) { for (uint32_t i = 0; i < a.len; i++) if (!a.data[i]) return OP_OK; *r = true; return OP_OK; }
op_status depends_unwritten(op_text a, int32_t b, bool *r) { bool x; if (a.len) x = true; if (b) *r = x; else *r = false; return OP_OK; }
op_status depends_switch(uint8_t a, int32_t *r) { switch (a) { case 1: *r = 4; break; case 2: *r = 9; } return OP_OK; }
op_status depends_table(uint8_t a, int32_t *r) { *r = table[a]; return OP_OK; }
op_status depends_store(uint8_t a, int32_t *r) { scratch[a & 3] = 1; return OP_OK; }
op_status depends_in_integer(uint8_t a, int32_t *r) { *r = *(uint8_t *)((uintptr_t)table + a); return OP_OK; }
op_status depends_heap(int32_t a, int32_t *r) { int32_t *p = malloc(8); memcpy(p + 1, &a, 4); if (p[1]) *r = 1; free(p); return OP_OK; }
op_status depends_one_byte(int32_t a, int32_t *r) { scratch[0] = a; *(char *)scratch = 0; if (scratch[0]) *r = 1; return OP_OK; }
op_status depends_either(op_text t, int32_t a, int32_t *r) { scratch[0] = a; int32_t x, *p = t.len ? &x : scratch; *p = 0; if (scratch[0]) *r = 1; return OP_OK; }
op_status depends_size(uint8_t a, int32_t *r) { free(malloc(a)); return OP_OK; }
op_status depends_array(uint8_t a, int32_t *r) { char room[a + 1]; room[0] = 1; *r = room[0]; return OP_OK; }
op_status depends_memcmp(op_text a, bool *r) { *r = memcmp(a.data, "ab", 2) == 0; return OP_OK; }
op_status depends_coefficient(op_decimal a, int32_t *r) { if (a.coefficient) *r = 1; return OP_OK; }
op_status unknown_sine(double a, double *r) { *r = sin(a); return OP_OK; }
op_status unknown_recursion(uint32_t a, int32_t *r) { *r = depth(a); return OP_OK; }
op_status unknown_pointer(int32_t a, int32_t *r) { *somewhere = a; if (scratch[0]) *r = 1; return OP_OK; }
op_status unknown_cell(op_text t, int32_t a, int32_t *r) { scratch[0] = 0; scratch[t.len & 3] = a; if (scratch[0]) *r = 1; return OP_OK; }
op_status unknown_always_faults(int32_t a, int32_t *r) { abort(); }
"""
LINES = {
    found[1]: at
    for at, text in enumerate(SOURCE.splitlines(), 1)
    if (found := re.match(r"op_status (\w+)", text))
}


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.fixture(scope="module")
def proofs(pack):
    done = opreplay("corpus", "check", "--oblivious", "--ops", pack.folder, "--json", status=1)
    return {proof["operator"]: proof for proof in map(json.loads, done.stdout.splitlines())}


@pytest.mark.parametrize("name", LINES)
def test_the_verdict_and_its_line(proofs, name):
    verdict = name.partition("_")[0]
    assert proofs[name]["verdict"] == verdict, proofs[name]
    places = {(each["file"], each["line"]) for each in proofs[name]["obstacles"]}
    assert places == (set() if verdict == "oblivious" else {("ops.c", LINES[name])})


EXTENSION = """\
#include "postgres.h"
#include "fmgr.h"
PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(lowest_bit);
Datum lowest_bit(PG_FUNCTION_ARGS) {
    int32 a = PG_GETARG_INT32(0);
    for (int i = 0; i < 31; i++) if ((a >> i) & 1) ereport(ERROR, errmsg("a bit is set"));
    PG_RETURN_INT32(0);
}
"""


def test_the_round_of_an_ereport_depends_on_a_secret(tmp_path):
    (tmp_path / "bits.c").write_text(EXTENSION)
    (tmp_path / "bits.sql").write_text(
        "CREATE FUNCTION lowest_bit(int4) RETURNS int4 AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT;"
    )
    opreplay("build", tmp_path / "bits.c", "--sql", tmp_path / "bits.sql", "-o", tmp_path / "pack")
    done = opreplay("corpus", "check", "--oblivious", "--ops", tmp_path / "pack", status=1)
    assert "lowest_bit: depends" in done.stdout
    assert "bits.c:7: this branch depends on a secret" in done.stdout


def test_only_a_proof_passes(pack):
    check = ("corpus", "check", "--oblivious", "--ops", pack.folder, "--op")
    assert opreplay(*check, "oblivious_sum").stdout == "oblivious_sum: oblivious\n"
    done = opreplay(*check, "unknown_sine", status=1)
    assert "a secret reaches sin" in done.stdout and "0 dependent on a secret, 1 unknown" in done.stderr
    assert "runs no call" in opreplay(*check, "oblivious_sum", "--engines", status=2).stderr


@pytest.fixture(scope="module")
def shipped(shipped_pack):
    return {
        each.operator: each.verdict
        for each in prove_oblivious(shipped_pack, list(shipped_pack.operators.values()))
    }


@pytest.mark.slow
def test_the_manual_lists_the_shipped_operators_truly(shipped):
    manual = (ROOT / "docs/checking.md").read_text()
    rows = re.findall(r"^\| (depends|unknown) \| (.*?) \|", manual, re.MULTILINE)
    listed = {name: verdict for verdict, names in rows for name in re.findall(r"\w+", names)}
    assert listed == {name: verdict for name, verdict in shipped.items() if verdict != "oblivious"}
    assert f"Of the {len(shipped)} shipped operators, {len(shipped) - len(listed)} are oblivious" in manual


@pytest.mark.slow
def test_real_calls_bear_the_proofs_out(shipped_pack, shipped):
    """Calls of one shape and one outcome must take the same decisions."""
    compared = 0
    with Paths(shipped_pack) as paths:
        for operator in (
            each for each in shipped_pack.operators.values() if shipped[each.name] == "oblivious"
        ):
            taken = defaultdict(list)
            for arguments in generated_calls(operator, 15):
                outcome = paths.follow(operator, arguments).outcome
                shape = tuple(
                    value[-1] if each.type.is_decimal else len(value)
                    for each, value in zip(operator.arguments, arguments, strict=True)
                )
                taken[shape, outcome].append(paths.tallies())
            for first, *others in taken.values():
                assert all(other == first for other in others), operator.name
                compared += len(others)
    assert compared > 1000


def test_the_commands_on_the_page_work(tmp_path):
    run_page("docs/checking.md", tmp_path)
