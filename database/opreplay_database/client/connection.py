"""A psycopg connection behind the rewriter."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn, Self

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.types import TypeInfo

from opreplay_database.client import loading, statements
from opreplay_database.client.catalog import Catalog, asking, encrypted_types, may_be_container
from opreplay_database.client.constants import natural
from opreplay_database.client.parameters import Parameters
from opreplay_database.client.refusal import Refused, without_values
from opreplay_database.client.role_passwords import NewPasswords
from opreplay_database.client.sealer import Sealer, type_name
from opreplay_database.client.spelling import spell, spell_array, spell_container
from opreplay_database.client.style import Session
from opreplay_database.cluster import Cluster
from opreplay_database.connect import connect as connect_with_key
from opreplay_database.connect import connect_to, is_address
from opreplay_database.viewers.passwords import accept, verifier_of
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_runtime.textfiles import CsvOptions
from opreplay_runtime.types import Type

Cursor = psycopg.Cursor[tuple[Any, ...]]


class _Results(Cursor):
    """A cursor's own ways to run SQL would go round the rewriter."""

    def execute(self, *_: object, **__: object) -> NoReturn:
        raise Refused("a cursor would send its constants in plaintext", "call the connection's execute")

    executemany = stream = copy = execute


class _Settings(Catalog):
    """Does not ask for the settings that the server reports by itself."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        super().__init__(asking(connection), connection.info.server_version // 10_000, {})
        self._info = connection.info

    def setting(self, name: str) -> str:
        return self._info.parameter_status(name) or super().setting(name)


class Connection:
    """Each statement commits by itself, outside `transaction()`.

    A statement that the client will not send raises Refused. The server's errors are psycopg's.
    """

    def __init__(
        self, authenticated: psycopg.Connection[Any], key: Key, cluster: Cluster | None = None
    ) -> None:
        """With its `cluster`, a password that SQL sets here is accepted (viewers/passwords.py)."""
        self.raw = authenticated
        """It decrypts results, but sends whatever it is given."""
        self._sealer = Sealer(Cipher(key))
        self._passwords = cluster and NewPasswords(
            functools.partial(verifier_of, authenticated),
            functools.partial(accept, cluster, key),
            authenticated.info.user,
        )
        self._types, self._arrays = encrypted_types(asking(authenticated))
        for (oid, type_), array in zip(self._types.items(), self._arrays, strict=True):
            authenticated.adapters.register_loader(oid, _loader(self._sealer, type_))
            TypeInfo(type_name(type_)[-1], oid, array).register(authenticated)
        # psycopg reads every type that it does not know with the loader of the OID 0.
        for oid in (0, psycopg.postgres.types["record"].oid):
            usual = authenticated.adapters.get_loader(oid, psycopg.pq.Format.TEXT)
            assert usual is not None
            authenticated.adapters.register_loader(oid, _container_loader(self._sealer, usual))

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        """Returns the last statement's cursor. Placeholders are %s, %(name)s or $1."""
        cursor: Cursor = _Results(self.raw)
        for statement in self.parse(sql, parameters):
            cursor = self.run(statement)
        return cursor

    def executemany(self, sql: str, rows: Iterable[Parameters]) -> None:
        """Runs the SQL once for each row of parameters, in one transaction."""
        with self.transaction():
            for parameters in rows:
                self.execute(sql, parameters)

    def parse(self, sql: str, parameters: Parameters | None = None) -> list[statements.Statement]:
        return statements.parse(sql, parameters, self._catalog().version)

    def run(self, statement: statements.Statement) -> Cursor:
        text = self._rewritten(statement).encode(self.raw.info.encoding)
        try:
            cursor = psycopg.Cursor.execute(_Results(self.raw), text)
        except psycopg.DataError as error:
            raise without_values(error) from None
        if self._passwords:
            self._passwords.note(statement.node)
        self._accept_passwords()
        return cursor

    def rewrite(self, sql: str, parameters: Parameters | None = None) -> list[str]:
        """The statements that `execute` would send."""
        return [self._rewritten(statement) for statement in self.parse(sql, parameters)]

    def load(
        self, table: str, path: str | os.PathLike[str], options: CsvOptions | None = None
    ) -> loading.Loaded:
        """Adds all the rows of a CSV file to a table, or none."""
        name = statements.table_name(table, self._catalog().version)
        return loading.load(self.raw, self._catalog(), self._sealer, name, Path(path), options)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[psycopg.Transaction]:
        with self.raw.transaction() as transaction:
            yield transaction
        self._accept_passwords()

    def text_rows(self, cursor: Cursor) -> Iterator[list[str | None]]:
        """A cursor's rows, decrypted, as PostgreSQL spells values."""
        result = cursor.pgresult
        assert result is not None
        oids = [result.ftype(column) for column in range(result.nfields)]
        encoding, settings = self.raw.info.encoding, _Settings(self.raw)
        for row in range(result.ntuples):
            cells = (result.get_value(row, column) for column in range(len(oids)))
            yield [
                None if cell is None else self._spelled(cell.decode(encoding), oid, settings)
                for cell, oid in zip(cells, oids, strict=True)
            ]

    def close(self) -> None:
        self.raw.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept_passwords(self) -> None:
        if self._passwords and self.raw.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            self._passwords.settle()

    def _spelled(self, text: str, oid: int, session: Session) -> str:
        if type_ := self._types.get(oid):
            return spell(type_, self._sealer.open(type_, text), session)
        if type_ := self._arrays.get(oid):
            return spell_array(self._sealer, text, type_, session)
        return spell_container(self._sealer, text, session) if may_be_container(oid) else text

    def _catalog(self) -> Catalog:
        return Catalog.of(self.raw, self._types)

    def _rewritten(self, statement: statements.Statement) -> str:
        return statements.rewritten(statement, self._catalog(), self._sealer).text


def connect(folder: str | os.PathLike[str], key: str | os.PathLike[str] | Key) -> Connection:
    """Connects to the cluster that `opreplay db start` runs in `folder`, and proves that it holds the key.

    For a server that exists already, give its libpq address in place of the folder.
    """
    key = key if isinstance(key, Key) else Key.load(Path(key))
    if isinstance(folder, str) and is_address(folder):
        return Connection(connect_to(folder, key), key)
    cluster = Cluster.open(Path(folder))
    return Connection(connect_with_key(cluster, key), key, cluster)


def _loader(sealer: Sealer, type_: Type) -> type[Loader]:
    class Decrypting(Loader):
        def load(self, data: Buffer) -> Any:
            return natural(type_, sealer.open(type_, bytes(data).decode("latin-1")))

    return Decrypting


def _container_loader(sealer: Sealer, usual: type[psycopg.abc.Loader]) -> type[Loader]:
    class Decrypting(Loader):
        def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)
            self._encoding = self.connection.info.encoding if self.connection else "utf-8"

        def load(self, data: Buffer) -> Any:
            # Some built-in types of text, such as xml, are unknown to psycopg too.
            if may_be_container(self.oid):
                data = spell_container(sealer, bytes(data).decode(self._encoding)).encode(self._encoding)
            return self._usual.load(data)

    return Decrypting
