"""Code that may reach outside its call is refused, or where a release built it, warned of."""

import json
import subprocess

import pytest

from opreplay.build import build_pack
from opreplay_engines import toolchain
from opreplay_engines.options import BuildOptions
from opreplay_engines.outside import danger_of, may_reach_outside, outside_uses
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Pack
from support.cli import opreplay
from support.native import call

SOURCE = """#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>
#include "operator.h"
extern char **environ;
#line 1
op_status dump(op_text t, bool *out) { int file = open(FILE_NAME, O_WRONLY | O_CREAT, 0600);
    *out = write(file, t.data, t.len) > 0; return OP_OK; }
op_status process(int32_t a, int32_t *out) { *out = getpid(); return OP_OK; }
op_status user(int32_t a, int32_t *out) { uid_t (*ask)(void) = getuid; *out = ask(); return OP_OK; }
op_status settings(int32_t a, bool *out) { *out = environ != 0; return OP_OK; }
op_status raw(int32_t a, int32_t *out) { *out = syscall(a); return OP_OK; }
op_status quiet(double a, double *out) { perror("a"); fprintf(stderr, "%f", a); *out = cbrtl(a); return OP_OK; }
op_status input(int32_t a, int32_t *out) { char b[4]; clearerr(stdin);
    *out = getc(stdin) + fread(b, 1, 4, stdin) + ferror(stdin) + isatty(0); return OP_OK; }
int twice(int a) { return 2 * a; }
"""
USES = [(1, "open"), (2, "write"), (3, "getpid"), (4, "getuid"), (5, "environ"), (6, "syscall")]


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "ops.c"
    path.write_text(SOURCE.replace("FILE_NAME", json.dumps(str(tmp_path / "debug.txt"))))
    return path


def test_c_builds_with_a_warning_and_fails_the_check_without_being_run(source, tmp_path):
    said = opreplay("build", source, "-o", tmp_path / "pack").stderr.splitlines()
    assert [line for line in said if "secrets can then leave the enclave" in line] == [
        f"warning: ops.c:{line}: {danger_of(name)}" for line, name in USES
    ]
    assert call(Pack.open(tmp_path / "pack"), "input", 0).result == -1
    checked = opreplay("corpus", "check", "--ops", tmp_path / "pack", status=1).stdout.splitlines()
    assert checked == [f"ops.c:{line}: error: {danger_of(name)} [outside-call]" for line, name in USES]
    assert not (tmp_path / "debug.txt").exists()


def test_an_export_is_refused(source, tmp_path):
    with pytest.raises(BadInput) as refusal:
        build_pack([source], tmp_path / "pack", BuildOptions(exports=("twice",)))
    for line, name in USES:
        assert f"ops.c:{line}: {danger_of(name)}" in str(refusal.value)


def test_bitcode_is_refused(source, tmp_path):
    flags = ["-c", "-g", "-emit-llvm", "-I", installed("include")]
    subprocess.run([toolchain.clang(), *flags, "ops.c"], cwd=tmp_path, check=True)
    with pytest.raises(BadInput, match=f"ops.c:3: {danger_of('getpid')}"):
        build_pack([tmp_path / "ops.bc"], tmp_path / "pack")


def test_what_no_operator_reaches_is_not_judged(tmp_path):
    (tmp_path / "ops.c").write_text(
        "int getpid(void); int f(int a) { return a; } int g() { return getpid(); }"
    )
    pack = build_pack([tmp_path / "ops.c"], tmp_path / "pack", BuildOptions(exports=("f",)))
    assert outside_uses(pack.manifest) == []


def test_an_older_pack_is_judged_by_its_list_of_calls():
    sites = [["call", "ops.c", 3, 1, "f"], ["call", "ops.c", 4, 1, "f"]]
    calls = [{"name": "pow", "site": 0}, {"name": "write", "site": 1}]
    assert outside_uses({"sites": sites, "externals": calls}) == [("ops.c", 4, "write")]


def test_only_listed_names_are_harmless():
    harmless = (
        "sinf log1pl lgamma_r llround fmaxf __muldc3 fesetround mbstowcs iswalpha inet_pton __memcpy_chk"
    )
    others = "login logout send fork system setenv vsyslog warnx mktime __printf_chk fputws pow_to_disk"
    assert not any(map(may_reach_outside, harmless.split()))
    assert all(map(may_reach_outside, others.split()))
