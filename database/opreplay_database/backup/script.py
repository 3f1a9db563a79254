"""Runs pg_dump's SQL in a session that has the key: checks, generated columns and indexes call operators.

pg_restore cannot authenticate, so psql runs the SQL, and the handshake passes through its input and output.
"""

import contextlib
import subprocess
from collections.abc import Iterable, Iterator

from opreplay_database.backup.superuser import Child, Superuser
from opreplay_database.connect import shake_hands
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import CheckFailed

# pg_dump empties the search path and qualifies every name. But IS DISTINCT FROM, NULLIF, CASE x WHEN and
# JOIN USING have no place for a schema, and look their operator up on the path. Only superusers can create
# objects in this one.
_EMPTY_PATH = b"SELECT pg_catalog.set_config('search_path', '', false);\n"
_OUR_PATH = b"SET search_path = opreplay;\n"
_PSQL = ("--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "-vON_ERROR_STOP=1", "-vVERBOSITY=terse")


class Script:
    """The first error ends it. If its input ends early, an open transaction is rolled back."""

    def __init__(self, psql: Child) -> None:
        assert psql.process.stdin
        self._psql, self._input = psql, psql.process.stdin

    def write(self, sql: str) -> None:
        self._input.write(sql.encode() + b"\n")

    def write_dump(self, lines: Iterable[bytes]) -> None:
        lines = iter(lines)
        for line in lines:
            if line == _EMPTY_PATH:
                self._input.write(_OUR_PATH)
                break
            self._input.write(line)
        self._input.writelines(lines)

    def ask(self, query: str) -> str:
        """The answer must be one line."""
        self.write(f"\\o\n{query};\n\\o /dev/null")
        self._input.flush()
        answer = self._psql.output.readline()
        if not answer:
            raise BrokenPipeError
        return answer.decode().removesuffix("\n")

    def authenticate(self, key: Key, pack: str) -> None:
        def relay(function: str, message: bytes) -> bytes:
            answer = self.ask(f"SELECT opreplay.{function}(decode('{message.hex()}', 'hex'))")
            return bytes.fromhex(answer.removeprefix("\\x"))

        self.write("SET bytea_output = hex;")
        shake_hands(relay, key, pack)

    def finish(self) -> None:
        self._input.close()
        self._psql.require_success()


@contextlib.contextmanager
def script(superuser: Superuser, database: str) -> Iterator[Script]:
    with superuser.run("psql", database, *_PSQL, "--output=/dev/null", stdin=subprocess.PIPE) as psql:
        session = Script(psql)
        try:
            session.write("SET client_min_messages = error;")
            # An object from before the guards, which they would refuse today, must not block a restore.
            session.write("SET opreplay.guards = off;")
            yield session
            session.finish()
        except BrokenPipeError:
            psql.require_success()
            raise CheckFailed("psql left before the end of its input") from None
