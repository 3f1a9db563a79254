"""`publish` and `oracle`, and what a run tells of failures."""

import hashlib
import json
import re

import pytest

from opreplay import api
from opreplay.nightly import load_config
from opreplay_enclave.log import open_log
from opreplay_rules import load_rules
from support.cli import ROOT, opreplay
from support.logs import record_calls

pytestmark = pytest.mark.slow

OPERATORS = """op_status share(int32_t a, int32_t b, int32_t *out) { *out = a / b; return OP_OK; }
op_status halve(int32_t a, int32_t *out) { *out = a / 2; return OP_OK; }"""
USUAL = [("halve", [2 * number]) for number in range(10, 20)]
CRASH, WRONG = ("share", [4711, 0]), ("halve", [-4711])
CRASH_NAME = "share integer-divide-by-zero at ops.c:1"


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(OPERATORS)


@pytest.fixture
def site(tmp_path, make_site, pack):
    site = make_site(tmp_path, pack)
    (tmp_path / "oracle.py").write_text("def halve(a):\n    return a // 2\n")
    site.record = lambda name, calls: record_calls(pack, calls, tmp_path / "logs" / name)
    return site


def test_calls_are_published_with_their_verdict_until_the_rules_forbid_them(site):
    site.record("good.log", USUAL)
    assert "note: Not anonymous" in opreplay("nightly", site.config).stderr
    report = json.loads((site.folder / "reports/good.log.report.json").read_text())
    assert [warning["kind"] for warning in report["warnings"]] == ["tied-to-rows"]
    (site.folder / "rules.toml").write_text('forbid = ["calls"]')
    assert 'hint: write publish = "paths"' in opreplay("nightly", site.config, status=2).stderr
    site.configure('publish = "paths"')
    assert site.run() == {"good.log": "published"}


def test_paths_come_with_the_failures(site):
    site.configure('publish = "paths"\noracle = "oracle.py"')
    site.record("bad.log", [*USUAL, CRASH, CRASH, WRONG])
    site.record("good.log", USUAL)
    said = opreplay("nightly", site.config).stderr
    assert "bad.log: published 2 paths and 2 symptoms of 13 calls" in said
    assert f"  {CRASH_NAME}: 2 calls\n" in said
    assert "warning" not in said
    assert sorted(site.bundles()) == ["bad.log.bundle", "bad.log.failures.bundle", "good.log.bundle"]
    paths = api.show(site.folder / "bundles/bad.log.bundle")
    assert [(each.call, each.outcome) for each in paths] == [(0, "ok"), (1, "integer-divide-by-zero")]
    failures = api.show(site.folder / "bundles/bad.log.failures.bundle", signer=site.folder / "owner.key.pub")
    assert {each.symptom for each in failures} == {"wrong-result", "integer-divide-by-zero"}

    summary = json.loads((site.folder / "reports/summary.json").read_text())
    assert (summary["faults"], summary["wrong_results"]) == ({"share": 2}, {"halve": 1})
    metrics = (site.folder / "reports/opreplay.prom").read_text()
    for sample in ('faults{operator="share"} 2', 'wrong_results{operator="halve"} 1', "new_symptoms 2"):
        assert f"opreplay_nightly_{sample}\n" in metrics
    assert site.run() == {"bad.log": "unchanged", "good.log": "unchanged"}

    (site.folder / "bundles/bad.log.failures.bundle").unlink()
    assert site.run() == {"bad.log": "published", "good.log": "unchanged"}


def test_what_shapes_the_paths_makes_a_log_due_again(site):
    site.configure('publish = "paths"\noracle = ["oracle.py"]')
    site.record("a.log", USUAL)
    site.run()
    (site.folder / "rules.toml").write_text("[defaults]\nmin_crowd = 11")
    assert (site.run(), site.summary["logs"][0]["no_crowd"]) == ({"a.log": "published"}, 10)
    (site.folder / "oracle.py").write_text(
        "def halve(a):\n    return a // 2 if a != 20 else NotImplemented\n"
    )
    assert site.run() == {"a.log": "published"}


def test_publishing_only_failures_takes_back_the_calls(site):
    site.record("bad.log", [CRASH])
    site.record("good.log", USUAL)
    site.run()
    site.configure('publish = "failures"')
    assert site.run() == {"bad.log": "published", "good.log": "published"}
    assert sorted(site.bundles()) == ["bad.log.bundle"]
    assert {each.level for each in api.show(site.folder / "bundles/bad.log.bundle")} == {"symptom"}
    assert site.run() == {"bad.log": "unchanged", "good.log": "unchanged"}


def test_a_symptom_is_new_only_once(site):
    site.configure('publish = "calls"\noracle = "oracle.py"')
    site.record("1.log", [CRASH])
    assert opreplay("nightly", site.config, "--quiet").stderr == f"new since the last run: {CRASH_NAME}\n"
    site.run()
    assert (site.summary["new_symptoms"], site.summary["faults"]) == ([], {})
    site.record("2.log", [CRASH, WRONG])
    site.run()
    assert (site.summary["new_symptoms"], site.summary["faults"]) == (["halve wrong-result"], {"share": 1})


def test_without_publish_the_calls_are_published_with_a_warning(site, pack):
    log = site.record("a.log", [*USUAL, CRASH])
    assert re.match('warning: .*"publish" is missing', opreplay("nightly", site.config).stderr)
    assert [each.call for each in api.show(site.folder / "bundles/a.log.bundle")] == list(range(10))

    # This is the record that the first release would have left.
    parts = (open_log(log.path).digest.hex(), pack.digest, "", load_rules().digest, "embedded", True, 0)
    record = {"format": 1, "job": hashlib.sha256(repr(parts).encode()).hexdigest(), "ended": 1e9}
    (site.folder / "reports/state/published/a.log.json").write_text(json.dumps(record))
    (site.folder / "reports/state/symptoms.json").unlink()
    assert site.run() == {"a.log": "unchanged"}
    assert len(site.summary["warnings"]) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('publish = "path"', 'nightly.toml:7: unknown publish "path"\nhint: did you mean "paths"'),
        ('oracle = "lost.py"', 'nightly.toml:7: there is no oracle "lost.py"'),
        ('oracle = ["logs"]', "logs is not a pack"),
        ("oracle = 3", "oracle must be a name in quotes"),
    ],
)
def test_a_bad_setting_is_explained(site, line, message):
    site.configure(line)
    assert message in opreplay("nightly", site.config, status=2).stderr


def test_the_template_is_a_valid_configuration(tmp_path):
    template = (ROOT / "ci/opreplay-nightly.toml").read_text()
    (tmp_path / "var/log/opreplay").mkdir(parents=True)
    (tmp_path / "nightly.toml").write_text(template.replace('"/', '"'))
    config = load_config(tmp_path / "nightly.toml")
    assert (config.publish, config.oracles, config.warnings) == ("paths", ("postgres",), [])


def test_calls_are_taken_back_whatever_became_of_their_logs(site):
    logs, bundles = site.folder / "logs", site.folder / "bundles"
    for name in ("archived.log", "cut.log", "kept.log"):
        site.record(name, USUAL)
    site.run()
    (logs / "archived.log").unlink()
    (logs / "cut.log").write_bytes((logs / "cut.log").read_bytes()[:-10])
    (bundles / "copy.bundle").write_bytes((bundles / "kept.log.bundle").read_bytes())
    (bundles / "notes.bundle").write_text("not a bundle")
    site.configure('publish = "paths"')
    assert "removed the earlier archived.log.bundle" in opreplay("nightly", site.config).stderr
    assert sorted(site.bundles()) == ["copy.bundle", "kept.log.bundle", "notes.bundle"]
    said = opreplay("nightly", site.config, "--quiet").stderr.splitlines()
    assert len(said) == 1 and "copy.bundle holds calls in their order" in said[0]
