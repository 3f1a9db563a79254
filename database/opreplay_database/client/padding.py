"""A plain char(n) loses its padding when it is encrypted. That is what PostgreSQL does beside a text.

Beside a varchar it is the varchar that becomes a char(n), so its own spaces at the end do not count. And
COALESCE, CASE or UNION gives a char(n), padding and all, if that is the first of its arms.
"""

from opreplay_database.client.common_types import is_untyped
from opreplay_database.client.refusal import Refused
from opreplay_database.client.scope import Value


def is_varchar(value: Value) -> bool:
    return value.is_varchar or _plain_type(value) == "varchar"


def require_no_padding(one: Value, other: Value) -> None:
    """For two values that are compared, and encrypted for it."""
    for varchar, padded in ((one, other), (other, one)):
        is_quoted = is_untyped(varchar) and not varchar.is_null
        if _plain_type(padded) == "bpchar" and (is_quoted or is_varchar(varchar)):
            raise padding("a comparison with a varchar or a quoted text")


def require_unpadded_result(first_arm: Value) -> None:
    if _plain_type(first_arm) == "bpchar":
        raise padding("the result")


def padding(use: str) -> Refused:
    return Refused(
        f"{use} may depend on the padding of a char(n), which encrypting drops", "cast the char(n) to text"
    )


def _plain_type(value: Value) -> str | None:
    return value.known() if value.known else None
