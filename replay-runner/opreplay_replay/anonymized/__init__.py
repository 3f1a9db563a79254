"""The anonymized log. docs/anonymized-log.md gives the layout."""

from opreplay_replay.anonymized.entry import Argument, Behaviour, Diagnosis, Entry, Mark
from opreplay_replay.anonymized.layout import Header, Holds, PackName
from opreplay_replay.anonymized.reader import AnonymizedLog, Call
from opreplay_replay.anonymized.writer import write_log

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
