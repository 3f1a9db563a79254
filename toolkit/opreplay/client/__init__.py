"""The SQL client: encrypts constants and parameters, decrypts results, and loads CSV files."""

from opreplay.client.connection import Connection, connect
from opreplay.client.refusal import Refused

__all__ = ["Connection", "Refused", "connect"]
