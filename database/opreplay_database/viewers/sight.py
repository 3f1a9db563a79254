"""What one role may see, as its connection's cipher. enclave/server/scope.hpp is the enclave's twin."""

from collections.abc import Iterable

from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Hidden
from opreplay_database.viewers.grants import Column
from opreplay_database.viewers.masks import Masks
from opreplay_enclave.cipher import Cipher, Decrypted
from opreplay_enclave.keys import Key
from opreplay_runtime.labels import CONSTANT, column_label
from opreplay_runtime.types import Type

_VEIL = 0x80
"""extension/sight.c sets this bit, in the byte of the type, on a value from a column that is not granted.

It also appends a NUL and that column's label.
"""
_MAYBE_STORED = f"{CONSTANT}:value"
"""Such a constant of a statement that writes may be stored in any column."""


class Sight:
    def __init__(self, granted: Iterable[Column] = ()) -> None:
        self._columns = sorted(granted)
        self._labels = {CONSTANT, *(column.label for column in self._columns)}
        self._covered: dict[str, bool] = {}

    @property
    def scope(self) -> bytes:
        """For the handshake. A schema is spelled as a table is in a label."""
        lines = (f"{column_label(each.schema, '')}{each.label}\n" for each in self._columns)
        return f"\n{''.join(lines)}".encode()

    def covers(self, label: str) -> bool:
        if label not in self._covered:
            # As the enclave reads it, which takes a label of any form from the server.
            named = label[1:] if label.startswith("=") else label.partition(":")[0]
            self._covered[label] = label != _MAYBE_STORED and self._labels.issuperset(named.split("+"))
        return self._covered[label]


class ViewersCipher(Cipher):
    """Gives a value that is out of sight only as its mask, and raises Hidden if it has none."""

    def __init__(self, key: Key, masks: Masks) -> None:
        super().__init__(key)
        self.sight = Sight()
        self._masks = masks

    def encrypt(self, type_: Type, label: str, value: bytes) -> bytes:
        if not self.sight.covers(label):
            raise Refused(
                f"this role may not compare with, compute on or write values labelled {label}",
                "without `opreplay db grant`, a role can only select a column as it is, and sees it masked",
                "42501",
            )
        return super().encrypt(type_, label, value)

    def decrypt(self, ciphertext: bytes) -> Decrypted:
        if len(ciphertext) > 1 and ciphertext[1] >= _VEIL:
            return self._masked(ciphertext)
        decrypted = super().decrypt(ciphertext)
        # A mask needs the rule of the column too. For a constant in a definition, say, none is known.
        if not self.sight.covers(decrypted.label):
            raise Hidden
        return decrypted

    def _masked(self, veiled: bytes) -> Decrypted:
        rest, _, column = veiled[2:].rpartition(b"\0")
        decrypted = super().decrypt(bytes((veiled[0], veiled[1] - _VEIL)) + rest)
        # The role can make values with this label, so their masks would be a dictionary of pseudonyms.
        if self.sight.covers(decrypted.label):
            raise Hidden
        shown = self._masks.shown(decrypted, column.decode(errors="replace"))
        if shown is None:
            raise Hidden
        return decrypted._replace(value=shown)
