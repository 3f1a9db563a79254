"""A dump's file. It begins with pg_dump's archive, so `pg_restore --list FILE` works.

    archive | manifest, as JSON | footer: "\\nopreplay-dump-1 MANIFEST_SIZE SIGNATURE\\n"

The signature is of the manifest, which has the archive's digest. A restore runs the archive as the superuser,
so nothing of a file is used before both have been checked.
"""

import hashlib
import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed, require_format
from opreplay_runtime.pack import Pack

DUMP_FORMAT = 1
BLOCK_SIZE = 1 << 20
_SIGNED = b"opreplay dump 1\n"
_FOOTER = re.compile(rb"\nopreplay-dump-(\d{1,6}) ([ -~]*)\n\Z")
_FIELDS = re.compile(rb"(\d{1,8}) ([0-9a-f]{128})")
_LONGEST_FOOTER = 1024


@dataclass(frozen=True)
class Manifest:
    signer: str
    archive: str
    """Its SHA-256."""
    time: str
    postgres: int
    """The major version that wrote the archive."""
    pack: str
    operators: dict[str, str]
    """The pack's signatures, by name."""
    roles: str
    """SQL, as a ciphertext in hex, since it has the hashes of passwords."""
    properties: str
    analyze: str


def signatures(pack: Pack) -> dict[str, str]:
    return {
        name: f"({', '.join(str(argument.type) for argument in operator.arguments)}) -> {operator.result}"
        for name, operator in pack.operators.items()
    }


def write_manifest(file: BinaryIO, manifest: Manifest, key: Key) -> None:
    text = json.dumps(asdict(manifest)).encode()
    file.write(
        text + f"\nopreplay-dump-{DUMP_FORMAT} {len(text)} {key.sign(_SIGNED + text).hex()}\n".encode()
    )


def read_verified(file: BinaryIO, path: Path, key: Key) -> tuple[Manifest, int]:
    """Checks the whole file. Returns the manifest and the archive's size."""
    damaged = CheckFailed(f"{path} is damaged, or was changed after it was written")
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _LONGEST_FOOTER))
    footer = _FOOTER.search(file.read())
    if not footer:
        raise BadInput(f"{path} is not a dump, or its end is missing", "`opreplay db dump` writes one")
    require_format(path, int(footer[1]), DUMP_FORMAT)
    fields = _FIELDS.fullmatch(footer[2])
    if not fields or (archive_size := size - len(footer[0]) - int(fields[1])) < 0:
        raise damaged
    file.seek(archive_size)
    text = file.read(int(fields[1]))
    try:
        manifest = Manifest(**json.loads(text))
        signer = Ed25519PublicKey.from_public_bytes(bytes.fromhex(manifest.signer))
        signer.verify(bytes.fromhex(fields[2].decode()), _SIGNED + text)
    except (ValueError, TypeError, RecursionError, InvalidSignature):
        raise damaged from None
    if manifest.signer != key.signer.hex():
        raise CheckFailed(
            f"wrong key: {path} was made with another key",
            "restore it into a cluster with the key of that time, and then run `opreplay db rekey`",
        )
    file.seek(0)
    digest = hashlib.sha256()
    for start in range(0, archive_size, BLOCK_SIZE):
        digest.update(file.read(min(BLOCK_SIZE, archive_size - start)))
    if digest.hexdigest() != manifest.archive:
        raise damaged
    return manifest, archive_size
