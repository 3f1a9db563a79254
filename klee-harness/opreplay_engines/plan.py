"""How the files in a pack's src/ become one program. The pack keeps this, for `run --sanitize`."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from opreplay_engines import toolchain
from opreplay_engines.options import BuildOptions
from opreplay_engines.precedence import OWN_UNIT, renaming_flags
from opreplay_engines.units import Language, language_of
from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import MANIFEST, Operator, Pack
from opreplay_runtime.shipped import is_marked

_COMPILERS_AT_ONCE = 4
_WITH_UNUSED_FUNCTIONS = "-femit-all-decls"


@dataclass(frozen=True)
class Plan:
    units: tuple[Path, ...]
    """The user's."""
    options: BuildOptions
    support: tuple[Path, ...]
    flags: dict[Language, list[str]]
    """The adapters'."""
    roots: tuple[str, ...]
    wrappers: tuple[Path, ...] = ()
    initializers: tuple[str, ...] = ()

    @classmethod
    def of(cls, pack: Pack) -> Self:
        """A pack of format 1 lists only its units."""
        manifest = pack.manifest
        try:
            added = manifest.get("support", {})
            return cls(
                tuple(map(Path, manifest.get("sources", ()))),
                BuildOptions.from_words(manifest.get("options", [])),
                tuple(map(Path, added.get("units", ()))),
                {Language(name): list(map(str, flags)) for name, flags in added.get("flags", {}).items()},
                tuple(map(str, added.get("roots", ()))),
                tuple(map(Path, added.get("wrappers", ()))),
                tuple(map(str, added.get("initializers", ()))),
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadInput(f"{pack.folder / MANIFEST} is damaged", "build the pack again") from None

    def for_manifest(self) -> dict[str, Any]:
        return {
            "sources": list(map(str, self.units)),
            "options": self.options.words(),
            "support": {
                "units": list(map(str, self.support)),
                "flags": self.flags,
                "roots": self.roots,
                "wrappers": list(map(str, self.wrappers)),
                "initializers": self.initializers,
            },
        }

    def flags_of(self, unit: Path) -> list[str]:
        adapters = self.flags.get(language_of(unit), [])
        if unit in self.support:
            # Without lines of its own, what happens in it is blamed on the user's line that called it.
            return ["-g0", *adapters]
        return [*self.options.compiler_flags(), *adapters] if unit in self.units else adapters


class Compilation:
    """The bitcode of a plan's units, in a scratch folder."""

    def __init__(self, sources: Path, work: Path, purpose: Sequence[str]) -> None:
        """`purpose` is the flags that make the bitcode fit for tracing, or for the sanitizers."""
        self._sources, self._work, self._purpose = sources, work, purpose
        self._outputs: dict[Path, Path] = {}

    def bitcode(self, units: Sequence[Path]) -> list[Path]:
        return [self._outputs[unit] for unit in units]

    def shipped_units(self, plan: Plan) -> list[Path]:
        return [unit for unit in plan.units if is_marked(self._sources / unit)]

    def compile_plan(self, plan: Plan) -> set[str]:
        """Returns the names that shipped units have given up to the user's."""
        shipped = self.shipped_units(plan)
        own = [unit for unit in plan.units if unit not in shipped]
        self.compile(
            plan.units + plan.wrappers + plan.support,
            lambda unit: plan.flags_of(unit) + [f"-D{OWN_UNIT}"] * (unit in own),
        )
        if not (shipped and own):
            return set()
        bitcode = {unit: self._outputs[unit] for unit in shipped}
        flags = renaming_flags(self._sources, bitcode, self.bitcode(own), exports=bool(plan.options.exports))
        self.compile(list(flags), lambda unit: [*plan.flags_of(unit), *flags[unit].values()])
        return {name for each in flags.values() for name in each}

    def compile(self, units: Sequence[Path], flags_of: Callable[[Path], list[str]]) -> None:
        """Goes on after a unit that fails, so that the error names them all."""

        def compile_one(unit: Path) -> None:
            flags = [*self._purpose, *flags_of(unit)]
            try:
                toolchain.compile_unit(unit, self._sources, self._outputs[unit], flags)
            except BadInput:
                if _WITH_UNUSED_FUNCTIONS not in flags:
                    raise
                # Some unused functions of <immintrin.h> cannot be compiled, which must not fail the unit.
                flags.remove(_WITH_UNUSED_FUNCTIONS)
                toolchain.compile_unit(unit, self._sources, self._outputs[unit], flags)

        for unit in units:
            self._outputs.setdefault(unit, self._work / f"{len(self._outputs)}.bc")
        with ThreadPoolExecutor(_COMPILERS_AT_ONCE) as pool:
            jobs = [pool.submit(compile_one, unit) for unit in units]
        causes = []
        for job in jobs:
            try:
                job.result()
            except BadInput as error:
                causes.append(error.cause)
        if causes:
            raise BadInput("\n".join(dict.fromkeys(causes)))

    def link_plain(self, plan: Plan, operators: Sequence[Operator]) -> None:
        """Compiles a finished plan, and writes program.bc, which has none of the instrumenter's hooks."""
        self.compile_plan(plan)
        order = self.write_link_order(plan, [(each.symbol, each.function) for each in operators])
        toolchain.run_instrumenter(["link", order, "program.bc"], self._work)

    def write_link_order(self, plan: Plan, operators: Sequence[tuple[str, str]]) -> Path:
        """For the instrumenter (see its link.hpp). Each operator is its symbol and its user's function."""
        order = {
            "units": list(map(str, self.bitcode(plan.units))),
            "wrappers": list(map(str, self.bitcode(plan.wrappers))),
            "support": list(map(str, self.bitcode(plan.support))),
            "operators": [symbol for symbol, _ in operators],
            "functions": [function for _, function in operators],
            "roots": plan.roots,
            "initializers": plan.initializers,
        }
        path = self._work / "order.json"
        path.write_text(json.dumps(order))
        return path
