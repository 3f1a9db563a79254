"""From authenticated logs to a bundle of stand-ins that fail as the real calls did. See docs/diagnose.md.

scan.py      finds the failing calls, and sorts them by symptom
ladder.py    searches for each symptom's stand-ins, a level at a time
pipeline.py  does both, and writes the bundle
"""

from opreplay.diagnose.inquiry import LEVELS, Inquiry
from opreplay.diagnose.model import Diagnosis, Example, SymptomReport
from opreplay.diagnose.pipeline import EqualsRealCall, diagnose

__all__ = ["LEVELS", "Diagnosis", "EqualsRealCall", "Example", "Inquiry", "SymptomReport", "diagnose"]
