"""Changes a server's settings as ALTER SYSTEM would, but with no superuser and even while it is down."""

import json
import os
import re
from collections.abc import Collection, Mapping

from opreplay_database.cluster import write_public
from opreplay_database.maintenance import datafiles
from opreplay_database.server import Server
from opreplay_runtime.errors import BadInput, CheckFailed, require_format
from opreplay_runtime.files import PRIVATE, atomic_file

SETTINGS_FILE = "data/postgresql.auto.conf"
_UNTRIED_FILE = "untried-settings.json"
"""The lines that were replaced by settings with which the server has not started yet."""
_UNTRIED_FORMAT = 1


def line(name: str, value: str) -> str:
    """The value must have passed its template's checks."""
    assert re.fullmatch(r"[a-z_]+", name) and re.fullmatch(r"[0-9A-Za-z]+", value)
    return f"{name} = '{value}'"


def change(server: Server, values: Mapping[str, str], needing_restart: Collection[str]) -> None:
    if needing_restart:
        lines = _lines(server)
        replaced = {name: [each for each in lines if _name(each) == name] for name in needing_restart}
        untried = {"format": _UNTRIED_FORMAT, "replaced": replaced | _untried(server)}
        write_public(server.folder / _UNTRIED_FILE, json.dumps(untried))
    _replace(server, {name: [line(name, value)] for name, value in values.items()})
    if server.runs():
        server.reload()


def start(server: Server) -> None:
    """If new settings keep it from starting, it starts with the old ones, and that is still an error."""
    untried = _untried(server)
    try:
        server.start()
    except CheckFailed as error:
        if not untried:
            raise
        _replace(server, untried)
        (server.folder / _UNTRIED_FILE).unlink()
        server.start()
        hint = f"it runs again, with the earlier {' and '.join(untried)}"
        raise CheckFailed(error.cause, hint) from None
    (server.folder / _UNTRIED_FILE).unlink(missing_ok=True)


def _untried(server: Server) -> dict[str, list[str]]:
    path = server.folder / _UNTRIED_FILE
    try:
        fields = json.loads(path.read_bytes())
        require_format(path, fields["format"], _UNTRIED_FORMAT)
        return dict(fields["replaced"])
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError):
        raise BadInput(f"{path} is damaged", "remove it") from None


def _lines(server: Server) -> list[str]:
    return [each for each in datafiles.read_text(server.folder / SETTINGS_FILE).split("\n") if each]


def _name(text: str) -> str:
    return re.split(r"[\s=]", text.strip(), maxsplit=1)[0].lower()


def _replace(server: Server, new: Mapping[str, list[str]]) -> None:
    lines = [each for each in _lines(server) if _name(each) not in new]
    lines += [each for added in new.values() for each in added]
    with atomic_file(server.folder / SETTINGS_FILE, PRIVATE) as file:
        datafiles.give(file.fileno(), PRIVATE, server.user)
        file.write(os.fsencode("".join(f"{each}\n" for each in lines)))
