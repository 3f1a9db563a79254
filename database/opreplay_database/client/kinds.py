"""The kinds of statement that need no checking, and the error for those that cannot be checked."""

from pglast import ast, enums

from opreplay_database.client.refusal import Refused
from opreplay_database.client.tree import Node

# Statements that hold names and settings, but no value that could meet a column.
_HARMLESS = frozenset(
    f"{name}Stmt"
    for name in (
        *("Transaction", "ConstraintsSet", "Lock", "Fetch", "ClosePortal", "Deallocate", "Discard"),
        *("VariableSet", "VariableShow", "Listen", "Unlisten", "Notify"),
        *("CreateRole", "AlterRole", "AlterRoleSet", "DropRole", "DropOwned", "ReassignOwned"),
        *("Grant", "GrantRole", "AlterDefaultPrivileges", "AlterOwner"),
        *("Createdb", "AlterDatabase", "AlterDatabaseSet", "Dropdb", "AlterSystem"),
        *("CreateExtension", "AlterExtension", "CreateEnum", "AlterEnum", "CompositeType", "CreateRange"),
        *("CreateSeq", "AlterSeq", "AlterFunction", "AlterStats", "AlterObjectSchema"),
        *("CreateCast", "AlterTSConfiguration", "AlterTSDictionary", "SecLabel"),
        *("Comment", "Rename", "Drop", "Truncate"),
        *("CheckPoint", "Cluster", "RefreshMatView", "Reindex", "Vacuum"),
    )
)
_Object = enums.ObjectType
_HARMLESS_OBJECTS = (_Object.OBJECT_COLLATION, _Object.OBJECT_TSCONFIGURATION, _Object.OBJECT_TSDICTIONARY)
_HINTS = {
    "Copy": "it works through `opreplay proxy`; or load a file with --load, or write one with --csv",
    "Prepare": "it works through `opreplay proxy`; or pass parameters through the Python API",
    "Execute": "send the query itself",
    "CreateSchema": "create the schema first, and then what is in it",
}


def is_harmless(node: Node) -> bool:
    match node:
        case ast.CreateSchemaStmt(schemaElts=None):
            return True
        case ast.DefineStmt():
            return node.kind in _HARMLESS_OBJECTS
    return type(node).__name__ in _HARMLESS


def cannot_check(node: Node) -> Refused:
    kind = type(node).__name__.removesuffix("Stmt")
    return Refused(
        f"a statement of the kind {kind} cannot be checked for secrets",
        _HINTS.get(kind, "if it holds none, send it with `opreplay sql --verbatim`"),
    )
