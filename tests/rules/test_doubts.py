"""An entry that was meant to protect a column never leaves it to a pattern that makes it public."""

import json

import pytest

from opreplay.build import build_pack
from opreplay_rules.coverage import open_column_warnings
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type
from support.cli import opreplay
from support.logs import key_file, record_calls

TEXT, INT4 = Type.TEXT, Type.INT4
OPENINGS = [
    '[columns]\n"u.*" = "public"\n',
    '[columns]\n"*" = "public"\n',
    '[types.text]\nrule = "public"\n[columns]\n',
    '[columns]\n"u.*" = { rule = "partial", keep_last = 8 }\n',
    '[columns]\n"u.*" = { rule = "hide", fallback = ["public"] }\n',
]
SPELLINGS = [
    *("ssn", "SSN", "U.Ssn", "public.u.ssn", "shop.public.u.ssn", "*.u.ssn", "public.*.ssn", "public.u.ssn*"),
    *('"u"."ssn"', 'public."U".ssn', "`u`.`ssn`", "[u].[ssn]", "“u.ssn”", "'u.ssn'", "u . ssn", "u.ssn."),
    *(
        "u.s\u200bsn",
        "\ufeffu.ssn",
        "u.ｓｓｎ",
        "u.ssń",
        "u/ssn",
        "u:ssn",
        "u ssn",
        "u->ssn",
        "u_ssn",
        "u-ssn",
    ),
    *(
        "ssn*",
        "%.ssn",
        "u.%ssn%",
        r"^u\.ssn$",
        ".*ssn",
        "u.ssn.*",
        "u.pin, u.ssn",
        "u.{pin,ssn}",
        "u.(pin|ssn)",
    ),
    *("u.snn", "u.sns", "u.sn", "u.ssns", "u.s_s_n", "snn", "*.snn", "public.u.snn"),
    *("u.ssn::text", "u.ssn::varchar(11)", "u::ssn", "ssn.u"),
]


def entry(name, rule='"hide"'):
    return f"{json.dumps(name)} = {rule}\n"


def rule_of(rules, label, type_=TEXT):
    return [level.rule for level in rules.choose(label, type_).policy.levels]


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_name_that_misses_its_column_still_hides_it(rules_of, name):
    for opening in OPENINGS:
        rules = rules_of(opening + entry(name))
        for each in (rules, rules.for_log(["u.ssn", "u.pin", "u.city"])):
            assert rule_of(each, "u.ssn") == rule_of(each, "u.ssn:constant") == ["hide"], opening


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("u", "u.ssn"),
        ("public.u.*", "u.ssn"),
        ("usres.*", "users.ssn"),
        ("user.ssn", "users.ssn"),
        ("u.taxId", "u.tax_id"),
        ("staff.natonal*", "staff.national_id"),
        ("*.natonal_*", "staff.national_id"),
        ("*.*slaary*", "staff.base_salary"),
        ("*.salaries", "staff.salary"),
        ("staffs.salaries", "staff.salary"),
        ("company.tax", "companies.taxes"),
        ("u.social_securty_nmber", "u.social_security_number"),
        ("u.a.b", "u.a%2Eb"),
        ("u.cafe\u0301", "u.café"),
        ("u.ssn", "public.u.ssn"),
        ("u.ssn", "ssn"),
        ("ssn:pattern", "u.ssn:pattern"),
        ("u.ssn:patern", "u.ssn:pattern"),
    ],
)
def test_tables_escapes_and_roles_can_be_missed_too(rules_of, name, label):
    opening = '[columns]\n"*" = "public"\n"*:*" = "public"\n'
    assert rule_of(rules_of(opening), label) == ["public"]
    assert rule_of(rules_of(opening + entry(name)), label) == ["hide"]


@pytest.mark.parametrize(
    "entries",
    [
        '"u.phone2" = "hide"',
        '"ssn" = "hide"',
        '"public.u.ssn" = "hide"',
        '"*" = "hide"',
        '"public.*.*" = "hide"',
        '"*.*password*" = "hide"',
        '"*.*zone*" = "hide"',
        '"phone1" = "hide"\n"u.phone1" = "public"',
        '"v.phone1" = "hide"',
        '"people.*" = "hide"',
        '"people.address" = "hide"',
        '"u.absent" = { rule = "hide", formerly = [] }',
        '"u.absent" = { rule = "bucket", size = 10 }',
        '"u.absent" = "public"',
    ],
)
def test_an_entry_for_another_column_leaves_this_one_public(rules_of, entries):
    rules = rules_of(f'include = ["personal-data", "tpch"]\n{OPENINGS[0]}{entries}')
    rules = rules.for_log(["u.phone1", "u.phone2", "u.ssn", "v.phone1"])
    assert rule_of(rules, "u.phone1") == ["public"]


@pytest.mark.parametrize(
    ("entries", "warning"),
    [
        ('"*.wage" = "hide"', 'no column of the log matches "*.wage", while a pattern or a type makes u.pay'),
        ('"people.wage" = "hide"', 'no column of the log matches "people.wage"'),
        ('"u.pay:*" = "hide"', '"u.pay:*" covers only constants, and leaves u.pay public'),
        ('"*.wage" = { formerly = [] }', ""),
        ('"*.wage" = "hide"\n"u.pay" = "public"', ""),
        ('"*.wage" = "public"', ""),
        ('"v.wage" = "hide"\n"v.city" = "hide"', ""),
        ('"u.*:*" = "hide"\n"*:pattern" = "hide"', ""),
    ],
)
def test_an_entry_that_protects_no_column_beside_a_public_pattern_is_named(rules_of, entries, warning):
    labels = [(INT4, "u.pay"), (INT4, "u.pay:constant"), (TEXT, "v.city")]
    rules = rules_of(f'include = ["personal-data", "tpch"]\n{OPENINGS[0]}{entries}')
    found = open_column_warnings(rules.for_log(label for _, label in labels), labels)
    assert [warning in each for each in found] == ([True] if warning else [])


def test_a_doubt_brings_the_entry_s_limits_and_domain_but_never_its_rule(rules_of):
    rules = rules_of('[columns]\nage = { rule = "bucket", size = 10, max = 120, min_candidates = 50 }')
    policy = rules.choose("u.age", INT4).policy
    assert (rule_of(rules, "u.age", INT4), policy.limits.min_candidates, policy.high) == (
        ["hide"],
        50,
        b"x\0\0\0",
    )
    assert rules.choose("=u.age+u.rank", INT4).policy.limits.min_candidates == 50
    assert rule_of(rules_of('[columns]\nssn = "public"'), "u.ssn") == ["hide"]


@pytest.mark.parametrize("name", ["u.tax_id", "tax_id", "people.ssn", "people.*"])
def test_a_name_that_the_log_lacks_may_be_a_column_s_new_one(rules_of, name):
    rules = rules_of(OPENINGS[1] + entry(name)).for_log(["u.ssn", "u.tax_id:constant"])
    assert rule_of(rules, "u.ssn") == ["hide"]


@pytest.mark.parametrize(
    ("query", "labels", "rule"),
    [
        ("select from u order by tax_id", ("u.ssn", "u.ssn"), "hide"),
        ('select from u order by "Tax_Id"', ("u.ssn", "u.ssn"), "hide"),
        ("analyze u", ("u.ssn", "u.tax_id"), "hide"),
        ("select ssn from u where tax_id = ?", ("u.ssn", "u.tax_id:constant"), "hide"),
        ("", ("u.ssn", "u.tax_id:constant"), "hide"),
        ("select tax_id from u order by ssn", ("u.ssn", "u.ssn"), "public"),
        ("select from u where ssn = tax_id", ("u.ssn", "u.tax_id"), "public"),
        ("insert into u values ('tax_id')", ("u.ssn", "u.ssn"), "public"),
        ("analyze u", ("u.ssn", "u.ssn"), "public"),
        ("", ("u.ssn", "u.tax_id"), "public"),
    ],
)
def test_where_a_log_has_both_names_its_queries_tell(rules_of, query, labels, rule):
    rules = rules_of(OPENINGS[0] + entry("u.tax_id"))
    assert rule_of(rules.for_log(["u.ssn", "u.tax_id"], lambda: [(query, labels)]), "u.ssn") == [rule]


def test_former_names_get_the_entry_s_rule(rules_of):
    rules = rules_of(OPENINGS[1] + entry("u.tax_id", '{ rule = "format", formerly = ["U.ssn", "old.ssn"] }'))
    rules = rules.for_log(["u.ssn", "old.ssn", "u.city"])
    assert [rule_of(rules, label) for label in ("u.ssn", "old.ssn", "u.city")] == [["format"]] * 2 + [
        ["public"]
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[columns."u.a"]\nformerly = ["b"]', ":2: formerly must list whole names"),
        ('[columns."u.a"]\nformerly = [1]', ":2: formerly must list whole names"),
        ('[columns."u.a"]\nformerly = "v.*"', ":2: one column's former name cannot be a pattern"),
        ('[columns."u.a"]\nformerly = "u.b"\n[columns."u.b"]', ':2: "u.b" already has the entry at .*:3'),
        ('[types.text]\nformerly = "u.b"', ":2: a type has no former name"),
    ],
)
def test_mistakes_in_former_names(rules_of, text, message):
    with pytest.raises(BadInput, match=message):
        rules_of(text)


@pytest.mark.parametrize("order", [["a.toml", "b.toml"], ["b.toml", "a.toml"]])
def test_of_two_included_entries_the_public_one_loses(rules_of, order):
    both = '[types.int4]\nrule = "{0}"\n[columns]\n"u.ssn" = "{0}"'
    rules = rules_of(f"include = {order}", a_toml=both.format("public"), b_toml=both.format("hide"))
    assert rule_of(rules, "u.ssn") == rule_of(rules, "u.age", INT4) == ["hide"]


@pytest.mark.parametrize(
    ("entries", "constant", "computed"),
    [
        ('"*:position" = "public"', "public", "hide"),
        ('"s.a+t.b:position" = "public"', "public", "hide"),
        ('"s.a:position" = "public"\n"t.*:*" = "public"', "public", "hide"),
        ('"s.*:*" = "public"', "hide", "hide"),
        ('"*:position" = "public"\n"t.b:position" = "hide"', "hide", "hide"),
        ('"=s.a+t.b" = "public"', "public", "public"),
        ('[types.int4]\nrule = "public"', "hide", "hide"),
    ],
)
def test_a_constant_that_meets_two_columns_needs_the_consent_of_both(rules_of, entries, constant, computed):
    rules = rules_of(f"[columns]\n{entries}")
    assert [*rule_of(rules, "s.a+t.b:position", INT4), *rule_of(rules, "=s.a+t.b", INT4)] == [
        constant,
        computed,
    ]


SOURCE = """#include "operator.h"
op_status is_long(op_text a, bool *out) { *out = a.len > 3; return OP_OK; }
op_status trips(op_text a, bool *out) { if (a.len == 11 && a.data[3] == '-') __builtin_trap(); *out = true; return OP_OK; }
"""
SECRET = "078-05-1120"


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    """A folder with a pack, a key and a folder of logs."""
    folder = tmp_path_factory.mktemp("owner")
    (folder / "ops.c").write_text(SOURCE)
    (folder / "logs").mkdir()
    pack = build_pack([folder / "ops.c"], folder / "pack")
    calls = [
        ("is_long", [SECRET], ["u.ssn"]),
        ("is_long", [7 * "x"], ["v.city"]),
        ("trips", [SECRET], ["u.ssn"]),
    ]
    record_calls(pack, calls, folder / "logs" / "calls.log")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", ["public.u.ssn", "u.tax_id"])
def test_every_command_hides_the_column_and_says_why(owner, tmp_path, name):
    rules, log, key = tmp_path / "rules.toml", owner / "logs" / "calls.log", key_file(tmp_path)
    rules.write_text(OPENINGS[1] + entry(name))
    given = ("--ops", owner / "pack", "--key", key, "--rules", rules)
    config = tmp_path / "nightly.toml"
    settings = {"logs": log.parent, "key": key, "packs": owner / "pack", "rules": rules}
    settings |= {"bundles": tmp_path / "bundles", "reports": tmp_path / "reports"}
    config.write_text("".join(f'{setting} = "{value}"\n' for setting, value in settings.items()))
    for command, output in [
        (("anonymize", log, *given, "-o", tmp_path / "calls"), tmp_path / "calls"),
        (("anonymize", log, *given, "--unlinked", "-o", tmp_path / "paths"), tmp_path / "paths"),
        (("diagnose", log, *given, "-o", tmp_path / "failures"), tmp_path / "failures"),
        (("nightly", config), tmp_path / "bundles" / "calls.log.bundle"),
    ]:
        assert f'warning: {rules}:3: u.ssn is hidden: "{name}"' in opreplay(*command).stderr
        shown = opreplay("show", output, "--json").stdout
        assert "trips" in shown and SECRET not in shown

    done = opreplay("rules", "preview", "--log", log, *given, "--json")
    arguments = [json.loads(line)["args"][0] for line in done.stdout.splitlines()]
    assert [each["rule"] for each in arguments] == ["hide", "public", "hide"]
    assert "u.ssn is hidden" in done.stderr

    done = opreplay("rules", "check", rules, "--log", log, "--json", "--strict", status=1)
    found = json.loads(done.stdout)
    assert (found["in_doubt"], found["public_by_pattern"]) == (["u.ssn"], ["v.city"])
    assert "public only through a pattern or a type: v.city" in done.stderr


@pytest.mark.slow
def test_anonymize_warns_of_an_entry_that_matches_nothing(owner, tmp_path):
    (tmp_path / "rules.toml").write_text(OPENINGS[0] + entry("*.tax_number"))
    given = ("--ops", owner / "pack", "--key", key_file(tmp_path), "--rules", tmp_path / "rules.toml")
    done = opreplay("anonymize", owner / "logs" / "calls.log", *given, "-o", tmp_path / "out")
    assert 'rules.toml:3: no column of the log matches "*.tax_number"' in done.stderr


@pytest.mark.slow
def test_a_preview_says_what_only_a_log_can_tell(tmp_path):
    (tmp_path / "rules.toml").write_text(OPENINGS[0] + entry("u.tax_id"))
    done = opreplay("rules", "preview", "--rules", tmp_path / "rules.toml", "--column", "u.ssn", SECRET)
    assert 'note: u.ssn is hidden in a log that has no column for "u.tax_id"' in done.stderr


@pytest.mark.slow
def test_a_preview_of_sample_values_hides_it_too(tmp_path):
    (tmp_path / "rules.toml").write_text(OPENINGS[0] + entry("u.snn"))
    done = opreplay("rules", "preview", "--rules", tmp_path / "rules.toml", "--column", "u.ssn", SECRET)
    assert done.stdout.count(SECRET) == 1 and "may be a misspelling" in done.stderr
