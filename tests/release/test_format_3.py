"""Files with bytea, uuid and timestamptz stay readable. If a test here fails, mend the reader and not the file."""

import json
import platform

import pytest

from opreplay.build import build_pack
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from support.cli import ROOT, opreplay
from support.logs import plain

FILES = ROOT / "tests/fixtures/format-3"
KEY = Key.load(ROOT / "tests/fixtures/format-1/owner.key")


def rows(*command):
    return [json.loads(line) for line in opreplay(*command, "--json").stdout.splitlines()]


def test_the_log_has_its_types_and_built_ins():
    calls = list(open_log(FILES / "queries.log", KEY).read_calls())
    first = {call.op: plain(call.arguments[0], KEY) for call in calls if not call.op.startswith("opreplay.")}
    assert first == {
        "first_byte": {"hex": "ff00"},
        "is_random": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "is_before": "2020-02-03T03:05:06+00:00",
        "scaled": 7,
    }
    assert {call.op for call in calls} - set(first) == {
        "opreplay.encrypt",
        "opreplay.digest",
        "opreplay.clock",
    }


def test_the_stand_ins_are_shown():
    assert [row["args"] for row in rows("show", FILES / "calls.bundle")] == [
        [{"hex": "7168"}],
        ["78726a76-6a72-4f70-7476-666c64646378"],
        ["1994-01-02T00:00:00+00:00", "2018-02-07T20:41:52+00:00"],
        [999, 8435],
    ]


@pytest.mark.slow
def test_the_calls_replay():
    if platform.machine() != "x86_64":
        pytest.xfail("its libraries are for x86-64")
    assert [row["verdict"] for row in rows("run", FILES / "calls.bundle")] == ["as-recorded"] * 4


def test_only_a_pack_with_those_types_has_the_format(tmp_path):
    pack = build_pack([FILES / "operators.c"], tmp_path / "new")
    assert (pack.manifest["format"], pack.digest[:12]) == (3, "b18082fe1f90")
    assert build_pack([FILES.with_name("format-1") / "operators.c"], tmp_path / "old").manifest["format"] == 1
