"""A list of values means the same however its file was saved, or else the error names the cause."""

import pytest

from opreplay_rules import lists
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type

NAMES = '["Kowalczyk", "Müller", "Smith, Jr."]'
PLAIN = "Kowalczyk\nMüller\nSmith, Jr.\n"


def meaning(rules_of, values, type_=Type.TEXT, **files):
    return rules_of(f'[columns."t.surname"]\nvalues = {values}', **files).specification("t.surname", type_)


@pytest.mark.parametrize(
    ("values", "content"),
    [
        ('"a.txt"', PLAIN),
        ('"a.csv"', PLAIN),
        ('"a.txt"', "\ufeff" + PLAIN.replace("\n", "\r\n")),
        ('"a.txt"', PLAIN.replace("\n", "\r").encode("utf-16")),
        ('"a.txt"', "\n  Smith, Jr.\t\n\nMüller \nKowalczyk\nMüller"),
        ('"a.csv"', 'Surname\nKowalczyk\nMüller\n"Smith, Jr."\n'),
        ('"a.csv"', "sep=;\nKowalczyk;;\nMüller;;\n;;\nSmith, Jr.;;\n"),
        ('{ file = "a.txt", header = true }', "Family name\n" + PLAIN),
        ('{ file = "a.txt", encoding = "cp1252" }', PLAIN.encode("cp1252")),
        ('{ file = "a.csv", column = "name" }', 'rank,Name\n1,Kowalczyk\n2, Müller\n3,"Smith, Jr."\n4,\n'),
        ('{ file = "a.csv", column = "name" }', "Name\n\nname;n\nKowalczyk;1\nMüller;2\nSmith, Jr.;3\n"),
        ('{ file = "a.csv", column = "name" }', "name\n" + PLAIN),
    ],
)
def test_a_saved_list_equals_the_written_one(rules_of, values, content):
    assert meaning(rules_of, values, a_txt=content, a_csv=content) == meaning(rules_of, NAMES)


@pytest.mark.parametrize(
    ("type_", "content", "written"),
    [
        (Type.INT4, "value\n10115\n 80331\n", "[10115, 80331]"),
        (Type.DECIMAL, "1,250\n2,5\n", "[1.250, 2.5]"),
        (Type.DATE, "01/02/2024\n13/02/2024\n", "[2024-02-01, 2024-02-13]"),
    ],
)
def test_a_list_takes_the_columns_type(rules_of, type_, content, written):
    assert meaning(rules_of, '"a.csv"', type_, a_csv=content) == meaning(rules_of, written, type_)


@pytest.mark.parametrize(
    ("values", "content", "cause"),
    [
        ('"missing.txt"', "", "there is no file"),
        ('"a.csv"', "\n \n", "fewer than two values"),
        ('"a.csv"', "Kowalczyk,1\nMüller,2\n", "a.csv:1: the file has several columns"),
        ('"a.csv"', PLAIN.encode("cp1252"), "a.csv:2: the line is not valid UTF-8"),
        ('"a.csv"', b"PK\x03\x04", "a workbook"),
        ('{ file = "a.csv", column = "name" }', PLAIN, 'no header with the column "name"'),
        ('{ file = "a.csv", column = "name" }', "n,name\n1,Kowalczyk, Jr.\n", "a.csv:2: expected 2 cells"),
        ('{ file = "a.csv", colum = "name" }', PLAIN, 'unknown key "colum"'),
        ('"a.csv"\ntype = "int4"', "1\nKowalczyk\n", "a.csv:2: the value does not fit int4"),
        ("7", "", "must name a file, or be a list"),
    ],
)
def test_a_bad_list_is_refused_without_quoting_a_value(rules_of, values, content, cause):
    with pytest.raises(BadInput) as raised:
        meaning(rules_of, values, a_csv=content)
    assert cause in raised.value.cause
    assert "Kowalczyk" not in raised.value.cause + raised.value.hint


def test_a_list_has_a_limit(rules_of, monkeypatch):
    monkeypatch.setattr(lists, "MOST_VALUES", 2)
    with pytest.raises(BadInput, match="more than 2 values"):
        meaning(rules_of, '"a.txt"', a_txt=PLAIN)


def test_a_list_that_does_not_fit_under_a_pattern_lists_nothing(rules_of):
    rules = rules_of('[columns."t.*"]\nvalues = "a.txt"', a_txt="10115\n80331\nn/a\n")
    choice = rules.choose("t.zip", Type.INT4)
    assert "a.txt:3" in choice.misfit and choice.policy.listed == b""


@pytest.mark.parametrize(
    ("entry", "content", "key"),
    [
        (
            'type = "decimal"\nvalues = { file = "a.csv", column = "pay" }',
            "pay;x\n1,234;1\n",
            'decimal = ","',
        ),
        ('type = "date"\nvalues = "a.csv"', "01/02/2020\n03/04/2020\n", 'dates = "dmy" or'),
        (
            'type = "text"\nrule = "substitute"\ndefault = "x"\nfile = "a.csv"',
            "a,b\nc,d\n",
            "header = true or",
        ),
    ],
)
def test_a_hint_names_the_rule_file_s_key_and_no_option(rules_of, entry, content, key):
    with pytest.raises(BadInput) as caught:
        rules_of(f'[columns."t.x"]\n{entry}', a_csv=content)
    said = caught.value.cause + caught.value.hint
    assert key in said and " --" not in said
