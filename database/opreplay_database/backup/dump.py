"""Writes a dump, from one snapshot of a running cluster. No operator is called, and nothing is decrypted."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

from opreplay_database.backup import surroundings
from opreplay_database.backup.dumpfile import BLOCK_SIZE, Manifest, signatures, write_manifest
from opreplay_database.backup.superuser import Superuser, open_own, require_key
from opreplay_database.cluster import DATABASE
from opreplay_database.progress import meter
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_runtime.files import PRIVATE, atomic_file, check_writable
from opreplay_runtime.pack import Pack
from opreplay_runtime.types import Type

_OTHERS = """SELECT datname FROM pg_database
WHERE datname NOT IN (current_database(), 'postgres', 'template0', 'template1') ORDER BY 1"""


def dump(folder: Path, key: Key, path: Path) -> list[str]:
    """Returns the names of the databases that a superuser has added to the cluster, which it leaves out."""
    cluster = open_own(folder)
    require_key(cluster, key)
    check_writable(path)
    superuser, pack = Superuser(cluster), Pack.open(cluster.folder / "lib/pack")
    with superuser.session() as connection:
        surroundings.require_packaged(connection, cluster)
        others = [name for (name,) in connection.execute(_OTHERS)]
        properties, analyze = surroundings.properties_sql(connection), surroundings.analyze_sql(connection)
        version = connection.info.server_version // 10000

    digest, now = hashlib.sha256(), datetime.now(UTC).isoformat(timespec="seconds")
    with atomic_file(path, PRIVATE) as file:
        with (
            superuser.run("pg_dump", DATABASE, "--format=custom", "--compress=1") as dumper,
            meter("Dumping", 0, "bytes") as advance,
        ):
            while block := dumper.output.read(BLOCK_SIZE):
                file.write(block)
                digest.update(block)
                advance(len(block))
            dumper.require_success()
        # If the cluster got a new key just before the snapshot, the old one must not sign for it.
        require_key(open_own(folder), key)
        # Roles come last, so that none is missing that was made while the dump began.
        roles = Cipher(key).encrypt(Type.TEXT, "dump.roles", surroundings.roles_sql(superuser).encode())
        manifest = Manifest(
            signer=cluster.signer,
            archive=digest.hexdigest(),
            time=now,
            postgres=version,
            pack=pack.digest,
            operators=signatures(pack),
            roles=roles.hex(),
            properties=properties,
            analyze=analyze,
        )
        write_manifest(file, manifest, key)
    return others
