"""Roles' passwords, for logins to the proxy over TCP.

The server keeps their verifiers, and its administrators can replace them. So the file of grants has the
digest of each one that the owner has accepted, and a role that may see a column logs in only with it.
"""

import contextlib
import shlex
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg import sql

from opreplay_database.backup.superuser import Superuser, open_own
from opreplay_database.cluster import Cluster
from opreplay_database.connect import connect
from opreplay_database.scram import Verifier
from opreplay_database.viewers.grants import changing
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed

LONGEST_ROLE, LONGEST_PASSWORD = 63, 1000
_ROLE = "select rolsuper from pg_catalog.pg_roles where rolname operator(pg_catalog.=) %s"


def verifier_of(owner: psycopg.Connection[Any], role: str) -> Verifier | None:
    """None unless the role can log in now with a SCRAM password, and is no superuser (extension/logins.c)."""
    try:
        row = owner.execute('select opreplay."password verifier"(%s::pg_catalog.name)', [role]).fetchone()
    except psycopg.errors.UndefinedFunction:
        raise CheckFailed(
            "the server's extension is older than this opreplay",
            "stop and start the cluster; for an existing server, run `opreplay db catalog --extension DIR`",
        ) from None
    except psycopg.Error as error:
        # Its message may quote the name, which a stranger has sent.
        raise CheckFailed(f"the server has not told a role's verifier (SQLSTATE {error.sqlstate})") from None
    return Verifier.read(row[0]) if row and row[0] else None


def password_command(cluster: Cluster, role: str, server: str) -> str:
    """For a hint. The address of a server may have a password in it, and so is left out."""
    options = ["--key", "KEY", *(["--server", "ADDRESS"] if server else [])]
    return shlex.join(["opreplay", "db", "password", str(cluster.folder), *options, role])


def accept(cluster: Cluster, key: Key, role: str, verifier: Verifier) -> None:
    with changing(cluster, key, "password", {"role": role}) as grants:
        grants.verifiers[role] = verifier.digest


def set_password(cluster: Cluster, key: Key, role: str, password: bytes, server: str = "") -> bool:
    """Returns whether it has created the role. A password that the role has already is only accepted."""
    if not 0 < len(role.encode(errors="replace")) <= LONGEST_ROLE or not role.isprintable():
        raise BadInput(f"a role's name has 1 to {LONGEST_ROLE} bytes of printable text")
    if not 0 < len(password) <= LONGEST_PASSWORD or b"\0" in password:
        raise BadInput(f"a password has 1 to {LONGEST_PASSWORD} bytes, and no NUL")
    with connect(cluster, key, server=server) as owner:
        row = owner.execute(_ROLE, [role]).fetchone()
        if row == (True,):
            raise BadInput(f"{role} is a superuser, which the proxy never lets in by a password")
        verifier = verifier_of(owner, role)
        if not verifier or not verifier.is_of(password):
            verifier = Verifier.of(password)
            statement = sql.SQL("ALTER ROLE {} PASSWORD {}" if row else "CREATE ROLE {} LOGIN PASSWORD {}")
            with _administrator(cluster, owner, role, server) as administrator:
                administrator.execute(statement.format(sql.Identifier(role), str(verifier)))
        accept(cluster, key, role, verifier)
        if not verifier_of(owner, role):
            raise CheckFailed(f"{role} has its password, but is NOLOGIN or past its VALID UNTIL")
    return row is None


@contextlib.contextmanager
def _administrator(
    cluster: Cluster, owner: psycopg.Connection[Any], role: str, server: str
) -> Iterator[psycopg.Connection[Any]]:
    if not server and role != owner.info.user:
        with Superuser(open_own(cluster.folder)).session() as superuser:
            yield superuser
        return
    try:
        yield owner
    except psycopg.Error as error:
        hint = "have the server's administrator give the role this password, and run this again"
        raise CheckFailed(f"cannot set the password: {error.diag.message_primary}", hint) from None
