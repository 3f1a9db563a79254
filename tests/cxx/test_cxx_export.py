"""--export of functions over C++'s strings, views and references."""

from pathlib import Path

import pytest

from opreplay.build import build_pack
from opreplay_engines.options import BuildOptions
from opreplay_engines.paths import Paths
from opreplay_runtime.errors import BadInput
from support.agreement import assert_exact
from support.native import call
from support.pages import run_page

SOURCE = Path(__file__).with_name("programs") / "plain.cpp"
LONG = "a text too long to lie in the string itself"
RESULTS = [
    ("text::repeat", ["a\0", 3], "a\0a\0a\0"),
    ("text::repeat", ["x" * 1025, 1024], "result-too-long"),
    ("text::Case::upper", [LONG], LONG.upper()),
    ("domain", ["ann@example.org"], "example.org"),
    ("domain", [""], ""),
    ("longer", ["a", LONG], LONG),
    ("tail", [LONG], LONG[1:]),
    ("consume", [LONG], len(LONG)),
    ("reverse", [LONG], LONG[::-1]),
    ("greet", ["Ann"], "Hello, Ann"),
    ("first_digit", ["ab7c"], 7),
    ("first_digit", ["abc"], "invalid-argument"),
    ("prefix", ["ab-c", ord("-")], "ab"),
    ("prefix", ["abc", ord("-")], "null"),
    ("inverse", [4.0], 0.25),
    ("inverse", [0.0], "null"),
    ("hex", ["A\0"], "4100"),
    ("quantity", [" 12 kg"], 12),
    ("distance", ["kitten", "sitting"], 3),
]


@pytest.fixture(scope="module")
def pack(tmp_path_factory, _private_cache):
    exports = (*dict.fromkeys(name for name, _, _ in RESULTS), "dangling")
    return build_pack([SOURCE], tmp_path_factory.mktemp("plain") / "pack", BuildOptions(exports=exports))


def line_of(comment):
    return next(at for at, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(comment))


@pytest.mark.parametrize(("name", "arguments", "expected"), RESULTS, ids=[name for name, _, _ in RESULTS])
def test_result(pack, name, arguments, expected):
    called = call(pack, name.rpartition("::")[2], *arguments)
    assert (called.result if called.outcome == "ok" else called.outcome) == expected


@pytest.mark.parametrize(
    ("name", "text", "outcome", "comment"),
    [
        ("quantity", "kg", "uncaught-exception", "// throws"),
        ("quantity", "9" * 20, "uncaught-exception", "// throws"),
        ("dangling", "short", "use-after-free", "// dangles"),
        ("dangling", LONG, "use-after-free", "// dangles"),
    ],
)
def test_fault(pack, name, text, outcome, comment):
    called = call(pack, name, text)
    assert (called.outcome, called.line) == (outcome, line_of(comment))


def test_the_engine_follows_the_wrappers(pack):
    with Paths(pack) as paths:
        for name in ("upper", "domain", "reverse", "first_digit", "hex", "quantity"):
            assert_exact(paths, name, [[text] for text in ("", "a@b", "@1b", "12b", "-12", "345")])


def test_the_choices_of_an_edit_distance_are_not_in_its_path(pack):
    assert call(pack, "distance", "abc", "abc").path == call(pack, "distance", "abc", "cxa").path


def test_what_has_no_one_reading_is_refused(tmp_path):
    with pytest.raises(BadInput) as refused:
        build_pack([SOURCE], tmp_path / "pack", BuildOptions(exports=("repeat", "total", "tidy")))
    several, vector, doubt = refused.value.cause.splitlines()
    assert "several functions have that name" in several and "(_ZN5other6repeatEi)" in several
    assert "its parameter numbers is const vector<int" in vector
    assert 'word could be "text" or "out" or "changed-text"' in doubt


def test_a_hint_names_the_function_as_it_was_asked_for(tmp_path):
    source = tmp_path / "twins.cpp"
    twin = "int pick(const char *text, int n) { return text[0] + n; }"
    source.write_text(f"namespace a {{ {twin} }}\nnamespace b {{ {twin} }}")
    with pytest.raises(BadInput) as refused:
        build_pack([source], tmp_path / "pack", BuildOptions(exports=("a::pick",)))
    offered = refused.value.cause.split("--export '")[1].rstrip("'")
    assert offered.startswith("a::pick(")
    assert build_pack([source], tmp_path / "pack", BuildOptions(exports=(offered,))).operator("pick")


@pytest.mark.slow
def test_the_commands_on_the_page_work(tmp_path):
    assert run_page("docs/cxx.md", tmp_path) == 1
