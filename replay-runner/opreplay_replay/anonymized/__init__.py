"""The anonymized log: the twin of replay-runner/anonymized. docs/anonymized-log.md gives the layout."""

from opreplay_replay.anonymized.entry import Argument, Behaviour, Entry, Mark
from opreplay_replay.anonymized.layout import Header, PackName
from opreplay_replay.anonymized.reader import AnonymizedLog, Call
from opreplay_replay.anonymized.writer import write_log

__all__ = [
    "AnonymizedLog",
    "Argument",
    "Behaviour",
    "Call",
    "Entry",
    "Header",
    "Mark",
    "PackName",
    "write_log",
]
