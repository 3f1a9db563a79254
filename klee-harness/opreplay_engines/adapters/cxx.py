"""What C++ needs of a build: flags, and the part of its library that klee-harness/cxx/ defines."""

from collections.abc import Collection

from opreplay_engines.adapters.interface import Program, Support, Wrapping
from opreplay_engines.units import Language
from opreplay_runtime.installed import installed

_FLAGS = (
    # The library then checks its preconditions, and std::string is compiled with its users.
    "-D_GLIBCXX_ASSERTIONS",
    # A vector then says which part of its block is in use.
    "-D_GLIBCXX_SANITIZE_STD_ALLOCATOR=1",
    "-D_GLIBCXX_SANITIZE_VECTOR=1",
    # clang then marks where each variable's scope ends, although it does not optimize.
    "-Xclang",
    "-fsanitize-address-use-after-scope",
    # Otherwise gdb would need libstdc++'s own debug information to print a string.
    "-fstandalone-debug",
    # -Werror=return-type would also refuse an extern "C" function that returns a class.
    "-Wno-return-type-c-linkage",
)


class CxxAdapter:
    """It names no operator, since those of C++ are found as those of C are."""

    name = "cxx"

    def __init__(self, languages: Collection[Language]) -> None:
        self._has_bitcode = Language.BITCODE in languages

    def support(self) -> Support:
        folder = installed("share/cxx")
        units = ["library.cpp", "strings.cpp"] if self._has_bitcode else ["library.cpp"]
        return Support({"cxx": folder}, tuple(folder / unit for unit in units), {Language.CXX: _FLAGS})

    def wrap(self, program: Program) -> Wrapping:
        return Wrapping()
