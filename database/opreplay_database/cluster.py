"""A cluster's folder. It has its own copy of all that its users need, since they may not be able to read
the installation.

    cluster.json                   the format, the users, the key's public half and the pack's digest
    pg_hba.conf, pg_ident.conf     who may log in; out of the server's own reach
    lib/                           the extension, the enclave's program and the pack
    packs/                         every pack that it has run with, for reading its logs (kept_packs.py)
    data/, run/                    PostgreSQL's files and its socket
    proxy/                         the proxy's private socket
    spool/                         the enclave's journals and its open log (server/spool.hpp)
    enclave.sock, enclave.log      where backends reach the enclave, and what went wrong there
    keeper.sock                    where the owner gives orders (keeper.py)
    run.json                       the options of a run that has not been stopped (run_options.py)
    maintenance.json, audit.jsonl  there in maintenance mode; every mode switch and fix (maintenance/)
    grants.json                    who may see which column through the proxy (viewers/grants.py)
"""

import contextlib
import hashlib
import json
import os
import pwd
import shlex
import socket
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from opreplay_runtime.errors import BadInput, CheckFailed, require_format
from opreplay_runtime.files import atomic_file
from opreplay_runtime.scratch import temporary_folder

CLUSTER_FORMAT = 1
KEEPER_PROTOCOL = 1
MAINTENANCE_FILE = "maintenance.json"
DATABASE, OWNER, MONITOR, SUPERUSER = "opreplay", "owner", "monitor", "postgres"
# A longer temporary folder would leave too little of a socket's path for the link and the socket.
_LONGEST_LINK_FOLDER = 40
_LONGEST_SOCKET_FOLDER = 90


class NotRunning(CheckFailed):
    pass


@dataclass(frozen=True)
class Cluster:
    folder: Path
    signer: str
    pack: str
    postgres_user: str
    enclave_user: str
    catalog: str = ""
    """A digest of the SQL that was last run in the database."""

    @classmethod
    def open(cls, folder: Path) -> Self:
        path = folder / "cluster.json"
        if not path.is_file():
            hint = f"`opreplay db start {shlex.quote(str(folder))} --key KEY` makes one"
            raise BadInput(f"{folder} is not a cluster", hint)
        try:
            fields = json.loads(path.read_bytes())
            require_format(path, fields.pop("format"), CLUSTER_FORMAT)
            return cls(folder.resolve(), **fields)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadInput(f"{path} is damaged") from None

    def save(self) -> None:
        fields = {**asdict(self), "format": CLUSTER_FORMAT}
        del fields["folder"]
        write_public(self.folder / "cluster.json", json.dumps(fields, indent=1) + "\n")

    @property
    def separated(self) -> bool:
        """Whether PostgreSQL runs under another user than the enclave."""
        return self.postgres_user != self.enclave_user

    def url(self, role: str = OWNER) -> str:
        """A libpq address. A connection to it has no key."""
        return f"postgresql://{role}@/{DATABASE}?host={quote(str(socket_folder(self.folder)))}&port=5432"

    def ask(self, order: str, **details: object) -> dict[str, Any]:
        """Gives the keeper an order, and returns the enclave's state after it."""
        with self._ordered(order, details) as answer:
            return answer

    def lent(self) -> contextlib.AbstractContextManager[object]:
        """A paused enclave serves during the block, and is paused again even if this process is killed."""
        return self._ordered("lend", {})

    @contextlib.contextmanager
    def _ordered(self, order: str, details: dict[str, object]) -> Iterator[dict[str, Any]]:
        request = json.dumps({"protocol": KEEPER_PROTOCOL, "order": order, **details})
        with reachable(self.folder) as (path, _), socket.socket(socket.AF_UNIX) as keeper:
            try:
                keeper.connect(f"{path}/keeper.sock")
                keeper.sendall(request.encode() + b"\n")
                with keeper.makefile("rb") as answers:
                    answer: dict[str, Any] = json.loads(answers.readline())
            except PermissionError:
                raise BadInput(f"only the user who started {self.folder} can control it") from None
            except (OSError, ValueError):
                raise NotRunning(f"the enclave of {self.folder} is not running", self.start_hint) from None
            if "error" in answer:
                raise CheckFailed(answer["error"], answer["hint"])
            yield answer

    @property
    def start_hint(self) -> str:
        return f"start it with `opreplay db start {shlex.quote(str(self.folder))} --key KEY`"

    def enclave_runs(self) -> bool:
        try:
            self.ask("status")
        except NotRunning:
            return False
        return True


@contextlib.contextmanager
def reachable(folder: Path) -> Iterator[tuple[str, int]]:
    """A short path to the folder, and the descriptor that a process must inherit to use it.

    It works for a user who may not enter the folders above, and fits in a socket's address.
    """
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}", descriptor
    finally:
        os.close(descriptor)


def socket_folder(folder: Path) -> Path:
    """Where clients find PostgreSQL's socket."""
    return short_path(folder / "run")


def short_path(folder: Path) -> Path:
    """The folder of a socket, or a link to it if libpq cannot take that path."""
    name = os.fsencode(folder)
    if len(name) <= _LONGEST_SOCKET_FOLDER and b"," not in name:
        return folder
    temporary = str(temporary_folder())
    links = Path(temporary if len(temporary) < _LONGEST_LINK_FOLDER else "/tmp") / f"opreplay-{os.geteuid()}"
    links.mkdir(0o755, exist_ok=True)
    status = links.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise BadInput(f"{links} belongs to someone else", "remove it, or give the cluster a shorter path")
    link = links / hashlib.sha256(name).hexdigest()[:24]
    with contextlib.suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def as_user(name: str) -> dict[str, Any]:
    """The arguments that make `subprocess` run a program as this user."""
    try:
        account = pwd.getpwnam(name)
    except KeyError:
        raise BadInput(f"there is no user {name} on this machine") from None
    if account.pw_uid == os.geteuid():
        return {}
    if os.geteuid() != 0:
        raise BadInput(f"this cluster runs as the user {name}", "run the command as root")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def make_folder(path: Path, mode: int, user: str) -> None:
    path.mkdir(mode, exist_ok=True)
    path.chmod(mode)
    if account := as_user(user):
        os.chown(path, account["user"], account["group"])


def write_public(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        os.fchmod(file.fileno(), 0o644)
        file.write(text.encode())
