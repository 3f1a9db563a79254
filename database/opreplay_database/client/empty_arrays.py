"""An empty array holds no secret, so it may meet an array of encrypted values."""

from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.sealer import type_name
from opreplay_database.client.tree import Node
from opreplay_database.sql_types import TWINS
from opreplay_runtime.types import Type


def as_encrypted(node: Node) -> Node | None:
    """What to send for `'{}'` or `ARRAY[]`, bare or cast to a plain array. None for anything else."""
    match node:
        case ast.A_Const(val=ast.String(sval="{}")) | ast.A_ArrayExpr(elements=None):
            return tree.string("{}")
        case ast.TypeCast(typeName=target) if target.arrayBounds and (empty := as_encrypted(node.arg)):
            *schema, name = tree.names(target.names)
            twin = Type.TEXT if name == "varchar" else TWINS.get(name)
            if twin and schema in ([], ["pg_catalog"]):
                return tree.cast(empty, *type_name(twin), array=True)
    return None
