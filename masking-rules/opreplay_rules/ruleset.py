"""Finds the rule for a column's label and type."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from opreplay_rules.doubts import Cause, Doubt, Doubter, Seen, Suspect, Use
from opreplay_rules.index import PatternIndex
from opreplay_rules.kinds import EVERY_TYPE, KINDS
from opreplay_rules.names import is_pattern, is_wider, matches
from opreplay_rules.options import Options, Source
from opreplay_rules.policy import Policy, rule_name, rule_tables
from opreplay_runtime.errors import BadInput
from opreplay_runtime.labels import BadLabel, Label
from opreplay_runtime.types import Type
from opreplay_runtime.wire import Writer

# The names under [types], from the widest to the narrowest.
TYPE_NAMES = {
    "integer": tuple(type_ for type_ in Type if type_.is_integer),
    "float": tuple(type_ for type_ in reversed(Type) if type_.is_float),
} | {str(type_): (type_,) for type_ in Type}

_KEEPING_NOTHING = ("hide", "constant", "range")


@dataclass(frozen=True)
class Choice:
    """A column's rule, and how it came by it."""

    policy: Policy
    entry: str = ""
    """The name under [columns] that matched."""
    table: Options | None = None
    """Where the rule is set: under that name, or under [types]."""
    misfit: str = ""
    """Why a pattern's rule does not fit the column, which is hidden instead."""
    doubts: tuple[Doubt, ...] = ()
    """The entries that may have been meant for the column, which is hidden instead. The surest is first."""

    @property
    def rule(self) -> str:
        return self.policy.levels[0].rule


def types_of(options: Options) -> tuple[Type, ...]:
    """The types that a column's table could be meant for."""
    if "type" in options:
        return TYPE_NAMES[options.choice("type", TYPE_NAMES)]
    return KINDS[rule_name(options)].types


@dataclass(frozen=True)
class Rules:
    name: str = "default"
    defaults: tuple[Options, ...] = ()
    """Each overrides those before it."""
    types: Mapping[str, Options] = field(default_factory=dict)
    columns: Mapping[str, Options] = field(default_factory=dict)
    """Their names in lower case. A file's own come before those that it includes."""
    seen: Seen | None = field(default=None, repr=False, compare=False)
    calls_forbidden_at: str = ""
    """The file and line that forbid the output "calls", if any does."""
    _choices: dict[tuple[str, Type], Choice] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def for_log(self, labels: Iterable[str], read_uses: Callable[[], Iterable[Use]] = tuple) -> Self:
        """These rules for a log with these labels, which tell a misspelt or renamed column from another."""
        return replace(self, seen=Seen(frozenset(label.casefold() for label in labels), read_uses))

    def require_calls_allowed(self, hint: str) -> None:
        if self.calls_forbidden_at:
            cause = 'the rules forbid the output "calls", whose stand-ins can be tied to rows'
            raise BadInput(f"{self.calls_forbidden_at}: {cause}", hint)

    def specification(self, label: str, type_: Type) -> bytes:
        """For the native `make_rule`. Equal rules give equal bytes. Raises BadInput on a misfit."""
        return bytes(self.choose(label, type_).policy)

    def answer(self, request: bytes) -> bytes:
        """Runs a custom rule for `RuleHost::ask_python`."""
        from opreplay_rules.plugins import answer

        return answer(request)

    @cached_property
    def digest(self) -> str:
        """Covers what the rules mean, tables and custom code included, and not how their files are saved."""
        writer = Writer()
        for type_ in EVERY_TYPE:
            writer.blob(self._by_type(type_).policy.meaning())
        for name, options in self.columns.items():
            for type_ in types_of(options):
                policy, misfit = self._attempt(options, type_)
                writer.text(name).byte(type_).byte(bool(misfit)).blob(policy.meaning())
        return hashlib.sha256(bytes(writer)).hexdigest()

    def choose(self, label: str, type_: Type) -> Choice:
        key = (label.casefold(), Type(type_))
        if key not in self._choices:
            self._choices[key] = self._with_columns_domain(self._choose(*key), *key)
        return self._choices[key]

    def entry_for(self, label: str) -> str:
        """The narrowest name that matches. Of two that overlap, one that is not public; then the first."""
        label = label.casefold()
        found = [label] if label in self.columns else self.entries_matching(label)
        narrowest = [a for a in found if not any(is_wider(a, b) for b in found)]
        return min(narrowest, key=lambda name: rule_name(self.columns[name]) == "public", default="")

    def entries_matching(self, label: str) -> list[str]:
        """In their order. The label is in lower case."""
        found = [(place, name) for place, name in self._index.candidates(label) if matches(name, label)]
        return [name for _, name in sorted(found)]

    @cached_property
    def _index(self) -> PatternIndex[tuple[int, str]]:
        return PatternIndex({(place, name): [name] for place, name in enumerate(self.columns)})

    def present_name(self, label: str, type_: Type) -> str:
        """One name, in lower case, for all the labels that are known to be one column."""
        label, choice = label.casefold(), self.choose(label, type_)
        if choice.entry and choice.table and choice.table.keys:
            name = choice.table.keys[-1]
            if name == choice.entry:
                return label
            if not is_pattern(name):
                return name
            table = name.rpartition(".")[0]
            return label if is_pattern(table) else f"{table}.{label.rpartition('.')[2]}"
        renamed = (doubt.entry for doubt in self._doubts(label, type_) if doubt.cause is Cause.RENAMED)
        return next((name for name in renamed if not is_pattern(name)), label)

    def table_of(self, label: str, type_: Type) -> dict[str, Any]:
        """A table that, under this very label, would mean what the label gets now."""
        choice = self.choose(label, type_)
        if choice.table and not choice.misfit:
            table = dict(choice.table.table)
            table.pop("formerly", None)
            return table
        own, inherited = choice.policy, self._by_type(type_).policy
        table = {
            key: value for key, value in vars(own.limits).items() if value != getattr(inherited.limits, key)
        }
        if (own.allows_boundary, own.allowed) != (inherited.allows_boundary, inherited.allowed):
            table["allow"] = own.allow_list
        if own.min_crowd != inherited.min_crowd:
            table["min_crowd"] = own.min_crowd
        return table

    def changed(self, label: str, type_: Type, table: Mapping[str, Any]) -> Self:
        """These rules with this table for one column."""
        old = self.choose(label, type_).table or Options({}, Source(Path(self.name), ""))
        return replace(self, columns={**self.columns, label.casefold(): replace(old, table=table)})

    def _with_columns_domain(self, choice: Choice, label: str, type_: Type) -> Choice:
        """A hidden constant is often a value of the column that it meets, and a reader knows that."""
        if choice.policy.has_domain or any(level.rule != "hide" for level in choice.policy.levels):
            return choice
        try:
            parsed = Label.parse(label)
            if parsed.role in ("", "position") or len(parsed.columns) > 1:
                return choice
            column = self.choose(parsed.columns[0], type_).policy
        except (BadLabel, BadInput):
            # The column's table does not fit the constant's type.
            return choice
        # Declared bounds excuse a number from the check among plausible values, so they are not passed on.
        column = replace(column, low=b"", high=b"")
        if not column.has_domain:
            return choice
        return replace(choice, policy=choice.policy.in_domain_of(column, borrowed=True))

    def _choose(self, label: str, type_: Type) -> Choice:
        written = self._as_written(label, type_)
        doubts = self._doubts(label, type_)
        if not doubts:
            return written
        # An entry's rule is not applied on a guess, since it may reveal more than the column's did.
        meant = [self._attempt(self.columns[doubt.entry], type_)[0] for doubt in doubts]
        is_sure = doubts[0].cause is Cause.SPELLING and meant[0].has_domain
        policy = (meant[0] if is_sure else written.policy).hidden_in_its_domain(written.policy, *meant)
        return written if policy == written.policy else Choice(policy, doubts=doubts)

    @cached_property
    def _doubter(self) -> Doubter:
        protective = {
            name: options for name, options in self.columns.items() if rule_name(options) != "public"
        }
        return Doubter(protective, self.seen)

    def _doubts(self, label: str, type_: Type) -> tuple[Doubt, ...]:
        if label in self.columns or label.startswith("=") or "+" in label:
            return ()
        written = self._as_written(label, type_)
        rules = {level.rule for level in written.policy.levels}
        suspect = Suspect(label, written.entry, not rules.issubset(_KEEPING_NOTHING), "public" in rules)
        found = (
            doubt
            for doubt in self._doubter.doubts(suspect)
            # A rename does not change a column's type.
            if doubt.cause is not Cause.ABSENT or type_ in types_of(self.columns[doubt.entry])
        )
        return tuple(sorted(found, key=lambda doubt: list(Cause).index(doubt.cause)))

    def _as_written(self, label: str, type_: Type) -> Choice:
        if name := self.entry_for(label):
            options = self.columns[name]
            if is_pattern(name):
                policy, misfit = self._attempt(options, type_)
                return Choice(policy, name, options, misfit)
            try:
                return Choice(self._apply(options, type_, strict=True), name, options)
            except BadInput as error:
                raise BadInput(f"{error.cause} (column {label})", error.hint) from None
        try:
            parsed = Label.parse(label)
        except BadLabel:
            parsed = Label((label,))
        several = len(parsed.columns) > 1
        if parsed.role and several and (public := self._public_for_all(parsed, type_)):
            return public
        if parsed.computed or several or (parsed.role and self._is_named(parsed.columns[0], type_)):
            first, *others = (self._settings_of(column, type_) for column in parsed.columns)
            return Choice(first.hidden(*others))
        return self._by_type(type_)

    def _public_for_all(self, constant: Label, type_: Type) -> Choice | None:
        """A constant that meets several columns is public only if it would be so beside each of them."""
        choices = [self.choose(f"{column}:{constant.role}", type_) for column in constant.columns]
        if all(choice.entry and choice.rule == "public" for choice in choices):
            return choices[0]
        # Older logs label it like the value computed from those columns, and so may a rule file.
        computed = self.choose(str(Label(constant.columns, computed=True)), type_)
        return computed if computed.rule == "public" else None

    def _is_named(self, column: str, type_: Type) -> bool:
        return bool(self.entry_for(column) or self._doubts(column, type_))

    def _by_type(self, type_: Type) -> Choice:
        choice = Choice(Policy(type_))
        for options in self.defaults:
            choice = Choice(choice.policy.with_settings(options))
        for name, types in TYPE_NAMES.items():
            if name in self.types and type_ in types:
                choice = Choice(choice.policy.with_table(self.types[name]), table=self.types[name])
        return choice

    def _settings_of(self, column: str, type_: Type) -> Policy:
        policy, name = self._by_type(type_).policy, self.entry_for(column)
        meant = [policy.with_settings(self.columns[doubt.entry]) for doubt in self._doubts(column, type_)]
        return (policy.with_settings(self.columns[name]) if name else policy).hidden(*meant)

    def _apply(self, options: Options, type_: Type, *, strict: bool = False) -> Policy:
        if "type" in options and type_ not in types_of(options):
            options.fail("type", f"the column is {type_}, not {options.text('type')}")
        return self._by_type(type_).policy.with_table(options, strict=strict)

    def _attempt(self, options: Options, type_: Type) -> tuple[Policy, str]:
        try:
            return self._apply(options, type_), ""
        except BadInput as error:
            hidden = self._by_type(type_).policy.with_settings(options)
            # To drop a list would loosen the release check, so no value counts as listed.
            return replace(hidden, listed=b"") if "values" in options else hidden, error.cause

    def check(self) -> None:
        """Raises BadInput for a table that fits no type at all."""
        for type_ in EVERY_TYPE:
            self._by_type(type_)
        for options in self.columns.values():
            rule_tables(options)
            errors = []
            for type_ in types_of(options):
                try:
                    self._apply(options, type_, strict="type" in options)
                    break
                except BadInput as error:
                    errors.append(error)
            else:
                raise min(errors, key=_remoteness)


def _remoteness(error: BadInput) -> int:
    """Of the errors that a table gives under each type, the one with the lowest is the likeliest cause."""
    _, misfit, rest = error.cause.partition("does not fit")
    if not misfit:
        return 0  # It does not depend on the type.
    _, about_value, flaw = rest.partition(": it ")
    if not about_value:
        return 3  # The type takes no such key.
    # A value with any other flaw was at least recognized, as a date with no clear order is.
    return 2 if flaw.startswith("is not a") else 1
