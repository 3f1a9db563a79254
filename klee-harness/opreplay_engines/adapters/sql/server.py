"""The PostgreSQL whose headers an extension is compiled against."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from opreplay_engines import toolchain
from opreplay_runtime.errors import BadInput
from opreplay_runtime.grammar import OLDEST_VERSION

_HINT = f"sudo apt-get install postgresql-server-dev-{OLDEST_VERSION}, or set PG_CONFIG to another pg_config"


@dataclass(frozen=True)
class Server:
    version: int
    headers: Path

    @classmethod
    def installed(cls) -> Self:
        """The one that an extension's own Makefile would choose."""
        program = os.environ.get("PG_CONFIG") or "pg_config"
        if shutil.which(program) is None:
            raise BadInput(f"--sql needs PostgreSQL's server headers, and there is no {program}", _HINT)
        said = toolchain.run_tool([program, "--version", "--includedir-server"], None, f"{program} failed")
        found = re.fullmatch(r"PostgreSQL (\d+).*\n(.+)\n", said)
        if found is None or not Path(found[2], "postgres.h").is_file():
            raise BadInput(f"--sql needs PostgreSQL's server headers, and {program} leads to none", _HINT)
        if int(found[1]) < OLDEST_VERSION:
            raise BadInput(
                f"{program} is PostgreSQL {found[1]}'s; --sql needs {OLDEST_VERSION} or later", _HINT
            )
        return cls(int(found[1]), Path(found[2]))
