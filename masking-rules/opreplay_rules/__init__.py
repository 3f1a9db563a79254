"""Masking rules: reads rule files, and turns a column's rule into what the native rules apply."""

from opreplay_rules.files import load_rules, shipped_sets
from opreplay_rules.ruleset import Choice, Rules

__all__ = ["Choice", "Rules", "load_rules", "shipped_sets"]
