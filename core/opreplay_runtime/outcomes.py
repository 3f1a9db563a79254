"""How a call ends: with a status or with a fault. The build writes both tables out as runtime/tables.h.

A row's position is its code. Logs and packs store the codes, so a new row goes last.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

from opreplay_runtime.statuses import ERRORS
from opreplay_runtime.statuses import STATUSES as STATUSES
from opreplay_runtime.wire import Reader

# The build reads this module's tables before it has made any message's module.
if TYPE_CHECKING:
    from opreplay_runtime.messages.outcome_pb2 import CallOutcome


class FaultRow(NamedTuple):
    """A way in which a call goes wrong, other than by returning a status."""

    name: str
    constant: str
    ends_call: bool = True
    """If not, the call goes on to its status and result, which the database gets as usual."""


FAULT_ROWS = (
    FaultRow("none", "OPR_NO_FAULT", ends_call=False),
    FaultRow("crash", "OPR_CRASH"),
    FaultRow("hang", "OPR_HANG"),
    FaultRow("leak", "OPR_LEAK", ends_call=False),
    FaultRow("assertion-failed", "OPR_ASSERTION_FAILED"),
    FaultRow("signed-integer-overflow", "OPR_SIGNED_OVERFLOW"),
    FaultRow("integer-divide-by-zero", "OPR_DIVIDE_BY_ZERO"),
    FaultRow("division-overflow", "OPR_DIVISION_OVERFLOW"),
    FaultRow("invalid-shift", "OPR_INVALID_SHIFT"),
    FaultRow("float-cast-overflow", "OPR_FLOAT_CAST_OVERFLOW"),
    FaultRow("index-out-of-bounds", "OPR_INDEX_OUT_OF_BOUNDS"),
    FaultRow("out-of-bounds-read", "OPR_BAD_READ"),
    FaultRow("out-of-bounds-write", "OPR_BAD_WRITE"),
    FaultRow("pointer-out-of-bounds", "OPR_BAD_POINTER"),
    FaultRow("null-dereference", "OPR_NULL_DEREFERENCE"),
    FaultRow("use-after-free", "OPR_USE_AFTER_FREE"),
    FaultRow("invalid-free", "OPR_INVALID_FREE"),
    FaultRow("stack-overflow", "OPR_STACK_OVERFLOW"),
    FaultRow("undefined-behaviour", "OPR_UNDEFINED_BEHAVIOUR"),
    FaultRow("invalid-result", "OPR_INVALID_RESULT"),
    FaultRow("overlapping-copy", "OPR_OVERLAPPING_COPY", ends_call=False),
    FaultRow("uninitialized-memory", "OPR_UNINITIALIZED_MEMORY", ends_call=False),
    FaultRow("uncaught-exception", "OPR_UNCAUGHT_EXCEPTION"),
)
FAULTS = tuple(row.name for row in FAULT_ROWS)
_GROUPS = {"fault": FAULTS[1:], "error": ERRORS}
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
        return self.status == 0 and not FAULT_ROWS[self.fault].ends_call

    @classmethod
    def of_message(cls, message: "CallOutcome") -> Self:
        site = message.site if message.HasField("site") else None
        return cls(message.status, message.fault, message.plain, site)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        status, fault, plain, site = reader.byte(), reader.byte(), reader.byte(), reader.number()
        if status >= len(STATUSES) or fault >= len(FAULTS):
            reader.fail("names an unknown outcome")
        return cls(status, fault, plain - 256 if plain > 127 else plain, site - 1 if site else None)
