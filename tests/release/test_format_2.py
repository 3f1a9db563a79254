"""Logs of failures and of paths stay readable. If a test here fails, mend the reader and not the file."""

import json
import platform

import pytest

from opreplay import api
from opreplay.build import build_pack
from opreplay_replay.anonymized import AnonymizedLog, Holds
from opreplay_rules import load_rules
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type
from support.cli import ROOT, opreplay

FILES = ROOT / "tests/fixtures/format-2"
BUNDLE, SIGNER = FILES / "failures.bundle", FILES / "owner.key.pub"

FAILURES = [
    (0, "initial", [""], "wrong-status", "shape", "", {"status": "invalid-argument"}),
    (1, "midpoint", [1, 2147483647], "signed-integer-overflow", "path", None, 1073741824),
    (2, "round_tens", [5], "wrong-result", "symptom", 0, 10),
    (3, "successor", [126], "overflow", "symptom", None, None),
]
MENDS = {
    "    if (name.len > 0) ": "    if (name.len == 0) return OP_INVALID_ARGUMENT;\n    ",
    "(a + b)": "((int64_t)a + b)",
    "n + 4": "n + 5",
    "n >= 126": "n == 127",
}


def test_the_signature_verifies_and_the_failures_are_shown():
    shown = opreplay("show", BUNDLE, "--signer", SIGNER, "--json").stdout
    rows = [json.loads(line) for line in shown.splitlines()]
    keys = ("call", "op", "args", "symptom", "level", "result", "expected")
    assert [tuple(map(row.get, keys)) for row in rows] == FAILURES
    assert rows[2]["statements"] == [
        "SELECT $1 FROM staff WHERE round_tens(age) = $2",
        "SELECT round_tens(age) FROM staff",
    ]


@pytest.mark.slow
def test_the_failures_reproduce_on_the_bundled_pack():
    if platform.machine() != "x86_64":
        pytest.xfail("its libraries are for x86-64")
    assert api.run(BUNDLE, signer=SIGNER).verdicts["as-recorded"] == 4


@pytest.mark.slow
def test_the_failures_are_fixed_by_mending_the_bundled_source(tmp_path):
    opreplay("sources", BUNDLE, "-o", tmp_path / "src")
    path = tmp_path / "src/operators.c"
    source = path.read_text()
    assert source == (FILES / "operators.c").read_text()
    for bug, mend in MENDS.items():
        source = source.replace(bug, mend)
    path.write_text(source)
    assert api.run(BUNDLE, ops=build_pack([path], tmp_path / "pack").folder).verdicts["fixed"] == 4


def test_the_log_of_paths():
    log = AnonymizedLog(FILES / "paths.anon")
    assert (log.header.holds, log.header.seed) == (Holds.PATHS, 7)
    assert [(number, entry.args, entry.recorded.result) for number, entry in log] == [
        (0, [""], ""),
        (1, ["Zoë"], "Z"),
    ]
    assert opreplay("show", log.path).stderr == "2 stand-ins\n"


def test_the_rules_keep_their_meaning():
    rules = load_rules(FILES / "rules.toml")
    renamed, other = (rules.choose(label, Type.TEXT) for label in ("staff.ssn", "t.note"))
    assert (renamed.rule, renamed.policy.min_crowd, other.policy.min_crowd) == ("format", 20, 8)
    assert rules.choose("t.price+t.tax:position", Type.INT4).rule == "public"
    listed = rules.choose("people.blood_group", Type.TEXT).policy
    assert (b"AB" in listed.listed, listed.limits.max_relation) == (True, "none")
    assert rules.calls_forbidden_at.endswith("rules.toml:2")


def test_rules_of_a_later_format_ask_for_an_upgrade(tmp_path):
    (tmp_path / "rules.toml").write_text("format = 3\nnew_key = true")
    with pytest.raises(BadInput, match="is format 3; this build reads up to 2"):
        load_rules(tmp_path / "rules.toml")
