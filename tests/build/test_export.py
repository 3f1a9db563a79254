"""`build --export` makes operators of plain functions."""

import json
from pathlib import Path

import pytest

from opreplay.build import build_pack
from opreplay_engines.options import BuildOptions
from opreplay_engines.paths import Paths
from support.agreement import assert_exact
from support.anonymizing import anonymized
from support.cli import opreplay
from support.diagnosing import diagnosed, symptoms, verdicts
from support.native import call

SOURCE = Path(__file__).with_name("plain_functions.c")
SPELLED_OUT = (
    "repeat(string, number, out, unused) -> ok-if-zero",
    "append(extended, out-length, bytes, length)",
    "calculate(1, number, number)",
)
CALLS = [
    ("scaled", (65535, 1, 2.0), "ok", 131070),
    ("is_short", ("abc",), "ok", True),
    ("is_short", ("a\0bcdef",), "invalid-argument", None),
    ("checksum", ("\1\0\2",), "ok", 31 * 31 + 2),
    ("checksum", ("",), "ok", 0),
    ("last_byte", ("ab", 0), "ok", ord("b")),
    ("last_byte", ("ab", 1), "out-of-bounds-read", None),
    ("last_byte", ("a" * 256, 0), "invalid-argument", None),
    ("after_end", ("ab", 0), "ok", 0),
    ("after_end", ("ab", 1), "out-of-bounds-read", None),
    ("shout", ("hey",), "ok", "HEY"),
    ("shout", ("",), "null", None),
    ("shout_and_leak", ("hey",), "leak", "HEY"),
    ("remember", ("hey",), "ok", ord("h")),
    ("sign_name", (-1,), "ok", "minus"),
    ("initial", ("word",), "ok", "w"),
    ("skip_spaces", ("  a b",), "ok", "a b"),
    ("dangling", ("word",), "use-after-free", None),
    ("blank_digits", ("a1b22",), "ok", "a#b##"),
    ("doubled", ("a\0",), "ok", "a\0a\0"),
    ("doubled", ("a" * 600_000,), "result-too-long", None),
    ("reversed", ("ab\0c",), "ok", "c\0ba"),
    ("reversed", ("",), "invalid-argument", None),
    ("digit_of", ("7",), "ok", 7),
    ("digit_of", ("x",), "invalid-argument", None),
    ("repeat", ("ab", 2), "ok", "abab"),
    ("repeat", ("ab", 4), "invalid-argument", None),
    ("append", ("ab", "cde"), "ok", "abcde"),
    ("calculate", (5, 3), "ok", 8),
]


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    exports = {name: name for name, *_ in CALLS} | {each.partition("(")[0]: each for each in SPELLED_OUT}
    options = BuildOptions(exports=tuple(exports.values()))
    return build_pack([SOURCE], tmp_path_factory.mktemp("export") / "pack", options)


@pytest.mark.parametrize("library", ["operators.so", "debug.so"])
@pytest.mark.parametrize(("name", "arguments", "outcome", "result"), CALLS, ids=[each[0] for each in CALLS])
def test_a_call(pack, library, name, arguments, outcome, result):
    called = call(pack, name, *arguments, library=library)
    assert (called.outcome, called.result) == (outcome, result)


def test_an_operator_has_the_names_and_the_place_of_its_function(pack):
    operator = pack.operator("scaled")
    assert [f"{each.name} {each.type}" for each in operator.arguments] == ["n uint2", "way int4", "by float4"]
    assert (str(operator.result), operator.file) == ("int8", SOURCE.name)
    assert "long scaled(" in SOURCE.read_text().splitlines()[operator.line - 1]


def test_the_engine_follows_the_wrappers(pack):
    texts = [("ab",), ("a1",), (" 2",), ("a\0",), ("",)]
    with Paths(pack) as paths:
        for name in ("shout", "skip_spaces", "blank_digits", "doubled", "reversed", "digit_of"):
            assert_exact(paths, name, texts)


@pytest.mark.slow
def test_calls_are_anonymized_and_replayed_under_the_sanitizers(pack, tmp_path):
    names = ("remember", "shout", "initial", "skip_spaces", "doubled", "reversed", "shout_and_leak")
    made = anonymized(tmp_path, pack, [(name, [" a secret text"]) for name in names])
    assert len(made.args) == len(names) and [" a secret text"] not in made.args.values()
    replayed = opreplay("run", made.path, "--ops", pack.folder, "--sanitize", "--json", status=None).stdout
    rows = list(map(json.loads, replayed.splitlines()))
    assert [row["verdict"] for row in rows] == ["as-recorded"] * len(names)
    assert ["report" in row for row in rows] == [name == "shout_and_leak" for name in names]


@pytest.mark.slow
def test_a_fault_is_diagnosed(pack, tmp_path):
    diagnosis = diagnosed(tmp_path, pack, [("after_end", ["a secret", 3])])
    assert symptoms(diagnosis) == [("after_end", "out-of-bounds-read", 1, "symptom")]
    assert list(verdicts(diagnosis.bundle)) == ["as-recorded"]


def test_all_that_cannot_be_exported_is_said_at_once(tmp_path):
    (tmp_path / "a.c").write_text(
        "static int twin(int n) { return n; }\nint f(double *row, ...) { return 0; }"
    )
    (tmp_path / "b.c").write_text("static int twin(int n) { return -n; }\nint length(int n) { return n; }")
    exports = [word for name in ("twin", "f", "lenght") for word in ("--export", name)]
    assert opreplay(
        "build", "a.c", "b.c", *exports, "-o", "pack", cwd=tmp_path, status=2
    ).stderr.splitlines() == [
        "error: cannot export twin: several functions have that name, at a.c:1 and b.c:1",
        'error: cannot export lenght: the sources define no function of that name; did you mean "length"?',
        "error: a.c:2: cannot export f: it takes variable arguments",
    ]


def test_old_style_definitions_and_names_that_c_reserves_elsewhere(tmp_path):
    (tmp_path / "old.c").write_text(
        "double mix(bool, op_result) char bool; float op_result; { return bool * op_result; }"
    )
    pack = build_pack([tmp_path / "old.c"], tmp_path / "pack", BuildOptions(exports=("mix",)))
    assert call(pack, "mix", -3, 1.5).result == -4.5
