"""One small log, with a buggy and a fixed pack, that has a call of every kind."""

from types import SimpleNamespace

import pytest

from opreplay.build import build_pack
from opreplay_replay.anonymized import Mark
from opreplay_replay.bundle import make_bundle
from opreplay_runtime.types import Type
from support.stand_ins import argument, stand_in, write_stand_ins

BUGGY = """\
#include "headers.h"
static int32_t twice(int32_t n) { return n * 2; }

op_status scale(int32_t n, int32_t by, int32_t *out) {
    int32_t doubled = twice(n);
    *out = doubled / by;
    return OP_OK;
}
op_status larger(int32_t a, int32_t b, int32_t *out) {
    int32_t best = a;
    if (b < a) best = b;
    *out = best;
    return OP_OK;
}
op_status tagged(op_text code, bool *out) {
    uint8_t *copy = malloc(24);
    memcpy(copy, code.data, 1);
    if (code.data[4] == '#' && code.data[5] > '5') return OP_INVALID_ARGUMENT;
    *out = copy[0] == 'X';
    free(copy);
    return OP_OK;
}
op_status count_up(uint32_t n, uint32_t *out) {
    for (uint32_t i = 0; i != n; i += 2)
        *out += 1;
    if (n == 4000)
        *out = 0;
    return OP_OK;
}
op_status shown(op_text t, op_date d, op_timestamp ts, op_decimal x, op_text_buf *out) {
    op_status status = OP_OVERFLOW;
    out->data[out->len++] = 'k';
    return OP_OK;
}
"""
FIXED = (
    BUGGY.replace(
        "    *out = doubled /", "    if (by == 0) return OP_DIVISION_BY_ZERO;\n    *out = doubled /"
    )
    .replace("b < a", "b > a")
    .replace("> '5') return OP_INVALID_ARGUMENT;", "> '5') return free(copy), OP_INVALID_ARGUMENT;")
    .replace(
        "    for (uint32_t i = 0;", "    if (n % 2) return OP_INVALID_ARGUMENT;\n    for (uint32_t i = 0;"
    )
    .replace("n == 4000", "n == 4000 && false")
)
MASKED = argument(
    Type.TEXT, b"XXab#7z", "t.code", "partial", bytes([Mark.MASKED] * 2 + [Mark.KEPT] * 2 + [Mark.HIDDEN] * 3)
)
CALLS = {
    0: ("scale", 10, 5),
    1: ("scale", 21, 7),
    3: ("larger", 4, 4),
    4: ("larger", 3, 9),
    5: ("scale", 8, 0),
    6: ("tagged", "Xbcdef"),
    7: ("tagged", MASKED),
    8: ("count_up", 7),
    9: ("shown", 'a\x1b[2J\n"é\u202e', "2024-02-29", "1999-12-31T23:59:59.5", "-12345678901234567890.05"),
    10: ("count_up", 4000),
    12: ("scale", 10, 5),
}


@pytest.fixture(scope="session")
def build_sample(tmp_path_factory):
    """Unlike `pack_of`, it numbers lines as the file has them, which matters where source is shown."""

    def build(source):
        folder = tmp_path_factory.mktemp("sample")
        (folder / "headers.h").write_text('#include <stdlib.h>\n#include <string.h>\n#include "operator.h"\n')
        (folder / "ops.c").write_text(source)
        return build_pack([folder / "ops.c"], folder / "my pack")

    return build


@pytest.fixture(scope="session")
def sample(build_sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp('a folder\'s "name"')
    buggy, fixed = build_sample(BUGGY), build_sample(FIXED)
    entries = {position: stand_in(buggy, *call, reference=fixed) for position, call in CALLS.items()}
    log = write_stand_ins(folder / "calls.anon", entries, buggy, fixed, chunk_size=4)
    make_bundle(log, buggy, folder / "calls.bundle", fixed)
    return SimpleNamespace(
        buggy=buggy, fixed=fixed, log=log, bundle=folder / "calls.bundle", entries=entries, source=BUGGY
    )
