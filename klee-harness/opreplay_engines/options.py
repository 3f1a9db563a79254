"""What `build` is told besides the names of the sources."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

# In the order in which they enter a pack's digest.
_FLAGS = {
    "include_dirs": "-I",
    "defines": "-D",
    "includes": "--include",
    "exports": "--export",
    "sql": "--sql",
}


@dataclass(frozen=True)
class BuildOptions:
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    """Each is NAME or NAME=VALUE."""
    includes: tuple[Path, ...] = ()
    """Headers that are read before the first line of each of the user's units."""
    exports: tuple[str, ...] = ()
    sql: tuple[Path, ...] = ()

    @classmethod
    def from_words(cls, words: list[str]) -> Self:
        """The inverse of `words`. Raises ValueError for anything else."""
        pairs = list(zip(words[::2], words[1::2], strict=True))
        if not all(flag in _FLAGS.values() and isinstance(value, str) for flag, value in pairs):
            raise ValueError

        def given(wanted: str) -> tuple[str, ...]:
            return tuple(value for flag, value in pairs if flag == wanted)

        def paths(wanted: str) -> tuple[Path, ...]:
            return tuple(map(Path, given(wanted)))

        return cls(paths("-I"), given("-D"), paths("--include"), given("--export"), paths("--sql"))

    def words(self) -> list[str]:
        """As they are typed after `opreplay build`."""
        return [
            word for key, flag in _FLAGS.items() for each in getattr(self, key) for word in (flag, str(each))
        ]

    def compiler_flags(self) -> list[str]:
        return [
            *(f"-I{as_argument(folder)}" for folder in self.include_dirs),
            *(f"-D{define}" for define in self.defines),
            *(word for header in self.includes for word in ("-include", as_argument(header))),
        ]

    def moved(self, move: Callable[[Path], Path]) -> Self:
        return replace(
            self,
            include_dirs=tuple(map(move, self.include_dirs)),
            includes=tuple(map(move, self.includes)),
            sql=tuple(map(move, self.sql)),
        )


NO_OPTIONS = BuildOptions()


def as_argument(path: Path) -> str:
    """So that clang cannot take it for an option, a file of options, or a path below its system root."""
    return f"./{path}" if str(path)[0] in "-@=$" else str(path)
