"""Regression cases: a bug, its fix, and arguments that show it. operator-corpus/bugs has the known ones."""
