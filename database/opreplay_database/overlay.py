"""Shows PostgreSQL an extension's files without writing into its installation.

PostgreSQL looks for extensions in its share folder, and finds that folder relative to the program that
argv[0] names (find_my_exec and make_relative_path in its sources). An overlay repeats the installation's
layout with links, and adds the extension. Only CREATE EXTENSION and ALTER EXTENSION read these files, so the
overlay is temporary, and the server that clients use runs without one.
"""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from opreplay_database.cluster import as_user
from opreplay_database.packaging import Extension
from opreplay_runtime.errors import BadInput
from opreplay_runtime.scratch import scratch_folder, temporary_folder


@contextlib.contextmanager
def overlay(pg_config: Path, extension: Extension, user: str, folder: Path) -> Iterator[Path]:
    """Yields the argv[0] with which PostgreSQL, run by this user, finds the extension."""
    asked = subprocess.run(
        [pg_config, "--bindir", "--sharedir", "--pkglibdir"], capture_output=True, text=True, check=True
    )
    programs, share, libraries = map(Path, asked.stdout.splitlines())
    # PostgreSQL resolves links in argv[0], and its user may be unable to reach the cluster by its real path.
    for parent in (folder, temporary_folder(), Path("/tmp")):
        with scratch_folder("overlay", parent) as scratch:
            root = scratch.resolve()
            stand_in = _inside(root, programs) / "postgres"
            # It is never run: PostgreSQL checks only that it could be.
            stand_in.touch()
            stand_in.chmod(0o755)
            if subprocess.run(["test", "-x", stand_in], check=False, cwd="/", **as_user(user)).returncode:
                continue
            extension.write(_inside(root, share / "extension"))
            for original in (share, libraries):
                _link_entries(original, _inside(root, original))
            yield stand_in
            return
    raise BadInput(
        f"the user {user} can run programs neither in {folder} nor in a temporary folder",
        "set TMPDIR to a folder that this user can enter, and that is not mounted noexec",
    )


def _inside(root: Path, original: Path) -> Path:
    """Makes the overlay's counterpart of a folder, open to every user whatever the umask."""
    path = root
    path.chmod(0o755)
    for part in original.parts[1:]:
        path /= part
        path.mkdir(exist_ok=True)
        path.chmod(0o755)
    return path


def _link_entries(original: Path, counterpart: Path) -> None:
    for entry in original.iterdir():
        if not (counterpart / entry.name).exists():
            (counterpart / entry.name).symlink_to(entry)
