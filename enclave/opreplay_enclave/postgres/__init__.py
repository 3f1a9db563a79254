"""An encrypted PostgreSQL: its catalog, its folder, its processes, and connections to it."""
