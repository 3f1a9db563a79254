"""Gathers the files that a pack is built from."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from opreplay_engines import toolchain
from opreplay_engines.adapters import adapters_for
from opreplay_engines.foreign import refuse_other_types
from opreplay_engines.layout import Layout, absolute
from opreplay_engines.options import NO_OPTIONS, BuildOptions
from opreplay_engines.precedence import own_types
from opreplay_engines.support import InstalledSupport, KeptSupport
from opreplay_engines.units import Language, language_of, languages_in
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import SUPPORT
from opreplay_runtime.wire import Writer

HEADER = "operator.h"
MARKER = ".keep"
"""An empty file that keeps a folder in the pack."""
# In a digest's listing, a file is marked 0 or 1 by whether it is a unit.
_OPTION_MARK = 2


@dataclass(frozen=True)
class Sources:
    units: tuple[Path, ...]
    """The files that are compiled, among `files`."""
    files: dict[Path, bytes]
    """The user's units, headers and scripts, by their names in the pack."""
    options: BuildOptions = NO_OPTIONS
    """With those names for its paths."""
    support: KeptSupport = field(default_factory=KeptSupport)

    @classmethod
    def gather(cls, paths: Sequence[Path], options: BuildOptions = NO_OPTIONS) -> Self:
        _check_given(paths, options)
        units = sorted(set(map(absolute, paths)))
        options = _with_search_path(options).moved(absolute)
        adapters = adapters_for(languages_in(units), options)
        support = InstalledSupport([adapter.support() for adapter in adapters])

        def flags(language: Language) -> list[str]:
            return [*options.compiler_flags(), *support.flags(language)]

        for path in paths:
            refuse_other_types(path, flags(Language.C))
        found = included_files(units, flags)
        found |= included_files(support.units, support.flags)
        found -= {absolute(installed(f"include/{HEADER}"))}
        supporting = set(filter(support.holds, found))
        own = (found - supporting) | {*units, *options.includes, *options.sql}

        # A folder in which nothing was found changes nothing, and a bundle could not hold it.
        used = [folder for folder in options.include_dirs if any(file.is_relative_to(folder) for file in own)]
        options = replace(options, include_dirs=tuple(dict.fromkeys(used)))
        markers = _markers_of_passed_folders(own)
        folders = [*used, *(file.parent for file in options.includes + options.sql)]
        layout = Layout(units, folders, own | markers)
        files = {
            layout.name_of(file): b"" if file in markers else file.read_bytes() for file in own | markers
        }
        if any(name.parts[0] == SUPPORT for name in files):
            raise BadInput(f"the name {SUPPORT} is reserved for what `build` adds", "rename that folder")
        names = tuple(sorted(map(layout.name_of, units)))
        return cls(
            names, dict(sorted(files.items())), options.moved(layout.name_of), support.keep(supporting)
        )

    @property
    def digest(self) -> str:
        """Leaves out all that opreplay adds, so that a later opreplay can rebuild the pack of an old log."""
        listing = Writer()
        for path, content in self.files.items():
            listing.text(path).byte(path in self.units).blob(content)
        for word in self.options.words():
            listing.text("").byte(_OPTION_MARK).blob(os.fsencode(word))
        return hashlib.sha256(bytes(listing)).hexdigest()

    @property
    def is_plain(self) -> bool:
        """Whether these are C files alone, with no options."""
        return self.options == NO_OPTIONS and all(language_of(unit) == Language.C for unit in self.units)

    def warnings(self) -> list[str]:
        return [
            f"{name}:{number}: this header is named by an absolute path, so `run --sanitize` needs it there; "
            "name it relative to a folder given with -I"
            for name, content in self.files.items()
            if language_of(name) != Language.BITCODE
            for number, line in enumerate(content.splitlines(), 1)
            if re.match(rb'\s*#\s*include\s*["<]/', line)
        ]

    def write(self, folder: Path) -> None:
        own = {path: content for path, content in self.files.items() if path.name != HEADER}
        header = {Path(HEADER): installed(f"include/{HEADER}").read_bytes() + own_types(own)}
        for path, content in (header | self.support.files | self.files).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def included_files(units: Sequence[Path], flags: Callable[[Language], list[str]]) -> set[Path]:
    """The units and their headers, but for the system's, spelled as clang found them."""
    found: set[Path] = set()
    for language in (Language.C, Language.CXX):
        if chosen := [unit for unit in units if language_of(unit) == language]:
            rules = toolchain.list_headers(chosen, language, flags(language)).replace("\\\n", " ")
            words = [word for word in re.findall(r"(?:\\ |\S)+", rules) if word != "unit:"]
            found |= {Path.cwd() / re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words}
    return found


def _markers_of_passed_folders(files: set[Path]) -> set[Path]:
    """To find "empty/../a.h", clang needs that folder, and a pack holds a folder only by a file in it."""
    passed = {absolute(step.parent) for file in files for step in file.parents if step.name == ".."}
    filled = {folder for file in files for folder in absolute(file).parents}
    return {folder / MARKER for folder in passed - filled}


def _check_given(paths: Sequence[Path], options: BuildOptions) -> None:
    for path in [*paths, *options.includes, *options.sql]:
        if not path.is_file():
            raise BadInput(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    for folder in options.include_dirs:
        if not folder.is_dir():
            raise BadInput(f"-I {folder} {'is not a folder' if folder.exists() else 'does not exist'}")
    for define in options.defines:
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?(=.*)?", define, re.ASCII):
            raise BadInput(f'-D takes NAME or NAME=VALUE on one line, not "{define}"')


def _with_search_path(options: BuildOptions) -> BuildOptions:
    """clang reads CPATH as more -I flags, and so the pack must keep them as such."""
    variable = os.environ.get("CPATH")
    more = map(Path, variable.split(os.pathsep)) if variable else ()
    return replace(options, include_dirs=(*options.include_dirs, *more))
