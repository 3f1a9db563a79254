"""What must hold on the server for an operator to give PostgreSQL's result."""

from opreplay_database.client.catalog import Catalog
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import SCHEMA
from opreplay_runtime.types import Type


def require_operator(catalog: Catalog, operator: str) -> None:
    """A cluster keeps its pack when opreplay is upgraded, so it may lack an operator that is shipped now."""
    if not catalog.functions((SCHEMA, operator)):
        raise Refused(
            f"the database's pack has no operator {operator}",
            "build a pack with the shipped operators (`opreplay build`), and give it to `db start --ops`",
            "42883",
        )
    if catalog.is_users_operator(operator):
        raise Refused(
            f"this needs the shipped operator {operator}, and the database's pack has another of that name",
            "rename yours, build the pack again, and give it to `db start --ops`",
            "42883",
        )


def require_cast_to_text(catalog: Catalog, source: Type, *, is_kept: bool) -> None:
    """A definition is kept, such as a view: the sessions that use it may have other settings."""
    require_operator(catalog, f"{source}_to_text")
    require_usual_spelling(catalog, source, is_kept=is_kept)


def require_usual_spelling(catalog: Catalog, source: Type, *, is_kept: bool) -> None:
    """The operators spell values as PostgreSQL does by default."""
    if is_kept and (source.is_moment or source.is_float):
        call = "timestamp_to_text(seen AT TIME ZONE 'UTC')" if source.is_instant else f"{source}_to_text"
        raise Refused(
            f"a definition cannot spell an encrypted {source} by the settings of each session that uses it",
            f"call {call}, which always spells it in the default way",
        )
    if source.is_moment and not catalog.setting("DateStyle").startswith("ISO"):
        raise Refused(f"an encrypted {source} becomes text only in the ISO style", "SET DateStyle = ISO")
    if source.is_float and int(catalog.setting("extra_float_digits")) < 1:
        raise Refused(
            f"an encrypted {source} becomes text only with all its digits", "SET extra_float_digits = 1"
        )
