"""The names under [columns]: what one matches as it is written, and what its author may have meant."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import unquote

from opreplay_runtime.labels import ROLES

MOST_WILDCARDS = 4

# SQL's and other tools' quotes, and the punctuation of a regular expression.
_DECORATION = re.compile(r"""["'`“”‘’„\[\](){}^$\\]""")
# A percent sign that is not an escape, as in %2B, is the wildcard of LIKE.
_LIKE_WILDCARD = re.compile(r"%(?![01][0-9a-f]|2[5be]|3[ad]|7f)")
# A name with more letters than this may have two slips in it, and a shorter one only one.
_LONGEST_SHORT_NAME = 7
# A pattern with fewer letters than this is one slip from a part of too many names.
_FEWEST_PATTERN_LETTERS = 6
_CAST = re.compile(r"::[\w ]+")
# Every entry is held against every column, so what depends on one name alone is worked out once.
_REMEMBERED = 1 << 14


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def matches(name: str, label: str) -> bool:
    """A wildcard never crosses a colon, so `t.*` names no constant. Nor does it name a computed value."""
    if not is_pattern(name) or label.startswith("=") or "+" in label:
        return name == label
    return bool(_expression(name).fullmatch(label))


def is_wider(name: str, other: str) -> bool:
    return matches(name, other) and not matches(other, name)


@lru_cache(_REMEMBERED)
def _expression(pattern: str) -> re.Pattern[str]:
    wildcards = {"*": "[^:]*", "?": "[^:*]"}
    parts = re.findall(r"\*+|.", pattern, re.DOTALL)
    return re.compile("".join(wildcards.get(part[0]) or re.escape(part) for part in parts))


class Name(NamedTuple):
    """A label, or one reading of an entry's name, without quotes, escapes or a schema."""

    table: str
    """Empty for a label that has none."""
    column: str
    role: str = ""

    @classmethod
    def of_label(cls, label: str) -> Self:
        path, _, role = label.partition(":")
        table, column = ["", *path.split(".")][-2:]
        return cls(undecorated(unquote(table)), undecorated(unquote(column)), role)

    def __str__(self) -> str:
        return f"{self.table}.{self.column}" + (f":{self.role}" if self.role else "")

    def has_role_of(self, label: Self) -> bool:
        return bool(self.role) == bool(label.role) and matches(self.role, label.role)

    def has_table_of(self, label: Self) -> bool:
        return matches(self.table, label.table) if label.table else self.column != "*"

    def covers(self, label: Self) -> bool:
        return self.has_role_of(label) and self.has_table_of(label) and matches(self.column, label.column)

    def is_reverse_of(self, label: Self) -> bool:
        return self.has_role_of(label) and (self.column, self.table) == (label.table, label.column)

    def resembles(self, label: Self) -> bool:
        """Whether it would cover the label but for a slip or two in the table, the column or the role."""
        return (
            bool(self.role) == bool(label.role)
            and _is_close(self.role, label.role)
            and (self.has_table_of(label) or (bool(label.table) and _is_close(self.table, label.table)))
            and _is_close(self.column, label.column)
        )


@lru_cache(_REMEMBERED)
def undecorated(text: str) -> str:
    visible = (c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return _DECORATION.sub("", "".join(visible)).strip().casefold()


@lru_cache(_REMEMBERED)
def readings(name: str) -> tuple[Name, ...]:
    """All that an entry's name could stand for.

    ssn                 *.ssn, ssn.*
    public."U".ssn      u.ssn
    u.ssn, u.pin        u.ssn, u.pin
    u.ssn::text         u.ssn
    u/ssn%              u.ssn*, and the whole as a bare name
    """
    if name.startswith("="):
        return ()
    text = _LIKE_WILDCARD.sub("*", undecorated(name), MOST_WILDCARDS)
    found = []
    for item in dict.fromkeys([text, *re.split(r"[,;|+]", text), *_without_casts(text)]):
        path, _, role = item.strip().partition(":")
        found += _readings_of_path(path.split("."), role)
        if role and not any(matches(role, each) for each in ROLES):
            path, role = item, ""
        found += _readings_of_path(re.split(r"[./:>\s]|->", path), role)
    return tuple(dict.fromkeys(found))


def _without_casts(text: str) -> list[str]:
    """In `u::ssn` the colons stand for a dot, so only a name that has its dot can have a cast."""
    return [item for item in re.split(r"[,;|+]", _CAST.sub("", text)) if "." in item]


def _readings_of_path(parts: list[str], role: str) -> list[Name]:
    parts = [unquote(part.strip()) for part in parts if part.strip()]
    if len(parts) < 2:
        as_table = [Name(part, "*", role) for part in parts if not is_pattern(part)]
        return [Name("*", part, role) for part in parts] + as_table
    found = [Name(parts[-2], parts[-1], role)]
    if len(parts) > 2 and parts[-1] == "*" and parts[-2] != "*":
        found.append(Name(parts[-3], parts[-2], role))  # To a regular expression, ".*" is any ending.
    return found


@lru_cache(_REMEMBERED)
def letters(text: str) -> str:
    """Without accents and separators, so that `tax_id`, `taxId` and `tax-id` are one name."""
    return "".join(c for c in unicodedata.normalize("NFKD", text) if c.isalnum())


@lru_cache(_REMEMBERED)
def _singulars(word: str) -> set[str]:
    """The word, and what it may be the plural of."""
    return {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)} - {""}


@lru_cache(_REMEMBERED)
def _with_one_slip(pattern: str) -> re.Pattern[str]:
    """Matches the letters of the names that the pattern would match but for one slip."""
    pattern = "".join(c if c in "*?" else letters(c) for c in pattern)
    variants = {pattern}
    for at, c in enumerate(pattern):
        if c.isalnum():
            before, after = pattern[:at], pattern[at + 1 :]
            swapped = before + after[:1] + c + after[1:]
            variants |= {before + after, f"{before}?{after}", f"{before}{c}?{after}", swapped}
    return re.compile("|".join(_expression(variant).pattern for variant in sorted(variants)))


def _is_close(written: str, real: str) -> bool:
    if matches(written, real):
        return True
    is_long_pattern = is_pattern(written) and len(letters(written)) >= _FEWEST_PATTERN_LETTERS
    if is_long_pattern and _with_one_slip(written).fullmatch(letters(real)):
        return True
    written, real = letters(written), letters(real)
    if not _singulars(written).isdisjoint(_singulars(real)):
        return True
    longest = max(len(written), len(real))
    slips = 1 if longest <= _LONGEST_SHORT_NAME else 2
    if written == real or abs(len(written) - len(real)) > slips:
        return written == real
    if len(set(written) - set(real)) > slips:
        return False  # This is the usual case, and much quicker to find.
    common = sum(block.size for block in SequenceMatcher(None, written, real).get_matching_blocks())
    # Any two names of one letter are one slip apart.
    return common >= max(2, longest - slips)
