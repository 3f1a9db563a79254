"""What a newcomer meets first."""

import json
import os
import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from opreplay import api
from opreplay_runtime.terminal import print_table
from support.cli import opreplay


@pytest.mark.slow
def test_the_demo_fits_a_screen_and_its_command_opens_gdb(tmp_path):
    opreplay("demo", "my demo", cwd=tmp_path)
    lines = opreplay("demo", "my demo", cwd=tmp_path).stdout.rstrip().splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines[:-1])) <= 80
    assert re.search(r'round_price\("\d+\.\d\d5000", 2\) gives', lines[6])
    assert lines[9].strip() == 'round_price("0.5", 0) gives "0", but should give "1"'
    gdb = opreplay(*shlex.split(lines[-1])[1:], "--", "-batch", "-ex", "frame", cwd=tmp_path).stdout
    assert re.search(r"#0 +round_price .*prices\.c", gdb)
    assert "has other files" in opreplay("demo", tmp_path, status=2).stderr


@pytest.mark.slow
def test_doctor_names_what_is_missing_and_how_to_get_it(tmp_path):
    def findings(status, **environment):
        done = opreplay("doctor", "--json", status=status, env=os.environ | environment)
        return {each["tool"]: each for each in map(json.loads, done.stdout.splitlines())}

    found = findings(0, OPREPLAY_KLEE="no-such-klee")
    assert [tool for tool, each in found.items() if not each["ok"]] == ["KLEE"]
    found = findings(1, PATH=str(tmp_path))
    assert (found["gdb"]["hint"], found["Z3"]["ok"]) == ("sudo apt-get install gdb", True)
    assert re.fullmatch(r"sudo apt-get install clang-\d+", found["clang"]["hint"])


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("cli", "rich z3 bitwuzla psycopg cryptography google.protobuf"),
        ("commands.anonymize", "rich jinja2 z3 bitwuzla psycopg distributed opreplay.unlinked"),
    ],
)
def test_libraries_load_only_when_they_are_needed(module, heavy):
    script = f"import sys, opreplay.{module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "click" in loaded
    assert set(heavy.split()).isdisjoint(loaded)


def test_a_table_in_a_pipe_is_aligned(capsys):
    print_table(("name", "calls", "note"), [("山田", 1234, "a\n"), ("x", 5, "")])
    assert capsys.readouterr().out == "name  calls  note\n山田  1,234  a\\n\nx         5\n"


def test_a_misspelt_command_gets_a_hint():
    assert 'did you mean "anonymize"?' in opreplay("anonymise", status=2).stderr


@pytest.fixture
def job(tmp_path, monkeypatch):
    """The main job from Python, in the current folder."""
    monkeypatch.chdir(tmp_path)
    Path("f.c").write_text(
        '#include "operator.h"\nop_status add(int32_t a, int32_t b, int32_t *out) { *out = a + b; return OP_OK; }'
    )
    Path("calls").write_text('{"op": "add", "args": [2000000001, 2000000002]}')
    api.build(["f.c"], "pack")
    api.keygen("key")
    assert api.record("calls", "log", ops="pack", key="key") == 1
    assert api.anonymize(tmp_path / "log", "out", ops="pack", key="key").totals.released == 1
    assert api.bundle("out", "bundle", ops="pack") == 1


def test_the_main_job_from_python(job):
    (stand_in,) = api.show("bundle")
    assert stand_in.outcome == "signed-integer-overflow"
    assert sum(stand_in.args) not in range(-(2**31), 2**31)
    assert (api.run("bundle").faults, api.run("out", ops="pack").unlike_recorded) == (1, 0)
    with pytest.raises(api.BadInput, match="is not a pack"):
        api.run("out", ops=".")


def test_no_output_replaces_an_input_a_key_or_a_log(job, tmp_path):
    owner = {"ops": "pack", "key": "key"}
    api.keygen("pack/old key")
    api.record("calls", "old log", **owner)
    Path("rules").write_text("")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    keys, logs = ["key", "pack/old key"], ["log", "old log"]
    for write, names in (
        (partial(api.record, "calls", **owner), [*keys, "calls"]),
        (partial(api.anonymize, "log", rules="rules", **owner), [*keys, *logs, "rules"]),
        (partial(api.bundle, "out", ops="pack"), [*keys, *logs, "out", "pack/debug.so"]),
    ):
        for name in names:
            with pytest.raises(api.BadInput, match=f"would replace .*{name}"):
                write(name)
    with pytest.raises(api.BadInput, match=r"would remove .*old key"):
        api.build(["f.c"], "pack")
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
