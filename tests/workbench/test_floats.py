"""gdb and `run` on results that depend on the processor or on the optimizer."""

import math
import re
import struct
from dataclasses import replace

import pytest

from opreplay_replay.anonymized import AnonymizedLog
from opreplay_runtime.types import Type
from support.cli import opreplay
from support.debugger import debug
from support.stand_ins import argument, serialize, stand_in, write_stand_ins

pytestmark = pytest.mark.slow

SOURCE = """\
#include "headers.h"
#include <math.h>
op_status power(double base, double exponent, double *out) {
    *out = pow(base, exponent);
    return OP_OK;
}
op_status sign_of_nan(double a, double b, int64_t *out) {
    double results[] = {a * -1.0, a + b, b + a, a - b, 0.0 - a, a / -1.0, -a * b, (float)a * 1.0f};
    for (int i = 0; i < 8; i++) *out = *out * 2 + !!signbit(results[i]);
    return OP_OK;
}
op_status twice(int32_t a, int32_t *out) { *out = 2 * a; return OP_OK; }
"""


@pytest.fixture(scope="module")
def pack(build_sample):
    return build_sample(SOURCE)


def test_gdb_computes_what_was_recorded(pack, tmp_path):
    """With FMA and without, glibc's pow gives another last digit for these arguments."""
    positive_nan, negative_nan = (struct.pack("<d", math.copysign(math.nan, sign)) for sign in (1, -1))
    entries = [stand_in(pack, "power", 42.45, 2.5)]
    entries += [
        stand_in(
            pack, "sign_of_nan", argument(Type.FLOAT8, positive_nan), argument(Type.FLOAT8, negative_nan)
        )
    ]
    log = write_stand_ins(tmp_path / "log", entries, pack)
    power, signs = (AnonymizedLog(log).call(at).entry.recorded.result for at in (0, 1))
    commands = ["finish", "opreplay goto 0", "next", "opreplay back", "next", "output/x *(long *)out"]
    outputs = debug(log, [*commands, "opreplay goto 1", "finish"], "--ops", pack.folder, "--call", 0)
    assert f"call 0 ended: ok, result {power!r}\n" in outputs[1]
    recorded_bits = int.from_bytes(struct.pack("<d", power), "little")
    assert int(re.search(r"0x\w+", outputs[6])[0], 16) == recorded_bits
    assert f"call 1 ended: ok, result {signs}\n" in outputs[8]


def recorded_elsewhere(pack, path, op, values, change):
    entry = AnonymizedLog(write_stand_ins(path, [stand_in(pack, op, *values)], pack)).call(0).entry
    recorded = replace(entry.recorded, result=change(entry.recorded.result))
    forged = serialize(op, entry.arguments, recorded, pack.operator(op).result)
    log = write_stand_ins(path, [stand_in(pack, "twice", 1), forged], pack)
    return opreplay("run", log, "--ops", pack.folder, status=1).stderr


def test_run_says_that_another_processor_rounds_otherwise(pack, tmp_path):
    said = recorded_elsewhere(pack, tmp_path / "log", "power", (4.0, 0.5), lambda x: math.nextafter(x, 3))
    assert "in call 1, power gives 2.0 here, and 2.0000000000000004 was recorded" in said
    assert "1 apart in the last binary place" in said
    assert "power calls pow, whose last digit depends on the processor" in said and "global" not in said


def test_run_does_not_blame_the_processor_for_integers(pack, tmp_path):
    said = recorded_elsewhere(pack, tmp_path / "log", "twice", (4,), lambda x: x + 1)
    assert "twice gives 8 here, and 9 was recorded" in said and "processor" not in said
