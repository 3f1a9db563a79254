"""The known bugs, from a secret input to a stand-in that shows the same symptom; and the corpus commands."""

import json
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from opreplay.build import build_pack
from opreplay.cases.case import Case, find_cases
from opreplay.cases.testing import run_case
from opreplay_replay.bundle import make_bundle
from opreplay_runtime.errors import BadInput
from support.cli import ROOT, opreplay

pytestmark = pytest.mark.slow

BUGS = ROOT / "operator-corpus/bugs"
CASES = {folder.name: json.loads((folder / "case.json").read_text()) for folder in find_cases([BUGS])}
BOUNDARY = (0, True, "NaN")
FAULTS = {"SIGFPE": "integer-divide-by-zero", "timeout": "hang"}


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    report = tmp_path_factory.mktemp("corpus") / "junit.xml"
    done = opreplay("corpus", "test", BUGS, "--json", "--junit", report, status=None)
    return {row["case"]: row for row in map(json.loads, done.stdout.splitlines())}, ElementTree.parse(report)


@pytest.mark.parametrize("name", CASES)
def test_a_known_bug_reproduces_from_a_stand_in(tested, name):
    case, result = CASES[name], tested[0][name]
    assert result["state"] == "passed", result["message"]
    fault = FAULTS.get(case["buggy_gives"], case["buggy_gives"])
    wanted = "but (the reference gives|should give)" if case["symptom"] == "wrong-result" else fault
    assert re.search(wanted, result["message"])
    for argument, secret, stand_in in zip(case["args"], case["trigger"], result["stand_in"], strict=True):
        needed = case["trigger_is_unique"] and secret in BOUNDARY
        assert (stand_in == secret) == (needed or argument["name"] in case["public"])


def test_the_junit_report_has_every_case(tested):
    suite = tested[1].find("testsuite")
    assert len(CASES) >= 19
    assert [case.get("name") for case in suite] == list(CASES)
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == (str(len(CASES)), "0", "0")


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["trigger_is_unique"]])
def test_without_allow_a_boundary_value_is_withheld_with_a_hint(name, tmp_path):
    case = CASES[name]
    for version in ("buggy", "fixed"):
        build_pack([BUGS / name / f"{version}.c"], tmp_path / version)
    (tmp_path / "calls").write_text(json.dumps({"op": case["function"], "args": case["trigger"]}))
    common = ("--ops", "buggy", "--key", "key")
    opreplay("keygen", "-o", "key", cwd=tmp_path)
    opreplay("record", "calls", *common, "-o", "log", cwd=tmp_path)
    done = opreplay(
        "anonymize", "log", *common, "--reference", "fixed", "--strict", "-o", "out", status=3, cwd=tmp_path
    )
    assert 'allow = ["boundary"]' in done.stderr and not (tmp_path / "out").exists()


def test_a_broken_case_fails_alone_and_says_why(tmp_path):
    original = BUGS / "truncate-zero-width"
    for name in ("regressed", "never-buggy", "wrong-label", "no\x1bcompile"):
        shutil.copytree(original, tmp_path / name)
    shutil.copy(original / "buggy.c", tmp_path / "regressed/fixed.c")
    shutil.copy(original / "fixed.c", tmp_path / "never-buggy/buggy.c")
    (tmp_path / "wrong-label/case.json").write_text(json.dumps(CASES[original.name] | {"right": 7}))
    (tmp_path / "no\x1bcompile/buggy.c").write_text("<&>")
    done = opreplay("corpus", "test", tmp_path, "--junit", tmp_path / "junit.xml", status=1)
    assert "4 of 4 cases did not pass" in done.stderr and "\x1b" not in done.stdout
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert {case.get("name"): (case[0].tag, case[0].get("message")) for case in cases} == {
        "never-buggy": ("failure", "the buggy version does not fail on the trigger"),
        r"no\x1bcompile": ("error", "buggy.c does not compile:"),
        "regressed": (
            "failure",
            'the fixed version fails: the trigger gives "integer-divide-by-zero", not "OP_INVALID_ARGUMENT"',
        ),
        "wrong-label": ("failure", 'the fixed version fails: the trigger gives "OP_INVALID_ARGUMENT", not 7'),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{\n,", "case.json:2: "),
        ("[]", "not a JSON object"),
        ('{"function": 1}', '"function" must be a string'),
    ],
)
def test_a_bad_description_is_named(tmp_path, content, message):
    (tmp_path / "case.json").write_text(content)
    with pytest.raises(BadInput, match=message):
        Case.read(tmp_path)


def test_an_added_case_passes_until_the_bug_comes_back(sample, tmp_path):
    opreplay("corpus", "add", sample.bundle, cwd=tmp_path)
    folder = tmp_path / "operator-corpus/bugs/larger-4"
    case = Case.read(folder)
    assert (case.trigger, case.right, case.symptom) == ([3, 9], 9, "wrong-result")
    assert "larger(3, 9) -> 3, but the reference gives 9" in opreplay("corpus", "test", cwd=tmp_path).stdout
    assert run_case(folder, sample.buggy).message == "the given pack fails: the trigger gives 3, not 9"
    assert "the given pack has no larger" in run_case(folder, replace(sample.buggy, operators={})).message
    assert "exists" in opreplay("corpus", "add", sample.bundle, cwd=tmp_path, status=2).stderr
    assert (
        "does not fail"
        in opreplay("corpus", "add", sample.bundle, "--call", 0, cwd=tmp_path, status=2).stderr
    )


def test_a_case_added_without_a_fix_fails_until_it_is_mended(sample, tmp_path):
    make_bundle(sample.log, sample.buggy, tmp_path / "bundle")
    refused = opreplay(
        "corpus", "add", tmp_path / "bundle", "--call", 7, "--right", "x", cwd=tmp_path, status=2
    )
    assert "the right result is not true or false" in refused.stderr
    opreplay("corpus", "add", tmp_path / "bundle", "--call", 7, "--name", "leak", "--corpus", tmp_path)
    assert run_case(tmp_path / "leak").message.startswith('the fixed version fails: the trigger gives "leak"')
    shutil.copy(sample.fixed.sources / "ops.c", tmp_path / "leak/fixed")
    assert run_case(tmp_path / "leak").state == "passed"


def test_a_wrong_result_from_a_function_with_no_model_is_a_case_too(tmp_path):
    source = """#include <stdlib.h>
        #include "operator.h"
        op_status f(uint8_t c, int32_t *out) { char s[2] = {c, 0}; *out = a64l(s) + 1; return OP_OK; }"""
    (tmp_path / "buggy.c").write_text(source)
    (tmp_path / "fixed.c").write_text(source.replace("+ 1", ""))
    (tmp_path / "case.json").write_text('{"function": "f", "symptom": "wrong-result", "trigger": [65]}')
    result = run_case(tmp_path)
    assert result.state == "passed", result.message


def test_the_ci_template_runs(tmp_path):
    (tmp_path / "operators").mkdir()
    shutil.copytree(BUGS / "lcm-overflow", tmp_path / "cases/lcm")
    shutil.copy(BUGS / "lcm-overflow/fixed.c", tmp_path / "operators")
    for line in (ROOT / "ci/corpus-job.yml").read_text().splitlines():
        if line.split()[:1] == ["opreplay"]:
            line = line.replace('"$OPERATORS"/*', "operators/fixed").replace('"$CASES"', "cases")
            opreplay(*line.split()[1:], cwd=tmp_path)
    assert ElementTree.parse(tmp_path / "corpus.xml").find("testsuite").get("tests") == "1"
