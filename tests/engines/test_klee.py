"""The fork server, and `--engine klee` from the log to the stand-ins."""

import json
import os
import signal
import stat
import sys
import threading
import time
from pathlib import Path

import pytest

from opreplay.build import build_pack
from opreplay_engines.klee import klee_for, klee_version
from opreplay_engines.paths import Paths
from opreplay_runtime.program import ProgramDied
from support.agreement import assert_exact, encoded
from support.cli import ROOT, opreplay
from support.logs import key_file, record_calls
from support.native import call as run_natively

sys.path.insert(0, str(ROOT / "ci"))
from tpch import family_calls

pytestmark = pytest.mark.klee

SOURCE = r"""
op_status fork(op_text a, bool *r) { *r = a.data[1] == '['; return OP_OK; }
op_status half(double x, int32_t n, bool *r) { if (n > 0 && x < 0.5) *r = true; return OP_OK; }
op_status power(double x, bool *r) { *r = pow(x, x) > 2; return OP_OK; }
op_status table(op_text a, int32_t *r) {
    int32_t row[3] = {0, 100, 200};
    for (uint32_t i = 0; i < a.len; i++)
        for (int j = 1; j < 3; j++)
            if (row[j - 1] + a.data[i] < row[j]) row[j] = row[j - 1] + a.data[i];
    *r = row[2];
    return OP_OK;
}
op_status before(op_text a, uint8_t i, bool *r) { *r = a.data + i < a.data + (i >> 1) + 2; return OP_OK; }
op_status padded(op_text a, op_text_buf *r) { memset(r->data, ' ', r->len = 900); r->data[899] = a.data[0]; return OP_OK; }
op_status slow(op_text a, uint8_t *r) {
    uint8_t seen[256] = {0};
    for (uint32_t i = 0; i < 3000; i++) *r = seen[(uint8_t)(a.data[i % a.len] * *r + i)]++;
    return OP_OK;
}
op_status spin(int32_t n, bool *r) { while (n == 7) {} return OP_OK; }
op_status crash(int32_t n, bool *r) { if (n > 7) abort(); return OP_OK; }
"""


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.fixture
def paths(pack, klee, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("OPREPLAY_KLEE_SECONDS", "1.5")
    with Paths(pack, klee) as opened:
        assert_serves(opened)
        yield opened


def explain(paths, name, *values):
    operator = paths.pack.operator(name)
    return paths.explain(operator, encoded(operator, values))


def assert_serves(paths):
    explanation = explain(paths, "fork", "5[")
    assert explanation.followed.engine == "klee"
    assert [(each.text, each.site.function) for each in explanation.constraints] == [("a[1] == '['", "fork")]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children(pid):
    return [
        int(child)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        if is_alive(child)
    ]


def until(condition):
    deadline = time.monotonic() + 20
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def while_busy(paths, action):
    """Calls action(janitor, server, child) while KLEE follows a path that takes it minutes."""
    janitor, server = children(paths.pid)
    until(lambda: not children(server))
    thread = threading.Thread(target=lambda: action(janitor, server, *until(lambda: children(server))))
    thread.start()
    try:
        return explain(paths, "slow", "abcdef").followed
    finally:
        thread.join()


def test_the_version_and_the_bitcode_are_checked(pack, klee):
    assert klee_for([pack]) == klee
    assert klee_version(klee).startswith("3.")


def test_only_a_path_that_needs_floats_goes_to_the_embedded_engine(paths):
    assert explain(paths, "half", 0.25, 0).followed.engine == "klee"
    explanation = explain(paths, "half", 0.25, 1)
    assert explanation.followed.engine == "embedded"
    assert [each.text for each in explanation.constraints] == ["n > 0", "x < 0.5"]
    assert explain(paths, "power", 2.0).followed.problem == "no model for pow"


def test_a_completed_round_of_a_table_goes_to_the_embedded_engine(paths):
    assert explain(paths, "table", "").followed.engine == "klee"
    assert_exact(paths, "table", [["ab"], ["ba"], ["zz"]], "embedded")


def test_faults_and_long_results_are_followed(paths):
    assert_exact(paths, "crash", [[8], [9], [7]], "klee")
    assert_exact(paths, "padded", [["a"], ["b"]], "klee")
    assert explain(paths, "spin", 7).followed.problem == "the path is too long for KLEE"


def test_the_formula_is_the_same_in_every_run(paths, pack, klee):
    explain(paths, "padded", "a")
    with Paths(pack, klee) as other:
        assert (
            len({explain(each, "before", "abcdef", 1) and each.formula().smtlib for each in (paths, other)})
            == 1
        )


def test_a_child_that_overruns_or_crashes_costs_one_footprint(paths):
    processes = children(paths.pid)
    assert explain(paths, "slow", "abcdef").followed.problem == "KLEE ran out of time"
    assert_serves(paths)
    assert (
        while_busy(paths, lambda janitor, server, child: os.kill(child, signal.SIGKILL)).problem
        == "KLEE crashed"
    )
    assert_serves(paths)
    assert children(paths.pid) == processes


def test_a_server_that_dies_is_started_again(paths, tmp_path):
    janitor, server = children(paths.pid)
    os.kill(server, signal.SIGKILL)
    assert_serves(paths)
    assert not is_alive(janitor)
    assert len(list(tmp_path.iterdir())) == 1


def test_working_files_are_private_hold_no_path_and_are_removed(paths, tmp_path):
    explain(paths, "half", 0.25, 1)
    assert_serves(paths)
    (folder,) = tmp_path.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert [path.name for path in folder.rglob("*") if path.is_file() and path.stat().st_size] == [
        "harness.bc"
    ]
    processes = children(paths.pid)
    paths.close()
    assert not list(tmp_path.iterdir())
    assert not any(map(is_alive, processes))


def test_nothing_is_left_after_the_parent_is_killed(paths, tmp_path):
    processes = []

    def kill_parent(*running):
        processes.extend(running)
        os.kill(paths.pid, signal.SIGKILL)

    with pytest.raises(ProgramDied):
        while_busy(paths, kill_parent)
    assert len(processes) == 3
    until(lambda: not any(map(is_alive, processes)) and not list(tmp_path.iterdir()))


def anonymized(folder, pack, calls, rules, *options):
    """The stand-ins that KLEE and Z3 give, after `run` has verified them, and the owner's report."""
    record_calls(pack, calls, folder / "calls.log")
    (folder / "rules.toml").write_text(rules)
    out, report = folder / "out", folder / "report.json"
    given = [
        "--ops",
        pack.folder,
        "--key",
        key_file(folder),
        "--rules",
        folder / "rules.toml",
        "--report",
        report,
    ]
    opreplay(
        "anonymize",
        folder / "calls.log",
        "-o",
        out,
        "--engine",
        "klee",
        "--no-search",
        "--no-cache",
        *given,
        *options,
    )
    opreplay("run", out, "--ops", pack.folder, *options)
    return [json.loads(line) for line in opreplay("show", out, "--json").stdout.splitlines()], json.loads(
        report.read_text()
    )


@pytest.mark.slow
def test_the_prefix_bug_is_reproduced(tmp_path):
    case = ROOT / "operator-corpus/bugs/prefix-intersect-upper-bound"
    buggy, fixed = (build_pack([case / f"{name}.c"], tmp_path / name) for name in ("buggy", "fixed"))
    call = ("prefix_intersect", ["555-1234[2-7]", "555-1234[4-5]"], ["t.phone", "t.phone"])
    rules = '[columns."t.phone"]\nrule = "partial"\nmask_first = 8\nmask = "X"\n'
    (stand_in,), report = anonymized(tmp_path, buggy, [call], rules, "--reference", fixed.folder)
    assert all(text.startswith("XXXXXXXX[") for text in stand_in["args"])
    assert (
        run_natively(buggy, "prefix_intersect", *stand_in["args"]).result
        != run_natively(fixed, "prefix_intersect", *stand_in["args"]).result
    )
    assert "klee" in json.dumps(report["operators"])


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_like_over_a_thousand_comments_is_anonymized(shipped_pack, tmp_path):
    calls = [(call["op"], call["args"], call["columns"]) for call in family_calls("like", 1000)]
    stand_ins, report = anonymized(
        tmp_path, shipped_pack, calls, '[columns."orders.o_comment:pattern"]\nrule = "public"\n'
    )
    print(f"{len(stand_ins)} of {len(calls)} released")
    assert len(stand_ins) >= 950
    assert all(each["args"][0] != calls[each["call"]][1][0] for each in stand_ins)
    assert "embedded" not in json.dumps(report["operators"])


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_engines_agree_on_integer_text_and_date_operators(shipped_pack):
    # Comparing these takes too long. test_agreement.py holds the embedded engine to native code on them.
    too_slow = {"int4_gcd", "int8_gcd", "int4_lcm", "int8_lcm", "date_to_text", "timestamp_to_text"}
    too_slow |= {"bool_to_text", "text_lpad", "text_overlay_from", "text_repeat", "text_replace"}
    names = [
        name
        for name, operator in shipped_pack.operators.items()
        if name not in too_slow
        and not any(
            word in str(type_)
            for type_ in (operator.result, *(each.type for each in operator.arguments))
            for word in ("float", "decimal")
        )
    ]
    done = opreplay(
        "corpus",
        "check",
        "--engines",
        "--json",
        "--ops",
        shipped_pack.folder,
        *(f"--op={name}" for name in names),
    )
    print(done.stderr)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row["operator"] for row in rows] == names
    assert [
        row
        for row in rows
        if row["different"] or row["not_followed"] or row["undecided"] or not row["equivalent"]
    ] == []
