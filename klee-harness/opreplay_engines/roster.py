"""Which operators a pack will have: the adapters name them, and refusals strike some off or end the build."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from opreplay_engines.adapters import adapters_for
from opreplay_engines.adapters.interface import Adapted, Program, Wrapping
from opreplay_engines.foreign import bitcode_warnings
from opreplay_engines.functions import Function, defined_functions
from opreplay_engines.plan import Compilation, Plan
from opreplay_engines.precedence import DISPLACED, explained
from opreplay_engines.sources import Sources
from opreplay_engines.units import language_of
from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import SUPPORT, Operator, Site
from opreplay_runtime.shipped import FIRST_OPERATORS

_REASONS_FOR_ONE_SKIP = 3


class Roster:
    def __init__(
        self, wrappings: Sequence[Wrapping], functions: Sequence[Function], warnings: Sequence[str]
    ) -> None:
        self.warnings = list(warnings)
        """About the sources. They go with the errors if the build fails, and else into the manifest."""
        self.skipped = {name: why for each in wrappings for name, why in each.skipped.items()}
        self._errors = [error for each in wrappings for error in each.refused]
        # Static functions of several units may share a symbol, and then the one that is not static is meant.
        self._functions = {
            each.symbol: each for each in sorted(functions, key=lambda each: not each.is_static)
        }
        self._members: dict[str, Adapted] = {}
        for adapted in (adapted for each in wrappings for adapted in each.operators):
            self._admit(adapted)

    def operators(self) -> list[Operator]:
        return [Operator.described(index, entry) for index, entry in enumerate(self.for_manifest())]

    def for_manifest(self) -> list[dict[str, Any]]:
        return [self._entry(self._members[name]) for name in sorted(self._members)]

    def require_operators(self) -> None:
        if self._members:
            return
        if self._errors or self.skipped or self.warnings:
            raise self._failure([], "no operator can be built")
        raise BadInput(
            "the sources have no operator",
            "an operator is a non-static function that returns op_status; name any other with --export",
        )

    def judge(self, refusals: Sequence[Mapping[str, Any]], found: Mapping[str, Any]) -> None:
        """A refusal ends the build, unless only optional operators reach it. Those are then struck off."""
        by_symbol = {each.symbol: each for each in self._members.values()}
        reasons: dict[str, list[str]] = {}
        for refusal in refusals:
            place = f"{refusal['file']}:{refusal['line']}: " if refusal["line"] else ""
            reaching = [by_symbol[symbol] for symbol in refusal["operators"]]
            if all(each.is_optional for each in reaching):
                for each in reaching:
                    reasons.setdefault(each.name, []).append(place + explained(refusal["why"]))
            else:
                self._errors.append(place + refusal["why"])
        for name, whys in reasons.items():
            distinct = list(dict.fromkeys(whys))
            more = len(distinct) - _REASONS_FOR_ONE_SKIP
            self.skipped[name] = "; ".join(distinct[:_REASONS_FOR_ONE_SKIP]) + f"; and {more} more" * (
                more > 0
            )
            del self._members[name]
        if self._errors:
            raise self._failure(unchecked_warnings(found), "the operators cannot be built")

    def _admit(self, adapted: Adapted) -> None:
        place, wrapper = self._functions[adapted.function].place, self._functions[adapted.symbol]
        if adapted.name in self._members:
            other = self._functions[self._members[adapted.name].function].place
            self._errors.append(f"{place}: there is another operator named {adapted.name}, at {other}")
        elif not re.fullmatch(r"(?!\d)[\w$]+", adapted.name):
            self._errors.append(f'{place}: "{adapted.name}" cannot be the name of an operator')
        elif wrapper.signature is None:
            self._errors.append(f"{place}: {wrapper.problem}")
        else:
            self._members[adapted.name] = adapted

    def _entry(self, adapted: Adapted) -> dict[str, Any]:
        function = self._functions[adapted.function]
        return {
            "name": adapted.name,
            **(self._functions[adapted.symbol].signature or {}),
            "file": function.file,
            "line": function.line,
            "symbol": adapted.symbol,
            "function": adapted.function,
            **({"convention": adapted.convention} if adapted.convention else {}),
        }

    def _failure(self, warnings: Sequence[str], summary: str) -> BadInput:
        errors = sorted(dict.fromkeys(self._errors), key=_in_source_order) or [summary]
        later = [f"error: {error}" for error in errors[1:]]
        later += [
            f"warning: {warning}" for warning in [*self.warnings, *skip_warnings(self.skipped), *warnings]
        ]
        return BadInput("\n".join([errors[0], *later]))


def adapt(sources: Sources, folder: Path, compilation: Compilation) -> tuple[Plan, Roster]:
    """Compiles the sources, which are in `folder`, and then the wrappers that the adapters write for them."""
    support = sources.support
    plan = Plan(sources.units, sources.options, support.units, support.flags, support.roots)
    displaced = compilation.compile_plan(plan)
    shipped_units = compilation.shipped_units(plan)
    own = _functions_in([unit for unit in plan.units if unit not in shipped_units], compilation)
    shipped = _functions_in(shipped_units, compilation)
    # Even a static function of the user's goes first, since it may be exported.
    own_names = {each.name for each in own}
    kept = tuple(each for each in shipped if not (each.is_static and each.name in own_names))
    program = Program(folder, own + kept)
    adapters = adapters_for(set(map(language_of, plan.units)), plan.options)
    wrappings = {adapter.name: adapter.wrap(program) for adapter in adapters}
    later = {each.symbol for each in shipped if each.signature} - FIRST_OPERATORS
    taken = {
        each.name
        for wrapping in wrappings.values()
        for each in wrapping.operators
        if each.symbol not in later
    }
    wrappings = {name: _giving_way(each, later, taken, bool(displaced)) for name, each in wrappings.items()}
    written = {
        Path(SUPPORT, f"{name}_wrappers.{suffix}"): source
        for name, wrapping in wrappings.items()
        for suffix, source in (("c", wrapping.source), ("cpp", wrapping.cxx_source))
        if source
    }
    plan = replace(
        plan,
        wrappers=tuple(written),
        initializers=tuple(symbol for wrapping in wrappings.values() for symbol in wrapping.initializers),
    )
    for path, source in written.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(source, encoding="utf-8")
    compilation.compile(plan.wrappers, plan.flags_of)
    wrappers = _functions_in(plan.wrappers, compilation)
    warnings = [*sources.warnings(), *bitcode_warnings(plan.units, folder)]
    warnings += [
        f"the shipped {name} is left out, since your sources have that name; SQL that needs it is refused"
        for name in sorted(later & taken | {name for name in displaced if DISPLACED + name in later})
    ]
    return plan, Roster(list(wrappings.values()), program.functions + wrappers, warnings)


def _functions_in(units: Sequence[Path], compilation: Compilation) -> tuple[Function, ...]:
    return defined_functions(compilation.bitcode(units)) if units else ()


def _giving_way(wrapping: Wrapping, later: set[str], taken: set[str], may_lack: bool) -> Wrapping:
    """`later` are the symbols of the shipped operators that yield to a user's names (see precedence.py)."""
    operators = (
        replace(each, is_optional=may_lack) if each.symbol in later else each
        for each in wrapping.operators
        if not (each.symbol in later and (each.name in taken or each.name.startswith(DISPLACED)))
    )
    return replace(wrapping, operators=tuple(operators))


def skip_warnings(skipped: Mapping[str, str]) -> list[str]:
    return [f"skipped {name}: {why}" for name, why in sorted(skipped.items())]


def unchecked_warnings(manifest: Mapping[str, Any]) -> list[str]:
    sites = {each["name"]: each["site"] for each in manifest["externals"] if each["unchecked"]}
    return [
        f"{Site(*manifest['sites'][site])}: {name} has no model, so its use of pointers is not checked"
        for name, site in sites.items()
        # A function of C++ that has no body is refused, which says enough.
        if not name.startswith("_Z")
    ]


def _in_source_order(error: str) -> tuple[str, int]:
    place = re.match(r"(.*?):(\d+): ", error)
    return (place[1], int(place[2])) if place else ("", 0)
