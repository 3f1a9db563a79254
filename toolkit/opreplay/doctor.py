"""Tries each tool that opreplay uses, and says what is lost without it."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from opreplay.build import build_pack
from opreplay_database.installation import major_version, program
from opreplay_engines import toolchain
from opreplay_engines.klee import check_reads, find_klee, klee_version
from opreplay_replay.workbench.sanitizers import sanitizer_runtime
from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError, in_words
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Pack
from opreplay_runtime.scratch import scratch_folder
from opreplay_solver.smt import Query, Solved, solve


@dataclass(frozen=True)
class ToolCheck:
    tool: str
    ok: bool
    required: bool
    needed_for: str
    detail: str
    hint: str = ""


def examine(pack: Pack | None = None) -> list[ToolCheck]:
    """KLEE is tried on `pack`, or else on a small one."""
    with scratch_folder("doctor") as scratch:

        def small_pack() -> Pack:
            return build_pack([installed("share/bugs/truncate-zero-width/buggy.c")], scratch / "pack")

        def clang() -> str:
            small_pack()
            return _first_line(toolchain.clang(), "--version")

        def klee() -> str:
            found = find_klee()
            version = klee_version(found)
            try:
                check_reads(found, pack or small_pack())
            except OpreplayError as error:
                raise BadInput(f"{version}: {error.cause}", error.hint) from None
            return f"{version} at {found}; it reads the pack's bitcode"

        return [
            _try("clang", "build", clang),
            _try("Z3", "anonymize", lambda: _solver("z3-solver", has_floats=False)),
            _try("Bitwuzla", "anonymize", lambda: _solver("bitwuzla", has_floats=True)),
            _try("gdb", "debug", _gdb),
            _try("sanitizers", "run --sanitize", sanitizer_runtime, required=False),
            _try("PostgreSQL", "db, sql, maintenance", _postgres, required=False),
            _try("KLEE", "--engine klee", klee, required=False),
            _try("Dask", "nightly --scheduler", lambda: _version("distributed"), required=False),
        ]


def _try(tool: str, needed_for: str, probe: Callable[[], str], *, required: bool = True) -> ToolCheck:
    try:
        return ToolCheck(tool, True, required, needed_for, probe())
    except (OpreplayError, OSError) as error:
        return ToolCheck(tool, False, required, needed_for, in_words(error), getattr(error, "hint", ""))


def _first_line(*command: str | Path) -> str:
    return toolchain.run_tool(command, None, f"{command[0]} does not run").partition("\n")[0]


def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        raise BadInput(f"{distribution} is not installed", f"pip install {distribution}") from None


def _solver(distribution: str, *, has_floats: bool) -> str:
    version = _version(distribution)
    if solve(
        Query("(declare-const x (_ BitVec 8))(assert (= (bvmul x #x03) #x06))", {"x": 8}, has_floats)
    ) != Solved([2]):
        raise CheckFailed(
            f"{distribution} {version} gives a wrong answer", f"pip install --force-reinstall {distribution}"
        )
    return version


def _postgres() -> str:
    server = program("postgres")
    version = _first_line(server, "--version")
    if not re.search(rf"\(PostgreSQL\) {major_version()}(?!\d)", version):
        raise BadInput(
            f"opreplay was built for PostgreSQL {major_version()}, but {server} is now {version}",
            "build opreplay again, with PG_CONFIG set to the pg_config of the version that you want",
        )
    return f"{version} in {server.parent}"


def _gdb() -> str:
    if not shutil.which("gdb"):
        raise BadInput("gdb is not installed", "sudo apt-get install gdb")
    try:
        _first_line("gdb", "-nx", "-batch", "-ex", "python import gdb")
    except BadInput:
        raise BadInput("this gdb has no Python", "sudo apt-get install gdb") from None
    return _first_line("gdb", "--version")
