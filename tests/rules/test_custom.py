import itertools

import pytest
import z3

from opreplay_rules.custom import CustomRule
from opreplay_rules.testing import check_rule
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type

COUNTER = itertools.count()


class Sign(CustomRule):
    def keep(self, value):
        return [z3.fpIsNegative(value) if z3.is_fp(value) else value < 0]


@pytest.mark.parametrize(
    ("type_name", "values"),
    [("int2", [-5, 5]), ("float4", ["-Infinity", "NaN"]), ("decimal", ["-1.50", "0.00"]), ("date", [-9, 9])],
)
def test_the_helper_shows_what_is_kept(type_name, values):
    negative, other = check_rule(Sign(), type_name, values)
    assert (negative.kept, other.kept) == ([1], [0])
    assert check_rule(Sign(), type_name, [negative.stand_in])[0].kept == [1]


@pytest.mark.parametrize(
    ("methods", "failure"),
    [
        ({"keep": lambda self, value: [value >> 2]}, "leaves 4 of the 10"),
        ({"mask": lambda self, value, kept: [value > 5, value < 3]}, "no stand-in"),
        ({"mask": lambda self, value, kept: [value > 5], "prefer": lambda self, kept: 0}, "breaks the mask"),
        ({"prefer": lambda self, kept: next(COUNTER)}, "changes its answer"),
    ],
)
def test_the_helper_catches(methods, failure):
    with pytest.raises(AssertionError, match=failure):
        check_rule(type("Faulty", (CustomRule,), methods)(), "int4", [1234])


RULE = '[columns."t.x"]\nrule = "custom"\npython = "mine.py:Mine"\n'
CODE = "from opreplay_rules.custom import CustomRule\nclass Mine(CustomRule):\n    types = ['text']\n"


def test_the_digest_covers_the_code(rules_of):
    digests = [
        rules_of(RULE, mine_py=code).digest for code in (CODE, CODE.replace("\n", "\r\n"), CODE + "    x = 1")
    ]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        (RULE, CODE + "1 / 0", "mine.py:4: the custom rule raised ZeroDivisionError"),
        (RULE, CODE + "def", "mine.py:4: the custom rule raised SyntaxError"),
        (RULE, CODE.replace("Mine", "Mein"), 'rules.toml:3: .* has no CustomRule named "Mine"'),
        (RULE + "options = { digits = 3 }", CODE, "raised TypeError"),
        (RULE, CODE, "Mine does not fit int4"),
    ],
)
def test_faults_in_a_custom_rule_are_named(rules_of, text, code, cause):
    with pytest.raises(BadInput, match=cause):
        rules_of(text, mine_py=code).specification("t.x", Type.INT4)
