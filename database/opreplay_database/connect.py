"""Connections that may call operators. server/doorkeeper.hpp is the enclave's side, and has the design."""

import contextlib
import functools
import hmac
import os
import re
import secrets
from collections.abc import Callable
from typing import Any

import psycopg

from opreplay_database.cluster import OWNER, Cluster
from opreplay_database.notary import Notary
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed

ANY_PACK = ""
"""In place of a digest: whichever pack the owner of the key has started the enclave with."""

_NONCE, _DIGEST = 32, 64
_HANDSHAKES = 8


class ProofRefused(CheckFailed):
    pass


def connect(
    cluster: Cluster, key: Key | Notary, role: str = OWNER, *, server: str = ""
) -> psycopg.Connection[Any]:
    """In autocommit mode. Statements are not prepared, so that the log has each one's text.

    `server` is the libpq address of a server that exists already, and uses the cluster's enclave.
    """
    if cluster.signer != key.signer.hex():
        raise CheckFailed(f"wrong key: {cluster.folder} was created with another key")
    if server:
        return connect_to(server, key, cluster.pack)
    hint = cluster.start_hint
    if not (cluster.folder / "data").exists() and not (cluster.folder / "run" / ".s.PGSQL.5432").exists():
        hint = (
            "it has no server of its own; give an existing one's libpq address, as docs/postgresql.md shows"
        )
    try:
        return _authenticated(_opened(cluster.url(role), str(cluster.folder), hint), key, cluster.pack)
    except CheckFailed as error:
        # The server's own hint cannot name the folder.
        if "opreplay db start" in error.hint:
            error.hint = cluster.start_hint
        raise


def connect_to(address: str, key: Key | Notary, pack: str = ANY_PACK) -> psycopg.Connection[Any]:
    """The same for the server at a libpq address."""
    return _authenticated(_opened(address, "the server"), key, pack)


def is_address(text: str) -> bool:
    """Whether this is a libpq address, and not a folder's name."""
    return bool(re.match(r"postgres(ql)?://|\s*[a-z_]+\s*=", text)) and not os.path.isdir(text)  # noqa: PTH112


def _opened(address: str, name: str, hint: str = "") -> psycopg.Connection[Any]:
    try:
        return psycopg.connect(address, autocommit=True, prepare_threshold=None)
    except (psycopg.ProgrammingError, UnicodeError):
        # libpq's message may quote a password.
        raise BadInput("the server's address is malformed", "write postgresql://USER@HOST/DATABASE") from None
    except psycopg.OperationalError as error:
        cause = str(error).partition("\n")[0]
        raise CheckFailed(f"cannot connect to {name}: {cause}", "" if "FATAL" in cause else hint) from None


def _authenticated(
    connection: psycopg.Connection[Any], key: Key | Notary, pack: str
) -> psycopg.Connection[Any]:
    try:
        authenticate(connection, key, pack)
    except BaseException:
        connection.close()
        raise
    return connection


def authenticate(
    connection: psycopg.Connection[Any], key: Key | Notary, pack: str, scope: bytes = b""
) -> None:
    """Proves that this client holds the key, once the enclave has proved that it does and runs this pack.

    A `scope` from viewers/sight.py limits the connection to some columns, until the next handshake.
    """
    prove(functools.partial(_relay, connection), key, pack, scope)


def prove(relay: Callable[[str, bytes], bytes], key: Key | Notary, pack: str, scope: bytes = b"") -> None:
    # A rotation of the log replaces the enclave's workers, and a new one knows nothing of an open challenge.
    for _ in range(_HANDSHAKES - 1):
        with contextlib.suppress(ProofRefused):
            return shake_hands(relay, key, pack, scope)
    return shake_hands(relay, key, pack, scope)


def shake_hands(
    relay: Callable[[str, bytes], bytes], key: Key | Notary, pack: str, scope: bytes = b""
) -> None:
    """`relay` calls one of the schema opreplay's functions with a message, and returns its answer."""
    nonce = secrets.token_bytes(_NONCE)
    answer = relay("challenge", nonce)
    claim, proof = answer[: _NONCE + _DIGEST], answer[_NONCE + _DIGEST :]
    if not hmac.compare_digest(proof, key.keyed_hash("authentication", b"enclave" + nonce + claim)):
        raise CheckFailed("wrong key: the enclave does not hold this key")
    if (running := claim[_NONCE:].decode()) != pack and pack != ANY_PACK:
        raise CheckFailed(f"wrong pack: the enclave runs {running[:12]}, not {pack[:12]}")
    relay("authenticate", key.keyed_hash("authentication", b"client" + nonce + claim + scope) + scope)


def _relay(connection: psycopg.Connection[Any], function: str, message: bytes) -> bytes:
    try:
        row = connection.execute(f"SELECT opreplay.{function}(%s)", [message]).fetchone()
    except psycopg.Error as error:
        refused = function == "authenticate" and isinstance(error, psycopg.errors.InsufficientPrivilege)
        raise (ProofRefused if refused and connection.autocommit else CheckFailed)(
            error.diag.message_primary or str(error), error.diag.message_hint or ""
        ) from None
    return bytes(row[0] or b"") if row else b""
