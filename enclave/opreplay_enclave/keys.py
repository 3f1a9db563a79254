"""The owner's key and its files. crypto/key.hpp is the C++ twin."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from opreplay_runtime.errors import BadInput, require_format
from opreplay_runtime.files import PRIVATE, atomic_file
from opreplay_runtime.scratch import draft_of

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

KEY_FORMAT = 1
_LINE = re.compile(rb"opreplay-(secret|public)-key-(\d{1,6}) ([0-9a-f]{64})")


def expand_key(key: bytes, info: bytes) -> bytes:
    """HKDF's second step, for one block of output."""
    return hmac.digest(key, info + b"\1", "sha256")


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> Self:
        return cls(secrets.token_bytes(32))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(_read(path, "secret"))

    def save(self, path: Path) -> None:
        """Writes the key, and its public half beside it. It never replaces a file."""
        public = public_key_path(path)
        for taken in (path, public):
            if os.path.lexists(taken):
                raise BadInput(
                    f"{taken} exists already", "data under a lost key is lost: choose another name"
                )
        if not path.parent.is_dir():
            raise BadInput(f"cannot write {path}: there is no folder {path.parent}")
        with draft_of(path) as draft:
            with atomic_file(draft, PRIVATE) as file:
                file.write(_line("secret", self.secret))
            # Unlike a rename, this fails if the name was taken meanwhile.
            path.hardlink_to(draft)
        with atomic_file(public) as file:
            file.write(_line("public", self.signer))

    def derive(self, purpose: str, detail: bytes = b"") -> bytes:
        """HKDF-SHA-256. Each purpose and detail has a key of its own."""
        extracted = hmac.digest(b"opreplay 1", self.secret, "sha256")
        return expand_key(extracted, purpose.encode() + b"\0" + detail)

    def keyed_hash(self, purpose: str, data: bytes) -> bytes:
        return hmac.digest(self.derive("keyed hash", purpose.encode()), data, "sha256")

    @cached_property
    def signer(self) -> bytes:
        """The Ed25519 public key that verifies this owner's logs and bundles."""
        return self._signing_key().public_key().public_bytes_raw()

    def sign(self, message: bytes) -> bytes:
        """A log's signatures are of bare digests, so a message should begin by saying what it is for."""
        return self._signing_key().sign(message)

    def _signing_key(self) -> "Ed25519PrivateKey":
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return Ed25519PrivateKey.from_private_bytes(self.derive("signer"))


def public_key_path(path: Path) -> Path:
    return path.with_name(path.name + ".pub")


def load_signer(path: Path) -> bytes:
    """Reads a KEY.pub."""
    return _read(path, "public")


def _line(half: str, key: bytes) -> bytes:
    return f"opreplay-{half}-key-{KEY_FORMAT} {key.hex()}\n".encode()


def _read(path: Path, half: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(1024)
    except OSError as error:
        raise BadInput(f"cannot read the key {path}: {error.strerror}") from None
    match = _LINE.fullmatch(content.removeprefix(b"\xef\xbb\xbf").strip())
    if not match:
        raise BadInput(f"{path} is not an opreplay key, or is damaged", "`opreplay keygen -o KEY` makes one")
    require_format(path, int(match[2]), KEY_FORMAT)
    if match[1].decode() != half:
        hint = "give the file without .pub" if half == "secret" else f"give {public_key_path(path)}"
        raise BadInput(f"{path} is a {match[1].decode()} key, and the {half} one is needed", hint)
    return bytes.fromhex(match[3].decode())
