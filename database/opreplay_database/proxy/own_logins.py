"""Lets the user who started a cluster log in to it as an application's role.

PostgreSQL 15 cannot map a user to every role, so each gets its line in pg_ident.conf when it is first needed.
Our line in pg_hba.conf comes last, so that whatever an administrator has written there still holds.
"""

import os
import pwd
from pathlib import Path

from opreplay_database.cluster import Cluster
from opreplay_database.proxy.messages import Fatal
from opreplay_database.service import lock_cluster, server_of

_HBA_LINE = "local  all  all  peer map=proxy  # for `opreplay proxy`"


def admit(cluster: Cluster, role: str) -> None:
    """It lasts until `db start` writes pg_ident.conf anew."""
    # From PostgreSQL 16 on, a name that begins with a slash is a pattern, even in quotes.
    if role.startswith("/") or not role.isprintable():
        raise Fatal("pg_ident.conf cannot hold this role's name", "28000", "rename the role")
    names = (pwd.getpwuid(os.geteuid()).pw_name, role)
    with lock_cluster(cluster.folder):
        _add(cluster.folder / "pg_hba.conf", _HBA_LINE)
        _add(cluster.folder / "pg_ident.conf", " ".join(["proxy", *map(_quoted, names)]))
        server_of(cluster).reload()


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _add(path: Path, line: str) -> None:
    """The rest of the file stays as it is, whatever its encoding."""
    with path.open("a+b") as file:
        file.seek(0)
        content = file.read()
        if line.encode() not in content.splitlines():
            file.write(b"%s%s\n" % (b"" if content.endswith(b"\n") else b"\n", line.encode()))
