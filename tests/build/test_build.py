import contextlib

import pytest

from opreplay import build
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.pack import Pack
from opreplay_runtime.scratch import draft_of
from support.cli import opreplay
from support.native import call

HEADER = '#include "operator.h"\n'
TWICE = (
    HEADER
    + '#include "sub dir/factor.h"\nop_status twice(int32_t a, int64_t *out) { *out = FACTOR * a; return OP_OK; }'
)


def write_twice(folder, factor=2):
    (folder / "sub dir").mkdir(parents=True, exist_ok=True)
    (folder / "sub dir" / "factor.h").write_text(f"#define FACTOR {factor}L")
    (folder / "my $ops.c").write_text(TWICE)
    return [folder / "my $ops.c"]


def test_signatures_come_from_debug_information(pack_of):
    pack = pack_of("""typedef const long money;
        static op_status hidden(int *out) { return OP_OK; }
        int helper(void) { return 1; }
        op_status f(money price, op_text note, op_date day, op_timestamp at, float x, bool b, unsigned short u,
                    op_decimal d, op_order *out) { return hidden(0); }""")
    (operator,) = pack.operators.values()
    assert [f"{each.name} {each.type}" for each in operator.arguments] == [
        "price int8", "note text", "day date", "at timestamp", "x float4", "b bool", "u uint2", "d decimal",
    ]  # fmt: skip
    assert (str(operator.result), operator.file, operator.line) == ("order", "ops.c", 4)


def test_a_build_is_the_same_anywhere_and_cached_by_content(tmp_path, monkeypatch):
    packs = []
    for place in "ab":
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / place / "cache"))
        packs.append(build.build_pack(write_twice(tmp_path / place), tmp_path / place / "pack"))
    assert packs[0].manifest == packs[1].manifest

    changed = build.build_pack(write_twice(tmp_path / "b", 3), tmp_path / "b" / "pack")
    assert changed.digest != packs[0].digest
    assert call(changed, "twice", 5).result == 15

    monkeypatch.setattr(build, "compile_pack", None)
    assert (
        build.build_pack(write_twice(tmp_path / "c"), tmp_path / "c" / "pack").manifest == packs[0].manifest
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("op_status f(int a, int *out) { return }", "ops.c:2"),
        ("int f(int a) { return a; }", "have no operator"),
        ("op_status f(int a) { return OP_OK; }", "ops.c:2: f returns op_status"),
        ("op_status f(char *s, int *out) { return OP_OK; }", "its argument s"),
        ("int g(void); op_status f(int *out) { *out = g(); return OP_OK; }", "ops.c:2: g is not defined"),
        ('op_status f(int *out) { __asm__("nop"); return OP_OK; }', "inline assembly"),
        ("int rand(void); op_status f(int *out) { *out = rand(); return OP_OK; }", "more than its arguments"),
        (
            'char *getenv(const char *); op_status f(int *out) { *out = *getenv("A"); return OP_OK; }',
            "cannot be checked",
        ),
        (
            "int getentropy(void *, long); op_status f(int *out) { return getentropy(out, 4); }",
            "more than its arguments",
        ),
        ("op_status f(size_t a, int *out) { if (a) return OP_OK; }", "does not return a value"),
        ("op_status f(int *out) { char big[2 << 20]; return big[0]; }", "more than 1 MiB"),
    ],
)
def test_what_cannot_be_built_is_explained(tmp_path, source, message):
    (tmp_path / "ops.c").write_text(HEADER + source)
    assert message in opreplay("build", tmp_path / "ops.c", "-o", tmp_path / "pack", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["ops.c"]


def test_only_a_pack_is_replaced(tmp_path):
    sources = write_twice(tmp_path)
    assert "is not a pack" in opreplay("build", *sources, "-o", tmp_path, status=2).stderr
    assert sources[0].exists()


def test_a_changed_pack_is_refused(tmp_path):
    pack = build.build_pack(write_twice(tmp_path), tmp_path / "pack")
    with (pack.folder / "operators.so").open("ab") as library:
        library.write(b"\0")
    with pytest.raises(CheckFailed, match=r"operators\.so is missing or was changed"):
        Pack.open(pack.folder)


UNFIT = """int missing(void), rand(void), readlink(const char *, char *, long);
static int linked(void) { char name[4]; return readlink("", name, 4); }
int random_one(void) { return rand(); }
int assembled(void) { __asm__("nop"); return missing(); }
static int (*const table[])(void) = {random_one};
"""


def test_code_that_no_operator_reaches_is_not_judged(pack_of):
    pack = pack_of(UNFIT + "op_status f(int *out) { *out = 1; return OP_OK; }")
    assert call(pack, "f").result == 1
    assert {site.function for site in pack.sites} == {"f"}


def test_all_refusals_come_at_once_and_before_the_warnings(tmp_path):
    operators = """op_status f(int *out) { *out = linked() + assembled() + table[*out](); return OP_OK; }
        op_status g(char *s, int *out) { return OP_OK; }"""
    (tmp_path / "ops.c").write_text(HEADER + UNFIT + operators)
    said = opreplay("build", "ops.c", "-o", "pack", cwd=tmp_path, status=2).stderr
    assert [" ".join(line.split()[:3]) for line in said.splitlines()] == [
        "error: ops.c:4: rand",
        "error: ops.c:5: inline",
        "error: ops.c:5: missing",
        "error: ops.c:8: g",
        "warning: ops.c:3: readlink",
    ]


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_full_disk_is_named_and_the_old_pack_stays(tmp_path, monkeypatch, is_cached):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    old = build.build_pack(write_twice(tmp_path), tmp_path / "pack")

    @contextlib.contextmanager
    def draft_on_a_full_disk(out):
        with draft_of(out) as draft:
            draft.mkdir()
            (draft / "pack.bc").symlink_to("/dev/full")
            yield draft

    monkeypatch.setattr(build, "draft_of", draft_on_a_full_disk)
    with pytest.raises(BadInput, match=f"^cannot build {old.folder}: No space left on device$"):
        build.build_pack(write_twice(tmp_path, 2 if is_cached else 3), old.folder)
    assert Pack.open(old.folder) == old
