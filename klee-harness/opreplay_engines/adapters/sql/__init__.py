"""`--sql`: PostgreSQL's version-1 functions, as an extension's script declares them (docs/extensions.md)."""
