"""A pack built with -I, -D and --include needs nothing of the folders that it was built from."""

import json
import shlex
import shutil

import pytest

from opreplay_replay.bundle import make_bundle
from opreplay_runtime.pack import Pack
from support.cli import opreplay
from support.debugger import debug
from support.native import call
from support.stand_ins import stand_in, write_stand_ins

FILES = {
    "project/src/ops.c": """#include <lib/table.h>
        #include "../common/offset.h"
        #include <../extra.h>
        int pick(int at) { return look_up(at + OFFSET) * FACTOR + BONUS + EXTRA; }
        """,
    "project/common/offset.h": "#define OFFSET 1\n",
    "project/config.h": "#define BONUS 5\n",
    "project/generated/extra.h": "#define EXTRA 0\n",
    "project/generated/empty/unused.h": "",
    "other place/include/lib/table.h": """static inline int look_up(int at) {
        const int table[3] = {10, 20, 30}, *start = table;
        return start[at]; /* in a header */
        }""",
}
OPTIONS = ["-I", "../other place/include", "-Igenerated/empty", "-D", "FACTOR=2", "--include", "config.h"]


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    """The pack and a bundle of it, after its sources were deleted."""
    origin, kept = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("kept")
    for name, content in FILES.items():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_text(content)
    opreplay("build", "src/ops.c", *OPTIONS, "--export", "pick", "-o", kept / "pack", cwd=origin / "project")
    shutil.rmtree(origin)
    pack = Pack.open(kept / "pack")
    assert not [file for file in kept.rglob("*") if file.is_file() and bytes(origin) in file.read_bytes()]
    log = write_stand_ins(kept / "calls.anon", [stand_in(pack, "pick", at) for at in (1, 2)], pack)
    make_bundle(log, pack, kept / "calls.bundle")
    return pack, kept / "calls.bundle"


def test_the_options_take_effect(bundled):
    assert call(bundled[0], "pick", 1).result == 65
    assert bundled[0].manifest["format"] == 2


@pytest.mark.slow
def test_gdb_shows_the_source_and_its_header(bundled):
    start, stepped = debug(bundled[1], ["step"], "--call", 0)
    assert "int pick(int at)" in start
    assert "const int table[3]" in stepped


@pytest.mark.slow
def test_the_sanitizers_compile_it_again(bundled):
    rows = list(map(json.loads, opreplay("run", bundled[1], "--sanitize", "--json").stdout.splitlines()))
    assert rows[0]["result"] == 65
    assert "stack-buffer-overflow" in rows[1]["report"]


@pytest.mark.slow
def test_the_printed_command_builds_the_same_pack_from_the_written_sources(bundled, tmp_path):
    said = opreplay("sources", bundled[1], "-o", "again", cwd=tmp_path).stderr
    opreplay(*shlex.split(said.splitlines()[1])[1:], cwd=tmp_path)
    assert Pack.open(tmp_path / "again.pack").digest == bundled[0].digest


@pytest.mark.slow
def test_a_regression_case_keeps_the_options(bundled, tmp_path):
    opreplay("corpus", "add", bundled[1], "--call", 1, "--name", "pick", "--corpus", tmp_path)
    (header,) = (tmp_path / "pick/fixed").rglob("table.h")
    header.write_text(header.read_text().replace("start[at]", "start[at & 1]"))
    assert json.loads(opreplay("corpus", "test", tmp_path, "--json").stdout)["state"] == "passed"


def test_a_header_with_functions_for_other_processors(tmp_path):
    (tmp_path / "ops.c").write_text(
        "#ifdef __x86_64__\n#include <immintrin.h>\n#endif\nint one(void) { return 1; }"
    )
    opreplay("build", "ops.c", "--export", "one", "-o", "pack", cwd=tmp_path)
    assert call(Pack.open(tmp_path / "pack"), "one").result == 1


def test_a_header_that_is_named_by_an_absolute_path_gets_a_warning(tmp_path):
    (tmp_path / "one.h").write_text("#define ONE 1")
    (tmp_path / "ops.c").write_text(f'#include "{tmp_path}/one.h"\nint one(void) {{ return ONE; }}')
    said = opreplay("build", "ops.c", "--export", "one", "-o", "pack", cwd=tmp_path).stderr
    assert "warning: ops.c:1: this header is named by an absolute path" in said
