"""What `why` puts first, and how it shows library calls. test_gdb.py has the rest."""

import pytest

from support.debugger import debug
from support.stand_ins import stand_in, write_stand_ins

pytestmark = pytest.mark.slow

SOURCE = """\
#include "headers.h"
#define STRING(name, text) char name[80] = {0}; memcpy(name, text.data, text.len)
op_status looped(op_text a, int32_t *out) {
    STRING(s, a);
    for (size_t i = 0; i < strlen(s); i++) *out += 1;
    return OP_OK;
}
op_status longer(op_text a, op_text b, int32_t *out) {
    STRING(s, a); STRING(t, b);
    if (strlen(s) > strlen(t)) return OP_OVERFLOW;
    return OP_OK;
}
op_status spans(op_text a, int32_t *out) {
    STRING(s, a);
    if (strspn(s + 1, "01") == 3) *out = 1;
    if (strchr(s, '-') - s > 5) *out = 2;
    return OP_OK;
}
op_status ordered(op_text a, op_text b, int32_t *out) {
    STRING(s, a); STRING(t, b);
    if (strcmp(s, t) < 0) *out = 1;
    return OP_OK;
}
op_status divided(int32_t a, int32_t b, int32_t *out) {
    if (a > 10) *out = 1000 / (b - 7);
    return OP_OK;
}
op_status guarded(int32_t a, int32_t b, int32_t *out) {
    if (a == 3) *out = 1;
    if (b > 5) *out += 10;
    return OP_OK;
}
op_status unguarded(int32_t a, int32_t b, int32_t *out) {
    if (b > 5) *out += 10;
    return OP_OK;
}
op_status after_search(op_text a, int32_t *out) {
    STRING(s, a);
    const char *at = strchr(s, '@');
    if (at && strlen(at) > 4) *out = 1;
    if (at && strlen(at) > 8) *out = 2;
    return OP_OK;
}
"""
FIXED = SOURCE.replace("a == 3", "a == 4").replace(
    "unguarded(int32_t a, int32_t b, int32_t *out) {\n",
    "unguarded(int32_t a, int32_t b, int32_t *out) {\n    if (a < 0) return OP_INVALID_ARGUMENT;\n",
)
CALLS = {
    "looped": ("x" * 50,),
    "longer": ("x" * 50, "y" * 40),
    "spans": ("x010abcd-efg",),
    "ordered": ("x" * 30 + "a", "x" * 30 + "b"),
    "divided": (11, 7),
    "guarded": (3, 9),
    "unguarded": (-1, 9),
    "after_search": ("someone@example",),
}


@pytest.fixture(scope="module")
def why(build_sample, tmp_path_factory):
    buggy, fixed = build_sample(SOURCE), build_sample(FIXED)
    entries = [stand_in(buggy, op, *values, reference=fixed) for op, values in CALLS.items()]
    log = write_stand_ins(tmp_path_factory.mktemp("why") / "log", entries, buggy, fixed)
    commands = [command for at in range(len(CALLS)) for command in (f"opreplay goto {at}", "opreplay why")]
    outputs = debug(log, commands, "--ops", buggy.folder, "--reference", fixed.folder)
    return dict(zip(CALLS, outputs[2::2], strict=True))


def required(said):
    """Without the deciding condition, which is listed twice."""
    return [line.removeprefix("  requires ") for line in said.splitlines()[2:] if "requires" in line]


@pytest.mark.parametrize(
    ("op", "start"),
    [
        ("longer", "deciding condition\n  requires strlen(b) < strlen(a)  (ops.c:10)\n"),
        ("divided", "deciding condition\n  requires b == 7  (ops.c:25)\n"),
        (
            "guarded",
            "deciding condition, on a line that the other pack lacks\n  requires a == 3  (ops.c:29)\n",
        ),
        (
            "unguarded",
            "deciding condition, on a line that only the other pack has\n  requires a < 0  (ops.c:34)\n",
        ),
        ("looped", "last condition of the path\n"),
    ],
)
def test_the_deciding_condition_comes_first(why, op, start):
    assert why[op].startswith(start)


def test_a_loop_up_to_strlen_is_one_length(why):
    assert required(why["looped"]) == ["strlen(a) > 49  (ops.c:5)"]


def test_the_kin_of_strlen_are_named(why):
    assert 'strspn(a + 1, "01") == 3  (ops.c:15)' in required(why["spans"])
    assert 'strcspn(a, "-") > 5  (ops.c:16)' in required(why["spans"])


def test_a_length_from_the_place_that_a_search_found(why):
    assert required(why["after_search"]) == [
        "a[7] == '@'  (ops.c:39)",
        'strcspn(a, "@") == 7  (ops.c:40)',
        "strlen(a + 7) > 4  (ops.c:40)",
        "strlen(a + 7) <= 8  (ops.c:41)",
    ]


def test_a_condition_too_long_to_read_is_shown_by_its_line(why):
    assert required(why["ordered"]) == [
        "the same way for a[0..30] and b[0..30] through ops.c:21: if (strcmp(s, t) < 0) *out = 1;"
    ]
