"""A pack's sources, for a DBA to mend or to keep in a regression case."""

import os
from pathlib import Path

from opreplay_engines import toolchain
from opreplay_engines.layout import absolute
from opreplay_engines.plan import Plan
from opreplay_engines.sources import HEADER, MARKER, Sources, included_files
from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import SUPPORT, Pack
from opreplay_runtime.scratch import draft_of, scratch_folder

# No operator refers to it, yet it decides what counts as a hang.
_STEP_BUDGET = "op_step_budget"


def own_sources(pack: Pack) -> Sources:
    """What the pack was built from. Building these again gives the same digest."""
    listed = [Path(name) for name in sorted(pack.manifest["files"], key=Path)]
    files = {
        name.relative_to("src"): (pack.folder / name).read_bytes()
        for name in listed
        if name.is_relative_to("src") and not name.is_relative_to(f"src/{SUPPORT}")
    }
    # A bundle comes from someone else, so its manifest may name only files that came with it.
    plan = Plan.of(pack)
    units = tuple(name for name in files if name in plan.units)
    without_header = Sources(
        units, {name: content for name, content in files.items() if name != Path(HEADER)}, plan.options
    )
    # The build adds the shipped header, unless the sources had one of their own.
    return without_header if without_header.digest == pack.digest else Sources(units, files, plan.options)


def needed_sources(pack: Pack, op: str) -> Sources:
    """The C file that defines the operator, those that it links to, and their headers.

    Sources that are not plain are all needed, since their options name files and functions.
    """
    everything = own_sources(pack)
    if len(everything.units) <= 1 or not everything.is_plain:
        return everything
    defined_in: dict[str, list[Path]] = {}
    uses: dict[Path, list[str]] = {}
    with scratch_folder("symbols") as scratch:
        bitcode = scratch / "unit.bc"
        for unit in everything.units:
            toolchain.compile_unit(unit, pack.sources, bitcode, toolchain.TRACEABLE_FLAGS)
            for symbol in toolchain.external_symbols([bitcode]):
                defined_in.setdefault(symbol, []).append(unit)
            uses[unit] = toolchain.external_symbols([bitcode], "--undefined-only")
    units: set[Path] = set()
    wanted = [op, _STEP_BUDGET]
    while wanted:
        # A user's unit and a shipped one may define the same name.
        for found in set(defined_in.get(wanted.pop(), ())) - units:
            units.add(found)
            wanted += uses[found]
    included = {
        path.relative_to(pack.sources)
        for path in map(absolute, included_files([pack.sources / unit for unit in units], lambda _: []))
        if path.is_relative_to(pack.sources)
    }
    files = {
        name: content for name, content in everything.files.items() if name in included or name.name == MARKER
    }
    return Sources(tuple(sorted(units)), files)


def write_sources(sources: Sources, folder: Path) -> None:
    """The folder appears whole or not at all, and never takes the place of another."""
    if os.path.lexists(folder):
        raise BadInput(f"{folder} exists", "choose another name")
    target = folder.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(target) as draft:
        draft.mkdir()
        for name, content in sources.files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        draft.rename(target)
