"""The errors of a statement: the client would not send it, or the server would not run it."""

import psycopg

from opreplay_runtime.errors import CheckFailed

NOT_SUPPORTED = "0A000"


class Refused(CheckFailed):
    """Nothing of the statement reached the server. `sqlstate` is what PostgreSQL uses for such an error."""

    def __init__(self, cause: str, hint: str = "", sqlstate: str = NOT_SUPPORTED) -> None:
        super().__init__(cause, hint)
        self.sqlstate = sqlstate


class UnknownName(Refused):
    """Its cause repeats the name, which only unknown_names.py can tell to be safe."""

    def __init__(self, kind: str, name: str, cause: str, hint: str, sqlstate: str) -> None:
        super().__init__(cause, hint, sqlstate)
        self.kind, self.name = kind, name


def server_error(error: psycopg.Error, where: str = "") -> CheckFailed:
    """The server has seen no secret, so its message can hold none."""
    cause = error.diag.message_primary or str(error).strip()
    state = f" (SQLSTATE {error.sqlstate})" if error.sqlstate else ""
    return CheckFailed(f"{where}: {cause}{state}" if where else cause + state, error.diag.message_hint or "")
