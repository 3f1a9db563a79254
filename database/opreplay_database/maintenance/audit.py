"""The audit trail: a chain of signed entries, one a line. docs/maintenance.md has the format."""

import contextlib
import hashlib
import json
import os
import pwd
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from opreplay_database.cluster import write_public
from opreplay_database.notary import AUDIT_PREFIX, Notary
from opreplay_runtime.errors import CheckFailed, OpreplayError, require_format
from opreplay_runtime.files import locked

AUDIT_FORMAT = 1
AUDIT_FILE = "audit.jsonl"
LONGEST_LINE = 1 << 20
_LINE = re.compile(rb'\{"signature": "([0-9a-f]{128})", "entry": (\{.*\})\}\n')
_NO_DIGEST = "0" * 64


@dataclass(frozen=True)
class AuditEntry:
    number: int
    previous: str
    time: str
    who: str
    event: str
    outcome: str
    """begun, done or failed. What was begun and has no other entry was cut short."""
    details: dict[str, Any]


@dataclass(frozen=True)
class Trail:
    entries: list[AuditEntry]
    digest: str
    """Of the last entry, and so of the whole trail."""

    def require_digest(self, saved: bytes) -> None:
        if saved.hex() not in (self.digest, *(entry.previous for entry in self.entries)):
            raise CheckFailed(
                f"the audit trail has no entry with the digest {saved.hex()[:16]}",
                "entries were removed from its end, or it was replaced",
            )


def who() -> str:
    """The user who runs this command, and the one behind sudo."""
    try:
        name = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        name = f"user {os.geteuid()}"
    caller = os.environ.get("SUDO_USER", name)[:64]
    return name if caller == name else f"{caller} as {name}"


def read_trail(folder: Path, signer: bytes) -> Trail:
    """Verifies every entry."""
    path, entries, digest = folder / AUDIT_FILE, [], _NO_DIGEST
    if not path.exists():
        return Trail([], digest)
    key = Ed25519PublicKey.from_public_bytes(signer)
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b"")):
            match = _LINE.fullmatch(line)
            if not match:
                raise _broken(path, number, "it is no entry")
            own = hashlib.sha256(match[2]).digest()
            try:
                key.verify(bytes.fromhex(match[1].decode()), AUDIT_PREFIX + own)
            except InvalidSignature:
                raise _broken(path, number, "it was changed, or signed with another key") from None
            fields = json.loads(match[2])
            require_format(path, fields.pop("format"), AUDIT_FORMAT)
            entries.append(entry := AuditEntry(**fields))
            if (entry.number, entry.previous) != (number, digest):
                raise _broken(path, number, "an entry before it was dropped, repeated or moved")
            digest = own.hex()
    return Trail(entries, digest)


@contextlib.contextmanager
def audited(notary: Notary, event: str, details: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The block runs only once its entry is on disk. It may add to the details of the entry that follows."""
    _append(notary, event, "begun", details)
    details = dict(details)
    try:
        yield details
    except BaseException as error:
        # Later lines quote the server's own log, which does not belong in a file that anyone may read.
        known = isinstance(error, OpreplayError | OSError)
        cause = str(error).partition("\n")[0][:2000] if known else "interrupted"
        # The first failure is the one to report.
        with contextlib.suppress(OpreplayError, OSError):
            _append(notary, event, "failed", {**details, "error": cause})
        raise
    _append(notary, event, "done", details)


def _append(notary: Notary, event: str, outcome: str, details: dict[str, Any]) -> None:
    folder = notary.cluster.folder
    # A lock of its own, so that a backend can be cancelled while another command holds the cluster's.
    with locked(folder / "audit.lock"):
        trail = read_trail(folder, notary.signer)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = AuditEntry(len(trail.entries), trail.digest, now, who(), event, outcome, details)
        text = json.dumps({"format": AUDIT_FORMAT, **asdict(entry)})
        signature = notary.sign(hashlib.sha256(text.encode()).digest())
        line = f'{{"signature": "{signature.hex()}", "entry": {text}}}\n'
        if len(line) > LONGEST_LINE:
            raise CheckFailed(f"an entry of the audit trail cannot be longer than {LONGEST_LINE:,} bytes")
        # The file is replaced, so that no crash leaves half a line.
        path = folder / AUDIT_FILE
        write_public(path, (path.read_text() if trail.entries else "") + line)


def _broken(path: Path, number: int, cause: str) -> CheckFailed:
    return CheckFailed(
        f"{path}:{number + 1}: the audit trail does not verify: {cause}",
        "restore it from a copy, or move it away to begin a new one",
    )
