"""How a call ends: the twin of op_status in operator.h and OPR_FAULTS in runtime/abi.h."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from opreplay_runtime.wire import Reader

STATUSES = (
    "ok",
    "overflow",
    "division-by-zero",
    "invalid-argument",
    "result-too-long",
    "underflow",
    "datetime-overflow",
    "negative-length",
    "invalid-escape",
    "invalid-power",
    "not-supported",
)
FAULTS = (
    "none",
    "crash",
    "hang",
    "leak",
    "assertion-failed",
    "signed-integer-overflow",
    "integer-divide-by-zero",
    "division-overflow",
    "invalid-shift",
    "float-cast-overflow",
    "index-out-of-bounds",
    "out-of-bounds-read",
    "out-of-bounds-write",
    "pointer-out-of-bounds",
    "null-dereference",
    "use-after-free",
    "invalid-free",
    "stack-overflow",
    "undefined-behaviour",
    "invalid-result",
)
_GROUPS = {"fault": FAULTS[1:], "error": STATUSES[1:]}
SELECTABLE = (*STATUSES, *FAULTS[1:], *_GROUPS)
"""What `--outcome` takes."""


def spelled_out(names: Iterable[str]) -> list[str]:
    """With each group replaced by its outcomes."""
    return [each for name in names for each in _GROUPS.get(name, (name,))]


@dataclass(frozen=True, slots=True)
class Outcome:
    status: int = 0
    fault: int = 0
    plain: int = 0
    """The result, if it is a bool or an order."""
    site: int | None = None
    """Where the fault was: an index into the pack's sites."""

    @property
    def name(self) -> str:
        return FAULTS[self.fault] if self.fault else STATUSES[self.status]

    @property
    def has_result(self) -> bool:
        return self.status == 0 and FAULTS[self.fault] in ("none", "leak")

    @classmethod
    def read(cls, reader: Reader) -> Self:
        status, fault, plain, site = reader.byte(), reader.byte(), reader.byte(), reader.number()
        if status >= len(STATUSES) or fault >= len(FAULTS):
            reader.fail("names an unknown outcome")
        return cls(status, fault, plain - 256 if plain > 127 else plain, site - 1 if site else None)
