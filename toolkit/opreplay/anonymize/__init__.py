"""From an authenticated log to an anonymized one. Python works once for each chunk, never for each call."""

from opreplay.anonymize.pipeline import anonymize
from opreplay.anonymize.selection import Selection
from opreplay.anonymize.settings import Settings

__all__ = ["Selection", "Settings", "anonymize"]
