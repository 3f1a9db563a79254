"""Encrypts and decrypts columns in place. docs/backups.md is the manual."""
