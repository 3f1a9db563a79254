"""What one table of a rule file means for one type, and the specification that rules/column.cpp reads."""

import contextlib
import re
import struct
from dataclasses import dataclass, field, replace
from typing import Self

from opreplay_rules.kinds import EVERY_TYPE, KINDS, ORDERED, ordered_bounds
from opreplay_rules.lists import read_values
from opreplay_rules.options import Options, encode_value
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue, decode
from opreplay_runtime.wire import Writer

SPECIFICATION_VERSION = 1
MOST_FALLBACKS = 7
DEFAULT_CROWD = 5
LIMIT_KEYS = ("min_candidates", "min_span", "max_pinned", "max_bits", "max_relation")
# From the loosest to the strictest.
RELATIONS = ("exact", "equality", "none")
DEFAULT_KEYS = (*LIMIT_KEYS, "allow", "min_crowd")
COLUMN_KEYS = ("rule", "fallback", "type", "formerly", "min", "max", "alphabet", "values", *DEFAULT_KEYS)

# What other masking tools call these rules.
_OTHER_NAMES = {
    "hide": ("default", "random", "redact", "mask", "null", "destruction", "hidden"),
    "public": ("none", "keep", "plain", "skip"),
    "pseudonym": ("hash", "digest", "pseudo", "token", "tokenize"),
    "bucket": ("generalize", "generalization", "round"),
    "truncate": ("datetime", "date_trunc"),
    "substitute": ("dict", "dictionary", "lookup", "map"),
    "constant": ("replace", "value", "static"),
    "card": ("creditcard", "credit_card"),
}


@dataclass(frozen=True)
class Limits:
    min_candidates: int = 10
    min_span: float = 0.01
    max_pinned: float = 0.5
    max_bits: float | None = None
    max_relation: str = "exact"

    def updated(self, options: Options) -> Self:
        return type(self)(
            options.count("min_candidates", self.min_candidates, least=1),
            options.number("min_span", self.min_span, most=1),
            options.number("max_pinned", self.max_pinned, most=1),
            options.number("max_bits") if "max_bits" in options else self.max_bits,
            options.choice("max_relation", RELATIONS, self.max_relation),
        )

    def strictest(self, other: Self) -> Self:
        return type(self)(
            max(self.min_candidates, other.min_candidates),
            max(self.min_span, other.min_span),
            min(self.max_pinned, other.max_pinned),
            min((bits for bits in (self.max_bits, other.max_bits) if bits is not None), default=None),
            max(self.max_relation, other.max_relation, key=RELATIONS.index),
        )

    def __bytes__(self) -> bytes:
        writer = Writer().number(self.min_candidates).raw(struct.pack("<dd", self.min_span, self.max_pinned))
        writer.byte(RELATIONS.index(self.max_relation) << 1 | (self.max_bits is not None))
        return bytes(writer.raw(b"" if self.max_bits is None else struct.pack("<d", self.max_bits)))


@dataclass(frozen=True)
class Level:
    rule: str
    limits: Limits
    options: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Policy:
    type: Type
    levels: tuple[Level, ...] = (Level("hide", Limits()),)
    low: bytes = b""
    high: bytes = b""
    alphabet: bytes = b""
    allows_boundary: bool = False
    allowed: frozenset[bytes] = field(default=frozenset(), repr=False)
    min_crowd: int = DEFAULT_CROWD
    """Only an output of paths asks for it, so it is no part of the specification."""
    listed: bytes | None = field(default=None, repr=False)
    """The declared list of values, if there is one: each is encoded, and stands after its length."""
    borrows_domain: bool = False
    """The domain is that of a constant's column, and holds only for values inside it."""

    @property
    def limits(self) -> Limits:
        return self.levels[0].limits

    @property
    def has_domain(self) -> bool:
        return bool(self.low or self.high or self.alphabet) or self.listed is not None

    @property
    def allow_list(self) -> list[object]:
        """As a rule file would have it."""
        return ["boundary"] * self.allows_boundary + [
            decode(self.type, each) for each in sorted(self.allowed)
        ]

    def with_settings(self, options: Options, *, strict: bool = False) -> Self:
        """Hides, under the table's limits and `allow`. Unless strict, skips values of other types."""
        policy = replace(self, levels=(Level("hide", self.limits.updated(options)),))
        policy = replace(policy, min_crowd=options.count("min_crowd", self.min_crowd, least=1))
        if "allow" not in options:
            return policy
        allowed, boundary = set(), False
        for number, value in enumerate(options.items("allow"), 1):
            try:
                if isinstance(value, str) and value.lower() == "boundary":
                    boundary = True
                else:
                    allowed.add(encode_value(self.type, value))
            except BadValue as error:
                if strict or not _fits_some_type(value):
                    hint = 'list values, or "boundary"'
                    options.fail(
                        "allow", f"item {number} of allow does not fit {self.type}: it {error}", hint
                    )
        return replace(policy, allows_boundary=boundary, allowed=frozenset(allowed))

    def with_table(self, options: Options, *, strict: bool = False) -> Self:
        """Applies all of a column's table. Raises BadInput if it does not fit the type."""
        policy = self.with_settings(options, strict=strict)._with_domain(options)
        levels = []
        for table in rule_tables(options):
            name = rule_name(table)
            if self.type not in KINDS[name].types:
                fitting = ", ".join(other for other, kind in KINDS.items() if self.type in kind.types)
                table.fail("rule", f'the rule "{name}" does not fit {self.type}', f"these do: {fitting}")
            limits = policy.limits.updated(table)
            levels += [Level(name, limits, each) for each in KINDS[name].levels(table, self.type)]
        return replace(policy, levels=tuple(levels))

    def _with_domain(self, options: Options) -> Self:
        policy = self
        if "alphabet" in options:
            if not self.type.is_bytes:
                options.fail("alphabet", f"an alphabet does not fit {self.type}", "use min and max")
            policy = replace(policy, alphabet=_alphabet(options))
        if "values" in options:
            policy = replace(policy, listed=read_values(options, self.type))
        if bound := next((key for key in ("min", "max") if key in options), None):
            if self.type not in ORDERED:
                options.fail(bound, f"{bound} does not fit {self.type}", "a text's domain is its alphabet")
            low, high = ordered_bounds(options, self.type, "min", "max")
            policy = replace(policy, low=low, high=high)
        return policy

    def hidden(self, *others: Self) -> Self:
        """Keeps nothing and declares no domain, under the strictest limits of them all."""
        limits = self.limits
        for other in others:
            limits = limits.strictest(other.limits)
        return type(self)(
            self.type,
            (Level("hide", limits),),
            allows_boundary=all(each.allows_boundary for each in (self, *others)),
            allowed=self.allowed.intersection(*(other.allowed for other in others)),
            min_crowd=max(each.min_crowd for each in (self, *others)),
        )

    def hidden_in_its_domain(self, *others: Self) -> Self:
        return self.hidden(*others).in_domain_of(self, borrowed=self.borrows_domain)

    def in_domain_of(self, other: Self, *, borrowed: bool) -> Self:
        policy = replace(self, low=other.low, high=other.high, alphabet=other.alphabet, listed=other.listed)
        return replace(policy, borrows_domain=borrowed)

    def meaning(self) -> bytes:
        """For digests. The default crowd adds nothing, so that digests from before it existed still hold."""
        return bytes(self) + (b"" if self.min_crowd == DEFAULT_CROWD else b"crowd %d" % self.min_crowd)

    def __bytes__(self) -> bytes:
        writer, allowed = Writer().number(SPECIFICATION_VERSION), Writer()
        for part in (self.alphabet,) if self.type.is_bytes else (self.low, self.high):
            writer.blob(part)
        for value in sorted(self.allowed):
            allowed.blob(value)
        writer.byte(self.borrows_domain << 1 | self.allows_boundary)
        writer.blob(bytes(allowed)).number(len(self.levels))
        for level in self.levels:
            writer.text(level.rule).raw(bytes(level.limits)).blob(level.options)
        if self.listed is not None:
            writer.blob(self.listed)
        return bytes(writer)


def rule_name(options: Options) -> str:
    word = options.text("rule", "hide").strip().lower()
    for name, others in _OTHER_NAMES.items():
        if word in others:
            options.fail("rule", f'unknown rule "{word}"', f'did you mean "{name}"?')
    return options.choice("rule", KINDS, "hide")


def rule_tables(options: Options) -> list[Options]:
    """The table itself and each of its fallbacks, their keys checked."""
    fallbacks = [{"rule": item} if isinstance(item, str) else item for item in options.items("fallback")]
    if len(fallbacks) > MOST_FALLBACKS:
        options.fail("fallback", f"there are more than {MOST_FALLBACKS} fallbacks")
    tables = [options, *(options.nested(item, "fallback") for item in fallbacks)]
    for table in tables:
        name = rule_name(table)
        owners = {key: [other for other in KINDS if key in KINDS[other].keys] for key in table.table}
        hints = {
            key: f"it belongs to {' and '.join(rules)}, not to {name}"
            for key, rules in owners.items()
            if rules
        }
        hints |= dict.fromkeys(COLUMN_KEYS, "set it for the column, not in a fallback")
        table.only((*KINDS[name].keys, *(COLUMN_KEYS if table is options else ("rule", *LIMIT_KEYS))), hints)
        if name == "public" and table is not tables[-1]:
            options.fail("fallback", 'nothing after "public" would ever be tried')
    return tables


def _fits_some_type(value: object) -> bool:
    for type_ in EVERY_TYPE:
        with contextlib.suppress(BadValue):
            encode_value(type_, value)
            return True
    return False


def _alphabet(options: Options) -> bytes:
    """The bytes of characters and ranges such as "A-Z0-9 -"."""
    members: set[int] = set()
    for first, last in re.findall(r"(.)(?:-(.))?", options.text("alphabet"), re.DOTALL):
        if last and last < first:
            options.fail(
                "alphabet", "a range in the alphabet runs backwards", 'put a plain "-" first or last'
            )
        members.update("".join(map(chr, range(ord(first), ord(last or first) + 1))).encode(errors="ignore"))
    if not members:
        options.fail("alphabet", "the alphabet is empty", 'for example, alphabet = "A-Za-z0-9 "')
    return bytes(sorted(members))
