"""A first rule file for a log's columns. As it is written, it hides them all."""

from collections.abc import Iterable, Mapping

from opreplay_rules.files import load_rules
from opreplay_rules.kinds import MOMENTS, NUMBERS
from opreplay_rules.names import is_pattern
from opreplay_rules.spelling import toml_pairs, toml_value
from opreplay_runtime.labels import Label
from opreplay_runtime.types import Type

_OPENING = """\
# Masking rules for opreplay. A column that is not named here is hidden.
#   opreplay rules check FILE --log LOG                        finds mistakes
#   opreplay rules preview --rules FILE --column LABEL VALUE   shows stand-ins, and what they reveal

# include = ["personal-data"]    # shipped sets, or other files

# A call is withheld if its path says more than this about a value. Each can be set for one column too.
[defaults]
min_candidates = 10    # values that must stay possible
min_span = 0.01        # how far apart they must lie, as a share of their size
max_pinned = 0.5       # the share of a text's hidden characters that may be fixed
# allow = ["boundary"]    # reveal 0, 1, -1, type limits, NaN and infinities where a call needs them
"""
_IDEAS = {
    (Type.TEXT,): (
        'rule = "partial", keep_last = 4',
        'rule = "format" (or "email", "phone", "card", "pseudonym")',
        'alphabet = "A-Za-z "',
    ),
    NUMBERS: ('rule = "bucket", size = 10', 'rule = "noise", ratio = 0.1', "min = 0, max = 100"),
    MOMENTS: (
        'rule = "truncate", unit = "month"',
        'rule = "noise", interval = "30 days"',
        "min = 1900-01-01, max = 2099-12-31",
    ),
}


def former_names(stored: Mapping[tuple[Type, str], Iterable[str]]) -> dict[str, str]:
    """`stored` has, for each column of a cluster, the labels of the values in it."""
    present = {column.casefold() for _, column in stored}
    return {
        label: column
        for (_, column), labels in stored.items()
        for label in labels
        if label.casefold() not in present and "." in label and "=" not in label and ":" not in label
    }


def starter(labels: Iterable[tuple[Type, str]], former: Mapping[str, str] | None = None) -> str:
    """`former` has, for each label that is no column's name any more, the column that holds its values."""
    former = {old.casefold(): new.casefold() for old, new in (former or {}).items() if not is_pattern(old)}
    types: dict[str, set[Type]] = {}
    for type_, label in labels:
        # A name with a wildcard in it would be read as a pattern.
        if not Label.parse(label).computed and not is_pattern(label) and label.casefold() not in former:
            types.setdefault(label.casefold(), set()).add(type_)
    personal, parts = load_rules("personal-data"), [_OPENING]
    for label, found in sorted(types.items()):
        header, type_ = f"[columns.{toml_value(label)}]", min(found)
        if Label.parse(label).role:
            warning = "# A query's constant. Making it public reveals what it matched."
            parts.append(f'{warning}\n# {header}\n# rule = "public"\n')
            continue
        lines = [header, 'rule = "hide"', *([f'type = "{type_}"'] if len(found) == 1 else [])]
        if names := sorted(old for old, new in former.items() if new == label):
            lines.append(f"formerly = {toml_value(names)}    # Some of its values are labelled so.")
        usual = personal.choose(label, type_)
        if usual.table and not usual.misfit:
            lines.append(f"# By its name, this may suit it: {', '.join(toml_pairs(usual.table.table))}")
        else:
            lines += [f"# or {idea}" for fits, ideas in _IDEAS.items() if type_ in fits for idea in ideas]
        parts.append("\n".join(lines) + "\n")
    if not types:
        parts.append('# [columns."customer.phone"]\n# rule = "partial"\n# keep_last = 4\n')
    return "\n".join(parts)
