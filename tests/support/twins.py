"""Runs one text of SQL on encrypted tables and on their plain twins, without the client's rewriting.

A constant is written as '7'::enc_int4. The encrypted side gets a new ciphertext for it each time, and the plain
side gets the text without "enc_".
"""

import contextlib
import re

import psycopg

from opreplay_database.client import Connection
from opreplay_database.connect import connect
from support.clusters import literal
from support.logs import KEY

_CONSTANT = re.compile(r"'([^']*)'::enc_(\w+)")
_PYTHON_TYPES = {"int4": int, "int8": int, "float4": float, "float8": float}


def encrypted(sql):
    return _CONSTANT.sub(lambda found: literal(found[2], _PYTHON_TYPES.get(found[2], str)(found[1])), sql)


class Twins:
    """`keyed` and `keyless` see the encrypted tables, and so does `superuser`, which has the key."""

    def __init__(self, keyed, keyless, superuser, plain):
        self.keyed, self.keyless, self.superuser, self.plain = keyed, keyless, superuser, plain
        self._client = Connection(keyed, KEY)

    def on_encrypted(self, sql):
        return self._outcome(self.keyed, encrypted(sql))

    def on_plain(self, sql):
        return self._outcome(self.plain, sql.replace("enc_", ""))

    def agree(self, sql):
        """Returns what both gave: the rows as text, or the command's tag, or an error's SQLSTATE."""
        wanted = self.on_plain(sql)
        assert self.on_encrypted(sql) == wanted, sql[:1000]
        return wanted

    def run(self, sql):
        """For statements that must succeed."""
        self.plain.execute(sql.replace("enc_", ""))
        self.keyed.execute(encrypted(sql))

    def _outcome(self, connection, sql):
        try:
            cursor = connection.execute(sql)
        except psycopg.IntegrityError as error:
            return error.sqlstate
        return list(self._client.text_rows(cursor)) if cursor.description else cursor.statusmessage


@contextlib.contextmanager
def twins_in(cluster):
    """The cluster must have been started with admin=True."""
    with (
        connect(cluster, KEY) as keyed,
        psycopg.connect(cluster.url(), autocommit=True) as keyless,
        connect(cluster, KEY, "postgres") as superuser,
        psycopg.connect(cluster.url(), autocommit=True, prepare_threshold=None) as plain,
    ):
        keyed.execute("CREATE SCHEMA hidden; CREATE SCHEMA plain")
        for connection in (keyed, keyless, superuser):
            connection.execute("SET search_path = hidden, opreplay")
        plain.execute("SET search_path = plain")
        try:
            yield Twins(keyed, keyless, superuser, plain)
        finally:
            superuser.execute("DROP SCHEMA hidden, plain CASCADE")
