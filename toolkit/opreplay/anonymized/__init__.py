"""The anonymized log: the twin of replay-runner/anonymized. docs/anonymized-log.md gives the layout."""

from opreplay.anonymized.entry import Argument, Behaviour, Entry, Mark
from opreplay.anonymized.layout import Header, PackName
from opreplay.anonymized.reader import AnonymizedLog, Call
from opreplay.anonymized.writer import write_log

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
