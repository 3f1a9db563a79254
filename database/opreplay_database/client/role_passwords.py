"""The password in CREATE ROLE or ALTER ROLE is hashed here, so that the server and its log never see it."""

import re
from collections.abc import Callable
from typing import Any

from pglast import ast

from opreplay_database.scram import Verifier

_MD5 = re.compile("md5[0-9a-f]{32}")


def hash_password(node: Any) -> None:
    """As on the server, a hash stays as it is, and an empty password means none."""
    given = _password(node)
    if given and given.sval and not Verifier.read(given.sval) and not _MD5.fullmatch(given.sval):
        given.sval = str(Verifier.of(given.sval.encode()))


class NewPasswords:
    """Those that the owner has set in SQL. They are accepted when they have been committed."""

    def __init__(
        self,
        present: Callable[[str], Verifier | None],
        accept: Callable[[str, Verifier], None],
        own_role: str,
    ) -> None:
        self._present, self._accept, self._own_role = present, accept, own_role
        self._pending: list[tuple[str, Verifier]] = []

    def note(self, node: Any) -> None:
        """For a rewritten statement that is run."""
        if (given := _password(node)) and (verifier := Verifier.read(given.sval)):
            role = node.role if isinstance(node, ast.CreateRoleStmt) else node.role.rolename
            self._pending.append((role or self._own_role, verifier))

    def settle(self) -> None:
        """For when no transaction is open. What has failed or was rolled back is forgotten."""
        while self._pending:
            role, verifier = self._pending.pop()
            if self._present(role) == verifier:
                self._accept(role, verifier)


def _password(node: Any) -> Any:
    if not isinstance(node, ast.CreateRoleStmt | ast.AlterRoleStmt):
        return None
    return next((option.arg for option in node.options or () if option.defname == "password"), None)
