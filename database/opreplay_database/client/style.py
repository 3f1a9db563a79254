"""The settings of a session that decide how values are read and written."""

from typing import NamedTuple, Protocol

from opreplay_database.client.refusal import Refused

SETTINGS = (
    "client_encoding",
    "TimeZone",
    "DateStyle",
    "IntervalStyle",
    "extra_float_digits",
    "bytea_output",
    "standard_conforming_strings",
    "timezone_abbreviations",
)
"""In the order of Style's fields, and of extension/changes.c."""


class Session(Protocol):
    """A reader asks only for what its text depends on, since the answer may cost a query."""

    def setting(self, name: str) -> str: ...

    def now(self) -> int:
        """When the transaction began, as a timestamptz is stored."""


class Style(NamedTuple):
    client_encoding: str = "UTF8"
    time_zone: str = "UTC"
    date_style: str = "ISO, MDY"
    interval_style: str = "postgres"
    extra_float_digits: str = "1"
    bytea_output: str = "hex"
    standard_conforming_strings: str = "on"
    timezone_abbreviations: str = "Default"

    def setting(self, name: str) -> str:
        return self[SETTINGS.index(name)]

    def now(self) -> int:
        raise Refused(
            "'now' and 'today' cannot be sent apart from their statement for an encrypted column",
            "send the time itself, or write now() in the statement",
        )


class Timeless(NamedTuple):
    """For a cast from text, which PostgreSQL makes anew each time: `DEFAULT 'now'::text::date` never ages."""

    session: Session

    def setting(self, name: str) -> str:
        return self.session.setting(name)

    def now(self) -> int:
        raise Refused("the client cannot cast the text 'now' or 'today'", "write now() or current_date")


class Written(NamedTuple):
    """For a constant. It is read when its statement is prepared, but cast whenever that runs."""

    when_run: Session
    when_prepared: Session

    def setting(self, name: str) -> str:
        return self.when_run.setting(name)

    def now(self) -> int:
        return self.when_run.now()


def for_reading(session: Session) -> Session:
    return session.when_prepared if isinstance(session, Written) else session


class _NoSession:
    def setting(self, name: str) -> str:
        raise Refused(f"a constant here may not depend on {name}", "write it in ISO 8601's form")

    def now(self) -> int:
        raise Refused("a constant here may not depend on the present time")


NO_SESSION: Session = _NoSession()
USUAL = Style()
