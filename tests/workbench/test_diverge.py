"""`opreplay diverge` in a real gdb, on one pack with a bug of each kind. A line that ends in STOP is the bug."""

import re

import pytest

from opreplay_runtime.pack import Pack
from support.cli import opreplay
from support.debugger import debug
from support.stand_ins import stand_in, write_stand_ins

pytestmark = pytest.mark.slow

# [[buggy|fixed]] is what differs between the two packs.
SOURCE = """\
#include "headers.h"
#include <stdio.h>
#define ROUNDING [[4|5]]
typedef uintptr_t Datum;
typedef struct { char first, last; char name[4]; } range;

static range *make_range(char first, char last) {
    range *made = calloc(1, sizeof *made);
    made->first = first;
    made->last = last;
    return made;
}
static Datum intersect(Datum left, Datum right) {
    range *a = (range *)left, *b = (range *)right;
    range *both = make_range(
        a->first > b->first ? a->first : b->first,
        a->last > b->last ? [[a->last : b->last|b->last : a->last]]); // STOP swapped
    return (Datum)both;
}
op_status swapped(op_text a, op_text b, op_text_buf *out) {
    [[|free(malloc(100));]]
    Datum arguments[] = {(Datum)make_range(a.data[0], a.data[1]), (Datum)make_range(b.data[0], b.data[1])};
    uintptr_t hash = arguments[0] * 31 % 1000003;
    range *both = (range *)intersect(arguments[0], arguments[1]);
    memcpy(out->data, both, out->len = 2);
    free(both), free((void *)arguments[0]), free((void *)arguments[1]);
    return OP_OK;
}
op_status written(int32_t a, int32_t *out) {
    int32_t *cells = calloc(4, sizeof *cells);
    cells[2] = a [[+|-]] 1; // STOP written
    cells[0] = 7;
    *out = cells[2];
    free(cells);
    return OP_OK;
}
op_status copied(op_text a, op_text_buf *out) {
    out->len = 3;
    memcpy(out->data, a.data + [[0|1]], 3); // STOP copied
    return OP_OK;
}
op_status printed(int32_t a, int32_t *out) {
    char digits[16];
    snprintf(digits, sizeof digits, [["%d"|"%03d"]], a); // STOP printed
    *out = digits[0];
    return OP_OK;
}
op_status checked_first(int32_t a, int32_t *out) {
    int32_t cells[2] = {a, 5};
    if (cells[0] [[>|<]] 3) *out = 1; // STOP checked_first
    return OP_OK;
}
op_status harmless_first(int32_t a, int32_t *out) {
    int32_t spare = [[1|2]];
    int32_t half = a / [[3|2]]; // STOP harmless_first
    *out = half;
    return OP_OK;
}
op_status late_round(int32_t rounds, int32_t *out) {
    for (int32_t i = 0; i < rounds; i++) {
        int32_t step = i == 700 ? [[2|1]] : 1; // STOP late_round
        *out += step;
    }
    return OP_OK;
}
op_status very_long(uint32_t rounds, uint32_t *out) {
    for (uint32_t i = 0; i < rounds; i++) *out += i ^ (i >> 1) ^ (i >> 2) ^ (i >> 3);
    if (*out [[>|<]] 9) *out = 0; // STOP very_long
    return OP_OK;
}
op_status by_macro(int32_t a, int32_t *out) {
    int32_t scaled = a * 10;
    *out = (scaled + 5 + ROUNDING) / 10; // STOP by_macro
    return OP_OK;
}
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
op_status macro_call(int32_t a, int32_t *out) {
    int32_t most = LARGER(a + 1, /* ); */ // STOP macro_call
                          a + [[6|5]]);
    *out = most;
    return OP_OK;
}
op_status macro_test(int32_t a, int32_t *out) {
    if (8 < LARGER(a, // STOP macro_test
                   [[2|9]]))
        *out = 1;
    return OP_OK;
}
op_status initializer(int32_t a, int32_t *out) {
    int32_t weights[2][2] = { // STOP initializer
        {1, 2},
        {[[21|20]], 3}};
    *out = weights[1][0] + a;
    return OP_OK;
}
op_status constant_below(int32_t a, int32_t *out) {
    int32_t step = // STOP constant_below
        [[2|3]];
    *out = a + step;
    return OP_OK;
}
typedef struct { int32_t low, high; } pair;
op_status struct_copy(int32_t a, int32_t *out) {
    pair first = {0, 0}, second;
    first.[[high|low]] = a; // STOP struct_copy
    second = first;
    *out = second.low - second.high;
    return OP_OK;
}
typedef struct { int64_t cells[4]; } large;
static int32_t first_cell(large all) { return (int32_t)all.cells[0]; }
op_status by_value(int32_t a, int32_t *out) {
    large all = {0};
    all.cells[ [[1|0]] ] = a; // STOP by_value
    *out = first_cell(all);
    return OP_OK;
}
op_status raised(int32_t a, int32_t *out) {
    for (int32_t i = 0; i < 3; i++) if (i == a) op_raise( // STOP raised
        [[OP_OVERFLOW|OP_UNDERFLOW]]);
    return OP_OK;
}
op_status status_only(int32_t a, int32_t *out) {
    *out = a;
    return [[OP_OVERFLOW|OP_UNDERFLOW]]; // STOP status_only
}
"""
CALLS = {
    "swapped": (
        ("27", "45"),
        "then argument last of make_range is 55 ('7') in this pack, and 53 ('5') in the",
    ),
    "written": ((10,), "then cells[2] is 11 in this pack, and 9 in the reference"),
    "copied": (("abcd",), '"abc" in this pack, and "bcd" in the reference'),
    "printed": ((7,), "then digits[0] is 55 ('7') in this pack, and 48 ('0') in the reference"),
    "checked_first": ((7,), "only this pack runs"),
    "harmless_first": ((12,), "then half is 4 in this pack, and 6 in the reference"),
    "late_round": ((1000,), "then step is 2 in this pack, and 1 in the reference"),
    "very_long": ((60_000,), "only decisions are compared"),
    "by_macro": ((3,), "Look for a changed macro"),
    "macro_call": ((3,), "a + 6);"),
    "macro_test": ((3,), ": 9))"),
    "initializer": ((3,), "then weights[1][0] is 21 in this pack, and 20 in the reference"),
    "constant_below": ((3,), "then step is 2 in this pack, and 3 in the reference"),
    "struct_copy": ((7,), "then first.low is 0 in this pack, and 7 in the reference"),
    "by_value": ((7,), "then all.cells[0] is 0 in this pack, and 7 in the reference"),
    "raised": ((2,), "OP_UNDERFLOW);"),
    "status_only": ((1,), "this pack gives overflow, and the reference underflow"),
}


def versions(source):
    return [re.sub(r"\[\[(.*?)\|(.*?)\]\](?!\])", rf"\{side}", source) for side in (1, 2)]


def marked_line(source, name):
    return next(at for at, text in enumerate(source.splitlines(), 1) if text.endswith(f"STOP {name}"))


def current_line(frame):
    return int(re.search(r" at \S+:(\d+)\n", frame)[1])


@pytest.fixture(scope="module")
def found(build_sample, tmp_path_factory):
    """For each operator: what `diverge` says, the frame in which it stops, and that frame's variables."""
    buggy, fixed = map(build_sample, versions(SOURCE))
    entries = [stand_in(buggy, op, *values, reference=fixed) for op, (values, _) in CALLS.items()]
    log = write_stand_ins(tmp_path_factory.mktemp("diverge") / "log", entries, buggy, fixed)
    commands = []
    for at in range(len(CALLS)):
        commands += [f"opreplay goto {at}", "opreplay diverge", "frame", "info locals"]
    outputs = debug(log, commands, "--ops", buggy.folder, "--reference", fixed.folder)
    return {op: outputs[4 * at + 2 : 4 * at + 5] for at, op in enumerate(CALLS)}


@pytest.mark.parametrize("op", CALLS)
def test_it_stops_at_the_line_of_the_bug(found, op):
    said, frame, _ = found[op]
    assert CALLS[op][1] in said and "same" not in said
    assert ("No changed line" in said) == (op == "by_macro")
    assert current_line(frame) == marked_line(SOURCE, op), said


def test_it_stops_in_the_round_that_differs(found):
    assert "i = 700\n" in found["late_round"][2]


PLAIN_C = """\
#include <string.h>
char *clipped(char *text, unsigned long most) {
    if (strlen(text) > most)
        text[most [[- 1|+ 0]] ] = 0; // STOP clipped
    return text;
}
"""
CXX = """\
#include "operator.h"
namespace geometry {
template <class T> struct Span {
    T low, high;
    T width() const {
        return high - low [[+ 1|+ 0]]; // STOP width
    }
};
}
extern "C" op_status width(int32_t low, int32_t high, int32_t *out) {
    geometry::Span<int32_t> span{low, high};
    *out = span.width();
    return OP_OK;
}
"""
STANDARD_CXX = """\
#include <stdexcept>
#include <string>
namespace names {
static size_t dash_in(const std::string &name) {
    size_t at = name.find('-');
    if (at == std::string::npos) throw std::invalid_argument("no dash");
    return at;
}
std::string family(const std::string &name) {
    std::string kept;
    try {
        kept = name.substr(dash_in(name));
    } catch (const std::invalid_argument &) {
        kept = name.substr([[1|0]]); // STOP family
    }
    return kept + ".";
}
}
"""


@pytest.mark.parametrize(
    ("file", "source", "options", "op", "values"),
    [
        ("plain.c", PLAIN_C, ["--export", "clipped(changed, number)"], "clipped", ("abcdef", 3)),
        ("span.cpp", CXX, [], "width", (3, 10)),
        ("names.cpp", STANDARD_CXX, ["--export", "names::family"], "family", ("Okafor",)),
    ],
    ids=["export", "c++", "standard-library"],
)
def test_other_conventions_and_languages(tmp_path, file, source, options, op, values):
    packs = []
    for name, text in zip(("buggy", "fixed"), versions(source), strict=True):
        (tmp_path / file).write_text(text)
        opreplay("build", tmp_path / file, *options, "-o", tmp_path / name)
        packs.append(Pack.open(tmp_path / name))
    buggy, fixed = packs
    log = write_stand_ins(tmp_path / "log", [stand_in(buggy, op, *values, reference=fixed)], buggy, fixed)
    _, said, frame = debug(
        log, ["opreplay diverge", "frame"], "--ops", buggy.folder, "--reference", fixed.folder
    )
    assert current_line(frame) == marked_line(source, op), said


EXTENSION = """\
#include "postgres.h"
#include "fmgr.h"
PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(limited);
Datum limited(PG_FUNCTION_ARGS) {
    if (PG_GETARG_INT32(0) > 100)
        ereport(ERROR, // STOP limited
                (errcode([[ERRCODE_SYNTAX_ERROR|ERRCODE_DIVISION_BY_ZERO]]),
                 errmsg("too large")));
    PG_RETURN_INT32(0);
}
"""


def test_a_wrong_code_in_an_ereport(tmp_path):
    (tmp_path / "limited.sql").write_text(
        "CREATE FUNCTION limited(int4) RETURNS int4 AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT;"
    )
    for name, text in zip(("buggy", "fixed"), versions(EXTENSION), strict=True):
        (tmp_path / "limited.c").write_text(text)
        opreplay("build", tmp_path / "limited.c", "--sql", tmp_path / "limited.sql", "-o", tmp_path / name)
    buggy, fixed = Pack.open(tmp_path / "buggy"), Pack.open(tmp_path / "fixed")
    log = write_stand_ins(tmp_path / "log", [stand_in(buggy, "limited", 101, reference=fixed)], buggy, fixed)
    _, said, frame = debug(
        log, ["opreplay diverge", "frame"], "--ops", buggy.folder, "--reference", fixed.folder
    )
    assert "limited.c:8: (errcode(ERRCODE_SYNTAX_ERROR)," in said and "No changed line" not in said
    assert current_line(frame) == marked_line(EXTENSION, "limited"), said


def test_a_step_over_op_raise_stops_in_the_next_call(build_sample, tmp_path):
    pack = build_sample(versions(SOURCE)[0])
    entries = [stand_in(pack, "raised", 0), stand_in(pack, "status_only", 1)]
    log = write_stand_ins(tmp_path / "log", entries, pack)
    *_, frame = debug(log, ["next", "frame"], "--ops", pack.folder)
    assert "status_only (a=1" in frame
