"""How a rule file and a log's columns meet."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from opreplay_rules.ruleset import Rules, matches
from opreplay_runtime.labels import Label
from opreplay_runtime.types import Type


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


def coverage(rules: Rules, labels: Iterable[tuple[Type, str]]) -> Coverage:
    """Raises BadInput if a rule does not fit the column that it names."""
    columns, without_rule, warnings = [], [], []
    for type_, label in sorted(labels, key=lambda pair: pair[::-1]):
        choice, parsed = rules.choose(label, type_), Label.parse(label)
        names = list(dict.fromkeys(level.rule for level in choice.policy.levels))
        columns.append(Covered(label, str(type_), names, choice.table.place() if choice.table else ""))
        if choice.misfit:
            warnings.append(f"{choice.misfit}, so {label} is hidden")
        if not (choice.table or parsed.role or parsed.computed or label in without_rule):
            without_rule.append(label)
    if without_rule:
        warnings.append(f"no rule, and so hidden: {', '.join(without_rule)}")

    present = {column.label.casefold() for column in columns}
    present |= {source.casefold() for column in columns for source in Label.parse(column.label).columns}
    own = rules.defaults[-1].source if rules.defaults else None
    unused = [
        name
        for name, options in rules.columns.items()
        if options.source is own and not any(matches(name, label) for label in present)
    ]
    for name in unused:
        close = [label for label in sorted(present) if label.endswith(f".{name}")]
        close += get_close_matches(name, sorted(present), n=1, cutoff=0.85)
        hint = f'; did you mean "{close[0]}"?' if close else ""
        warnings.append(f'{rules.columns[name].place()}: "{name}" matches no column{hint}')
    return Coverage(columns, without_rule, unused, warnings)
