"""The part of a proxy's session that depends on who has logged in, if that is not the owner."""

from collections.abc import Callable

from opreplay_database.client.catalog import Ask
from opreplay_database.cluster import Cluster
from opreplay_database.viewers.grants import grants_version, read_grants
from opreplay_database.viewers.masks import Masks
from opreplay_database.viewers.sight import Sight, ViewersCipher
from opreplay_enclave.keys import Key
from opreplay_rules.ruleset import Rules

# With these, the server's detail quotes the whole row: NOT NULL, CHECK, and a view's CHECK OPTION.
_QUOTING_A_ROW = (b"23502", b"23514", b"44000")
# The server's reports on itself have plans with their estimates, and counts of pages.
_REPORTS = (b"LOG", b"DEBUG")


class Viewer:
    def __init__(
        self, cluster: Cluster, key: Key, rules: Rules, role: str, database: str, unaccepted: str = ""
    ) -> None:
        """`unaccepted` is the digest of the password of this login, unless the owner had accepted it."""
        self._unaccepted = unaccepted
        self._cluster, self._role, self._database = cluster, role, database
        self._masks = Masks(key, rules)
        self.cipher = ViewersCipher(key, self._masks)
        self._version: tuple[int, ...] | None = None
        self._scope = b""

    def follow_grants(self, shake_hands: Callable[[bytes], None]) -> None:
        """Has the enclave told the role's scope, if that is new. If it raises, the connection must end."""
        version = grants_version(self._cluster)
        if version == self._version:
            return
        grants = read_grants(self._cluster)
        if grants.verifiers.get(self._role) == self._unaccepted:
            self._unaccepted = ""
        granted = set() if self._unaccepted else grants.columns.get(self._role, set())
        self.cipher.sight = sight = Sight(each for each in granted if each.database == self._database)
        if sight.scope != self._scope:
            shake_hands(sight.scope)
        self._version, self._scope = version, sight.scope

    def follow_columns(self, ask: Ask) -> None:
        """For when the catalog may have changed."""
        self._masks.follow_columns(ask)

    def close(self) -> None:
        self._masks.close()


def discreet(fields: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """An error or a notice, without the parts that could tell a viewer of a column."""
    if fields.get(b"V") in _REPORTS:
        return {letter: fields[letter] for letter in (b"S", b"V", b"C")} | {
            b"M": b"(shown only to the owner)"
        }
    if fields.get(b"C") in _QUOTING_A_ROW:
        return {letter: text for letter, text in fields.items() if letter != b"D"}
    return fields
