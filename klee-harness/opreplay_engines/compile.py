"""From sources to the files of a pack (see opreplay_runtime.pack)."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from opreplay_engines import toolchain
from opreplay_engines.entries import entries_source, table_source
from opreplay_engines.outside import danger_of, may_reach_outside
from opreplay_engines.plan import Compilation, Plan
from opreplay_engines.roster import Roster, adapt
from opreplay_engines.sources import Sources
from opreplay_engines.units import Language, language_of
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import MANIFEST, TYPES_OF_FORMAT_3, Operator, file_digest
from opreplay_runtime.scratch import scratch_folder


def cache_key(sources: Sources) -> str:
    """A digest of all that shapes the pack."""
    names = ["bin/opreplay-instrument", "lib/models.bc", "lib/runtime.bc", "lib/libopr_runtime_debug.a"]
    tools = [*map(installed, names), *sorted(installed("include").rglob("*.h")), Path(toolchain.clang())]
    tools += sorted(Path(__file__).parent.rglob("*.py"))
    parts = [sources.digest, repr(sources.support), *map(file_digest, tools)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def compile_pack(sources: Sources, folder: Path) -> None:
    """Fills the empty folder, whose path must be absolute."""
    sources.write(folder / "src")
    with scratch_folder("build") as work:
        compilation = Compilation(folder / "src", work, toolchain.TRACEABLE_FLAGS)
        plan, roster = adapt(sources, folder / "src", compilation)
        found = _instrument(plan, roster, compilation, work, folder / "pack.bc")
        build = file_digest(folder / "pack.bc")
        (work / "table.c").write_text(table_source(roster.operators(), sources.digest, build))
        _link_libraries(work, folder)

    files = sorted(path for path in folder.rglob("*") if path.is_file())
    manifest = {
        "format": _format_for(sources, roster.operators()),
        "digest": sources.digest,
        "build": build,
        "llvm": toolchain.llvm_version(),
        **plan.for_manifest(),
        "files": {str(path.relative_to(folder)): file_digest(path) for path in files},
        "operators": roster.for_manifest(),
        "skipped": dict(sorted(roster.skipped.items())),
        "warnings": roster.warnings,
        **found,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, separators=(",", ":")) + "\n")


def _format_for(sources: Sources, operators: list[Operator]) -> int:
    """The oldest that can hold the pack, so that an older opreplay can open all that it understands."""
    types = {each.result for each in operators} | {arg.type for each in operators for arg in each.arguments}
    if types & TYPES_OF_FORMAT_3:
        return 3
    return 1 if sources.is_plain else 2


def _instrument(
    plan: Plan, roster: Roster, compilation: Compilation, work: Path, out: Path
) -> dict[str, Any]:
    """Writes the pack's bitcode, and native.bc. It tries again without the operators that must be skipped."""
    while True:
        roster.require_operators()
        operators = roster.operators()
        (work / "entries.c").write_text(entries_source(operators))
        toolchain.compile_support("entries.c", work, "entries.bc")
        order = compilation.write_link_order(plan, [(each.symbol, each.function) for each in operators])
        inputs: list[str | Path] = [installed("lib/models.bc"), "entries.bc", installed("lib/runtime.bc")]
        found: dict[str, Any] = json.loads(
            toolchain.run_instrumenter(["instrument", order, *inputs, out, "native.bc"], work)
        )
        refusals = found.pop("refusals")
        outside = [use for use in found.pop("library_uses") if may_reach_outside(use["name"])]
        if not _is_only_warned(plan):
            refusals += [{**use, "why": danger_of(use["name"])} for use in outside]
        roster.judge(refusals, found)
        if not refusals:
            return {**found, "outside": outside}


def _is_only_warned(plan: Plan) -> bool:
    """C that is written for operator.h may reach outside a call, because the first release built it."""
    is_c = all(language_of(unit) == Language.C for unit in plan.units)
    return is_c and not plan.options.exports and not plan.options.sql


def _link_libraries(work: Path, folder: Path) -> None:
    debug_inputs: list[str | Path] = [folder / "pack.bc", "table.c", installed("lib/libopr_runtime_debug.a")]
    with ThreadPoolExecutor(1) as pool:
        debug = pool.submit(toolchain.link_library, debug_inputs, work, folder / "debug.so", "-O0")
        toolchain.link_library(["native.bc", "table.c"], work, folder / "operators.so", "-O2")
        debug.result()
