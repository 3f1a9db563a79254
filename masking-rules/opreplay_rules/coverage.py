"""How a rule file and a log's columns meet."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from opreplay_rules.doubts import Cause, Doubt
from opreplay_rules.names import matches
from opreplay_rules.ruleset import Rules
from opreplay_rules.spelling import toml_value
from opreplay_runtime.labels import Label
from opreplay_runtime.types import Type

_NEXT_STEPS = {
    Cause.SPELLING: "write its name as {label}",
    Cause.RENAMED: "add formerly = [{label}] there, or name the column under [columns]",
    Cause.SLIP: "correct that name, or name the column under [columns]",
    Cause.ABSENT: "list its former names there (formerly = [] if none), or name the column under [columns]",
}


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
    public_by_pattern, in_doubt = [], list(labels_in_doubt(rules, labels))
    for type_, label in labels:
        choice, parsed = rules.choose(label, type_), Label.parse(label)
        names = list(dict.fromkeys(level.rule for level in choice.policy.levels))
        columns.append(Covered(label, str(type_), names, choice.table.place() if choice.table else ""))
        if choice.misfit:
            warnings.append(f"{choice.misfit}, so {label} is hidden")
        if parsed.role or parsed.computed:
            continue
        if not (choice.table or choice.doubts or label in without_rule):
            without_rule.append(label)
        if "public" in names and label.casefold() not in rules.columns and label not in public_by_pattern:
            public_by_pattern.append(label)
    if without_rule:
        warnings.append(f"no rule, and so hidden: {', '.join(without_rule)}")

    present = {column.label.casefold() for column in columns}
    for parsed in map(Label.parse, list(present)):
        present |= {str(Label((source,), role)) for source in parsed.columns for role in ("", parsed.role)}
    own = rules.defaults[-1].source if rules.defaults else None
    # An entry is in use under its present name or a former one, and its keys end with the present one.
    used = {
        options.keys
        for name, options in rules.columns.items()
        if any(matches(name, each) for each in present)
    }
    unused = [
        name
        for name, options in rules.columns.items()
        if options.source is own and options.keys not in used and name == options.keys[-1]
    ]
    for name in unused:
        close = [label for label in sorted(present) if label.endswith(f".{name}")]
        close += get_close_matches(name, sorted(present), n=1, cutoff=0.85)
        hint = f'; did you mean "{close[0]}"?' if close else ""
        warnings.append(f'{rules.columns[name].place()}: "{name}" matches no column{hint}')
    return Coverage(columns, without_rule, unused, warnings, public_by_pattern, in_doubt)


def labels_in_doubt(rules: Rules, labels: Iterable[tuple[Type, str]]) -> dict[str, Doubt]:
    """With the surest doubt of each."""
    return {
        label: doubts[0]
        for type_, label in labels
        # A rule that does not fit the column that it names is an error only where the column is used.
        if label.casefold() not in rules.columns and (doubts := rules.choose(label, type_).doubts)
    }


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
                warnings.append(
                    f"{column} holds values labelled {label}, which get another rule; "
                    f"give both one entry, with formerly = [{toml_value(label)}]"
                )
    return warnings
