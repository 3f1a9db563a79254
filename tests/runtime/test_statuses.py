"""NULL as a result, statuses by SQLSTATE, and ending a call from any depth."""

import pytest

from opreplay_engines.paths import Paths
from opreplay_runtime.outcomes import spelled_out
from opreplay_runtime.statuses import ERRORS, STATUS_OF_SQLSTATE, STATUS_ROWS
from support.anonymizing import anonymized
from support.cli import opreplay
from support.native import call

SOURCE = """
op_status coded(op_text code, bool *out) { return op_status_of_sqlstate((const char *)code.data); }
static int32_t checked(int32_t a) { if (a > 1000) op_raise(op_status_of_sqlstate("22023")); return a; }
op_status deep(int32_t a, int32_t *out) { if (a < 0) return OP_NULL; *out = checked(a); return OP_OK; }
op_status raises(int32_t status, bool *out) { op_raise(status); }
op_status leaks(bool *out) { char *lost = malloc(3); op_raise(OP_OVERFLOW); }
"""


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


def test_each_sqlstate_gives_a_status_that_raises_it_again(pack):
    sqlstate_of = {row.name: row.sqlstate for row in STATUS_ROWS}
    assert len(sqlstate_of) == len(STATUS_ROWS)
    for sqlstate in {sqlstate_of[name] for name in ERRORS}:
        assert call(pack, "coded", sqlstate).outcome == STATUS_OF_SQLSTATE[sqlstate]
        assert sqlstate_of[STATUS_OF_SQLSTATE[sqlstate]] == sqlstate


@pytest.mark.parametrize(
    ("sqlstate", "outcome"),
    [
        ("22003", "overflow"),
        ("22004", "null-value-not-allowed"),
        ("54000", "program-limit-exceeded"),
        ("22P04", "data-exception"),
        ("08006", "internal-error"),
        ("00000", "internal-error"),
        ("2200", "out-of-bounds-read"),
    ],
)
def test_shared_and_unknown_sqlstates(pack, sqlstate, outcome):
    assert call(pack, "coded", sqlstate).outcome == outcome


@pytest.mark.parametrize("library", ["operators.so", "debug.so"])
def test_raising_is_like_returning(pack, library):
    outcomes = [call(pack, "deep", a, library=library).outcome for a in (5, -1, 2000, 5)]
    assert outcomes == ["ok", "null", "invalid-parameter-value", "ok"]
    raised = [call(pack, "raises", status, library=library).outcome for status in (2, 0, 255)]
    assert raised == ["division-by-zero", "invalid-result", "invalid-result"]
    assert call(pack, "leaks", library=library).leaked == 3


def test_the_engine_follows_a_call_that_raises(pack):
    with Paths(pack) as paths:
        explanation = paths.explain(pack.operator("deep"), [(2000).to_bytes(4, "little")])
    assert explanation.followed.engine == "embedded"
    assert "a > 1000" in [constraint.text for constraint in explanation.constraints]


def test_stand_ins_end_alike_with_and_without_the_sanitizers(pack, tmp_path):
    done = anonymized(tmp_path, pack, [("deep", [a], ["t.a"]) for a in (-77, 123456)])
    assert done.args[0][0] < 0 and done.args[1][0] > 1000
    for options in ([], ["--sanitize"]):
        shown = opreplay("run", done.path, "--ops", pack.folder, "--json", *options).stdout
        assert '"null"' in shown and '"invalid-parameter-value"' in shown


def test_null_is_no_error():
    assert "null" not in spelled_out(["error"]) and "internal-error" in spelled_out(["error"])
