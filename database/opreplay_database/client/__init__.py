"""The SQL client: encrypts constants and parameters, decrypts results, and loads CSV files."""

from opreplay_database.client.connection import Connection, connect
from opreplay_database.client.refusal import Refused

__all__ = ["Connection", "Refused", "connect"]
