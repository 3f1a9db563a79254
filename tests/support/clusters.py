"""Encrypted clusters, and SQL on them without the client's rewriting."""

import contextlib
from pathlib import Path

from opreplay_database import service
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.log import open_log
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode
from support.logs import KEY, plain

_CIPHER = Cipher(KEY)

# PostgreSQL 16 renamed the setting.
FORCE_PARALLEL = (
    "SELECT set_config(name, 'on', false) FROM pg_settings "
    "WHERE name IN ('force_parallel_mode', 'debug_parallel_query')"
)


@contextlib.contextmanager
def running(folder, pack, key=KEY, **options):
    """`options` are those of service.start, such as record=PATH and admin=True."""
    cluster = service.start(folder, key, pack, **options)
    try:
        yield cluster
    finally:
        service.stop(cluster)


@contextlib.contextmanager
def recording(cluster, path):
    """Yields a list, which holds the Logs once the block has ended."""
    logs = []
    cluster.ask("record", log=str(path))
    try:
        yield logs
    finally:
        published = cluster.ask("record", log=None)["published"]
    logs.extend(open_log(Path(each), KEY) for each in published)


def ciphertext(type_, value, label="constant"):
    """In hex, as COPY takes it. `type_` is a Type or its name."""
    type_ = Type.named(str(type_))
    return _CIPHER.encrypt(type_, label, encode(type_, value)).hex()


def literal(type_, value, label="constant"):
    text = "NULL" if value is None else f"'{ciphertext(type_, value, label)}'"
    return f"{text}::enc_{type_}"


def create_table(connection, name, columns, rows):
    """`columns` maps names to types. A type such as "enc_int4" is encrypted, and labelled as a column is."""
    connection.execute(f"CREATE TABLE {name} ({', '.join(map(' '.join, columns.items()))})")

    def cell(column, type_, value):
        encrypted = type_.startswith("enc_") and value is not None
        return ciphertext(type_.removeprefix("enc_"), value, f"{name}.{column}") if encrypted else value

    with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
        for row in rows:
            copy.write_row([cell(*column, value) for column, value in zip(columns.items(), row, strict=True)])


def select(connection, sql):
    """The rows, with encrypted values decrypted and spelled as in JSON."""
    cursor = connection.execute(sql)
    oids = {oid for (oid,) in connection.execute("SELECT oid FROM pg_type WHERE typname ^@ 'enc_'")}
    encrypted = [column.type_code in oids for column in cursor.description]
    return [
        tuple(
            plain(bytes.fromhex(cell)) if hidden and cell else cell
            for cell, hidden in zip(row, encrypted, strict=True)
        )
        for row in cursor
    ]
