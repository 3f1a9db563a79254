"""What every kind of oracle provides."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from opreplay_runtime.messages.oracle_pb2 import Batch
    from opreplay_runtime.messages.oracle_programs_pb2 import OracleReply


class OperatorError(Exception):
    """Raised by a Python oracle to say that a call should end with this status, such as "overflow"."""

    def __init__(self, status: str) -> None:
        super().__init__(status)
        self.status = status


class Purpose(Enum):
    """What a judge is for. A search has less patience, since it can try another input."""

    REAL_CALLS = auto()
    SEARCH = auto()


class Session(Protocol):
    """An oracle at work, in a process that no other session shares. One thread may use it at a time."""

    def ask(self, batch: Batch) -> OracleReply:
        """Never raises because of a call's arguments. After a stop, it can be asked again."""

    def close(self) -> None: ...


class Oracle(Protocol):
    name: str
    """As the owner gave it."""
    operators: frozenset[str]
    """The operators that it can judge."""
    notes: list[str]
    """Sentences for the owner about what it cannot judge."""

    def start(self, purpose: Purpose) -> Session:
        """Several threads may call this at once."""
