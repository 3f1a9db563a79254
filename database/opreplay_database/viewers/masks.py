"""Values as their masking rules show them. database/masker applies the rules, with the tracer's own code."""

from opreplay_enclave.cipher import Decrypted
from opreplay_enclave.keys import Key
from opreplay_rules.ruleset import Rules
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.messages.masker_pb2 import MaskerSetup, MaskReply, MaskRequest
from opreplay_runtime.program import Program
from opreplay_runtime.terminal import say
from opreplay_runtime.types import Type

# Only a solver can find a value that obeys a custom rule.
_SHOWING_NOTHING = ("hide", "custom")


class Masks:
    def __init__(self, key: Key, rules: Rules) -> None:
        self._key, self._rules = key, rules
        self._masker: Program | None = None
        self._numbers: dict[tuple[Type, str], int | None] = {}
        """Of the masker's rules. A label that is hidden has none."""
        self._count = 0

    def shown(self, secret: Decrypted) -> bytes | None:
        """In the value encoding, or None for NULL."""
        column, specification = (secret.type, secret.label), b""
        if column not in self._numbers:
            specification = self._specification(*column)
            self._numbers[column] = self._count if specification else None
            self._count += bool(specification)
        if (number := self._numbers[column]) is None:
            return None
        request = MaskRequest(rule=number, type=secret.type, specification=specification, value=secret.value)
        reply = self._started().exchange(request, MaskReply)
        if not reply.HasField("shown"):
            return None
        # A rule works on bytes, so with an alphabet outside ASCII it may tear a character.
        return reply.shown.decode(errors="replace").encode() if secret.type.is_text else reply.shown

    def close(self) -> None:
        if self._masker:
            self._masker.close()

    def _specification(self, type_: Type, label: str) -> bytes:
        """Empty if the label's values are hidden, as constants and computed values always are."""
        if label.startswith("=") or ":" in label:
            return b""
        try:
            choice = self._rules.choose(label, type_)
        except BadInput as error:
            say(f"warning: viewers see {label} as NULL: {error.cause}")
            return b""
        return b"" if choice.rule in _SHOWING_NOTHING else bytes(choice.policy)

    def _started(self) -> Program:
        if not self._masker:
            self._masker = Program([installed("bin/opreplay-masker")])
            self._masker.send_message(MaskerSetup(key=self._key.secret))
        return self._masker
