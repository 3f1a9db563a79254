import json
import re

import pytest

from opreplay.build import build_pack
from opreplay_rules import load_rules
from opreplay_runtime.types import Type
from support.cli import ROOT, opreplay
from support.logs import key_file, record_calls
from support.pages import run_page

SOURCE = """#include "operator.h"
op_status is_venue(op_text a, bool *out) {
    if (a.len > 4 && a.data[2] == 'D') *out = true;
    return OP_OK;
}
op_status is_answer(int32_t a, bool *out) { *out = a == 42; return OP_OK; }
op_status is_zero(int32_t a, bool *out) { *out = a == 0; return OP_OK; }
op_status is_teen(int32_t a, bool *out) { *out = (a >= 13) & (a <= 19); return OP_OK; }
double strtod(const char *, char **), cbrt(double);
static bool is_number(op_text a, double least) {
    char copy[16] = {0};
    bool has_only_digits = true; /* Asked through cbrt, so that no engine can tell. */
    for (size_t at = 0; at < a.len && at < 15; at++) {
        copy[at] = a.data[at];
        has_only_digits &= cbrt((copy[at] - 52.5) * (copy[at] - 52.5)) < 3;
    }
    return (strtod(copy, 0) >= least) & (strtod(copy, 0) < least + 1e7) & has_only_digits;
}
op_status has_area_code(int32_t width, op_text a, bool *out) { *out = is_number(a, 441e7); return OP_OK; }
op_status is_near(int32_t a, bool *out) { *out = (int)cbrt(a) == 700; return OP_OK; }
"""
ODD = 'T."odd"\\é\u202e'


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    source = tmp_path_factory.mktemp("pack") / "ops.c"
    source.write_text(SOURCE)
    return build_pack([source], source.with_name("pack"))


@pytest.fixture(scope="module")
def log(pack, tmp_path_factory):
    texts = ("Customer.Phone", "customer.phone:pattern", ODD)
    calls = [("is_venue", ["OSDI-2023"], [label]) for label in texts]
    calls += [("is_answer", [7], ["t.age"]), ("is_answer", [42], ["=t.age+t.rank"])]
    return record_calls(pack, calls, tmp_path_factory.mktemp("log") / "calls.log").path


def test_a_starter_file_names_every_column_and_hides_it(log, tmp_path):
    out = tmp_path / "rules.toml"
    opreplay("rules", "init", log, "-o", out)
    rules = load_rules(out)
    assert set(rules.columns) == {"customer.phone", "t.age", ODD.casefold()}
    assert rules.specification(ODD, Type.TEXT) == load_rules().specification(ODD, Type.TEXT)
    assert 'may suit it: rule = "phone"' in out.read_text()
    opreplay("rules", "check", out, "--log", log, "--strict")
    assert "exists" in opreplay("rules", "init", "--log", log, "-o", out, status=2).stderr


def test_check_reports_columns_without_rules_and_rules_without_columns(log, tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text(
        'include = ["tpch"]\n[columns]\n"custmer.phone" = "phone"\n"t.a*" = "email"\n"t.rank" = "hide"'
    )
    done = opreplay("rules", "check", path, "--log", log, "--json")
    found = json.loads(done.stdout)
    assert (found["without_rule"], found["unused"]) == (["Customer.Phone", ODD], ["custmer.phone"])
    assert ':3: "custmer.phone" matches no column; did you mean "customer.phone"?' in done.stderr
    assert ':4: the rule "email" does not fit int4, so t.age is hidden' in done.stderr
    assert "\u202e" not in opreplay("rules", "check", path, "--log", log, "--strict", status=1).stdout


def test_check_refuses_a_rule_that_does_not_fit_the_log(log, tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text('[columns."t.age"]\nrule = "partial"')
    opreplay("rules", "check", path)
    assert "goes with --log" in opreplay("rules", "check", path, "--strict", status=2).stderr
    error = opreplay("rules", "check", path, "--log", log, status=2).stderr
    assert f'error: {path}:2: the rule "partial" does not fit int4' in error and "bucket" in error


def test_the_manual_s_first_example_is_valid(rules_of):
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / "rules.md").read_text(), re.DOTALL)[1]
    assert rules_of(text).choose("customer.age", Type.INT4).rule == "bucket"


@pytest.mark.slow
def test_the_manual_s_commands(tmp_path):
    run_page("docs/rules.md", tmp_path)


def preview(tmp_path, rules, *arguments):
    (tmp_path / "rules.toml").write_text(rules)
    done = opreplay("rules", "preview", "--rules", tmp_path / "rules.toml", "--json", *arguments)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_preview_of_sample_values_takes_the_type_from_the_rule(tmp_path):
    rules = '[columns]\n"t.a" = { rule = "bucket", size = 1024 }'
    shown = [call["args"][0] for call in preview(tmp_path, rules, "--column", "t.a", "12345", "-7")]
    assert [(each["value"], each["stand_in"] // 1024) for each in shown] == [(12345, 12), (-7, -1)]
    assert (shown[0]["type"], shown[0]["rule_bits"], shown[0]["candidates_log2"]) == ("int8", 54, 10)


@pytest.mark.parametrize(
    ("table", "op", "value", "line", "remedy"),
    [
        ('rule = "partial"\nmask_first = 4', "is_venue", "OSDI-2023", 3, ["mask_first = 2"]),
        ('rule = "constant"\nvalue = "abcdef"', "is_venue", "OSDI-2023", 3, ['fallback = ["hide"]']),
        ("", "is_zero", "0", 7, ['allow = ["boundary"]']),
        ("", "is_answer", "42", 6, ["allow = [42]"]),
        ("", "is_teen", "15", 8, ["min_candidates = 7"]),
        ("min_span = 0.9", "is_teen", "15", 8, ["min_span = 0.2", "min_candidates = 7"]),
        ("max_bits = 3", "is_venue", "OSDI-2023", 3, ["max_bits = 8"]),
    ],
)
def test_preview_names_the_line_at_fault_and_the_smallest_remedy(
    pack, tmp_path, table, op, value, line, remedy
):
    arguments = ("--ops", pack.folder, "--op", op, "--column", "t.a", value)
    (call,) = preview(tmp_path, f'[columns."t.a"]\n{table}', *arguments)
    assert call["withheld"]["sites"] == {f"ops.c:{line}": SOURCE.split("\n")[line - 1].strip()}
    assert [change["lines"] for change in call["withheld"]["remedy"]] == [remedy]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "op", "values", "remedy"),
    [
        ("", "has_area_code", ["10", "4417235906"], ['alphabet = "0-9"']),
        ('alphabet = " -~"', "has_area_code", ["10", "4417235906"], ['rule = "format"']),
        ("", "is_near", ["343500000"], ['rule = "bucket"', "size = 1000000"]),
    ],
)
def test_preview_narrows_a_blind_search_before_it_offers_public(pack, tmp_path, table, op, values, remedy):
    columns = ["--column=t.width", "--column=t.a"][-len(values) :]
    (call,) = preview(
        tmp_path, f'[columns."t.a"]\n{table}', "--ops", pack.folder, "--op", op, *columns, *values
    )
    assert [(change["label"], change["lines"]) for change in call["withheld"]["remedy"]] == [("t.a", remedy)]


def test_a_remedy_for_a_shipped_entry_keeps_the_rest_of_it(pack, tmp_path):
    arguments = ("--ops", pack.folder, "--op", "is_answer", "--column", "part.p_size", "42")
    (call,) = preview(tmp_path, 'include = ["tpch"]', *arguments)
    (change,) = call["withheld"]["remedy"]
    assert (change["place"], change["lines"]) == ("", ["min = 1", "max = 50", "allow = [42]"])


def test_preview_counts_the_values_that_share_a_pseudonym(tmp_path):
    (tmp_path / "rules.toml").write_text('[columns]\n"t.a" = { rule = "pseudonym", alphabet = "0-9" }')
    codes = [f"{code:03}" for code in range(300)]
    done = opreplay("rules", "preview", "--rules", tmp_path / "rules.toml", "--json", "--column=t.a", *codes)
    stand_ins = [json.loads(line)["args"][0]["stand_in"] for line in done.stdout.splitlines()]
    sharing = sum(stand_ins.count(each) > 1 for each in stand_ins)
    assert f"t.a: {sharing} values got the same pseudonym" in done.stderr


def test_preview_tells_of_a_value_outside_its_domain(tmp_path):
    (call,) = preview(
        tmp_path, '[columns."t.a"]\nrule = "bucket"\nsize = 10\nmax = 99', "--column=t.a", "130"
    )
    assert "outside the declared domain" in call["withheld"]["detail"]


def test_preview_of_a_log_shows_what_anonymize_writes_and_its_remedy_works(pack, log, tmp_path):
    given = ("--ops", pack.folder, "--key", key_file(tmp_path))
    rules = '[columns."t.age"]\nrule = "noise"\ninterval = 20\n'
    calls = preview(tmp_path, rules, "--log", log, *given)
    assert [call["call"] for call in preview(tmp_path, rules, "--log", log, *given, "--withheld")] == [4]
    (change,) = calls[4]["withheld"]["remedy"]
    (tmp_path / "rules.toml").write_text(
        "\n".join([f'{rules}[columns."{change["label"]}"]', *change["lines"]])
    )
    opreplay("anonymize", log, *given, "--rules", tmp_path / "rules.toml", "-o", tmp_path / "out", "--strict")
    written = [
        json.loads(line)["args"] for line in opreplay("show", tmp_path / "out", "--json").stdout.splitlines()
    ]
    assert written == [[call["args"][0]["stand_in"]] for call in calls[:4]] + [[42]]


def test_preview_says_what_it_assumed_and_spells_out_control_characters():
    done = opreplay("rules", "preview", "--rules", "tpch", "--column", ODD, "\x1b[31m\x9b[bold]")
    assert "[bold]" in done.stdout and not set(done.stdout + done.stderr) & set("\x1b\x9b\u202e")
    assert "No rule is set for" in done.stderr and "read as text" in done.stderr
