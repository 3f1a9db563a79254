"""Released programs import these from `opreplay_enclave.postgres.connect`."""

from opreplay_database.connect import authenticate, connect

__all__ = ["authenticate", "connect"]
