"""The owner's report: what was released, what was withheld and why, and what the stand-ins give away.

It holds no secret value. Its counts can still say something about the data, so it stays with the owner.
"""

from opreplay.report.exposure import Alone, Answers, Exposure
from opreplay.report.files import check_report_name, write_report
from opreplay.report.model import (
    MOST_POSITIONS,
    Accuracy,
    ArgumentRow,
    Bits,
    Figure,
    OperatorRow,
    Positions,
    Reason,
    Report,
    Totals,
    Withheld,
)
from opreplay.report.summary import print_summary

__all__ = [
    "MOST_POSITIONS",
    "Accuracy",
    "Alone",
    "Answers",
    "ArgumentRow",
    "Bits",
    "Exposure",
    "Figure",
    "OperatorRow",
    "Positions",
    "Reason",
    "Report",
    "Totals",
    "Withheld",
    "check_report_name",
    "print_summary",
    "write_report",
]
