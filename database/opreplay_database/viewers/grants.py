"""The file of grants: which role may see which column, and with which password it may log in.

It is signed with the owner's key and names its cluster's folder. The audit trail has the digest of each
version, so an earlier one cannot be put back. docs/formats.md has the format.
"""

import contextlib
import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from psycopg import sql

from opreplay_database.cluster import Cluster
from opreplay_database.maintenance.audit import audited, read_trail
from opreplay_database.notary import Notary
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed, require_format
from opreplay_runtime.files import PRIVATE, atomic_file, locked
from opreplay_runtime.labels import column_label

GRANTS_FORMAT = 1
GRANTS_FILE = "grants.json"
_SIGNED_PREFIX = b"opreplay grants 1\n"
_FILE = re.compile(rb'\{"signature": "([0-9a-f]{128})", "grants": (\{.*\})\}\n', re.DOTALL)
_BARE = re.compile(r"[a-z_][a-z0-9_$]*")
_DIGEST = "grants"
"""The key, among the details of an audit entry, of the digest of the file that it wrote."""


class Column(NamedTuple):
    database: str
    schema: str
    """Empty for a former name, which lives on only in the labels of values."""
    table: str
    name: str

    @property
    def label(self) -> str:
        return column_label(self.table, self.name)

    def __str__(self) -> str:
        """As `db grant` and `db revoke` take it."""
        parts = (part for part in self[1:] if part)
        return ".".join(part if _BARE.fullmatch(part) else sql.Identifier(part).as_string() for part in parts)


@dataclass
class Grants:
    columns: dict[str, set[Column]] = field(default_factory=dict)
    """By role."""
    verifiers: dict[str, str] = field(default_factory=dict)
    """By role: the digest of the SCRAM verifier that the owner has accepted."""


def read_grants(cluster: Cluster) -> Grants:
    """Raises CheckFailed unless the file is the last that the owner wrote for this cluster."""
    path = cluster.folder / GRANTS_FILE
    while True:
        content, current = _content(path), _current_digests(cluster)
        # Otherwise a change came between the two reads.
        if content == _content(path):
            break
    if _digest(content) in current and content is None:
        return Grants()
    if content is None:
        raise CheckFailed(f"{path} is missing", "restore it from a copy, or grant everything again")
    grants, folder = _parse(cluster, content)
    accept = "look at what `opreplay db grants DIR --key KEY --accept` lists, which then counts"
    if folder != str(cluster.folder):
        raise CheckFailed(f"{path} was made for the cluster in {folder}", f"if that was moved here, {accept}")
    if _digest(content) not in current:
        raise CheckFailed(
            f"{path} is not the last version that the audit trail names",
            f"restore that one; or, if the trail was begun anew, {accept}",
        )
    return grants


def grants_version(cluster: Cluster) -> tuple[int, ...]:
    """Changes whenever the file does, and is cheap enough to ask for in every transaction."""
    try:
        status = (cluster.folder / GRANTS_FILE).stat()
    except OSError:
        return ()
    return status.st_ino, status.st_ctime_ns, status.st_size


@contextlib.contextmanager
def changing(
    cluster: Cluster, key: Key, event: str, details: dict[str, Any], *, accept: bool = False
) -> Iterator[Grants]:
    """What the block leaves in the grants is written and audited. `details` are public, as the trail is.

    With `accept`, the present file needs only the owner's signature.
    """
    Notary(cluster, key)  # This refuses a wrong key.
    if cluster.folder.stat().st_uid != os.geteuid():
        raise BadInput(f"only the user who started {cluster.folder} can change its grants")
    with locked(cluster.folder / "lock"):
        content = _content(cluster.folder / GRANTS_FILE)
        if content is None:
            grants = Grants()
        else:
            grants = _parse(cluster, content)[0] if accept else read_grants(cluster)
        yield grants
        write_grants(cluster, key, grants, event, details, cluster.folder)


def write_grants(
    cluster: Cluster, key: Key, grants: Grants, event: str, details: dict[str, Any], home: Path
) -> None:
    """`home` is the folder in which they will count. The caller holds the cluster's lock."""
    fields = {
        "format": GRANTS_FORMAT,
        "folder": str(home),
        # The file's digest is public, and without this a password could be guessed from it.
        "salt": secrets.token_hex(16),
        "columns": {role: sorted(columns) for role, columns in sorted(grants.columns.items()) if columns},
        "verifiers": grants.verifiers,
    }
    text = json.dumps(fields)
    signature = key.sign(_SIGNED_PREFIX + text.encode())
    content = f'{{"signature": "{signature.hex()}", "grants": {text}}}\n'.encode()
    with (
        audited(Notary(cluster, key), event, {**details, _DIGEST: _digest(content)}),
        atomic_file(cluster.folder / GRANTS_FILE, PRIVATE) as file,
    ):
        file.write(content)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CheckFailed(
            f"cannot read {path}: {error.strerror}", "run this as the user who started the cluster"
        ) from None


def _digest(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


def _current_digests(cluster: Cluster) -> set[str]:
    """That of the last finished change. A later one that was cut short may or may not have been written."""
    digests = {_digest(None)}
    for entry in read_trail(cluster.folder, bytes.fromhex(cluster.signer)).entries:
        if _DIGEST in entry.details:
            digests = {entry.details[_DIGEST], *(() if entry.outcome == "done" else digests)}
    return digests


def _parse(cluster: Cluster, content: bytes) -> tuple[Grants, str]:
    path, match = cluster.folder / GRANTS_FILE, _FILE.fullmatch(content)
    try:
        if not match:
            raise InvalidSignature
        signer = Ed25519PublicKey.from_public_bytes(bytes.fromhex(cluster.signer))
        signer.verify(bytes.fromhex(match[1].decode()), _SIGNED_PREFIX + match[2])
    except InvalidSignature:
        raise CheckFailed(
            f"{path} was changed, or was not signed with the owner's key",
            "restore it from a copy; or remove it, and grant everything again",
        ) from None
    fields = json.loads(match[2])
    require_format(path, fields["format"], GRANTS_FORMAT)
    columns = {role: {Column(*each) for each in listed} for role, listed in fields["columns"].items()}
    return Grants(columns, fields["verifiers"]), fields["folder"]
