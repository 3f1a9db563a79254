"""Finds the functions that --export names, and has a wrapper written for each."""

from collections.abc import Sequence

from opreplay_engines.adapters.export.convention import Request, Unfit
from opreplay_engines.adapters.export.cxx_types import needs_cxx
from opreplay_engines.adapters.export.guess import convention_of
from opreplay_engines.adapters.export.wrapper import CXX_PREAMBLE, PREAMBLE, Wrapper
from opreplay_engines.adapters.interface import Adapted, Program, Support, Wrapping
from opreplay_engines.functions import Function
from opreplay_engines.units import Language
from opreplay_runtime.errors import did_you_mean
from opreplay_runtime.installed import installed


class ExportAdapter:
    name = "export"

    def __init__(self, exports: Sequence[str]) -> None:
        self._requests = list(dict.fromkeys(map(Request.parse, exports)))

    def support(self) -> Support:
        folder = installed("share/export")
        # Without this flag, clang leaves out a static function that nothing calls.
        return Support({"export": folder}, (folder / "export.c",), {Language.C: ("-femit-all-decls",)})

    def wrap(self, program: Program) -> Wrapping:
        operators: dict[str, Adapted] = {}
        c_source, cxx_source, refused = "", "", []
        for request in self._requests:
            place = ""
            try:
                function = _find(request.name, program.functions)
                place = f"{function.place}: "
                if function.signature and request == Request(request.name, None, None):
                    continue  # It is an operator as it stands.
                if function.result.spelling == "op_status":
                    raise Unfit("it returns op_status, so it is an operator by itself unless it is static")
                if function.name in operators:
                    raise Unfit("it is exported twice, with different roles")
                convention = convention_of(function, request)
            except Unfit as why:
                refused.append(f"{place}cannot export {request.name}: {why}")
                continue
            wrapper = Wrapper(function, convention)
            if needs_cxx(function):
                cxx_source += f'\nextern "C" {{{wrapper.source()}}}\n'
            else:
                c_source += wrapper.source()
            operators[function.name] = Adapted(
                function.name, wrapper.symbol, function.symbol, convention=convention.spelled(function.name)
            )
        return Wrapping(
            tuple(operators.values()),
            c_source and PREAMBLE + c_source,
            refused=tuple(refused),
            cxx_source=cxx_source and CXX_PREAMBLE + cxx_source,
        )


def _find(name: str, functions: Sequence[Function]) -> Function:
    named = [each for each in functions if name in (each.name, each.qualified_name, each.symbol)]
    if not named:
        close = did_you_mean(name, {each.name for each in functions})
        raise Unfit("the sources define no function of that name" + f"; {close}" * bool(close))
    # A static function in a header is defined once for each unit that includes it.
    chosen = [each for each in named if not each.is_static] or named
    # The overloads of C++ can be told apart by their symbols.
    places = sorted({each.place + f" ({each.symbol})" * (each.symbol != each.name) for each in chosen})
    if len(places) > 1:
        raise Unfit(f"several functions have that name, at {' and '.join(places)}")
    return chosen[0]
