"""A footprint's budget of work, and the effort that scales it."""

import dataclasses
import json

import pytest

from opreplay.commands.rules_preview import preview
from opreplay.preview import explain
from opreplay.report.wording import more_effort
from opreplay_runtime.errors import BadInput
from opreplay_runtime.messages.smt_pb2 import SmtQuery
from opreplay_runtime.program import ProgramDied
from opreplay_solver.remote_worker import Shipment
from opreplay_solver.settings import SolverSettings
from opreplay_solver.smt import Account, GaveUp, Query, solve
from opreplay_solver.smt_process import SmtProcess
from support.anonymizing import anonymized
from support.cli import opreplay
from support.logs import key_file, record_calls

SOURCE = r"""
#include <math.h>
#include <stdlib.h>
#include <string.h>
op_status has_checksum(op_text text, uint64_t b, bool *out) {
    uint64_t hash = 14695981039346656037ULL;
    for (uint32_t i = 0; i < text.len; i++) hash = (hash ^ text.data[i]) * 1099511628211ULL;
    *out = hash == b;
    return OP_OK;
}
op_status common_factor(int64_t a, int64_t b, int64_t *out) {
    if (a < 1 || b < 1) return OP_INVALID_ARGUMENT;
    while (b != 0) { int64_t rest = a % b; a = b; b = rest; }
    *out = a;
    return OP_OK;
}
op_status positive(int32_t a, bool *out) { *out = a > 0; return OP_OK; }
op_status low_bits(int32_t a, int32_t *out) { for (int i = 0; i < 16; i++) if (a >> i & 1) ++*out; return OP_OK; }
op_status with_block(int32_t a, uint32_t b, bool *out) { free(calloc(b, 1)); *out = a > 0; return OP_OK; }
op_status with_fills(int32_t a, uint32_t b, bool *out) {
    char block[4000];
    for (int i = 0; i < 100; i++) memset(block, i, b);
    *out = a > 0;
    return OP_OK;
}
op_status with_sines(int32_t a, uint32_t b, bool *out) {
    for (int i = 0; i < 100; i++) if (b) (void)*(volatile double[]){sin(a + i)};
    *out = a > 0;
    return OP_OK;
}
#define MIX a = (a ^ a >> 29) + 7
op_status is_mixed(uint64_t a, uint64_t b, bool *out) {
    for (int i = 0; i < 250000; i++) { MIX; MIX; MIX; MIX; }
    *out = a == b;
    return OP_OK;
}
"""
PUBLIC_B = '[columns]\n"t.b" = "public"\n'
# Factoring this takes either solver far more than the tests allow.
FACTORING = """(declare-const a (_ BitVec 48)) (declare-const b (_ BitVec 48))
(assert (= (bvmul ((_ zero_extend 48) a) ((_ zero_extend 48) b)) (_ bv39614081257132168796771975131 96)))"""


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


def checksum_call(text):
    checksum = 14695981039346656037
    for byte in text.encode():
        checksum = (checksum ^ byte) * 1099511628211 % 2**64
    return "has_checksum", [text, checksum]


def test_a_hopeless_call_costs_no_query_and_no_other_call(tmp_path, pack):
    calls = [("positive", [5]), checksum_call("a long letter " * 100), ("has_checksum", ["a" * 1400, 1])]
    result = anonymized(tmp_path, pack, calls, PUBLIC_B)
    assert (list(result.args), result.reasons) == ([0, 2], {"out-of-work": 1})
    assert result.report.totals.solver_queries == 0


def test_a_large_circuit_is_not_given_to_z3(tmp_path, pack):
    """Z3 would simplify this one for minutes, until the limit on time made it `unsolved`."""
    result = anonymized(tmp_path, pack, [checksum_call("a long letter " * 15)], PUBLIC_B, effort=0.3)
    assert (result.reasons, result.report.totals.solver_queries) == ({"out-of-work": 1}, 1)


def test_side_questions_leave_enough_of_the_budget(tmp_path, pack):
    """No solver can bound the smallest numbers that take these steps of Euclid's algorithm."""
    assert anonymized(tmp_path, pack, [("common_factor", [7304918265, 4155550183])]).reasons == {}


@pytest.mark.parametrize(
    ("op", "amount", "effort"),
    [("with_block", 1 << 20, 1e-4), ("with_fills", 4000, 4e-4), ("with_sines", 1, 1e-4)],
)
def test_work_that_takes_no_decisions_is_paid_for(tmp_path, pack, op, amount, effort):
    calls = [(op, [5, 0]), (op, [5, amount])]
    result = anonymized(tmp_path, pack, calls, PUBLIC_B, effort=effort)
    assert (list(result.args), result.reasons) == ([0], {"out-of-work": 1})
    assert anonymized(tmp_path, pack, calls, PUBLIC_B).reasons == {}


def test_a_query_ends_with_the_budget(tmp_path, pack):
    result = anonymized(tmp_path, pack, [checksum_call("Ada Lovelace")], PUBLIC_B, effort=0.05)
    assert (result.reasons, result.report.totals.solver_queries) == ({"out-of-work": 1}, 1)


@pytest.mark.parametrize("has_floats", [False, True], ids=["z3", "bitwuzla"])
def test_a_solver_that_the_budget_stops_overspends_by_the_same_each_time(has_floats):
    accounts = [Account(work_left=20_000_000) for _ in range(2)]
    for account in accounts:
        assert solve(Query(FACTORING, {}, has_floats), account) == GaveUp()
    assert accounts[0] == accounts[1]
    assert 20_000_000 < accounts[0].spent < 30_000_000


def test_no_effort_releases_what_the_release_check_refuses(tmp_path, pack):
    log = tmp_path / "log"
    record_calls(pack, [("low_bits", [39])], log)
    reasons = [anonymized(tmp_path, pack, log, effort=4.0**-power).reasons for power in range(11)]
    assert {reason for each in reasons for reason in each} == {"too-few-plausible", "out-of-work"}
    assert all(reasons)


def test_a_verdict_does_not_depend_on_what_was_solved_before(tmp_path, pack):
    """The footprints share their path, which a solver remembers. Each must still pay for following it."""
    calls = [("has_checksum", ["Ada Lovelace " * 10, 1])] * 6
    columns = "".join(
        f'[columns."t.c{n}"]\nmin_candidates = {10 + n % 2}\nmin_span = 0.0{n + 1}\n' for n in range(6)
    )
    calls = [(op, args, [f"t.c{n}", "t.b"]) for n, (op, args) in enumerate(calls)]
    rules = f'{columns}[columns."t.b"]\nrule = "public"\n'
    seen = set()
    for effort in (1.3**-power for power in range(30, 40)):
        forward, backward = (
            anonymized(tmp_path, pack, each, rules, effort=effort) for each in (calls, calls[::-1])
        )
        assert {5 - at: args for at, args in backward.args.items()} == forward.args
        seen.add(len(forward.args))
    assert {0, 6} <= seen


def test_the_cache_keeps_efforts_apart(tmp_path, pack):
    def run(effort):
        result = anonymized(tmp_path, pack, [("positive", [5])], cache=tmp_path / "cache", effort=effort)
        return result.reasons, "cache" in result.report.operators[0].solved_by

    starved = {"out-of-work": 1}
    assert [run(1e-9), run(1), run(1.0), run(1e-9)[0]] == [(starved, False), ({}, False), ({}, True), starved]


def test_a_remote_worker_is_told_the_effort(pack):
    usual = SolverSettings(pack)
    shipment = Shipment.of(dataclasses.replace(usual, effort=3))
    assert (shipment.effort, shipment.context == usual.context()) == (3, False)


@pytest.mark.parametrize("flags", [[], ["--unlinked"]])
def test_the_hint_names_the_operator_and_works_when_typed(tmp_path, pack, flags):
    record_calls(pack, [("positive", [value]) for value in range(1, 9)], tmp_path / "log")
    command = ["anonymize", tmp_path / "log", "--ops", pack.folder, "--key", key_file(tmp_path), *flags]
    command += ["-o", tmp_path / "out", "--no-cache"]
    said = opreplay(*command, "--effort", "5e-7").stderr
    assert "hint: positive ran out of work; --effort 4e-06 allows more" in said
    assert "out-of-work" not in opreplay(*command, "--effort", "4e-06").stderr


@pytest.mark.parametrize("reason", ["unsolved", "no-model"])
@pytest.mark.parametrize(("used", "offered"), [("0.01", "8"), ("1", "8"), ("16", "64"), ("64", None)])
def test_where_the_solver_gave_up_the_hint_offers_an_effort_that_changes_its_limits(reason, used, offered):
    (hint,) = more_effort([("hard", reason), ("narrow", "too-few-candidates")], {"effort": used}, "--effort")
    assert hint.startswith("the solver gave up on hard; ")
    assert f"--effort {offered} tries" in hint if offered else "--effort" not in hint


@pytest.mark.parametrize(
    ("call", "verdict", "remedy"),
    [
        (checksum_call("a long letter " * 100), "A higher --effort", "out of time, so one may exist"),
        (("low_bits", [39]), "too-few-plausible", "allow = [39]\nThe search ran out of time, so a milder"),
    ],
    ids=["checksum", "low_bits"],
)
def test_preview_gives_the_verdict_before_a_search_that_its_time_cuts_short(
    tmp_path, pack, monkeypatch, capsys, call, verdict, remedy
):
    (tmp_path / "rules.toml").write_text(PUBLIC_B)
    remedy_for, printed_first = explain.remedy_for, []

    def watched(*arguments):
        printed_first.append(capsys.readouterr().out)
        return remedy_for(*arguments)

    monkeypatch.setattr(explain, "remedy_for", watched)
    monkeypatch.setattr(explain, "_SECONDS_FOR_REMEDY", 0)
    op, values = call
    given = ["--rules", tmp_path / "rules.toml", "--ops", pack.folder, "--op", op]
    given += ["--column=t.a", "--column=t.b"][: len(values)]
    preview.main([str(each) for each in (*given, *values)], standalone_mode=False)
    assert verdict in printed_first[0] and remedy in capsys.readouterr().out


@pytest.mark.parametrize("effort", [0, -1, 65, float("nan")])
def test_an_effort_out_of_range_is_refused(tmp_path, pack, effort):
    with pytest.raises(BadInput, match="above 0, and at most 64"):
        anonymized(tmp_path, pack, [("positive", [5])], effort=effort)


def test_nightly_publishes_again_with_another_effort(tmp_path, pack):
    (tmp_path / "logs").mkdir()
    record_calls(pack, [("positive", [5])], tmp_path / "logs/one.log")
    config = {"logs": "logs", "key": str(key_file(tmp_path)), "packs": [str(pack.folder)]}
    config |= {"bundles": "bundles", "reports": "reports", "publish": "calls"}

    def run(effort):
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in (config | {"effort": effort}).items())
        (tmp_path / "nightly.toml").write_text("".join(lines))
        return json.loads(opreplay("nightly", tmp_path / "nightly.toml", "--json").stdout)["logs"][0]

    starved = run(1e-9)
    assert starved["withheld"] == {"out-of-work": 1}
    assert "positive ran out of work; effort = 8e-09 allows more" in starved["notes"][-1]
    assert run(1)["released"] == 1


@pytest.mark.slow
def test_a_path_too_large_for_the_engine_is_not_blamed_on_a_model(tmp_path, pack):
    mixed = 2**40 + 12345
    for _ in range(1_000_000):
        mixed = ((mixed ^ mixed >> 29) + 7) % 2**64
    result = anonymized(tmp_path, pack, [("is_mixed", [2**40 + 12345, mixed])], PUBLIC_B)
    (why,) = result.report.arguments[0].withheld
    assert (why.reason, "constraints are too large" in why.detail) == ("unsolved", True)


@pytest.mark.parametrize(
    ("most_memory", "most_seconds", "death"),
    [(200 << 20, 60, "status|SIGABRT|SIGSEGV"), (2 << 30, 0.7, "SIGPROF")],
)
def test_smt_ends_at_its_limits_on_memory_and_time(most_memory, most_seconds, death):
    wide = "(declare-const a (_ BitVec 2048)) (declare-const b (_ BitVec 2048))"
    query = SmtQuery(script=f"{wide} (assert (= (bvmul a b) (bvadd a b (_ bv77 2048))))", work_percent=6400)
    smt = SmtProcess(most_memory, most_seconds)
    with pytest.raises(ProgramDied, match=death):
        smt.answer(query)
    assert smt.answer(SmtQuery(script="(assert false)")).HasField("impossible")
    smt.close()
