"""Maintenance mode: a keyless clone that replays recorded calls, fix templates, and their audit trail."""
