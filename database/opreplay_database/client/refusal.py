"""The errors of a statement: the client would not send it, or the server would not run it."""

import re

import psycopg
from psycopg.pq import DiagnosticField

from opreplay_runtime.errors import CheckFailed

NOT_SUPPORTED = "0A000"
WORK_IT_OUT = "work that value out first, and pass it as a parameter"
_DATA_EXCEPTION = "22"
# From the first quote to the last, since a value may hold quotes. Translated messages have other ones.
_QUOTED = re.compile(r'["«»„“].*["«»“”]', re.S)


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


def without_values(error: psycopg.Error) -> psycopg.Error:
    """The same error, less the value that a data exception quotes: it may be a secret in the wrong column."""
    if not (error.sqlstate or "").startswith(_DATA_EXCEPTION):
        return error
    cause = _QUOTED.sub('"..."', error.diag.message_primary or "")
    kept = {
        DiagnosticField.SEVERITY: error.diag.severity,
        DiagnosticField.SQLSTATE: error.sqlstate,
        DiagnosticField.MESSAGE_PRIMARY: cause,
        DiagnosticField.MESSAGE_HINT: error.diag.message_hint,
    }
    return type(error)(cause, info={field: text.encode() for field, text in kept.items() if text})


def server_error(error: psycopg.Error, where: str = "") -> CheckFailed:
    error = without_values(error)
    cause = error.diag.message_primary or str(error).strip()
    state = f" (SQLSTATE {error.sqlstate})" if error.sqlstate else ""
    return CheckFailed(f"{where}: {cause}{state}" if where else cause + state, error.diag.message_hint or "")
