"""Roles that see only some encrypted columns through the proxy. docs/viewers.md has the design."""
