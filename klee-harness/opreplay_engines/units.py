"""A unit is one file that is compiled by itself. Its name tells its language."""

import re
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path


class Language(StrEnum):
    """The values are clang's, for `-x`."""

    C = "c"
    CXX = "c++"
    BITCODE = "ir"


_BY_SUFFIX = {".cc": Language.CXX, ".cpp": Language.CXX, ".cxx": Language.CXX, ".bc": Language.BITCODE}


def language_of(unit: Path) -> Language:
    return _BY_SUFFIX.get(unit.suffix, Language.C)


def languages_in(units: Collection[Path]) -> set[Language]:
    """Bitcode counts as C++ too if it has a symbol of C++. It stores its symbols as plain text."""
    languages = set(map(language_of, units))
    bitcode = [unit for unit in units if language_of(unit) == Language.BITCODE]
    if any(re.search(rb"_Z(?:N?K?S[ta]|T[VI]|[nd][wla])|__cxa_", unit.read_bytes()) for unit in bitcode):
        languages.add(Language.CXX)
    return languages
