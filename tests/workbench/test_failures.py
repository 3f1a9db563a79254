"""A DBA's work on a bundle of failures, which comes with no reference and no oracle."""

import json
import os
import re
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from opreplay import api
from opreplay.build import build_pack, shipped_sources
from opreplay.cases.case import Case
from opreplay.cases.testing import run_case
from opreplay_replay.failures import Expected, shows_symptom
from opreplay_runtime.errors import BadInput, CheckFailed
from support.cli import OPREPLAY, opreplay
from support.debugger import debug
from support.failures import failure, write_bundle
from support.logs import key_file

STATEMENT = "SELECT larger(a, $1)\n  FROM t -- \x1b[2J"
INVALID = {"status": "invalid-argument"}
FAILURES = [
    ("larger", [0, 1], "wrong-result", 1, "symptom", [STATEMENT]),
    ("larger", [5, -1], "wrong-result", 5, "symptom", [STATEMENT]),
    ("scale", [1, 0], "integer-divide-by-zero", {"status": "division-by-zero"}, "shape"),
    ("tagged", ["aaaa#7"], "leak", None, "path"),
    ("count_up", [1], "hang"),
    ("count_up", [4000], "wrong-result", 2000),
]


@pytest.fixture(scope="module")
def incident(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("an incident's files")
    failures = [failure(sample.buggy, *each) for each in FAILURES]
    bundle = write_bundle(folder / "march total.bundle", sample.buggy, failures)
    return SimpleNamespace(bundle=bundle, failures=failures, signer=f"{key_file(folder)}.pub")


def rows(*command, status=0):
    return [json.loads(line) for line in opreplay(*command, "--json", status=status).stdout.splitlines()]


def test_a_stand_in_must_fail_in_the_way_that_it_claims(sample, tmp_path):
    claims = [
        (True, "larger", [0, 1], "wrong-result", 1),
        (False, "larger", [1, 1], "wrong-result", 1),
        (False, "larger", [0, 1], "wrong-result"),
        (True, "larger", [0, 1], "wrong-status", INVALID),
        (False, "larger", [0, 1], "wrong-status", 1),
        (False, "larger", [0, 1], "wrong-result", INVALID),
        (True, "scale", [1, 0], "integer-divide-by-zero"),
        (False, "scale", [1, 0], "crash"),
        (False, "scale", [1, 0], "wrong-result", 3),
        (False, "scale", [1, 1], "integer-divide-by-zero"),
    ]
    failures = [failure(sample.buggy, *claim[1:]) for claim in claims]
    assert shows_symptom(sample.buggy, failures) == [claim[0] for claim in claims]
    with pytest.raises(CheckFailed, match="larger does not show its symptom"):
        write_bundle(tmp_path / "bundle", sample.buggy, failures)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"op": "smaller"}, "no operator smaller"),
        ({"arguments": ()}, "with these argument types"),
        ({"symptom": "ok"}, "unknown symptom"),
        ({"level": "all"}, "unknown level"),
        ({"expected": Expected(200)}, "unknown status"),
        ({"expected": Expected(0, b"1")}, "does not fit its type"),
    ],
)
def test_a_failure_that_makes_no_sense_is_refused(sample, incident, change, message):
    with pytest.raises(BadInput, match=message):
        shows_symptom(sample.buggy, [replace(incident.failures[0], **change)])


def test_another_build_in_another_place_gives_the_same_bytes(sample, incident, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("ops.c", "headers.h"):
        (tmp_path / name).write_bytes((sample.buggy.sources / name).read_bytes())
    pack = build_pack([tmp_path / "ops.c"], tmp_path / "pack")
    again = write_bundle(tmp_path / "again", pack, incident.failures)
    assert again.read_bytes() == incident.bundle.read_bytes()


def test_show_gives_each_stand_in_with_its_level_and_what_is_expected(incident):
    shown = rows("show", incident.bundle)
    assert shown[0] == {
        "call": 0,
        "op": "larger",
        "args": [0, 1],
        "outcome": "ok",
        "result": 0,
        "expected": 1,
        "symptom": "wrong-result",
        "level": "symptom",
        "statements": [STATEMENT],
    }
    assert [(row["call"], row["level"], row.get("expected", "none")) for row in shown[2:5]] == [
        (2, "shape", {"status": "division-by-zero"}),
        (3, "path", "none"),
        (4, "symptom", "none"),
    ]
    assert [(each.call, each.level, each.expected) for each in api.show(incident.bundle)] == [
        (row["call"], row["level"], row.get("expected")) for row in shown
    ]
    assert [row["call"] for row in rows("show", incident.bundle, "--op", "COUNT*", "--outcome", "ok")] == [5]


def test_show_tells_each_symptom_once(incident):
    done = opreplay("show", incident.bundle)
    assert done.stdout.split("\n\n")[0].splitlines() == [
        "larger gives a wrong result",
        "  level: symptom (found from the code alone, with nothing of a real call)",
        r"  in: SELECT larger(a, $1) FROM t -- \x1b[2J",
        "  call 0: larger(0, 1) -> 0, but should give 1",
        "  call 1: larger(5, -1) -> -1, but should give 5",
    ]
    assert "scale has a fault: integer-divide-by-zero at ops.c:6" in done.stdout
    assert "5 symptoms, 6 stand-ins" in done.stderr and "No signature was checked" in done.stderr


def test_the_failures_reproduce_on_their_pack_and_are_fixed_on_a_mended_one(sample, incident):
    assert "6 stand-ins: 6 as recorded" in opreplay("run", incident.bundle).stderr
    done = opreplay("run", incident.bundle, "--ops", sample.fixed.folder, "--signer", incident.signer)
    assert done.stderr == "6 stand-ins: 6 fixed\n"
    assert "call 0: larger(0, 1) -> 1; recorded: 0  [fixed]" in done.stdout
    assert api.run(incident.bundle, ops=sample.fixed.folder).verdicts["fixed"] == 6


def test_a_pack_that_is_wrong_in_another_way_is_not_fixed(sample, incident, build_sample):
    source = (
        sample.source.replace("if (b < a) best = b;", "best = b + (b < a);")
        .replace("    *out = doubled /", "    if (by == 0) return OP_OVERFLOW;\n    *out = doubled /")
        .replace("return OP_INVALID_ARGUMENT;", "abort();")
        .replace("op_status count_up(uint32_t n", "op_status count_up(uint64_t n")
    )
    other = ("--ops", build_sample(source).folder)
    assert [(row["verdict"], row["outcome"]) for row in rows("run", incident.bundle, *other, status=1)] == [
        ("fixed", "ok"),
        ("still-failing", "ok"),
        ("still-failing", "overflow"),
        ("still-failing", "crash"),
        ("missing", None),
        ("missing", None),
    ]
    done = opreplay("run", incident.bundle, *other, status=1)
    assert "larger(5, -1) -> 0, but should give 5; recorded: -1  [still-failing]" in done.stdout
    assert "not fixed: 5 of 6 stand-ins" in done.stderr


def test_an_error_that_the_owner_counts_as_a_failure_is_fixed_when_it_is_gone(pack_of, tmp_path):
    source = "op_status next(int8_t n, int16_t *out) { *out = n + 1; return n == 127 ? OP_OVERFLOW : OP_OK; }"
    buggy, mended = pack_of(source), pack_of(source.replace("n == 127", "false"))
    bundle = write_bundle(tmp_path / "bundle", buggy, [failure(buggy, "next", [127], "overflow")])
    assert "next gives the error overflow" in opreplay("show", bundle).stdout
    assert [row["verdict"] for row in rows("run", bundle, "--ops", mended.folder)] == ["fixed"]
    opreplay("corpus", "add", bundle, "--corpus", tmp_path)
    assert [run_case(tmp_path / "next-0", pack).state for pack in (buggy, mended)] == ["failure", "passed"]


@pytest.mark.slow
def test_the_hints_lead_from_the_bundle_to_a_fix(incident, tmp_path):
    def typed(line, status=0):
        environment = {**os.environ, "PATH": f"{OPREPLAY.parent}:{os.environ['PATH']}"}
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    def hints(said):
        return re.findall(r"  (opreplay .*)", said)

    (to_mend,) = hints(opreplay("show", incident.bundle, "--signer", incident.signer).stderr)
    to_build, to_run = hints(typed(to_mend))
    assert "--signer" in to_mend and "--signer" in to_run
    typed(to_build)
    assert "6 as recorded" in typed(to_run)

    source = tmp_path / "march total-src/ops.c"
    source.write_text(source.read_text().replace("b < a", "b > a"))
    typed(to_build)
    assert "4 still failing, 2 fixed" in typed(to_run, status=1)
    assert "exists" in typed(to_mend, status=2) and "b > a" in source.read_text()


@pytest.mark.slow
def test_gdb_stops_in_the_operator_and_tells_what_is_expected(incident):
    commands = ["opreplay why", "continue", "opreplay goto 1", "opreplay next-fault", "opreplay goto 6"]
    start, why, ended, _, fault, beyond = debug(incident.bundle, commands, "--signer", incident.signer)
    assert "call 0: larger(0, 1) -> 0, but should give 1" in start
    assert "larger (a=0, b=1" in start and "int32_t best = a;" in start
    assert "found from the code alone" in why and "requires b >= a" in why
    assert "call 0 ended: ok, result 0\n  expected: ok, result 1" in ended
    assert "call 2 faults: integer-divide-by-zero at ops.c:6" in fault
    assert "has no stand-in 6" in beyond


@pytest.mark.slow
def test_a_case_is_open_until_a_pack_gives_what_the_bundle_expects(sample, incident, tmp_path):
    for call in (0, 2):
        opreplay("corpus", "add", incident.bundle, "--call", call, "--corpus", tmp_path)
    wrong, fault = (Case.read(tmp_path / name) for name in ("larger-0", "scale-2"))
    assert (wrong.trigger, wrong.right, fault.right) == ([0, 1], 1, "OP_DIVISION_BY_ZERO")
    assert "0 cases passed; 2 still open" in opreplay("corpus", "test", tmp_path).stderr
    assert "2 cases passed" in opreplay("corpus", "test", tmp_path, "--ops", sample.fixed.folder).stderr
    assert run_case(wrong.folder, sample.buggy).message == "the given pack fails: the trigger gives 0, not 1"


@pytest.mark.slow
def test_a_case_from_the_shipped_operators_has_only_the_files_that_it_needs(shipped_pack, tmp_path):
    claimed = failure(shipped_pack, "decimal_round", ["0.005", 2], "wrong-result", "0.00")
    opreplay("corpus", "add", write_bundle(tmp_path / "b", shipped_pack, [claimed]), "--corpus", tmp_path)
    folder = tmp_path / "decimal-round-0"
    assert len(shipped_sources()) > 8 >= len([path for path in folder.rglob("*") if path.is_file()])
    assert run_case(folder).message.startswith('decimal_round("0.005", 2) gives "0.01", not "0.00"')
