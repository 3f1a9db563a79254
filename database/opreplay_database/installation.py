"""The PostgreSQL that opreplay was built for, which `pg_config` chose (extension/CMakeLists.txt)."""

import contextlib
from pathlib import Path

from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed

VERSIONS = (15, 16, 17, 18)
# Where Debian's and PostgreSQL's own packages put a version's programs.
_PACKAGE_FOLDERS = ("/usr/lib/postgresql/{}/bin", "/usr/pgsql-{}/bin")


def extension_library() -> Path:
    try:
        return installed("postgres/opreplay.so")
    except BadInput:
        raise BadInput(
            f"opreplay was built without the server headers of PostgreSQL {VERSIONS[0]} to {VERSIONS[-1]} "
            "(postgresql-server-dev-15, or another version's pg_config in PG_CONFIG)",
            "in a checkout, run `make dev`; after a pip install, run `ci/setup.sh --all` from the sources, "
            "then that pip command again with --force-reinstall --no-cache-dir",
        ) from None


def major_version() -> int:
    return int(extension_library().with_name("version").read_text())


def program(name: str) -> Path:
    path = Path(extension_library().with_name("bindir").read_text()) / name
    if not path.exists():
        raise BadInput(
            f"PostgreSQL {major_version()} is not installed: there is no {path}",
            f"sudo apt-get install postgresql-{major_version()}",
        )
    return path


def plain_programs() -> Path:
    """The folder of a server that needs no extension: the build's, or else the oldest packaged one."""
    with contextlib.suppress(BadInput):
        return program("initdb").parent
    for folder in (Path(each.format(version)) for version in VERSIONS for each in _PACKAGE_FOLDERS):
        if (folder / "initdb").exists():
            return folder
    raise BadInput(
        f"none of PostgreSQL {VERSIONS[0]} to {VERSIONS[-1]} is installed", "sudo apt-get install postgresql"
    )


def require_version(folder: Path, made_by: str) -> None:
    """`made_by` is the content of the cluster's PG_VERSION. If that is damaged, the server will say so."""
    if made_by.isdecimal() and int(made_by) != major_version():
        raise BadInput(
            f"{folder} was made by PostgreSQL {made_by}, but opreplay was built for {major_version()}",
            f"build opreplay with PG_CONFIG set to the pg_config of PostgreSQL {made_by}; "
            "to change versions, use `opreplay db dump` with that build and `db restore` with this one",
        )
