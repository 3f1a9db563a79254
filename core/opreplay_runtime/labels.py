"""Labels say where an encrypted value comes from. enclave/crypto/label.hpp is the C++ twin.

t.note            a stored value of a column
t.note:pattern    a query's constant, with the column that it meets and its role
t.a+t.b:position  a constant that meets several columns, or a value computed from them
constant          a constant that meets no column
=t.price+t.tax    a computed value, with its source columns in byte order and without their roles
"""

import re
from dataclasses import dataclass
from typing import Self

CONSTANT = "constant"
ROLES = ("constant", "pattern", "plain", "position", "value", "several")
"""Those that the SQL client gives. A recorded call may have others."""
LONGEST_LABEL = 4096

_COLUMN = r"[^\x00-\x1f\x7f:+=\ud800-\udfff]+"
_COLUMNS = rf"{_COLUMN}(\+{_COLUMN})*"
_LABEL = re.compile(rf"(?P<column>{_COLUMN})|(?P<met>{_COLUMNS}):(?P<role>[a-z_]+)|=(?P<sources>{_COLUMNS})")
_RESERVED = re.compile(r"[\x00-\x1f\x7f:+=%.]")


class BadLabel(ValueError):
    """Says what is wrong with a label, to follow a phrase such as "the label of argument a"."""


@dataclass(frozen=True, slots=True)
class Label:
    columns: tuple[str, ...]
    """One column, unless the value is computed or is a constant."""
    role: str = ""
    computed: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _LABEL.fullmatch(text)
        if not match:
            raise BadLabel('is not of the form "table.column" or "table.column:role"')
        if len(text.encode()) > LONGEST_LABEL:
            raise BadLabel(f"is longer than {LONGEST_LABEL} bytes")
        if match["sources"]:
            return cls(tuple(match["sources"].split("+")), computed=True)
        if match["role"]:
            return cls(tuple(match["met"].split("+")), match["role"])
        return cls((match["column"],))

    def __str__(self) -> str:
        if self.computed:
            return "=" + "+".join(self.columns)
        return f"{'+'.join(self.columns)}:{self.role}" if self.role else self.columns[0]


def column_label(table: str, column: str, role: str = "") -> str:
    """The label for any SQL names: characters that have a meaning in labels are spelled as %2B is."""
    name = ".".join(_RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", part) for part in (table, column))
    return str(Label((name,), role))
