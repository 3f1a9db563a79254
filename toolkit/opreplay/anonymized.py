"""The anonymized log, under its public name. The code is in `opreplay_replay.anonymized`."""

from opreplay_replay.anonymized import (
    AnonymizedLog,
    Argument,
    Behaviour,
    Call,
    Diagnosis,
    Entry,
    Header,
    Holds,
    Mark,
    PackName,
    write_log,
)

__all__ = [
    "AnonymizedLog",
    "Argument",
    "Behaviour",
    "Call",
    "Diagnosis",
    "Entry",
    "Header",
    "Holds",
    "Mark",
    "PackName",
    "write_log",
]
