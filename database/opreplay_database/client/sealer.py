"""How ciphertext, the encrypted types and the pack's operators are written in SQL."""

from opreplay_enclave.cipher import Cipher
from opreplay_runtime.errors import CheckFailed, OpreplayError
from opreplay_runtime.types import Type

SCHEMA = "opreplay"
TYPE_PREFIX = "enc_"


def type_name(type_: Type) -> tuple[str, str]:
    return SCHEMA, f"{TYPE_PREFIX}{type_}"


class Hidden(Exception):
    """Opening a value raises it if the role may see nothing of it (viewers/). NULL is shown instead."""


class Sealer:
    def __init__(self, cipher: Cipher) -> None:
        self._cipher = cipher

    def encrypt(self, type_: Type, label: str, value: bytes) -> bytes:
        return self._cipher.encrypt(type_, label, value)

    def decrypt(self, type_: Type, ciphertext: bytes) -> bytes:
        decrypted = self._cipher.decrypt(ciphertext)
        if decrypted.type is not type_:
            raise CheckFailed(f"the server sent a value of {decrypted.type} as {type_}")
        return decrypted.value

    def seal(self, type_: Type, label: str, value: bytes) -> str:
        return self.encrypt(type_, label, value).hex()

    def open(self, type_: Type, text: str) -> bytes:
        try:
            ciphertext = bytes.fromhex(text)
        except ValueError:
            raise CheckFailed("the server sent an encrypted value that is not in hex") from None
        return self.decrypt(type_, ciphertext)

    def recognize(self, text: str) -> tuple[Type, bytes] | None:
        """The type and the plaintext, if the text is a ciphertext under this key."""
        try:
            decrypted = self._cipher.decrypt(bytes.fromhex(text))
        except (ValueError, OpreplayError):
            return None
        return decrypted.type, decrypted.value

    def is_sealed(self, type_: Type, text: str) -> bool:
        """Whether a constant is ciphertext already, as in a recorded statement or a view's definition."""
        try:
            self.open(type_, text)
        except OpreplayError:
            return False
        except Hidden:
            pass
        return True
