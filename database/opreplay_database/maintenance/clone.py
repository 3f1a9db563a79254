"""A clone's folder. Its user owns only data/ and run/.

clone-of                      a link to the cluster; nothing is removed from a folder that lacks it
pg_hba.conf, pg_ident.conf    who may log in
lib/                          the extension; no enclave, no pack
replay/                       the replay index (database/replay/index.h)
data/, run/                   PostgreSQL's files and its socket
"""

import contextlib
import errno
import os
import pwd
import re
import shutil
import stat
import struct
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opreplay_database.cluster import (
    MONITOR,
    OWNER,
    SUPERUSER,
    Cluster,
    as_user,
    make_folder,
    write_public,
)
from opreplay_database.maintenance.logs import write_index
from opreplay_database.server import HERE, Server, extension_library
from opreplay_database.service import system_user
from opreplay_enclave.log import Log
from opreplay_runtime.errors import BadInput

CLONE_USER = "opreplay-clone"
_MARK = "clone-of"

_SETTINGS = {
    "opreplay.replay_index": f"{HERE}/replay",
    "opreplay.socket": "",
    "session_preload_libraries": "opreplay",
    # Whatever the copied settings say, the clone reaches for nothing of the cluster's.
    "data_directory": f"{HERE}/data",
    "log_directory": "log",
    "external_pid_file": f"{HERE}/run/pid",
    "listen_addresses": "",
    "port": "5432",
    "ssl": "off",
    "archive_mode": "off",
    "synchronous_standby_names": "",
    "max_logical_replication_workers": "0",
    # These would change plans and the order of rows from one run to the next.
    "autovacuum": "off",
    "synchronize_seqscans": "off",
}


@dataclass(frozen=True)
class Clone:
    cluster: Cluster
    folder: Path
    user: str

    @property
    def server(self) -> Server:
        return Server(self.folder, self.user, _SETTINGS)

    def url(self, role: str = SUPERUSER) -> str:
        return replace(self.cluster, folder=self.folder).url(role)

    def require_free(self) -> None:
        if self.folder.is_relative_to(self.cluster.folder):
            raise BadInput(f"the clone cannot be inside {self.cluster.folder}", "name a folder beside it")
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise BadInput(f"{self.folder} exists and is not an empty folder", "name a new folder")
        if self.folder.exists() and self.folder.stat().st_uid != os.geteuid():
            raise BadInput(f"{self.folder} belongs to another user")

    def furnish(self, logs: Sequence[Log], administrators: Sequence[str]) -> int:
        """Makes all but data/. Returns the number of calls that it can replay."""
        self.require_free()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o755)
        (self.folder / _MARK).symlink_to(self.cluster.folder)
        lib, index = self.folder / "lib", self.folder / "replay"
        lib.mkdir()
        index.mkdir()
        shutil.copy(extension_library(), lib)
        calls = write_index(logs, index)
        group = as_user(self.user).get("group", -1)
        for path in (lib, index, *lib.iterdir(), *index.iterdir()):
            os.chown(path, -1, group)
            path.chmod(0o750 if path.is_dir() else 0o640)
        make_folder(self.folder / "run", 0o755, self.user)
        write_public(self.folder / "pg_hba.conf", "local all all peer map=clone\n")
        roles = (SUPERUSER, OWNER, MONITOR)
        logins = "".join(f'clone "{name}" {role}\n' for name in administrators for role in roles)
        write_public(self.folder / "pg_ident.conf", logins)
        return calls

    def discard(self) -> None:
        mark = self.folder / _MARK
        if mark.is_symlink() and mark.readlink() == self.cluster.folder:
            # A server that misses this, because its superuser has meddled, ends when it finds its files gone.
            self.server.run("pg_ctl", "-D", f"{HERE}/data", "-m", "immediate", "stop", check=False)
            for path in set(self.folder.iterdir()) - {mark}:
                _remove(path)
            mark.unlink()
        with contextlib.suppress(OSError):
            self.folder.rmdir()


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    try:
        shutil.rmtree(path)
    except RecursionError:
        subprocess.run(["rm", "-rf", "--one-file-system", path], check=False)


def clone_user(cluster: Cluster, wanted: str | None, allow_same_user: bool) -> str:
    if os.geteuid() != 0:
        if wanted or not allow_same_user:
            raise BadInput(
                "only root can give the clone a user of its own; under yours, its superuser can read the key",
                "for development, give --allow-same-user and no --user",
            )
        return cluster.postgres_user
    name = wanted or system_user(CLONE_USER)
    taken = (pwd.getpwuid(0), _account(cluster.postgres_user), _account(cluster.enclave_user))
    account = _account(name)
    if any(account.pw_uid == other.pw_uid or account.pw_gid == other.pw_gid for other in taken):
        raise BadInput(f"the clone needs a user and a group of its own, which {name} is not")
    return name


def login_names(others: Sequence[str]) -> list[str]:
    """This user and the others, as pg_ident.conf can take them."""
    names = [pwd.getpwuid(os.geteuid()).pw_name, *(_account(name).pw_name for name in others)]
    for name in names:
        if not re.fullmatch(r"[\w.@$-]+", name):
            raise BadInput(f"PostgreSQL cannot be given the user name {name}")
    return list(dict.fromkeys(names))


def _account(name: str) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(name)
    except (KeyError, ValueError):
        raise BadInput(f"there is no user {name} on this machine") from None


def shut_out(user: str, folder: Path) -> bool:
    """Denies one user a folder that others must be able to enter. False if its file system has no ACLs."""
    attribute, entry, nobody = "system.posix_acl_access", struct.Struct("<HHI"), 0xFFFFFFFF
    owner, named_user, group, mask, others = 1, 2, 4, 16, 32
    mode = stat.S_IMODE(folder.stat().st_mode)
    shifts = {owner: 6, group: 3, mask: 3, others: 0}
    rights = {(tag, nobody): mode >> shift & 7 for tag, shift in shifts.items()}
    try:
        if attribute in os.listxattr(folder):
            rights = {
                (tag, id_): bits for tag, bits, id_ in entry.iter_unpack(os.getxattr(folder, attribute)[4:])
            }
        rights[named_user, _account(user).pw_uid] = 0
        entries = b"".join(entry.pack(tag, bits, id_) for (tag, id_), bits in sorted(rights.items()))
        os.setxattr(folder, attribute, struct.pack("<I", 2) + entries)
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:
            raise
        return False
    return True
