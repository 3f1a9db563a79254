"""The convention of operator.h: every non-static function that returns op_status is an operator."""

from opreplay_engines.adapters.interface import Adapted, Program, Support, Wrapping


class NativeAdapter:
    name = "native"

    def support(self) -> Support:
        return Support()

    def wrap(self, program: Program) -> Wrapping:
        functions = program.functions
        return Wrapping(
            tuple(Adapted(each.name, each.symbol, each.symbol) for each in functions if each.signature),
            refused=tuple(f"{each.place}: {each.problem}" for each in functions if each.problem),
        )
