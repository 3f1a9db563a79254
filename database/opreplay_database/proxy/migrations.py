"""Keeps a tool that believes in the plain types from making an encrypted column plain without a word."""

from pglast import ast, enums

from opreplay_database.client import tree
from opreplay_database.client.casts import PLAIN_TYPES
from opreplay_database.client.catalog import Catalog, Kind
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import type_name
from opreplay_database.client.tree import Node

_Alter, _Object = enums.AlterTableType, enums.ObjectType


class Migrations:
    """For one session."""

    def __init__(self) -> None:
        self._gone: set[tuple[str, str]] = set()
        """The encrypted columns that it has dropped or renamed, with the names of their tables."""

    def adapt(self, statement: Node, catalog: Catalog) -> None:
        """Changes a statement before it is rewritten, or refuses it."""
        match statement:
            case ast.DropStmt(removeType=_Object.OBJECT_TABLE):
                for name in statement.objects:
                    self._note_gone(tree.names(name), None, catalog)
            case ast.RenameStmt(renameType=_Object.OBJECT_TABLE | _Object.OBJECT_COLUMN):
                self._note_gone(tree.table_name(statement.relation), statement.subname, catalog)
            case ast.CreateStmt():
                for element in statement.tableElts or ():
                    self._require_not_gone(statement.relation, element, catalog)
            case ast.AlterTableStmt():
                for command in statement.cmds:
                    self._alter(statement.relation, command, catalog)

    def _alter(self, table: Node, command: Node, catalog: Catalog) -> None:
        if command.subtype == _Alter.AT_DropColumn:
            self._note_gone(tree.table_name(table), command.name, catalog)
        elif command.subtype == _Alter.AT_AddColumn:
            self._require_not_gone(table, command.def_, catalog)
        elif command.subtype == _Alter.AT_AlterColumnType:
            _keep_encrypted(table, command.name, command.def_.typeName, catalog)

    def _note_gone(self, table: list[str], column: str | None, catalog: Catalog) -> None:
        self._gone |= {
            (table[-1], each) for each in _encrypted_columns(table, catalog) if column in (None, each)
        }

    def _require_not_gone(self, table: Node, column: Node, catalog: Catalog) -> None:
        if not isinstance(column, ast.ColumnDef) or (table.relname, column.colname) not in self._gone:
            return
        if column.typeName and _kind(column.typeName, catalog) == "plain":
            raise Refused(
                f'"{column.colname}" of "{table.relname}" was encrypted, and would come back plain',
                "declare it with an enc_ type; or if that is meant, create it on a new connection",
            )


def _encrypted_columns(table: list[str], catalog: Catalog) -> set[str]:
    relation = catalog.relation(table)
    return {each.name for each in relation.attributes if each.kind != "plain"} if relation else set()


def _kind(declared: Node, catalog: Catalog) -> Kind | None:
    return catalog.type(tree.names(declared.names), array=bool(declared.arrayBounds))


def _keep_encrypted(table: Node, column: str, declared: Node, catalog: Catalog) -> None:
    """A plain type stands for its encrypted twin here, as it does in a cast."""
    if (
        column not in _encrypted_columns(tree.table_name(table), catalog)
        or _kind(declared, catalog) != "plain"
    ):
        return
    *schema, name = tree.names(declared.names)
    twin = PLAIN_TYPES.get(name) if schema in ([], ["pg_catalog"]) else None
    if twin is None:
        raise Refused(
            f'"{column}" is encrypted, and the type "{name}" has no encrypted form',
            "`opreplay db decrypt` makes a column plain",
        )
    declared.names = tuple(map(ast.String, type_name(twin)))
