"""A unit is one file that is compiled by itself. Its name tells its language."""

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
