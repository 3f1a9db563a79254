"""The part of the catalog that keeps SQL on encrypted values from differing silently from SQL on plain ones.

guards.sql has the rules for objects, and extension/guards.c says when they are applied.
"""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import NamedTuple

import psycopg

from opreplay_database.cluster import Cluster
from opreplay_database.ddl import enc, function_sql, named, native, once
from opreplay_runtime.types import Type

# name, arguments, result, traits and symbol
_FUNCTIONS = (
    ("holds ciphertext", "oid", "boolean", "STABLE STRICT", "opr_type_holds_ciphertext"),
    ("equal means same", "oid", "boolean", "STABLE STRICT", "opr_type_equal_means_same"),
    ("misuse in", "pg_node_tree", "text", "STABLE STRICT", "opr_tree_misuse"),
    ("reads ciphertext", "pg_node_tree", "boolean", "STABLE STRICT", "opr_tree_reads_ciphertext"),
    ("key differs", "anyelement, anyelement", "boolean", "STABLE", "opr_key_differs"),
    ("key condition", "oid, oid, smallint[]", "pg_node_tree", "STRICT", "opr_key_condition"),
    ("take touched objects", "", "oid[]", "", "opr_take_touched"),
    ("veil", "anyelement, bytea", "anyelement", "STABLE PARALLEL RESTRICTED", "opr_veil"),
    ("is listed", 'oid, "char"', "boolean", "STABLE STRICT PARALLEL RESTRICTED", "opr_relation_is_listed"),
    ("before command", "", "event_trigger", "", "opr_before_command"),
)
_EVENTS = {"before command": "ddl_command_start", "after command": "ddl_command_end"}
_TEXTS = ("text", "varchar", "bpchar")
_ASK = "SELECT * FROM opreplay.hazards() checks them."


class Hazard(NamedTuple):
    """An object that would be refused today, or that needs repair."""

    object: str
    problem: str
    remedy: str


def guard_statements(types: Iterable[Type]) -> Iterator[str]:
    """They follow the encrypted types' own statements, and can be run again."""
    for type_ in types:
        hex_ = "pg_catalog.hex of ciphertext"
        arguments = f"{enc(type_)}, integer, boolean"
        yield native(hex_, arguments, "text", "opr_to_text")
        for text in _TEXTS:
            function = f"{named(hex_)}({arguments})"
            yield once(f"CREATE CAST ({enc(type_)} AS {text}) WITH FUNCTION {function} AS ASSIGNMENT")
    for name, arguments, result, traits, symbol in _FUNCTIONS:
        yield function_sql(name, arguments, result, f"LANGUAGE c {traits} AS 'opreplay', '{symbol}'")
    # Its result is meant for the catalog, and anyone could make up one that crashes "misuse in".
    yield f"REVOKE ALL ON FUNCTION {named('key condition')} FROM PUBLIC"
    yield files(__package__).joinpath("guards.sql").read_text(encoding="utf-8").strip()
    for name, event in _EVENTS.items():
        trigger = f'"opreplay {name}"'
        yield once(f"CREATE EVENT TRIGGER {trigger} ON {event} EXECUTE FUNCTION {named(name)}()")
        # Otherwise session_replication_role, which loading tools set, would turn it off.
        yield f"ALTER EVENT TRIGGER {trigger} ENABLE ALWAYS"


def hazards(cluster: Cluster) -> list[Hazard]:
    """Those of a running cluster's database. A server that an earlier release has started knows of none."""
    try:
        connection = psycopg.connect(cluster.url(), autocommit=True)
    except psycopg.OperationalError:
        # An edited pg_hba.conf, or maintenance mode, may keep the owner out of a server that is sound.
        return [Hazard("the database", "its objects were not checked, since its owner cannot log in", _ASK)]
    with connection:
        if connection.execute("SELECT pg_catalog.to_regproc('opreplay.hazards')").fetchone() == (None,):
            return []
        return [Hazard(*row) for row in connection.execute("SELECT * FROM opreplay.hazards()")]
