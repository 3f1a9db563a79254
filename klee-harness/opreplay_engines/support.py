"""The adapters' support code and headers, as a pack keeps them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opreplay_engines.adapters.interface import Support
from opreplay_engines.layout import absolute
from opreplay_engines.units import Language
from opreplay_runtime.pack import SUPPORT


@dataclass(frozen=True)
class KeptSupport:
    """All paths are relative to the pack's src/."""

    units: tuple[Path, ...] = ()
    files: dict[Path, bytes] = field(default_factory=dict)
    flags: dict[Language, list[str]] = field(default_factory=dict)
    roots: tuple[str, ...] = ()


class InstalledSupport:
    """What all adapters of a build need, where it lies on this machine."""

    def __init__(self, parts: Sequence[Support]) -> None:
        self._parts = parts
        self._places = {
            absolute(folder): Path(SUPPORT, name) for part in parts for name, folder in part.folders.items()
        }
        self.units = [absolute(unit) for part in parts for unit in part.units]

    def flags(self, language: Language) -> list[str]:
        return self._flags(language, self._places)

    def holds(self, file: Path) -> bool:
        return any(map(absolute(file).is_relative_to, self._places))

    def keep(self, files: Iterable[Path]) -> KeptSupport:
        return KeptSupport(
            tuple(map(self._name_of, self.units)),
            {self._name_of(file): file.read_bytes() for file in sorted(set(map(absolute, files)))},
            {language: self._flags(language, self._places.values()) for language in Language},
            tuple(root for part in self._parts for root in part.roots),
        )

    def _flags(self, language: Language, folders: Iterable[Path]) -> list[str]:
        own = [flag for part in self._parts for flag in part.flags.get(language, ())]
        return [*own, *(f"-I{folder}" for folder in folders)]

    def _name_of(self, file: Path) -> Path:
        folder = max(filter(file.is_relative_to, self._places), key=lambda each: len(each.parts))
        return self._places[folder] / file.relative_to(folder)
