"""How a rule file and a log's columns meet."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from opreplay_rules.doubts import Cause, Doubt
from opreplay_rules.names import Name, matches, readings
from opreplay_rules.policy import rule_name
from opreplay_rules.ruleset import Rules
from opreplay_rules.spelling import toml_value
from opreplay_runtime.labels import CONSTANT, Label
from opreplay_runtime.types import Type

_NEXT_STEPS = {
    Cause.SPELLING: "write its name as {label}",
    Cause.RENAMED: "add formerly = [{label}] there, or name the column under [columns]",
    Cause.SLIP: "correct that name, or name the column under [columns]",
    Cause.ABSENT: "list its former names there (formerly = [] if none), or name the column under [columns]",
}
_MOST_NAMED = 5
# A hint takes a pass over all labels, so only the first unused names get one.
_MOST_HINTS = 50


@dataclass(frozen=True)
class Covered:
    label: str
    type: str
    rules: list[str]
    """The rule and its fallbacks."""
    set_at: str
    """file:line, or nothing if no rule is set for it."""


@dataclass(frozen=True)
class Coverage:
    columns: list[Covered]
    without_rule: list[str]
    """Stored columns. Constants and computed values follow their columns."""
    unused: list[str]
    """Names in the file itself that match no column. An included file may cover more than one log has."""
    warnings: list[str]
    public_by_pattern: list[str]
    """Stored columns that no entry names, and that a pattern or a type's rule makes or may make public."""
    in_doubt: list[str]
    """Hidden, because an entry that misses them may have been meant for them."""


def coverage(rules: Rules, labels: Iterable[tuple[Type, str]]) -> Coverage:
    """Raises BadInput if a rule does not fit the column that it names."""
    labels = sorted(labels, key=lambda pair: pair[::-1])
    columns, without_rule, warnings = [], [], doubt_warnings(rules, labels)
    opened, in_doubt = public_by_pattern(rules, labels), list(labels_in_doubt(rules, labels))
    warnings += _role_warnings(rules, opened)
    for type_, label in labels:
        choice, parsed = rules.choose(label, type_), Label.parse(label)
        names = list(dict.fromkeys(level.rule for level in choice.policy.levels))
        columns.append(Covered(label, str(type_), names, choice.table.place() if choice.table else ""))
        if choice.misfit:
            warnings.append(f"{choice.misfit}, so {label} is hidden")
        if parsed.role or parsed.computed:
            continue
        if not (choice.table or choice.doubts):
            without_rule.append(label)
    without_rule = list(dict.fromkeys(without_rule))
    if without_rule:
        warnings.append(f"no rule, and so hidden: {', '.join(without_rule)}")

    present = _present(labels)
    own = rules.defaults[-1].source if rules.defaults else None
    unused = [name for name in _unmatched(rules, present) if rules.columns[name].source is own]
    for number, name in enumerate(unused):
        hint = _closest(name, sorted(present)) if number < _MOST_HINTS else ""
        warnings.append(f'{rules.columns[name].place()}: "{name}" matches no column{hint}')
    return Coverage(columns, without_rule, unused, warnings, opened, in_doubt)


def _closest(name: str, labels: list[str]) -> str:
    close = [label for label in labels if label.endswith(f".{name}")]
    close += get_close_matches(name, labels, n=1, cutoff=0.85)
    return f'; did you mean "{close[0]}"?' if close else ""


def _present(labels: Iterable[tuple[Type, str]]) -> set[str]:
    """The labels in lower case, and the columns that constants and computed values name."""
    present = {label.casefold() for _, label in labels}
    for parsed in map(Label.parse, list(present)):
        present |= {str(Label((source,), role)) for source in parsed.columns for role in ("", parsed.role)}
    return present


def _unmatched(rules: Rules, present: Collection[str]) -> list[str]:
    # An entry is in use under its present name or a former one, and its keys end with the present one.
    used = {rules.columns[name].keys for label in present for name in rules.entries_matching(label)}
    return [
        name
        for name, options in rules.columns.items()
        if options.keys not in used and name == options.keys[-1]
    ]


def public_by_pattern(rules: Rules, labels: Iterable[tuple[Type, str]]) -> list[str]:
    """Stored columns that no entry names, and that a pattern or a type's rule makes or may make public."""
    found = set()
    for type_, label in labels:
        if label.casefold() in rules.columns or ":" in label or label.startswith("="):
            continue
        if any(level.rule == "public" for level in rules.choose(label, type_).policy.levels):
            found.add(label)
    return sorted(found)


def open_column_warnings(rules: Rules, labels: Collection[tuple[Type, str]]) -> list[str]:
    """Where a pattern makes columns public, names the entries that protect none of the log's columns."""
    opened = public_by_pattern(rules, labels)
    if not opened:
        return []
    present = _present(labels)
    closed_tables = {Name.of_label(label).table for label in present if not label.startswith("=")}
    closed_tables -= {Name.of_label(label.casefold()).table for label in opened}
    told = {doubt.entry for doubt in labels_in_doubt(rules, labels).values()}
    idle = [
        name
        for name in _unmatched(rules, present)
        if _protects(rules, name)
        and name not in told
        and "formerly" not in rules.columns[name]
        and any(not each.role and each.table not in closed_tables for each in readings(name))
    ]
    warnings = _role_warnings(rules, opened)
    if idle:
        warnings.append(
            f"{rules.columns[idle[0]].place()}: no column of the log matches"
            f" {_some(list(map(toml_value, idle)))}, while a pattern or a type makes {_some(opened)} public;"
            " correct the name, or add formerly = [] there if it is right"
        )
    return warnings


def _protects(rules: Rules, name: str) -> bool:
    options = rules.columns[name]
    return not options.source.is_shipped and rule_name(options) != "public"


def _role_warnings(rules: Rules, opened: Collection[str]) -> list[str]:
    """Of entries such as "u.ssn:*", which look as if they covered the column too."""
    warnings = []
    for name, options in rules.columns.items():
        path, _, role = name.partition(":")
        if not role or path.rpartition(".")[2] == "*" or not _protects(rules, name):
            continue
        if found := [label for label in opened if matches(path, label.casefold())]:
            warnings.append(
                f"{options.place()}: {toml_value(name)} covers only constants, and leaves {_some(found)}"
                f" public; add an entry for {toml_value(path)}"
            )
    return warnings


def _some(names: list[str]) -> str:
    left = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {left:,} more" if left > 0 else "")


def labels_in_doubt(rules: Rules, labels: Iterable[tuple[Type, str]]) -> dict[str, Doubt]:
    """With the surest doubt of each."""
    return {
        label: doubts[0]
        for type_, label in labels
        # A rule that does not fit the column that it names is an error only where the column is used.
        if label.casefold() not in rules.columns and (doubts := rules.choose(label, type_).doubts)
    }


def doubts_that_need_a_log(rules: Rules, labels: Collection[tuple[Type, str]]) -> dict[str, Doubt]:
    """The labels that their names alone leave open, but that a log with no other labels would hide."""
    anyway = labels_in_doubt(rules, labels)
    in_a_log = labels_in_doubt(rules.for_log(label for _, label in labels), labels)
    return {label: doubt for label, doubt in in_a_log.items() if label not in anyway}


def doubt_warnings(rules: Rules, labels: Iterable[tuple[Type, str]]) -> list[str]:
    """Says which columns are hidden because an entry may have been meant for them, and what to do."""
    hidden = defaultdict(set)
    for label, doubt in labels_in_doubt(rules, labels).items():
        hidden[doubt].add(label)
    warnings = []
    for (entry, cause), found in hidden.items():
        subject = f"{', '.join(sorted(found))} {'is' if len(found) == 1 else 'are each'} hidden"
        step = _NEXT_STEPS[cause].format(label=", ".join(map(toml_value, sorted(found))))
        warnings.append(
            f"{rules.columns[entry].place()}: {subject}: {toml_value(entry)} {cause.value}; {step}"
        )
    return sorted(warnings)


def rename_warnings(rules: Rules, stored: Mapping[tuple[Type, str], Collection[str]]) -> list[str]:
    """`stored` has, for each column of a cluster, the labels of the values in it."""
    warnings = []
    for (type_, column), labels in sorted(stored.items()):
        policy = rules.choose(column, type_).policy
        for label in sorted(labels):
            theirs = rules.choose(label, type_).policy
            # A value that is hidden at least as well as its column asks needs no warning.
            if theirs != policy and theirs != theirs.hidden_in_its_domain(policy):
                step = _step_to_one_rule(label)
                warnings.append(f"{column} holds values labelled {label}, which get another rule; {step}")
    return warnings


def _step_to_one_rule(label: str) -> str:
    """Only a column's name can be a former one."""
    parsed = Label.parse(label)
    if parsed.role or parsed.computed or label == CONSTANT:
        return f"give {toml_value(label)} an entry with the same rule, or write those values again"
    return f"give both one entry, with formerly = [{toml_value(label)}]"
