"""The two things that maintenance needs the key for: signing the audit trail, and authenticating a fix's
connection. The keeper does them for the user who started it, so a maintenance command needs no key file."""

from dataclasses import dataclass

from opreplay_database.cluster import Cluster, NotRunning
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import CheckFailed

AUDIT = "audit"
AUDIT_PREFIX = b"opreplay audit trail 1\n"
"""A log's signatures are of bare digests, so with this neither kind can pass for the other."""


def vouch(key: Key, purpose: str, data: bytes) -> bytes:
    if purpose == "authentication":
        return key.keyed_hash(purpose, data)
    if purpose != AUDIT:
        raise CheckFailed(f"the keeper does not vouch for {purpose}")
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    return Ed25519PrivateKey.from_private_bytes(key.derive("signer")).sign(AUDIT_PREFIX + data)


@dataclass(frozen=True)
class Notary:
    """Asks the cluster's keeper, unless it has the key."""

    cluster: Cluster
    key: Key | None = None

    def __post_init__(self) -> None:
        if self.key and self.key.signer != self.signer:
            raise CheckFailed(f"wrong key: {self.cluster.folder} was created with another key")

    @property
    def signer(self) -> bytes:
        return bytes.fromhex(self.cluster.signer)

    def keyed_hash(self, purpose: str, data: bytes) -> bytes:
        return self._vouch(purpose, data)

    def sign(self, digest: bytes) -> bytes:
        return self._vouch(AUDIT, digest)

    def _vouch(self, purpose: str, data: bytes) -> bytes:
        if self.key:
            return vouch(self.key, purpose, data)
        try:
            return bytes.fromhex(self.cluster.ask("vouch", purpose=purpose, data=data.hex())["answer"])
        except NotRunning as error:
            raise NotRunning(
                f"{error.cause}, so nothing can sign the audit trail", "give --key KEY, or start the cluster"
            ) from None
