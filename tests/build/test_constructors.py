"""Every call starts from the state that the constructors leave."""

import json

import pytest

from opreplay_engines.paths import Paths
from opreplay_runtime.pack import Pack
from support.agreement import assert_computed, assert_exact
from support.cli import opreplay
from support.native import call
from support.stand_ins import stand_in, write_stand_ins

SOURCE = r"""
int puts(const char *);
struct word { struct word *next; char *text; int (*weigh)(int); };
static int limit, order, spent;
static double roots[4];
static struct word *words;
static int doubled(int n) { return 2 * n; }
static void add_word(const char *text) {
    struct word *word = malloc(sizeof *word);
    *word = (struct word){words, strdup(text), doubled};
    words = word;
}
__attribute__((constructor(300))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(200))) static void first(void) { order = 1; }
__attribute__((constructor)) static void fill(void) {
    puts("starting");
    limit = 1000, spent = 5;
    for (int i = 0; i < 4; i++) roots[i] = cbrt(i * i * i);
    free(malloc(8));
    add_word("one"), add_word("three");
}
op_status capped(int32_t a, int32_t *out) { *out = a < limit ? a : limit; return OP_OK; }
op_status ordered(int32_t *out) { *out = order; return OP_OK; }
op_status root(uint8_t i, double *out) { *out = roots[i & 3]; return OP_OK; }
op_status letter(int32_t i, int32_t *out) { *out = words->weigh(words->next->text[i]); return OP_OK; }
op_status spend(int32_t *out) { *out = ++spent + ++words->text[0]; free(words->text); return OP_OK; }
op_status extend(int32_t *out) { add_word("four"); *out = 1; return OP_OK; }
"""
LIBRARIES = pytest.mark.parametrize("library", ["operators.so", "debug.so"])
SAMPLES = {"capped": [(7,), (999,), (1000,), (5000,)], "letter": [(0,), (2,), (4,)], "root": [(1,), (2,)]}


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@LIBRARIES
def test_a_call_sees_what_the_constructors_left(pack, library):
    calls = [("capped", 7), ("capped", 5000), ("ordered",), ("root", 2), ("letter", 1)]
    called = [call(pack, *each, library=library) for each in calls]
    assert [each.result for each in called] == [7, 1000, 12, 2.0, 2 * ord("n")]
    assert {each.outcome for each in called} == {"ok"}


@LIBRARIES
def test_what_a_call_changes_is_undone(pack, library):
    for _ in range(2):
        called = call(pack, "spend", library=library)
        assert (called.outcome, called.result) == ("ok", 6 + ord("u"))


def test_their_blocks_are_checked_and_only_the_calls_own_can_leak(pack):
    assert call(pack, "letter", 4).outcome == "out-of-bounds-read"
    assert call(pack, "extend").leaked == 24 + len("four\0")


def test_they_are_in_no_path(pack, pack_of):
    without = pack_of("static int limit = 1000;" + SOURCE[SOURCE.index("op_status capped") :].splitlines()[0])
    assert call(pack, "capped", 7).path == call(without, "capped", 7).path


def test_the_embedded_engine_starts_from_that_state(pack):
    with Paths(pack) as paths:
        for name, samples in SAMPLES.items():
            assert_exact(paths, name, samples)
            assert_computed(paths, name, samples)


@pytest.mark.klee
@pytest.mark.slow
def test_klee_starts_from_that_state(pack, klee):
    with Paths(pack, klee) as paths:
        for name in ("capped", "letter"):
            assert_exact(paths, name, SAMPLES[name], "klee")


@pytest.mark.slow
def test_they_run_under_the_sanitizers(pack, tmp_path):
    entries = {0: stand_in(pack, "capped", 5000), 1: stand_in(pack, "letter", 1)}
    log = write_stand_ins(tmp_path / "calls.anon", entries, pack)
    replayed = opreplay("run", log, "--ops", pack.folder, "--sanitize", "--json").stdout
    assert [json.loads(line)["result"] for line in replayed.splitlines()] == [1000, 2 * ord("n")]


def test_corpus_check_reports_only_the_variable_that_a_call_assigns_to(pack):
    said = opreplay("corpus", "check", "--ops", pack.folder, "--samples", 8, status=1).stdout
    assert [line.split()[2] for line in said.splitlines() if "global-state" in line] == ["spent", "words"]
    assert "cbrt" not in said


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("int *p = 0; state = *p;", "ops.c:4: a constructor ends in the fault null-dereference"),
        ("for (;;) state = 1;", "ops.c:4: a constructor ends in the fault hang"),
        ("state = (long)&state * 3;", "leave a value in state that differs from run to run"),
        ("state = (long)stdout;", "or points into the C library"),
        ("state = (long)calloc(20, 1 << 20);", "more than 16 MiB"),
        ("state = rand();", "ops.c:4: rand would make a call depend on more than its arguments"),
    ],
)
def test_a_state_that_cannot_be_kept_is_refused(tmp_path, body, message):
    (tmp_path / "ops.c").write_text(f"""#include <stdio.h>
        #include <stdlib.h>
        #include "operator.h"
        static long state; __attribute__((constructor)) static void start(void) {{ {body} }}
        op_status f(int64_t *out) {{ *out = state; return OP_OK; }}""")
    assert message in opreplay("build", tmp_path / "ops.c", "-o", tmp_path / "pack", status=2).stderr


def test_a_constructor_that_no_operator_depends_on_is_not_judged(pack_of):
    pack = pack_of("""static int seed; __attribute__((constructor)) static void start(void) { seed = rand(); }
        op_status one(int32_t *out) { *out = 1; return OP_OK; }""")
    assert call(pack, "one").result == 1


@pytest.mark.slow
def test_static_initializers_of_cxx(tmp_path):
    (tmp_path / "ops.cpp").write_text("""#include <map>
        #include <string>
        #include <vector>
        static const std::map<std::string, int> ranks{{"a name too long to lie in its string", 1}, {"b", 2}};
        static std::vector<int> seen{7};
        int rank(const char *name) {
            seen.push_back(ranks.at(name));
            int sum = seen.front() + seen.back();
            std::vector<int>().swap(seen);
            return sum;
        }""")
    opreplay("build", "ops.cpp", "--export", "rank", "-o", "pack", cwd=tmp_path)
    called = [
        call(Pack.open(tmp_path / "pack"), "rank", name)
        for name in ("b", "b", "a name too long to lie in its string")
    ]
    assert [(each.outcome, each.result) for each in called] == [("ok", 9), ("ok", 9), ("ok", 8)]
