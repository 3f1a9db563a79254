"""Chooses which of a script's functions become operators, and gives them the server that they expect."""

from collections.abc import Collection, Sequence
from pathlib import Path

from opreplay_engines import toolchain
from opreplay_engines.adapters.interface import Adapted, Program, Support, Wrapping
from opreplay_engines.adapters.sql.datums import CannotPass, passing_of
from opreplay_engines.adapters.sql.names import argument_names, operator_names
from opreplay_engines.adapters.sql.schema import SqlFunction
from opreplay_engines.adapters.sql.script import read_scripts
from opreplay_engines.adapters.sql.server import Server
from opreplay_engines.adapters.sql.wrappers import Wrapper, is_symbol, wrappers_source
from opreplay_engines.units import Language
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed

_MOST_ARGUMENTS = 8
_INITIALIZER = "_PG_init"
# The server's headers rename these to its own copies. Renaming them back lets the C library's models serve.
_RENAMED = ("fprintf", "vfprintf", "printf", "vprintf")


class _Unfit(Exception):
    """Its argument says why a function cannot be an operator."""


class SqlAdapter:
    name = "sql"

    def __init__(self, scripts: Sequence[Path]) -> None:
        self._scripts = scripts
        self._server = Server.installed()

    def support(self) -> Support:
        # As in the extension's real build, a signed overflow wraps around.
        flags = ["-D_GNU_SOURCE", "-fwrapv", *(f"-Dpg_{name}={name}" for name in _RENAMED)]
        if toolchain.llvm_version() >= 19:  # From then on, -fwrapv leaves this check on.
            flags.append("-fno-sanitize=signed-integer-overflow")
        return Support(
            folders={"pg_headers": self._server.headers, "sql": installed("share/sql")},
            units=tuple(sorted(installed("share/sql/postgres").glob("*.c"))),
            flags={Language.C: tuple(flags), Language.CXX: tuple(flags)},
        )

    def wrap(self, program: Program) -> Wrapping:
        functions = read_scripts(program.folder, self._scripts, self._server.version).functions
        named = operator_names([each for each in functions if each.language == "c"])
        if not named:
            scripts = " and ".join(map(str, self._scripts))
            raise BadInput(f"there is no function in C in {scripts}", "give the extension's first script too")
        skipped = {
            str(each) if each.name in named else each.name: f"its language is {each.language}, not C"
            for each in functions
            if each.language != "c"
        }
        defined = {each.symbol for each in program.functions if not each.is_static}
        wrappers = []
        for name, function in named.items():
            try:
                wrappers.append(_wrapper(name, function, defined))
            except _Unfit as why:
                skipped[name] = str(why)
        return Wrapping(
            tuple(Adapted(each.name, each.symbol, each.function, is_optional=True) for each in wrappers),
            wrappers_source(wrappers),
            skipped,
            initializers=(_INITIALIZER,) if _INITIALIZER in defined else (),
        )


def _wrapper(name: str, function: SqlFunction, defined: Collection[str]) -> Wrapper:
    if function.symbol not in defined:
        raise _Unfit("the sources do not define its C function")
    if function.returns_set:
        raise _Unfit("it returns a set")
    if len(function.argument_types) > _MOST_ARGUMENTS:
        raise _Unfit(f"it has more than {_MOST_ARGUMENTS} arguments")
    try:
        arguments = dict(zip(argument_names(function), map(passing_of, function.argument_types), strict=True))
        wrapper = Wrapper(name, function.symbol, arguments, passing_of(function.result))
    except CannotPass as type_:
        raise _Unfit(f"an operator cannot take or return the type {type_}") from None
    if not all(map(is_symbol, wrapper.called())):
        raise _Unfit("the input or output function of one of its types is not one in C")
    return wrapper
