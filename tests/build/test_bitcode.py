"""LLVM bitcode is a source; other types of file are refused by name."""

import json
import subprocess

import pytest

from opreplay.build import build_pack
from opreplay_engines import toolchain
from opreplay_engines.options import BuildOptions
from opreplay_engines.paths import Paths
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from support.agreement import assert_exact
from support.cli import opreplay
from support.native import call
from support.stand_ins import stand_in, write_stand_ins

SOURCE = """#include "operator.h"
op_status add(int32_t a, int32_t b, int32_t *out) { *out = a + b; return OP_OK; }
op_status negate(int64_t a, int64_t *out) { *out = -a; return OP_OK; }
op_status product(int32_t a, int32_t b, int32_t *out) { *out = a * b; return OP_OK; }
op_status wrap(uint32_t a, uint32_t b, uint32_t *out) { *out = a + b; return OP_OK; }
op_status divide(int32_t a, int32_t b, int32_t *out) { *out = a / b; return OP_OK; }
op_status shift(uint32_t a, int32_t b, uint32_t *out) { *out = a >> b; return OP_OK; }
op_status to_int(double a, int32_t *out) { *out = (int32_t)a; return OP_OK; }
op_status to_long(float a, int64_t *out) { *out = (int64_t)a; return OP_OK; }
op_status to_byte(double a, uint8_t *out) { *out = (uint8_t)a; return OP_OK; }
op_status line(double a, double b, double *out) { *out = a * b - 1; return OP_OK; }
op_status byte_at(op_text t, int32_t i, int32_t *out) { *out = t.data[i]; return OP_OK; }
int plain(const char *word) { return word[0]; }
"""
LEAST, MOST = -(2**31), 2**31 - 1
SAMPLES = {
    "add": [(1, 2), (MOST, 1), (LEAST, -1)],
    "negate": [(5,), (-(2**63),)],
    "product": [(3, 4), (65536, 32768)],
    "wrap": [(2**32 - 1, 2)],
    "divide": [(7, 2), (7, 0), (LEAST, -1), (7, -1)],
    "shift": [(8, 31), (8, 32), (8, -1)],
    "to_int": [(LEAST - 0.9,), (LEAST - 1.0,), (MOST + 0.9,), (MOST + 1.0,), ("NaN",)],
    "to_long": [(-(2.0**63),), (2.0**63,)],
    "to_byte": [(-0.9,), (-1.0,), (255.9,), (256.0,)],
    "line": [(0.1, 10.0)],
    "byte_at": [("ab", 1), ("ab", 2)],
    "plain": [("A",)],
}
EXPORT = BuildOptions(exports=("plain",))


def compiled(folder, *flags, source=SOURCE, name="ops.bc"):
    (folder / "ops.c").write_text(source)
    command = [toolchain.clang(), "-c", "-I", installed("include"), *flags, "ops.c", "-o", name]
    subprocess.run(command, cwd=folder, check=True)
    return folder / name


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bitcode")
    from_bitcode = build_pack([compiled(folder, "-emit-llvm", "-g")], folder / "a", EXPORT)
    from_source = build_pack([folder / "ops.c"], folder / "b", EXPORT)
    (folder / "ops.c").unlink()
    return from_bitcode, from_source


@pytest.mark.parametrize("name", SAMPLES)
def test_bitcode_gives_the_results_and_faults_of_its_source(packs, name):
    for values in SAMPLES[name]:
        ours, theirs = (call(pack, name, *values) for pack in packs)
        assert (ours.outcome, ours.result, ours.line) == (theirs.outcome, theirs.result, theirs.line), values


def test_the_engine_follows_it(packs):
    with Paths(packs[0]) as paths:
        for name, samples in SAMPLES.items():
            assert_exact(paths, name, samples)


@pytest.mark.slow
def test_address_sanitizer_covers_it_and_its_arithmetic_is_left_out(packs, tmp_path):
    calls = [stand_in(packs[0], "byte_at", "ab", 2), stand_in(packs[0], "add", MOST, 1)]
    log = write_stand_ins(tmp_path / "calls.anon", calls, packs[0])
    replayed = opreplay("run", log, "--ops", packs[0].folder, "--sanitize", "--json")
    assert "heap-buffer-overflow" in json.loads(replayed.stdout)["report"]
    assert "left out 1 call " in replayed.stderr


def test_optimized_bitcode_with_no_types_serves_as_a_library(tmp_path):
    library = compiled(tmp_path, "-emit-llvm", "-O2", source="unsigned half(unsigned n) { return n / 2; }")
    with pytest.raises(BadInput, match="none of its functions can be an operator; compile it with -g"):
        build_pack([library], tmp_path / "pack")
    (tmp_path / "main.c").write_text(
        "unsigned half(unsigned); unsigned quarter(unsigned n) { return half(half(n)); }"
    )
    pack = build_pack([library, tmp_path / "main.c"], tmp_path / "pack", BuildOptions(exports=("quarter",)))
    assert call(pack, "quarter", 13).result == 3
    assert "ops.bc is optimized" in pack.manifest["warnings"][1]


def test_optimized_bitcode_that_calls_the_c_library(tmp_path):
    source = "#include <ctype.h>\nint upper(const char *s) { int n = 0; while (*s) n += !!isupper(*s++); return n; }"
    bitcode = compiled(tmp_path, "-emit-llvm", "-O2", "-g", source=source)
    pack = build_pack([bitcode], tmp_path / "pack", BuildOptions(exports=("upper",)))
    assert call(pack, "upper", "An Old Name").result == 3


def from_llvm_99(bitcode):
    """Bitcode names its producer at its start, with six bits for each character and no alignment."""

    def bits(number):
        return "".join(f"{52 + int(digit):06b}"[::-1] for digit in str(number))

    stream = "".join(f"{byte:08b}"[::-1] for byte in bitcode)
    stream = stream.replace(bits(toolchain.llvm_version()), bits(99), 1)
    return bytes(int(stream[at : at + 8][::-1], 2) for at in range(0, len(stream), 8))


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("new.bc", from_llvm_99, "new.bc cannot be used: it is bitcode of LLVM 99, which is too new"),
        ("cut.bc", lambda bitcode: bitcode[:400], "cut.bc cannot be used: it is damaged"),
        ("lto.o", lambda bitcode: bitcode, "lto.o is LLVM bitcode, but is not named so"),
        ("text.bc", lambda _: b"int a;", "text.bc is not LLVM bitcode"),
        ("lib.a", lambda _: b"!<arch>\n", "lib.a is machine code"),
        ("ops.rs", lambda _: b"fn main() {}", "ops.rs is of a type that cannot be built"),
        ("ext.sql", lambda _: b"SELECT 1;", "hint: give an extension's script with --sql"),
    ],
)
def test_another_file_is_refused(packs, tmp_path, name, make, message):
    (tmp_path / name).write_bytes(make((packs[0].sources / "ops.bc").read_bytes()))
    assert message in opreplay("build", name, "-o", "pack", cwd=tmp_path, status=2).stderr


def test_machine_code_and_bitcode_for_another_machine_are_refused(tmp_path):
    with pytest.raises(BadInput, match=r"ops\.o is machine code"):
        build_pack([compiled(tmp_path, name="ops.o")], tmp_path / "pack")
    with pytest.raises(BadInput, match='it is bitcode for "wasm32'):
        build_pack([compiled(tmp_path, "-emit-llvm", "--target=wasm32", source="int a;")], tmp_path / "pack")


def test_c_under_another_suffix_is_still_built(tmp_path):
    (tmp_path / "ops.inc").write_text("\n".join(SOURCE.splitlines()[:2]))
    assert call(build_pack([tmp_path / "ops.inc"], tmp_path / "pack"), "add", 1, 2).result == 3
