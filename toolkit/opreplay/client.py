"""The SQL client, under its public name. The code is in `opreplay_database.client`."""

from opreplay_database.client import Connection, Refused, connect

__all__ = ["Connection", "Refused", "connect"]
