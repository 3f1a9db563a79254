"""A bundle's Ed25519 signature, which covers the name and the content of every other member."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from opreplay_replay.anonymized.reader import COPY_AGAIN
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.pack import file_digest
from opreplay_runtime.wire import Writer

SIGNATURE = "signature.json"
UNSIGNED_HINT = "ask the owner for a signed bundle, as `diagnose` writes"

# The same key signs logs, but there only bare digests, so neither signature can pass for the other.
_DOMAIN = b"opreplay bundle 2\0"
_LARGEST_SIGNATURE_FILE = 1024
_DIGITS_SHOWN = 16


@dataclass(frozen=True)
class Signing:
    """The owner's side. This package never sees the secret key."""

    sign: Callable[[bytes], bytes]
    signer: bytes


def signature_of(members: Mapping[str, Path], signing: Signing) -> bytes:
    """The content of the member SIGNATURE."""
    message = _message(members)
    signature = signing.sign(message)
    if not _verifies(signing.signer, signature, message):
        raise CheckFailed("the key that signs the bundle is not its signer's")
    return json.dumps({"signer": signing.signer.hex(), "signature": signature.hex()}).encode() + b"\n"


def require_signature(bundle: Path, members: Mapping[str, Path], signer: bytes) -> None:
    """Checks the unpacked files, since the bundle itself could be changed after a check."""
    if SIGNATURE not in members:
        raise CheckFailed(f"{bundle} is not signed", UNSIGNED_HINT)
    try:
        with members[SIGNATURE].open("rb") as file:
            stated = json.loads(file.read(_LARGEST_SIGNATURE_FILE))
        stated_signer, signature = bytes.fromhex(stated["signer"]), bytes.fromhex(stated["signature"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise CheckFailed(f"the signature of {bundle} is damaged", COPY_AGAIN) from None
    if stated_signer != signer:
        raise CheckFailed(
            f"wrong signer: {bundle} names {stated_signer.hex()[:_DIGITS_SHOWN]} as its signer, "
            f"not {signer.hex()[:_DIGITS_SHOWN]}",
            "check that the .pub file is that of the owner who sent the bundle",
        )
    signed = {name: path for name, path in members.items() if name != SIGNATURE}
    if not _verifies(signer, signature, _message(signed)):
        raise CheckFailed(
            f"{bundle} was altered after it was signed: its signature does not match", COPY_AGAIN
        )


def _message(members: Mapping[str, Path]) -> bytes:
    listing = Writer()
    for name in sorted(members):
        listing.text(name).raw(bytes.fromhex(file_digest(members[name])))
    return _DOMAIN + hashlib.sha256(bytes(listing)).digest()


def _verifies(signer: bytes, signature: bytes, message: bytes) -> bool:
    # Here, because it is slow to load, and most commands check no signature.
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(signer).verify(signature, message)
    except InvalidSignature:
        return False
    return True
