"""Restores a dump into an empty cluster, in one transaction."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from opreplay_database.backup import surroundings
from opreplay_database.backup.dumpfile import Manifest, read_verified, signatures
from opreplay_database.backup.script import script
from opreplay_database.backup.superuser import Child, Superuser, child, open_own, require_key
from opreplay_database.cluster import DATABASE
from opreplay_database.progress import meter
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.pack import Pack

# Any number, as long as two restores take the same lock.
_LOCK = 0x6F70725F726573
# One object that no extension brought, or an empty line.
_OCCUPANT = r"""
SELECT coalesce(min(translate(pg_describe_object(classid, objid, 0), E'\n\r', '  ')), '') FROM (
    SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass
        AND refobjid NOT IN (SELECT oid FROM pg_namespace WHERE nspname ~ '^pg_(toast_)?temp_')
        AND classid <> 'pg_extension'::regclass
    UNION SELECT 'pg_namespace'::regclass, oid FROM pg_namespace WHERE nspname !~ '^(pg_|public$)'
    UNION SELECT 'pg_largeobject'::regclass, oid FROM pg_largeobject_metadata
) AS object
WHERE objid >= 16384 AND NOT EXISTS (
    SELECT FROM pg_depend d
    WHERE (d.classid, d.objid) = (object.classid, object.objid) AND deptype IN ('e', 'i'))
"""
_LINES_BETWEEN_REPORTS = 256


def restore(folder: Path, key: Key, path: Path, *, accept_pack: bool = False) -> Manifest:
    """With `accept_pack`, the cluster's pack may lack operators that no restored object uses."""
    cluster = open_own(folder)
    if not path.is_file():
        raise BadInput(f"there is no file {path}")
    # Unbuffered, because pg_restore reads from the same position in the same open file.
    with path.open("rb", buffering=0) as file:
        manifest, size = read_verified(file, path, key)
        require_key(cluster, key)
        if not accept_pack:
            _require_operators(manifest, Pack.open(cluster.folder / "lib/pack"))
        superuser = Superuser(cluster)
        with superuser.session() as connection:
            surroundings.require_packaged(connection, cluster)
            existing = surroundings.role_names(connection)
            if connection.info.server_version // 10000 < manifest.postgres:
                raise BadInput(f"{path} needs PostgreSQL {manifest.postgres} or later")
        roles = Cipher(key).decrypt(bytes.fromhex(manifest.roles)).value.decode()

        with script(superuser, DATABASE) as session:
            session.write(f"SELECT pg_advisory_lock({_LOCK});")
            if occupant := session.ask(_OCCUPANT):
                raise BadInput(
                    f"{folder} is not empty: it has the {occupant}",
                    "if an earlier restore into it was killed, that one may have finished: a restore leaves "
                    "all of the dump or nothing. Otherwise restore into a new cluster, which "
                    "`opreplay db start DIR --key KEY` makes",
                )
            session.authenticate(key, cluster.pack)
            session.write("BEGIN;")
            session.write(surroundings.without_creating(roles, existing))
            session.write(manifest.properties)
            file.seek(0)
            # Its script ends with COMMIT, which it writes only if it has read the whole archive.
            with (
                child("pg_restore", "--single-transaction", "--file=-", stdin=file) as reader,
                meter("Restoring", size, "bytes") as advance,
            ):
                session.write_dump(_lines(reader, file, advance))
                reader.require_success()
            # The data is in, so statistics that cannot be gathered are no reason to report a failure.
            session.write("\\set ON_ERROR_STOP off")
            session.write(manifest.analyze)
    return manifest


def _require_operators(manifest: Manifest, pack: Pack) -> None:
    present = signatures(pack)
    lacking = [name + types for name, types in manifest.operators.items() if present.get(name) != types]
    if lacking:
        more = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
        raise CheckFailed(
            f"the cluster's pack lacks the operator {lacking[0]}{more}, which the dump's pack had",
            f"start it with the pack {manifest.pack[:12]}; or if nothing calls it, give --accept-pack",
        )


def _lines(reader: Child, file: BinaryIO, advance: Callable[[int], None]) -> Iterator[bytes]:
    reported = 0
    for number, line in enumerate(reader.output):
        if number % _LINES_BETWEEN_REPORTS == 0:
            position = os.lseek(file.fileno(), 0, os.SEEK_CUR)
            advance(position - reported)
            reported = position
        yield line
