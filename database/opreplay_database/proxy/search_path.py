"""An application that names its own schemas would lose the encrypted types' operators, so ours is added.

An empty path stays empty: see reflection.py.
"""

import re
from collections.abc import Mapping

from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.sealer import SCHEMA
from opreplay_database.client.tree import Node

_NAME = "search_path"
# The value ends at a space that no backslash escapes.
_IN_OPTIONS = re.compile(rb"search[_-]path=(?:\\.|[^\s\\])+", re.I)


def keep_in_statement(statement: Node) -> None:
    """For SET, and for what ALTER ROLE and ALTER DATABASE set."""
    setting = getattr(statement, "setstmt", statement)
    if isinstance(setting, ast.VariableSetStmt) and (setting.name or "").lower() == _NAME:
        schemas = [getattr(getattr(each, "val", None), "sval", None) for each in setting.args or ()]
        if any(schemas) and SCHEMA not in schemas:
            setting.args = (*setting.args, tree.string(SCHEMA))


def kept_in_login(settings: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    """A schema that is on the path twice counts once."""
    kept, ours = dict(settings), f",{SCHEMA}".encode()
    for name, value in settings.items():
        if name.lower() == _NAME.encode() and value.strip(b' "'):
            kept[name] = value + ours
        elif name == b"options":
            kept[name] = _IN_OPTIONS.sub(lambda found: found[0] + ours, value)
    return kept
