"""The server behind the proxy: a cluster's own, or one that exists already."""

import contextlib
import fcntl
import os
import shlex
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg

from opreplay_database import scram
from opreplay_database.cluster import Cluster
from opreplay_database.connect import connect
from opreplay_database.proxy import own_logins
from opreplay_database.proxy.messages import Fatal
from opreplay_database.proxy.route import Route
from opreplay_database.proxy.server_login import NotAdmitted, log_in
from opreplay_database.proxy.startup import Startup
from opreplay_database.run_options import RunOptions
from opreplay_database.viewers.passwords import verifier_of
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import CheckFailed

# A member of a superuser can become it, with SET ROLE.
_MAY_BE_SUPERUSER = """
select exists (select from pg_catalog.pg_roles super
               where super.rolsuper and pg_catalog.pg_has_role(role.oid, super.oid, 'member'))
from pg_catalog.pg_roles role where role.rolname operator(pg_catalog.=) %s and role.rolcanlogin
"""


class Upstream:
    def __init__(self, folder: Path, key: Key, address: str = "") -> None:
        """Raises unless the key is right, and the server and the enclave answer."""
        self.key, self.address = key, address
        self._folder = Cluster.open(folder).folder
        self._turn = os.memfd_create("turn")
        with self._owner() as connection:
            # This fails if the extension is older than the proxy.
            verifier_of(connection, connection.info.user)
            self.route = Route.of(connection)
        try:
            self.log_in(Startup(self.route.owner, {b"database": self.route.database.encode()}), None).close()
        except Fatal as error:
            raise CheckFailed(error.cause, error.hint) from None

    def cluster(self) -> Cluster:
        """As it is now: it may have been started with another pack."""
        return Cluster.open(self._folder)

    def verifier(self, role: str) -> scram.Verifier | None:
        with self._owner() as connection:
            return verifier_of(connection, role)

    def log_in(self, wanted: Startup, keys: scram.Keys | None) -> socket.socket:
        if self.address:
            return log_in(self.route, wanted, keys)
        if wanted.role != self.route.owner:
            self._require_ordinary(wanted.role)
        with contextlib.suppress(NotAdmitted):
            return log_in(self.route, wanted, keys, self.cluster().start_hint)
        own_logins.admit(self.cluster(), wanted.role)
        try:
            return log_in(self.route, wanted, keys)
        except NotAdmitted as error:
            hint = f"a line in {self._folder}/pg_hba.conf comes before the proxy's own"
            raise Fatal(error.cause, error.sqlstate, hint) from None

    def _require_ordinary(self, role: str) -> None:
        with self._owner() as connection:
            row = connection.execute(_MAY_BE_SUPERUSER, [role]).fetchone()
        folder = shlex.quote(str(self._folder))
        if row is None:
            hint = f"`opreplay db password {folder} --key KEY ROLE` makes one"
            raise Fatal("there is no role of this name that can log in", "28000", hint)
        if row[0] and not (RunOptions.of(self._folder) or RunOptions()).admin:
            hint = f"`opreplay db start {folder} --key KEY --admin` lets it in"
            raise Fatal("this role is a superuser, or can become one", "28000", hint)

    @contextlib.contextmanager
    def _owner(self) -> Iterator[psycopg.Connection[Any]]:
        """All the proxy's processes take turns, so that strangers cost the server only one connection."""
        fcntl.lockf(self._turn, fcntl.LOCK_EX)
        try:
            with connect(self.cluster(), self.key, server=self.address) as connection:
                yield connection
        finally:
            fcntl.lockf(self._turn, fcntl.LOCK_UN)
