"""From an authenticated log to one stand-in for each path that a crowd of values took. See docs/paths.md.

crowds.py     what the rules mean for this output
census.py     counts the crowds, and has the crowded footprints solved
from_code.py  finds a stand-in for each outcome that is then still lacking
pipeline.py   does both, and writes the anonymized log
"""

from opreplay.unlinked.model import NO_CROWD, PUBLISHED, Fate, OutcomeRow, PathReport, PathTotals
from opreplay.unlinked.pipeline import PathsWithheld, anonymize_unlinked

__all__ = [
    "NO_CROWD",
    "PUBLISHED",
    "Fate",
    "OutcomeRow",
    "PathReport",
    "PathTotals",
    "PathsWithheld",
    "anonymize_unlinked",
]
