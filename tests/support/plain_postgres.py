"""An ordinary PostgreSQL under the C collation: the reference for operators and for the SQL client."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from opreplay_database.installation import plain_programs


@contextlib.contextmanager
def plain_postgres(programs: Path | None = None) -> Iterator[str]:
    """Yields the address of a new cluster, which listens only on a socket in its private folder.

    Unless `programs` names a folder, it is of the version that opreplay was built for.
    """
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="plain-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str((programs or plain_programs()) / program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--locale=C", "--encoding=UTF8", "--auth=trust", "--username=postgres")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off -c jit=off"
        run("pg_ctl", "-l", f"{folder}/log", "-o", settings, "start")
        try:
            yield f"host={folder} port=5432 user=postgres dbname=postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def rows_of(cursor):
    """Those of its last statement, as the server spells them."""
    while cursor.nextset():
        pass
    result = cursor.pgresult
    cells = ((result.get_value(r, c) for c in range(result.nfields)) for r in range(result.ntuples))
    return [[None if cell is None else cell.decode() for cell in row] for row in cells]
