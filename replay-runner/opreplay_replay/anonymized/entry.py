"""One stand-in of an anonymized log, made from what the native reader has checked."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from opreplay_runtime import values
from opreplay_runtime.messages import runner_pb2, to_bytes, to_text
from opreplay_runtime.outcomes import STATUSES, Outcome
from opreplay_runtime.types import Type

LEVELS = ("symptom", "shape", "path")
"""How much of a real call the search for a failure's stand-in was given, in the order of their codes."""
WRONG_RESULT, WRONG_STATUS = "wrong-result", "wrong-status"


class Mark(IntEnum):
    """Where a byte of a text, or the whole of any other value, came from."""

    HIDDEN = 0
    PUBLIC = 1
    KEPT = 2
    MASKED = 3


@dataclass(frozen=True, slots=True)
class Argument:
    type: Type
    encoded: bytes
    column: str
    rule: str
    marks: bytes
    """One Mark for each byte of a text; one for any other value."""

    @property
    def value(self) -> values.Json:
        return values.decode(self.type, self.encoded)

    @classmethod
    def from_message(cls, message: runner_pb2.Argument) -> Self:
        column, rule = to_text(message.column), to_text(message.rule)
        return cls(Type(message.type), message.encoded, column, rule, message.marks)

    def message(self) -> runner_pb2.Argument:
        column, rule = to_bytes(self.column), to_bytes(self.rule)
        return runner_pb2.Argument(
            type=self.type, encoded=self.encoded, column=column, rule=rule, marks=self.marks
        )


@dataclass(frozen=True, slots=True)
class Behaviour:
    """What one pack did with the stand-in."""

    outcome: Outcome
    path: int
    """The digest of the path."""
    decisions: int
    leaked: int
    result: values.Json | None

    @property
    def ending(self) -> tuple[str, str]:
        """Equal for two behaviours unless they disagree. Unlike ==, it tells -0.0 from 0.0."""
        return self.outcome.name, repr(self.result)

    @classmethod
    def from_message(cls, message: runner_pb2.Behaviour) -> Self:
        site = message.site if message.HasField("site") else None
        outcome = Outcome(message.status, message.fault, message.plain, site)
        has_result = message.HasField("result")
        result = values.decode(Type(message.result_type), message.result) if has_result else None
        return cls(outcome, message.path, message.decisions, message.leaked, result)


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """What a log of failures says about a stand-in, beyond what it did."""

    symptom: str
    """A fault's name, an error status's name, WRONG_RESULT or WRONG_STATUS."""
    level: str
    """One of LEVELS."""
    expected_status: str | None
    """None if no oracle disagreed."""
    expected_result: values.Json | None
    statements: tuple[str, ...]
    """The SQL in which the symptom arose, without its constants."""

    @property
    def expected(self) -> values.Json | None:
        """As `show --json` spells it: the result, or {"status": NAME}."""
        if self.expected_status is None or self.expected_status == "ok":
            return self.expected_result
        return {"status": self.expected_status}

    @classmethod
    def from_message(cls, message: runner_pb2.Diagnosis, result_type: Type) -> Self:
        status = STATUSES[message.expected.status] if message.HasField("expected") else None
        result = values.decode(result_type, message.expected.result) if status == "ok" else None
        statements = tuple(map(to_text, message.statements))
        return cls(message.symptom, LEVELS[message.level], status, result, statements)


@dataclass(frozen=True, slots=True)
class Entry:
    op: str
    arguments: tuple[Argument, ...]
    recorded: Behaviour
    reference: Behaviour | None = None
    disagree: bool = False
    diagnosis: Diagnosis | None = None
    """Set in a log of failures, and only there."""

    @property
    def args(self) -> list[values.Json]:
        return [argument.value for argument in self.arguments]

    @classmethod
    def from_message(cls, message: runner_pb2.Entry) -> Self:
        arguments = tuple(map(Argument.from_message, message.arguments))
        reference = Behaviour.from_message(message.reference) if message.HasField("reference") else None
        diagnosis = None
        if message.HasField("diagnosis"):
            diagnosis = Diagnosis.from_message(message.diagnosis, Type(message.recorded.result_type))
        recorded = Behaviour.from_message(message.recorded)
        return cls(message.op, arguments, recorded, reference, message.disagree, diagnosis)
