"""What the rules mean for an output of paths: who needs a crowd, and which rules cannot have one."""

from dataclasses import replace

from opreplay_rules import Rules
from opreplay_rules.policy import Level, Policy
from opreplay_runtime.labels import CONSTANT, BadLabel, Label
from opreplay_runtime.types import Type

# Each of these gives nearly every value a footprint of its own.
_RULES_WITHOUT_CROWDS = ("public", "pseudonym", "noise")


def is_constant(label: str) -> bool:
    """Whatever is not plainly a query's constant counts as a column."""
    try:
        return label == CONSTANT or bool(Label.parse(label).role)
    except BadLabel:
        return False


def min_crowd(rules: Rules, label: str, type_: Type) -> int:
    """The census asks it only of values that may be a row's, and never of a query's constant."""
    return rules.choose(label, type_).policy.min_crowd


def is_set_aside(rules: Rules, label: str, type_: Type) -> bool:
    """Whether the column is hidden in spite of its rule.

    Even a public value must not be shown: it names a row, and an operator may have met only the rows that
    passed some secret filter.
    """
    choice = rules.choose(label, type_)
    return not is_constant(label) and choice.policy.min_crowd > 1 and choice.rule in _RULES_WITHOUT_CROWDS


def policy_of(rules: Rules, label: str, type_: Type) -> Policy:
    policy = rules.choose(label, type_).policy
    if is_set_aside(rules, label, type_):
        return replace(policy, levels=(Level("hide", policy.limits),))
    return policy
