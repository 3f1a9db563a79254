"""Maintenance mode through the real commands."""

import contextlib
import os
import time

import psycopg

from support.cli import opreplay

SAME_USER = () if os.geteuid() == 0 else ("--allow-same-user",)


def enter_arguments(cluster, logs, clone):
    named = [word for log in logs for word in ("--log", log)]
    return ["maintenance", "enter", cluster.folder, *named, "--clone", clone, *SAME_USER]


@contextlib.contextmanager
def in_maintenance(cluster, logs, clone):
    """Yields the clone's address."""
    try:
        yield opreplay(*enter_arguments(cluster, logs, clone)).stdout.strip()
    finally:
        opreplay("maintenance", "leave", cluster.folder)


def fix(cluster, *words, **options):
    return opreplay("maintenance", "fix", cluster.folder, *words, **options)


def keyless(url):
    return psycopg.connect(url, autocommit=True, prepare_threshold=None)


def rows(url, sql):
    """On a connection of its own."""
    with keyless(url) as connection:
        return connection.execute(sql).fetchall()


def eventually(look):
    """Waits for something that another process does, and returns it."""
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)
    return found
