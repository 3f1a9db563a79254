"""From sources to the files of a pack (see opreplay_runtime.pack)."""

import hashlib
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from opreplay_engines import toolchain
from opreplay_engines.entries import entries_source, table_source
from opreplay_engines.sources import Sources
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import MANIFEST, PACK_FORMAT, Operator, file_digest


def toolchain_digest() -> str:
    """Of all that shapes a pack besides its sources."""
    names = ["bin/opreplay-instrument", "lib/models.bc", "lib/runtime.bc", "lib/libopr_runtime_debug.a"]
    parts = [*map(installed, names), *sorted(installed("include").rglob("*.h")), Path(toolchain.clang())]
    parts += [Path(__file__).with_name(name) for name in ("compile.py", "entries.py", "toolchain.py")]
    return hashlib.sha256("".join(map(file_digest, parts)).encode()).hexdigest()


def compile_pack(sources: Sources, folder: Path) -> None:
    """Fills the empty folder, whose path must be absolute."""
    sources.write(folder / "src")
    with tempfile.TemporaryDirectory(prefix="opreplay-build-") as scratch, ThreadPoolExecutor(4) as pool:
        work = Path(scratch)
        units = {work / f"{number}.bc": unit for number, unit in enumerate(sources.units)}
        list(
            pool.map(lambda output: toolchain.compile_operators(units[output], folder / "src", output), units)
        )

        signatures = json.loads(toolchain.run_instrumenter(["signatures", *units], work))
        if not signatures:
            raise BadInput(
                "the sources have no operator", "an operator is a non-static function that returns op_status"
            )
        operators = [Operator.described(index, entry) for index, entry in enumerate(signatures)]
        (work / "entries.c").write_text(entries_source(operators))
        toolchain.compile_support("entries.c", work, "entries.bc")

        bitcode = folder / "pack.bc"
        inputs: list[str | Path] = [installed("lib/models.bc"), "entries.bc", installed("lib/runtime.bc")]
        found = json.loads(
            toolchain.run_instrumenter(["instrument", *inputs, bitcode, "native.bc", *units], work)
        )
        build = file_digest(bitcode)

        (work / "table.c").write_text(table_source(operators, sources.digest, build))
        debug_inputs: list[str | Path] = [bitcode, "table.c", installed("lib/libopr_runtime_debug.a")]
        debug = pool.submit(toolchain.link_library, debug_inputs, work, folder / "debug.so", "-O0")
        toolchain.link_library(["native.bc", "table.c"], work, folder / "operators.so", "-O2")
        debug.result()

    files = sorted(path for path in folder.rglob("*") if path.is_file())
    manifest = {
        "format": PACK_FORMAT,
        "digest": sources.digest,
        "build": build,
        "llvm": toolchain.llvm_version(),
        "sources": [str(unit) for unit in sources.units],
        "files": {str(path.relative_to(folder)): file_digest(path) for path in files},
        "operators": signatures,
        **found,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, separators=(",", ":")) + "\n")
