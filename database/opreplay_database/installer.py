"""Chooses how a server in single-user mode gets the extension, without a write into its installation.

An overlay needs a PostgreSQL that finds its folders relative to its program. One whose paths were patched in
after it was compiled, as conda's are, does not. It is given the script itself (extension/install.c).
"""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opreplay_database.installation import program
from opreplay_database.overlay import overlay
from opreplay_database.packaging import Extension, install_sql
from opreplay_runtime.scratch import scratch_folder

_RUN_SCRIPT = "pg_catalog.opreplay_run_extension_script"


class Installer(NamedTuple):
    extension: Extension
    argv0: Path | None
    """That of an overlay, if there is one."""

    def sql(self, *, everywhere: bool) -> str:
        """Updates a database's catalog. One that has none gets it only with `everywhere`."""
        if self.argv0:
            return install_sql(everywhere=everywhere)
        return f"""\
DO $$ BEGIN
    IF {everywhere} OR EXISTS (SELECT FROM pg_catalog.pg_proc WHERE probin = 'opreplay') THEN
        CREATE FUNCTION {_RUN_SCRIPT}(text) RETURNS void STRICT
            LANGUAGE c AS 'opreplay', 'opr_run_extension_script';
        SET LOCAL check_function_bodies = off;
        PERFORM {_RUN_SCRIPT}(convert_from(decode('{self.extension.script.encode().hex()}', 'hex'), 'UTF8'));
        DROP FUNCTION {_RUN_SCRIPT}(text);
        UPDATE pg_catalog.pg_extension SET extversion = '{self.extension.version}' WHERE extname = 'opreplay';
    END IF;
END $$"""


@contextlib.contextmanager
def installer(extension: Extension, user: str, folder: Path) -> Iterator[Installer]:
    if not is_relocatable():
        yield Installer(extension, None)
        return
    with overlay(program("pg_config"), extension, user, folder) as argv0:
        yield Installer(extension, argv0)


def is_relocatable() -> bool:
    """Asks pg_config, which finds its folders as the server does, under the name of a copy elsewhere."""
    pg_config = program("pg_config")
    with scratch_folder("installer") as scratch:
        root = scratch.resolve()
        elsewhere = root / pg_config.relative_to("/")
        elsewhere.parent.mkdir(parents=True)
        elsewhere.touch(0o700)
        asked = subprocess.run(
            [elsewhere, "--sharedir"], executable=pg_config, capture_output=True, check=False
        )
    return asked.stdout.startswith(bytes(root))
