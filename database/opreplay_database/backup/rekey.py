"""Moves a cluster to a new key, by filling a new data folder and then switching to it (switch.py).

    old server -> pg_dump -> old ciphertexts become new ones (recrypt.py) -> psql -> new server

So whatever depends on the key is built anew: hash indexes, hash partitions and statistics too. And nothing
under the old key stays behind in dead rows or WAL.
"""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from psycopg.sql import Identifier

from opreplay_database import service
from opreplay_database.backup import surroundings, switch
from opreplay_database.backup.recrypt import Recrypter
from opreplay_database.backup.script import script
from opreplay_database.backup.superuser import Superuser, open_own, require_key, superuser_login
from opreplay_database.cluster import DATABASE, Cluster, NotRunning, make_folder, write_public
from opreplay_database.packaging import Extension
from opreplay_database.progress import meter
from opreplay_database.server import HERE, Server
from opreplay_database.viewers.grants import GRANTS_FILE, read_grants, write_grants
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError
from opreplay_runtime.pack import Pack

# What a copy made by pg_dump would lose or break.
_OBSTACLES = """
SELECT 'it is a standby', 'give its primary the new key' WHERE pg_is_in_recovery()
UNION ALL SELECT 'it archives its WAL', 'turn archive_mode off, and afterwards archive into a new place'
    WHERE current_setting('archive_mode') <> 'off'
UNION ALL SELECT format('it has the replication slot %I', slot_name), 'drop it first'
    FROM pg_replication_slots
UNION ALL SELECT format('it has the subscription %I', subname), 'drop it first' FROM pg_subscription
UNION ALL SELECT format('it has the prepared transaction %L', gid), 'commit it or roll it back'
    FROM pg_prepared_xacts
UNION ALL SELECT format('it has the tablespace %I', spcname), 'move its tables to pg_default, and drop it'
    FROM pg_tablespace WHERE spcname NOT IN ('pg_default', 'pg_global')
UNION ALL SELECT format('the database %I takes no connections', datname), 'allow them, or drop it'
    FROM pg_database WHERE (NOT datallowconn OR datconnlimit = -2) AND datname <> 'template0'
UNION ALL SELECT format('the database %I has its own locale or encoding', datname), 'move it elsewhere'
    FROM pg_database WHERE (encoding, datlocprovider, datcollate, datctype) <> (6, 'c', 'C', 'C')
"""
# A foreign key to one partition of a table that is partitioned by the hash of an encrypted value.
_KEYS_TO_HASH_PARTITIONS = """
SELECT quote_ident(conname), conrelid::regclass::text, confrelid::regclass::text, partrelid::regclass::text
FROM pg_constraint, pg_partition_ancestors(confrelid) AS ancestor
    JOIN pg_partitioned_table ON partrelid = ancestor.relid AND partstrat = 'h'
    JOIN pg_opclass c ON c.oid = ANY (partclass)
WHERE contype = 'f' AND conparentid = 0 AND partrelid <> confrelid
    AND c.opcnamespace = to_regnamespace('opreplay')
"""
_PRIVATE = {
    "unix_socket_directories": f"{HERE}/{switch.WORK}/run",
    "hba_file": f"{HERE}/{switch.WORK}/pg_hba.conf",
    "ident_file": f"{HERE}/{switch.WORK}/pg_ident.conf",
    "listen_addresses": "",
    "port": "5432",
    "autovacuum": "off",
}


class Rekeyed(NamedTuple):
    moved: int
    unreadable: int


class _Database(NamedTuple):
    name: str
    packaged: bool
    has_types: bool
    properties: str
    analyze: str
    rows: int


def rekey(folder: Path, old: Key, new: Key) -> Rekeyed | None:
    """Leaves the cluster running. Returns None if an earlier run had come as far as the switch."""
    if old == new:
        raise BadInput("the new key is the old one", "`opreplay keygen -o KEY` makes another")
    folder = open_own(folder).folder
    with service.lock_cluster(folder):
        switch.settle(folder)
    cluster = Cluster.open(folder)
    if cluster.signer == new.signer.hex():
        service.resume(folder, new)
        return None
    require_key(cluster, old)
    _require_movable(folder)
    # An enclave that was killed finishes its log now, while it has the key that began it.
    cluster = service.resume(folder, old)
    with Superuser(cluster).session() as connection:
        surroundings.require_packaged(connection, cluster)
        _require_no_obstacle(connection)
        names = _database_names(connection)
    for name in names:
        with Superuser(cluster).session(name) as connection:
            _require_no_key_to_hash_partition(connection)
    try:
        recrypter = _move(folder, old, new)
    except BaseException as error:
        # Clients get the cluster back as it was. The first failure is the one to report.
        with contextlib.suppress(OpreplayError, OSError):
            service.resume(folder, old)
        if isinstance(error, CheckFailed) and not error.hint:
            error.hint = "no data is lost; once the cause is gone, run the command again"
        raise
    service.resume(folder, new)
    return Rekeyed(recrypter.moved, recrypter.unreadable)


def _move(folder: Path, old: Key, new: Key) -> Recrypter:
    with service.lock_cluster(folder):
        # Another command may have changed the key while this one waited for the lock.
        switch.settle(folder)
        cluster = open_own(folder)
        require_key(cluster, old)
        grants = read_grants(cluster) if (folder / GRANTS_FILE).exists() else None
        try:
            recrypter = _fill(cluster, Pack.open(service.last_pack(folder)), old, new)
            if grants:
                write_grants(Cluster.open(folder / switch.NEW), new, grants, "rekey grants", {}, folder)
            switch.decide(cluster)
        finally:
            switch.settle(folder)
    return recrypter


def _require_movable(folder: Path) -> None:
    for path in (folder / "data", folder / "data/pg_wal"):
        if path.is_symlink() or os.path.ismount(path):
            raise BadInput(
                f"{path} is a link or a mount point, so a new one cannot take its place",
                "dump the cluster, restore it into a plain folder, and change the key there",
            )


def _require_no_obstacle(connection: psycopg.Connection[Any]) -> None:
    for cause, hint in connection.execute(_OBSTACLES):
        raise BadInput(f"the cluster cannot get a new key: {cause}", hint)


def _require_no_key_to_hash_partition(connection: psycopg.Connection[Any]) -> None:
    for name, table, partition, whole in connection.execute(_KEYS_TO_HASH_PARTITIONS):
        raise BadInput(
            f"the cluster cannot get a new key: the foreign key {name} of {table} references the hash "
            f"partition {partition}, whose rows move to other partitions under a new key",
            f"in the database {connection.info.dbname}, make it reference {whole}, or drop it",
        )


def _database_names(connection: psycopg.Connection[Any]) -> list[str]:
    query = "SELECT datname FROM pg_database WHERE datname <> 'template0' ORDER BY 1"
    return [name for (name,) in connection.execute(query)]


def _fill(cluster: Cluster, pack: Pack, old: Key, new: Key) -> Recrypter:
    """Fills the new data folder, and leaves everything stopped."""
    work, server = cluster.folder / switch.WORK, _withdraw(cluster)
    server.start()
    source = Superuser(replace(cluster, folder=work), is_admitted=True)
    databases = _databases(source)
    if any(each.has_types and not each.packaged for each in databases):
        server.stop()
        service.server_of(cluster).install(Extension.of(pack))
        server.start()

    copy = service.start(cluster.folder / switch.NEW, new, pack, admin=True)
    target, recrypter = Superuser(copy, is_admitted=True), Recrypter(old, new)
    _prepare(source, target, databases)
    with meter("Moving to the new key", sum(each.rows for each in databases), "rows") as advance:
        for database in databases:
            # A row of a hash partition belongs to another one under another key.
            with (
                source.run("pg_dump", database.name, "--load-via-partition-root") as dumper,
                script(target, database.name) as session,
            ):
                if database.has_types:
                    session.authenticate(new, pack.digest)
                # The server's stop writes everything to disk.
                session.write("SET synchronous_commit = off;")
                session.write_dump(recrypter.lines(dumper.output, advance))
                dumper.require_success()
                session.write(database.analyze)
                session.write(database.properties)
    with target.session() as connection:
        lacks_checksums = not _has_checksums(connection)
    with source.session() as connection:
        needs_checksums = _has_checksums(connection)
    server.stop()
    _stop_cleanly(copy)
    if needs_checksums and lacks_checksums:
        service.server_of(copy).run("pg_checksums", "--enable", "-D", f"{HERE}/data")
    return recrypter


def _withdraw(cluster: Cluster) -> Server:
    """Stops the cluster. Returns its server with settings under which only this user can reach it."""
    work = cluster.folder / switch.WORK
    work.mkdir()
    work.chmod(0o755)
    make_folder(work / "run", 0o700, cluster.postgres_user)
    write_public(work / "pg_hba.conf", "local all all peer map=rekey\n")
    write_public(work / "pg_ident.conf", superuser_login("rekey") + "\n")
    server = service.server_of(cluster)
    server.stop()
    with contextlib.suppress(NotRunning):
        cluster.ask("stop")
    return replace(server, settings={**server.settings, **_PRIVATE})


def _databases(source: Superuser) -> list[_Database]:
    with source.session() as connection:
        # Clients could change things until the server stopped.
        _require_no_obstacle(connection)
        names = _database_names(connection)
    databases = []
    for name in names:
        with source.session(name) as connection:
            databases.append(
                _Database(
                    name,
                    *surroundings.catalog_state(connection),
                    surroundings.properties_sql(connection),
                    surroundings.analyze_sql(connection),
                    surroundings.estimated_rows(connection),
                )
            )
    return databases


def _prepare(source: Superuser, target: Superuser, databases: list[_Database]) -> None:
    """Makes the roles and the empty databases."""
    with target.session() as connection:
        # A recovery would empty the unlogged tables and lose the last commits, and nobody would notice.
        connection.execute("ALTER SYSTEM SET restart_after_crash = off")
        connection.execute("SELECT pg_reload_conf()")
        existing = surroundings.role_names(connection)
    with script(target, DATABASE) as session:
        session.write(surroundings.without_creating(surroundings.roles_sql(source), existing))
    with target.session() as connection:
        for database in databases:
            if database.name not in (DATABASE, "template1") and (
                database.name != "postgres" or database.has_types
            ):
                name = Identifier(database.name).as_string()
                connection.execute(f"DROP DATABASE IF EXISTS {name}".encode())
                template = "template1" if database.has_types else "template0"
                connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}".encode())


def _has_checksums(connection: psycopg.Connection[Any]) -> bool:
    return connection.execute("SHOW data_checksums").fetchone() == ("on",)


def _stop_cleanly(copy: Cluster) -> None:
    service.stop(copy)
    if not service.server_of(copy).was_stopped_cleanly():
        raise CheckFailed("the new server did not stop cleanly")
