"""Publishes every finished log in a folder as bundles. A run can be killed, or doubled, at any moment."""

from opreplay.nightly.config import Config, load_config
from opreplay.nightly.run import run_nightly
from opreplay.nightly.summary import Result, Summary

__all__ = ["Config", "Result", "Summary", "load_config", "run_nightly"]
