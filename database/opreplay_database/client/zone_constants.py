"""Time zones as constants for the operators, which have no session to ask."""

from zoneinfo import ZoneInfo

from opreplay_database.client.constants import Constant, convert
from opreplay_database.client.refusal import Refused
from opreplay_database.client.zones import zone_named
from opreplay_database.zone_tables import zone_table
from opreplay_runtime.types import Type


def zone_constant(name: str) -> Constant:
    """For a value of the setting TimeZone."""
    zone = zone_named(name)
    # With a colon, PostgreSQL takes a name such as CET for the zone, and not for the abbreviation.
    known_as = f":{zone.key}" if isinstance(zone, ZoneInfo) and zone.key else name
    return Constant(Type.BYTEA, zone_table(known_as, zone))


def written_zone(name: Constant | None) -> Constant:
    """For what follows AT TIME ZONE."""
    if name is None or name.is_interval or name.type not in (None, Type.TEXT):
        raise Refused("the time zone of an encrypted value must be a constant text", "write 'Europe/Paris'")
    name = convert(name, Type.TEXT)
    if name.is_null:
        return Constant(Type.BYTEA, None)
    if name.is_parameter:
        return Constant(Type.BYTEA, name.value.then(written_zone))
    # There, a word is first looked up among the server's own abbreviations.
    if name.value.isalpha() and name.value.upper() not in ("UTC", "GMT"):
        raise Refused(
            "the time zone of an encrypted value cannot be one word", "write 'Europe/Paris'", "22023"
        )
    return zone_constant(name.value)
