"""Dumps, restores and new keys. docs/backups.md is their manual."""
