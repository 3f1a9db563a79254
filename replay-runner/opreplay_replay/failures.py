"""Writes the signed bundle that `diagnose` hands to a DBA: a few stand-ins for each symptom.

Each stand-in is run here, in the runner, which holds no secret. So what the bundle says that it did is what
it does, and no result needs to be left out.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from opreplay_replay.anonymized import Argument, Header, Holds, write_log
from opreplay_replay.anonymized.entry import LEVELS, WRONG_RESULT, WRONG_STATUS
from opreplay_replay.anonymized.reader import ask_runner
from opreplay_replay.bundle import make_bundle
from opreplay_replay.signature import Signing
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.messages import runner_pb2, to_bytes
from opreplay_runtime.outcomes import FAULTS, STATUSES
from opreplay_runtime.pack import Pack
from opreplay_runtime.scratch import scratch_folder

SYMPTOMS = (*FAULTS[1:], *STATUSES[1:], WRONG_RESULT, WRONG_STATUS)


@dataclass(frozen=True)
class Expected:
    """An oracle's opinion."""

    status: int
    result: bytes = b""
    """Encoded, and empty unless the status is ok."""


@dataclass(frozen=True)
class Failure:
    op: str
    arguments: tuple[Argument, ...]
    symptom: str
    """One of SYMPTOMS."""
    level: str
    """One of LEVELS."""
    expected: Expected | None = None
    statements: tuple[str, ...] = ()
    """Without their constants, and sorted."""


def shows_symptom(pack: Pack, failures: Iterable[Failure]) -> list[bool]:
    """Whether each one fails on the pack in the way that it claims."""
    return list(_record(pack, failures).shows_symptom)


def write_failures(
    out: Path,
    pack: Pack,
    failures: Iterable[Failure],
    *,
    seed: int,
    sign: Callable[[bytes], bytes],
    signer: bytes,
) -> int:
    """Keeps the order given, and returns the number of stand-ins. Equal inputs give equal bytes."""
    failures = list(failures)
    recorded = _record(pack, failures)
    for failure, shown in zip(failures, recorded.shows_symptom, strict=True):
        if not shown:
            raise CheckFailed(
                f"a stand-in of {failure.op} does not show its symptom, {failure.symptom}",
                "`opreplay corpus check --ops PACK` finds operators that keep state between calls",
            )
    with scratch_folder("failures") as folder:
        log = folder / "failures"
        with write_log(log, Header.of(pack, None, seed, Holds.FAILURES)) as add:
            for chunk in recorded.chunks:
                add(chunk)
        return make_bundle(log, pack, out, signing=Signing(sign, signer))


def _record(pack: Pack, failures: Iterable[Failure]) -> runner_pb2.RecordedFailures:
    request = runner_pb2.RecordFailures(pack=os.fsencode(pack.folder), entries=map(_message, failures))
    return ask_runner(runner_pb2.Request(record=request)).recorded


def _message(failure: Failure) -> runner_pb2.Entry:
    expected = failure.expected
    if failure.symptom not in SYMPTOMS or failure.level not in LEVELS:
        raise BadInput(f'unknown symptom "{failure.symptom}", or unknown level "{failure.level}"')
    if expected and not 0 <= expected.status < len(STATUSES):
        raise BadInput(f"unknown status {expected.status}")
    diagnosis = runner_pb2.Diagnosis(
        symptom=failure.symptom,
        level=LEVELS.index(failure.level),
        statements=map(to_bytes, failure.statements),
    )
    # If the oracle expects the very error that the owner counts as a failure, no pack could satisfy both.
    if expected and STATUSES[expected.status] != failure.symptom:
        diagnosis.expected.CopyFrom(
            runner_pb2.Diagnosis.Expected(status=expected.status, result=expected.result)
        )
    arguments = [argument.message() for argument in failure.arguments]
    return runner_pb2.Entry(op=failure.op, arguments=arguments, diagnosis=diagnosis)
