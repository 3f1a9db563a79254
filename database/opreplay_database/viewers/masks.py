"""Values as their masking rules show them. database/masker applies the rules, with the tracer's own code."""

from opreplay_database.client.catalog import Ask, Question
from opreplay_database.client.days import exists
from opreplay_enclave.cipher import Decrypted
from opreplay_enclave.keys import Key
from opreplay_rules.coverage import doubt_warnings
from opreplay_rules.policy import Policy
from opreplay_rules.ruleset import Rules
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.labels import column_label
from opreplay_runtime.messages.masker_pb2 import MaskerSetup, MaskReply, MaskRequest
from opreplay_runtime.program import Program
from opreplay_runtime.terminal import say
from opreplay_runtime.types import Type

# Only a solver can find a value that obeys a custom rule.
_SHOWING_NOTHING = ("hide", "custom")
# Those that `rules check --cluster` lists (stored_labels.py). Its scan may find more labels, and each of
# those can only end a doubt. The viewer chooses the search path, so every name has its schema.
_COLUMNS = Question("""
select c.relname::pg_catalog.text, a.attname::pg_catalog.text
from pg_catalog.pg_class c
    join pg_catalog.pg_attribute a on a.attrelid operator(pg_catalog.=) c.oid
    join pg_catalog.pg_type t on t.oid operator(pg_catalog.=) a.atttypid
where c.relkind operator(pg_catalog.=) any ('{r,p,m}') and c.relispopulated and not c.relispartition
    and c.relpersistence operator(pg_catalog.<>) 't' and t.typcategory operator(pg_catalog.<>) all ('{A,C,R}')
    and opreplay."holds ciphertext"(a.atttypid)
""")


class Masks:
    def __init__(self, key: Key, rules: Rules) -> None:
        self._key, self._rules = key, rules.for_log(())
        self._masker: Program | None = None
        self._numbers: dict[tuple[Type, bytes], int] = {}
        """Of the masker's rules, by their specifications."""
        self._specifications: dict[tuple[Type, str, str], bytes] = {}
        """By a value's type, its label and its column. Empty if it is hidden."""
        self._said: set[str] = set()

    def follow_columns(self, ask: Ask) -> None:
        """An entry that matches none of the database's columns may be meant for another, and hides that."""
        if self._rules.columns:
            self._rules = self._rules.for_log(column_label(*names) for names in ask(_COLUMNS))
            self._specifications.clear()

    def shown(self, secret: Decrypted, column: str) -> bytes | None:
        """In the value encoding, or None for NULL. `column` is the label of the one that it is read from."""
        place = (secret.type, secret.label, column)
        if place not in self._specifications:
            self._specifications[place] = self._specification(*place)
        if not (specification := self._specifications[place]):
            return None
        is_new = (secret.type, specification) not in self._numbers
        request = MaskRequest(
            rule=self._numbers.setdefault((secret.type, specification), len(self._numbers)),
            type=secret.type,
            specification=specification if is_new else b"",
            value=secret.value,
        )
        reply = self._started().exchange(request, MaskReply)
        if not reply.HasField("shown"):
            return None
        # Rules work on all numbers of the type's width, so a mask may lie between the last day and infinity.
        if secret.type.is_moment and not exists(
            secret.type, int.from_bytes(reply.shown, "little", signed=True)
        ):
            return None
        # A rule works on bytes, so with an alphabet outside ASCII it may tear a character.
        return reply.shown.decode(errors="replace").encode() if secret.type.is_text else reply.shown

    def close(self) -> None:
        if self._masker:
            self._masker.close()

    def _specification(self, type_: Type, label: str, column: str) -> bytes:
        """Of the rule that shows no more than either's. Two masks that differ cannot be compared."""
        own, columns = self._policy(type_, label), self._policy(type_, column)
        if own is None or columns is None:
            return b""
        if _is_public(own):
            return bytes(columns)
        return bytes(own) if _is_public(columns) or own == columns else b""

    def _policy(self, type_: Type, label: str) -> Policy | None:
        """None if the label's values are hidden, as constants and computed values always are."""
        if label.startswith("=") or ":" in label:
            return None
        try:
            choice = self._rules.choose(label, type_)
        except BadInput as error:
            self._warn(f"viewers see {label} as NULL: {error.cause}")
            return None
        for warning in doubt_warnings(self._rules, [(type_, label)]):
            self._warn(warning)
        return None if choice.rule in _SHOWING_NOTHING else choice.policy

    def _warn(self, warning: str) -> None:
        if warning not in self._said:
            self._said.add(warning)
            say(f"warning: {warning}")

    def _started(self) -> Program:
        if not self._masker:
            self._masker = Program([installed("bin/opreplay-masker")])
            self._masker.send_message(MaskerSetup(key=self._key.secret))
        return self._masker


def _is_public(policy: Policy) -> bool:
    return policy.levels[0].rule == "public"
