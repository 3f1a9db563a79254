"""Reading rule files, and which rule a column gets."""

import codecs
import subprocess
import sys

import pytest

from opreplay_rules import load_rules, shipped_sets
from opreplay_rules.policy import Limits
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type

TEXT, INT4 = Type.TEXT, Type.INT4
COLUMN = '# rules\n[columns."t.x"]\n'


@pytest.mark.parametrize(
    ("text", "line", "cause", "hint"),
    [
        (COLUMN + "rule = 'partial'\nkeep_lats = 4", 4, 'unknown key "keep_lats"', '"keep_last"'),
        (COLUMN + "rule = 'partail'", 3, 'unknown rule "partail"', '"partial"'),
        (COLUMN + "rule = 'hash'", 3, 'unknown rule "hash"', '"pseudonym"'),
        (COLUMN + "keep_last = 4", 3, 'unknown key "keep_last"', "belongs to partial"),
        (COLUMN + "rule = 'partial'\nmask = ''", 4, "hides nothing", "mask"),
        (COLUMN + "rule = 'partial'\nkeep_last = '4'", 4, "whole number", ""),
        (COLUMN + "rule = 'partial'\nkeep_last = true", 4, "whole number", ""),
        (COLUMN + "rule = 'bucket'", 2, 'needs the key "size"', ""),
        (COLUMN + "rule = 'bucket'\nsize = 0", 4, "hides nothing", "public"),
        (COLUMN + "rule = 'bucket'\nsize = nan", 4, "must be a number", ""),
        (COLUMN + "type = 'int4'\nrule = 'bucket'\nsize = 1", 5, "hides nothing", "10"),
        (COLUMN + "type = 'date'\nrule = 'truncate'\nunit = 'day'", 5, "hides nothing", "month"),
        (COLUMN + "type = 'date'\nmin = 1990", 4, "not a date", ""),
        (COLUMN + "min = '01/02/2024'", 3, "the day or the month first", ""),
        (COLUMN + "min = '01/02/24'", 3, "year of two digits", ""),
        (COLUMN + "max = '1,000'", 3, "thousands separator", ""),
        (
            COLUMN + "rule = 'range'\nlow = '2024-01-01'\nhigh = '01/02/2024'",
            5,
            "the day or the month first",
            "",
        ),
        (COLUMN + "type = 'text'\nrule = 'bucket'\nsize = 5", 4, "does not fit text", "partial"),
        (COLUMN + "rule = 'noise'\nratio = 0", 4, "hides nothing", "10%"),
        (COLUMN + "rule = 'noise'\nratio = 0.1\ninterval = 2", 3, "either", ""),
        (COLUMN + "rule = 'range'\nlow = 5\nhigh = 1", 4, "greater", ""),
        (COLUMN + "rule = 'substitute'\ntable = {a = 'b'}", 2, '"default"', ""),
        (COLUMN + "rule = 'substitute'\ndefault = ''\ntable = {a = 'a'}", 5, "hides nothing", ""),
        (COLUMN + "rule = 'substitute'\ndefault = ''\nfile = 'no.csv'", 5, "no file", "folder"),
        (COLUMN + "fallback = [{rule = 'bucket', sise = 3}]", 3, '"sise"', '"size"'),
        (COLUMN + "fallback = ['public', 'hide']", 3, "ever be tried", ""),
        (COLUMN + "alphabet = 'z-a'", 3, "backwards", ""),
        (COLUMN + "rule = partial", 3, "not valid TOML", "quotes"),
        (COLUMN + "rule = “partial”", 3, "not valid TOML", "straight"),
        (COLUMN + "rule = 'partial';", 3, "not valid TOML", "semicolon"),
        (COLUMN + "min_span = 0,5", 3, "not valid TOML", "decimal point"),
        (COLUMN + '[columns."T.X"]', 2, "set twice", "letter case"),
        ("[columns.t.x]\nrule = 'hide'", 1, "needs quotes", '[columns."t.x"]'),
        ("\n[column.a]", 2, 'unknown key "column"', '"columns"'),
        ("[defaults]\nmax_pinned = 50", 2, "from 0 to 1", ""),
        ("[defaults]\nmin_span = 30", 2, "from 0 to 1", ""),
        ("[defaults]\nrule = 'public'", 2, 'unknown key "rule"', "for a column"),
        ("[defaults]\nallow = [[1]]", 2, "item 1 of allow", "boundary"),
        ("[types.bigint]", 1, "bigint", '"int8"'),
        ("[types.text]\nrule = 'truncate'\nunit = 'year'", 2, "does not fit text", ""),
        ("include = ['tcph']", 1, "no rule file", '"tpch"'),
        ("include = ['rules.toml']", 1, "circle", ""),
    ],
)
def test_a_fault_is_named_with_its_line_and_a_hint(rules_of, text, line, cause, hint):
    with pytest.raises(BadInput) as caught:
        rules_of(text)
    assert f"rules.toml:{line}: " in caught.value.cause and cause in caught.value.cause
    assert hint in caught.value.hint


@pytest.mark.parametrize(
    "table", ["table = {SECRET = 'a', SECRET = 'b'}", "table = {SECRET = 1}", "file = 'twice.csv'"]
)
def test_no_error_quotes_a_table_s_value(rules_of, table):
    with pytest.raises(BadInput) as caught:
        rules_of(
            f"{COLUMN}rule = 'substitute'\ndefault = ''\n{table}", twice_csv="from,to\nSECRET,a\nSECRET,b\n"
        )
    assert "secret" not in (caught.value.cause + caught.value.hint).lower()


def test_the_narrowest_name_wins_and_public_loses_a_tie(rules_of):
    rules = rules_of("""
        [types.text]
        rule = "format"
        [columns]
        "*.*" = "pseudonym"
        "customer.*" = "public"
        "*.phone" = "phone"
        "vendor.phone" = "public"
        "*:pattern" = "public"
    """)
    labels = ["a.b", "customer.name", "Customer.Phone", "vendor.phone", "plain", "a.b:pattern"]
    expected = ["pseudonym", "public", "phone", "public", "format", "public"]
    assert [rules.choose(label, TEXT).rule for label in labels] == expected


def test_constants_and_computed_values_keep_nothing_under_the_strictest_limits(rules_of):
    rules = rules_of("""
        [types.int4]
        rule = "public"
        [columns]
        "t.a" = { rule = "public", min_candidates = 50, allow = ["boundary", 7] }
        "t.b" = { rule = "bucket", size = 10, max = 99, max_bits = 8, allow = [7, 8] }
    """)
    constant, computed = (rules.choose(label, INT4).policy for label in ("t.a:constant", "=t.a+t.b"))
    assert [(level.rule, level.limits) for level in constant.levels] == [("hide", Limits(50))]
    assert [(level.rule, level.limits) for level in computed.levels] == [("hide", Limits(50, max_bits=8))]
    assert (computed.allows_boundary, computed.allowed, computed.high) == (False, {b"\7\0\0\0"}, b"")
    assert rules.choose("=t.c", INT4).rule == "hide"


def test_a_misfit_is_an_error_for_a_name_and_hides_under_a_pattern(rules_of):
    rules = rules_of('[types.int4]\nrule = "public"\n[columns]\n"*.phone" = "phone"\n"t.card" = "card"')
    assert rules.specification("t.phone", INT4) == load_rules().specification("t.other", INT4)
    with pytest.raises(BadInput, match=r'rules.toml:5: the rule "card" does not fit int4 \(column t.card\)'):
        rules.specification("t.card", INT4)


def test_a_file_overrides_what_it_includes(rules_of):
    rules = rules_of(
        'include = ["base.toml", "personal-data"]\n[defaults]\nmin_span = 0.5\n[columns]\n"t.a" = "hide"',
        base_toml='[defaults]\nmin_candidates = 99\nmin_span = 0.1\n[columns]\n"t.a" = "public"\n"t.b" = "public"',
    )
    assert [rules.choose(label, TEXT).rule for label in ("t.a", "t.b", "t.email")] == [
        "hide",
        "public",
        "email",
    ]
    assert rules.choose("t.a", TEXT).policy.limits == Limits(99, 0.5)


RULES = '[columns."t.city"]\nrule = "substitute"\nfile = "cities.csv"\ndefault = "Other"\n'
CITIES = "value,replacement\nBoston,USA\nZürich,Switzerland\n"


@pytest.mark.parametrize(
    ("text", "table"),
    [
        (codecs.BOM_UTF8 + RULES.encode(), codecs.BOM_UTF8 + CITIES.encode()),
        (RULES.replace("\n", "\r\n"), CITIES.replace("\n", "\r\n")),
        (RULES.encode("utf-16"), CITIES.encode("utf-16")),
        (RULES, CITIES.replace(",", ";")),
        (RULES.replace("t.city", "T.City").replace("rule", "Rule").replace("subs", "Subs"), CITIES),
        (RULES, "Cities\n\nReplacement;VALUE\nSwitzerland;Zürich\nUSA;Boston\n\n"),
        (RULES + "csv = { header = true }", CITIES.replace("value,replacement", "city,country")),
        (RULES.replace('file = "cities.csv"', 'table = { Boston = "USA", "Zürich" = "Switzerland" }'), ""),
    ],
)
def test_files_as_people_save_them_mean_the_same(rules_of, text, table):
    clean, saved = rules_of(RULES, cities_csv=CITIES), rules_of(text, cities_csv=table)
    assert b"Switzerland" in saved.specification("t.city", TEXT) == clean.specification("t.city", TEXT)
    assert saved.digest == clean.digest != rules_of(RULES, cities_csv=CITIES + "Lyon,France\n").digest


def test_a_table_with_an_unknown_header_is_not_guessed_at(rules_of):
    with pytest.raises(BadInput, match=r"cities.csv:1: found no header") as caught:
        rules_of(RULES, cities_csv="city,country\nBoston,USA\n")
    assert "header = true" in caught.value.hint


def test_no_shipped_set_makes_a_column_public():
    assert list(shipped_sets()) == ["personal-data", "tpch"]
    for name in shipped_sets():
        public = [key for key, table in load_rules(name).columns.items() if "public" in str(table.table)]
        assert all(":" in key for key in public)


def test_built_in_rules_load_without_z3():
    code = "import sys, opreplay_rules as r; r.load_rules('tpch').digest; sys.exit('z3' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("table", ["defaults", "columns", 'columns."t.a"', "types", "types.text"])
@pytest.mark.parametrize("line", ['forbid = ["calls"]', 'forbid = "calls"', 'include = ["tpch"]'])
def test_a_key_for_the_whole_file_at_its_end_is_sent_to_the_top(rules_of, table, line):
    with pytest.raises(BadInput, match=":2: ") as caught:
        rules_of(f"[{table}]\n{line}")
    assert "top of the file" in caught.value.hint
