"""Packs and cases with options stay readable. If a test here fails, mend the reader and not the file."""

import json
import platform

import pytest

from opreplay.cases.case import Case
from opreplay.cases.testing import run_case
from opreplay_replay.workbench.replay import open_replay
from opreplay_replay.workbench.sources import own_sources
from support.cli import ROOT, opreplay

FILES = ROOT / "tests/fixtures/pack-2"
BUNDLE = FILES / "calls.bundle"
DIGEST = "43161e65ff99bb3597f7f6c949f65e0a0e77f3554eea99e6fb937cfd99c5e7fa"


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--sanitize",)])
def test_the_calls_replay(options):
    if platform.machine() != "x86_64":
        pytest.xfail("its libraries are for x86-64")
    rows = list(map(json.loads, opreplay("run", BUNDLE, "--json", *options).stdout.splitlines()))
    assert [row["verdict"] for row in rows] == ["as-recorded"] * 2
    assert rows[0]["result"] == "rdkc..."


def test_the_sources_and_options_still_give_the_digest(tmp_path):
    with open_replay(BUNDLE) as replay:
        assert own_sources(replay.bundled).digest == DIGEST
    assert Case.read(FILES / "case").build("buggy", tmp_path / "pack").digest == DIGEST


@pytest.mark.slow
def test_the_case_passes():
    result = run_case(FILES / "case")
    assert result.state == "passed", result.message
