"""Bugs that the corpus does not have, of the same kinds, from the owner's log to the DBA's bundle."""

import json
import random

import pytest

from support.cli import opreplay
from support.debugger import debug

pytestmark = pytest.mark.slow

# Each operator's name is its symptom.
OPERATORS = """#include "headers.h"
op_status out_of_bounds_write(op_text t, bool *out) {
    uint8_t copy[8];
    for (uint32_t i = 0; i < t.len && t.data[i] != ' '; i++) *(copy + i) = t.data[i];
    return OP_OK;
}
op_status out_of_bounds_read(op_text t, uint32_t at, uint8_t *out) { *out = t.data[at]; return OP_OK; }
op_status invalid_shift(int32_t n, int64_t *out) { *out = 1 << n / 100; return OP_OK; }
op_status signed_integer_overflow(op_date d, int32_t *out) { *out = d * 86400; return OP_OK; }
op_status integer_divide_by_zero(int64_t a, int64_t *out) { *out = 7 / (a % 1000 / 10); return OP_OK; }
op_status float_cast_overflow(float x, int16_t *out) { *out = (int16_t)(x * 100); return OP_OK; }
op_status null_dereference(op_text t, uint8_t *out) {
    *out = *(const uint8_t *)memchr(t.data, '@', t.len);
    return OP_OK;
}
op_status use_after_free(int32_t n, int32_t *out) {
    int32_t *cell = malloc(sizeof *cell);
    if (n > 50000) free(cell);
    *out = *cell;
    return OP_OK;
}
op_status hang(uint32_t n, bool *out) { for (uint8_t i = 0; i < n; i++) *out = true; return OP_OK; }
static int32_t depth(int32_t n) { return n == 0 ? 0 : 1 + depth(n - 1); }
op_status stack_overflow(int32_t n, int32_t *out) { *out = depth(n); return OP_OK; }
op_status assertion_failed(int32_t a, int32_t b, int32_t *out) {
    *out = a / 2 + b / 2;
    /* CHECK */
    return OP_OK;
}
"""
SECRETS = {
    "out_of_bounds_write": ["Wolfeschlegel, Anna"],
    "out_of_bounds_read": ["MRN-44817", 90210],
    "invalid_shift": [86450],
    "signed_integer_overflow": ["2071-05-17"],
    "integer_divide_by_zero": [7304918005],
    "float_cast_overflow": [4837.15],
    "null_dereference": ["m.tanaka.example.org"],
    "use_after_free": [86450],
    "hang": [86450],
    "stack_overflow": [-86450],
    "assertion_failed": [86451, 73013],
}


def bundled(folder, calls, recorded, traced, *options):
    """The owner's side. Only the bundle is left."""
    (folder / "calls").write_text("".join(json.dumps({"op": op, "args": args}) + "\n" for op, args in calls))
    opreplay("keygen", "-o", "key", cwd=folder)
    opreplay("record", "calls", "--ops", recorded.folder, "--key", "key", "-o", "log", cwd=folder)
    done = opreplay(
        "anonymize", "log", "--ops", traced.folder, "--key", "key", "-o", "out", *options, cwd=folder
    )
    opreplay("bundle", "out", "--ops", traced.folder, "-o", "bundle", cwd=folder)
    for name in ("calls", "key", "log", "out"):
        (folder / name).unlink()
    return folder / "bundle", done.stderr


def test_other_bugs_of_the_same_kinds_reproduce(build_sample, tmp_path):
    checking = build_sample(OPERATORS.replace("/* CHECK */", "OP_ASSERT(*out == ((int64_t)a + b) / 2);"))
    bundle, summary = bundled(tmp_path, SECRETS.items(), build_sample(OPERATORS), checking, "--accept-pack")
    rows = [json.loads(line) for line in opreplay("run", bundle, "--json").stdout.splitlines()]
    assert {row["op"]: row["outcome"].replace("-", "_") for row in rows} == {op: op for op in SECRETS}, (
        summary
    )
    assert [row for row in rows for value in row["args"] if value in SECRETS[row["op"]]] == []


LEAKING = """#include "headers.h"
op_status round_price(int64_t cents, int64_t *out) { *out = cents / 100 * 100; return OP_OK; }
op_status add_tax(int64_t cents, int64_t *out) {
    int64_t *parts = calloc(5, sizeof *parts);
    if (cents < 0) return OP_INVALID_ARGUMENT;
    *out = cents + (parts[0] = cents / 5);
    free(parts);
    return OP_OK;
}
"""


def test_a_rare_leak_among_100_000_calls_is_traced_from_the_bundle_alone(build_sample, tmp_path):
    chance = random.Random(5)
    calls = [(chance.choice(["round_price", "add_tax"]), [chance.randrange(10**7)]) for _ in range(100_000)]
    for position in (41_007, 87_654):
        calls[position] = "add_tax", [-129_950]
    pack = build_sample(LEAKING)
    bundle, _ = bundled(tmp_path, calls, pack, pack)
    pack.folder.rename(tmp_path / "gone")

    first = opreplay("show", bundle).stdout.splitlines()[1].split()
    assert first[:8] == ["2", "add_tax", "leak", "of", "40", "bytes", "at", "ops.c:4"] and "41007" in first
    done = opreplay("run", bundle)
    assert "100,000 as recorded" in done.stderr
    assert done.stdout.splitlines()[-1].split()[:4] == ["add_tax", "ops.c:4", "80", "2"]
    start, leak = debug(bundle, ["continue"])
    assert "call 41007: add_tax(-" in start and "-129950" not in start
    assert "leak of memory allocated at ops.c:4: int64_t *parts = calloc" in leak
