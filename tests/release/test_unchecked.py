"""What was recorded before the checks for overlap and uninitialized memory serves with either pack."""

import platform
import zipfile

import pytest

from opreplay import api
from opreplay.anonymize import Settings, anonymize
from opreplay.build import build_pack
from opreplay.diagnose import Inquiry, diagnose
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from opreplay_replay.anonymized import AnonymizedLog
from opreplay_rules import load_rules
from opreplay_runtime.pack import Pack
from support.cli import ROOT
from support.diagnosing import stand_ins, verdicts, write_oracle

pytestmark = pytest.mark.slow
FILES = ROOT / "tests/fixtures/unchecked-1"
KEY = Key.load(ROOT / "tests/fixtures/format-1/owner.key")
FAULTS = ["out-of-bounds-write", "integer-divide-by-zero", "integer-divide-by-zero"]
ORACLE = "def discount(price): return price - int(price / 100) * (10 if price > 1000 else 5)"


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    return build_pack([FILES / "operators.c"], tmp_path_factory.mktemp("unchecked-1") / "pack")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.xfail("its libraries are for x86-64")
    folder = tmp_path_factory.mktemp("unchecked-1")
    with zipfile.ZipFile(FILES / "calls.bundle") as bundle:
        bundle.extractall(folder)
    return Pack.open(folder / "pack")


def test_a_site_of_the_log_means_another_place_in_the_rebuilt_pack(old, rebuilt):
    calls = list(open_log(FILES / "calls.log", KEY).read_calls())
    assert [call.outcome.name for call in calls] == ["ok"] * 5 + FAULTS
    site = calls[5].outcome.site
    assert old.digest == rebuilt.digest and old.sites[site].line != rebuilt.sites[site].line


@pytest.mark.parametrize(
    ("which", "noticed"), [("old", ["ok", "ok"]), ("rebuilt", ["overlapping-copy", "uninitialized-memory"])]
)
def test_the_log_is_anonymized(which, noticed, request, tmp_path):
    pack = request.getfixturevalue(which)
    (tmp_path / "rules.toml").write_text('[defaults]\nallow = ["boundary"]')
    settings = Settings(rules=load_rules(tmp_path / "rules.toml"), jobs=1, cache=None)
    anonymize(FILES / "calls.log", pack, KEY, tmp_path / "anon", settings)
    outcomes = [call.entry.recorded.outcome.name for call in AnonymizedLog(tmp_path / "anon")]
    assert outcomes == [*noticed, "ok", "ok", "ok", *FAULTS]
    assert verdicts(tmp_path / "anon", pack) == {"as-recorded": 8}


@pytest.mark.parametrize(
    ("which", "discount"),
    [("old", ("wrong-result", None)), ("rebuilt", ("uninitialized-memory", "operators.c:18"))],
)
def test_the_log_is_diagnosed_from_its_symptoms_alone(which, discount, request, tmp_path):
    inquiry = Inquiry(oracles=[write_oracle(tmp_path, ORACLE)], reveal="symptom")
    pack = request.getfixturevalue(which)
    found = diagnose([FILES / "calls.log"], pack, KEY, tmp_path / "out", Settings(jobs=1), inquiry)
    assert [(each.op, each.outcome, each.site or None) for each in found.symptoms] == [
        ("digits", "out-of-bounds-write", "operators.c:24"),
        ("discount", *discount),
        ("shares", "integer-divide-by-zero", "operators.c:29"),
        ("shares", "integer-divide-by-zero", "operators.c:30"),
    ]
    assert {each.level for each in found.symptoms} == {"symptom"}
    assert verdicts(found.bundle) == {"as-recorded": len(stand_ins(found))}


@pytest.mark.parametrize("name", ["calls.bundle", "failures.bundle"])
@pytest.mark.parametrize("which", ["old", "rebuilt"])
def test_the_bundles_run_as_recorded(name, which, request):
    calls = len(list(api.show(FILES / name)))
    assert calls >= 4
    assert verdicts(FILES / name, request.getfixturevalue(which)) == {"as-recorded": calls}
