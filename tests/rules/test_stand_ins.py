"""Every rule through record, anonymize and run."""

import random
import re
from collections import defaultdict

import pytest

from opreplay_enclave.keys import Key
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode
from support.cli import ROOT
from support.rule_cases import CASES, plain, values_of

pytestmark = pytest.mark.slow

_ORDERED = {"int4": "int32_t", "int8": "int64_t", "float4": "float", "float8": "double"}
_ORDERED |= {"date": "op_date", "timestamp": "op_timestamp"}
SOURCE = (
    "".join(
        f"op_status less_{name}({c} a, {c} b, bool *out) {{ *out = a < b; return OP_OK; }}\n"
        for name, c in _ORDERED.items()
    )
    + """
op_status less_decimal(op_decimal a, op_decimal b, bool *out) { *out = a.coefficient < b.coefficient; return OP_OK; }
op_status less_text(op_text a, op_text b, bool *out) {
    *out = (a.len ? a.data[a.len - 1] : 0) < (b.len ? b.data[0] : 1);
    return OP_OK;
}
op_status same(op_text a, op_text b, bool *out) {
    *out = a.len == b.len && !memcmp(a.data, b.data, a.len);
    return OP_OK;
}
op_status luhn(op_text a, bool *out) {
    unsigned sum = 0;
    for (size_t i = 0; i < a.len; i++) {
        unsigned digit = a.data[a.len - 1 - i] - '0';
        sum += i % 2 ? digit * 2 % 10 + digit / 5 : digit;
    }
    *out = sum % 10 == 0;
    return OP_OK;
}
"""
)
RULES = "".join(f'[columns."t.c{number}"]\n{case.settings}\n' for number, case in enumerate(CASES))


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.fixture(scope="module")
def outcomes(pack, through):
    """For each case, (secret, row) from two runs. The second has the first's calls in another order, and
    its stand-ins as secrets: mostly other values with the same footprints."""
    generator, calls = random.Random(4), []
    for number, case in enumerate(CASES):
        values = values_of(case.type, generator, 12)
        others = ["m"] if case.type is Type.TEXT else values[-12:]
        calls += [
            (f"less_{case.type}", [each, generator.choice(others)], [f"t.c{number}", "t.b"])
            for each in values
        ]
    first = through(pack, calls, RULES)
    twins = [(op, args, labels) for (op, _, labels), args in zip(calls, first.stand_ins, strict=True) if args]
    again = generator.sample(calls + twins, len(calls + twins))
    second = through(pack, again, RULES, "--jobs", 2)
    found = defaultdict(list)
    for given, run in ((calls, first), (again, second)):
        for at, (_, args, labels) in enumerate(given):
            found[CASES[int(labels[0][3:])]].append((args, run.rows.get(at)))
    return found


@pytest.mark.parametrize("case", CASES, ids=str)
def test_stand_ins_obey_their_rule(outcomes, case):
    released = [(args[0], row["args"][0]) for args, row in outcomes[case] if row]
    assert len(released) >= 0.6 * len(outcomes[case])
    for secret, stand_in in released:
        assert case.obeys(plain(case.type, secret), plain(case.type, stand_in)), (secret, stand_in)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_equal_footprints_give_equal_stand_ins(outcomes, probe, case):
    calls = [(args, row) for args, row in outcomes[case] if row]
    kept = probe.advise(case.type, case.settings, [args[0] for args, _ in calls])
    other = probe.advise(case.type, "", [args[1] for args, _ in calls])
    keyed = re.search("noise|pseudonym|public", case.settings)
    secrets, stand_ins = defaultdict(set), defaultdict(list)
    for (args, row), levels, (hidden,) in zip(calls, kept, other, strict=True):
        secret = encode(case.type, args[0])
        footprint = (secret if keyed else levels[-1].kept, hidden.kept, row["path"], row["result"])
        secrets[footprint].add(secret)
        stand_ins[footprint].append(str(row["args"]))
    assert all(len(set(found)) == 1 for found in stand_ins.values())
    assert any(len(found) > 1 for found in (stand_ins if keyed else secrets).values())


def test_pseudonyms_are_keyed_and_equal_across_columns_and_exceptions_are_counted(pack, through):
    rules = '[types.int4]\nrule = "pseudonym"\n[columns]\n"t.limit" = "public"'
    calls = [
        ("less_int4", [value, 2**31 - 1], [label, "t.limit"])
        for label in ("t.a", "u.a")
        for value in range(9)
    ]
    calls.append(("less_int4", [-5, 0], ["t.a", "t.limit"]))
    mine, theirs = (through(pack, calls, rules, key=Key(bytes([byte]) * 32)) for byte in (1, 2))
    assert mine.stand_ins[:9] == mine.stand_ins[9:18] != theirs.stand_ins[:9]
    assert len({args[0] for args in mine.stand_ins[:9]}) == 9 and mine.stand_ins[18][0] < 0
    exceptions = {
        row["label"]: row["not_preferred"] for row in mine.report["columns"] if row["rule"] == "pseudonym"
    }
    assert exceptions == {"t.a": 1, "u.a": 0}


def test_values_that_share_a_pseudonym_are_counted_within_and_across_columns(pack, through):
    rules = '[types.int4]\nrule = "pseudonym"\nmin = 0\nmax = 999\n[columns]\n"t.limit" = "public"'
    values = [("t.a", value) for value in range(300)] + [("u.a", value) for value in range(280, 340)]
    run = through(
        pack, [("less_int4", [value, 1000], [label, "t.limit"]) for label, value in values * 2], rules
    )
    owners = defaultdict(set)
    for (_, value), args in zip(values, run.stand_ins, strict=False):
        owners[args[0]].add(value)
    sharing = set().union(*(found for found in owners.values() if len(found) > 1))
    wanted = {"t.a": len(sharing & set(range(300))), "u.a": len(sharing & set(range(280, 340)))}
    assert run.report["collisions"] == wanted and min(wanted.values()) > 0
    assert f"t.a: {wanted['t.a']} values got the same pseudonym as another value" in run.summary


def test_noise_is_said_to_show_equality(pack, through):
    run = through(
        pack, [("less_int4", [500, 10**6])] * 2, '[columns]\n"t.a" = { rule = "noise", interval = 50 }'
    )
    assert run.stand_ins[0] == run.stand_ins[1] and "t.a: noise moves equal values alike" in run.summary


def test_a_fallback_is_used_only_where_needed_and_the_report_counts_all_that_was_kept(pack, through):
    rules = """[columns]
        "t.a" = { rule = "substitute", default = 5, table = { 1 = 2 }, fallback = [{ rule = "bucket", size = 256 }] }
        "t.b" = "public"
    """
    run = through(pack, [("less_int4", [7000, 10**6]), ("less_int4", [7000, 10])], rules)
    assert run.stand_ins[0][0] == 5 and run.stand_ins[1][0] // 256 == 7000 // 256
    rows = [(row["rule"], row["released"], round(row["rule_bits"]["most"])) for row in run.report["columns"]]
    assert rows[:2] == [("substitute", 1, 0), ("bucket", 1, 24)]


def test_a_table_does_not_excuse_a_path_that_spells_the_value_out(pack, through):
    rules = """[columns]
        "t.a" = { rule = "substitute", default = "?", table = { Chicago = "USA" }, fallback = ["hide"] }
        "t.n" = { rule = "substitute", default = 0, table = { 41 = 99 }, min = 41, fallback = ["hide"] }
        "t.sex" = { rule = "substitute", default = "?", table = { M = "x", F = "y" }, alphabet = "MF" }
        "t.b" = "public"
    """
    calls = [("same", ["Chicago", "Chicago"], ["t.a", other]) for other in ("t.b", "t.a")]
    calls += [("less_text", ["Chicago", "o"], ["t.a", "t.b"])]
    calls += [("less_int4", [41, limit], ["t.n", "t.b"]) for limit in (42, 90)]
    calls += [("same", ["M", other], ["t.sex", "t.b"]) for other in ("F", "-")]
    run = through(pack, calls, rules)
    assert [args is not None for args in run.stand_ins] == [False, True, True, False, True, False, True]
    assert "Chicago" not in str(run.rows) and run.report["withheld"] == {"too-few-candidates": 3}


def test_a_replacement_is_padded_only_where_the_path_needs_its_length(pack, through):
    rules = '[columns."t.*"]\nrule = "substitute"\ntable = { Boston = "USA" }\ndefault = "?"\npad = "_"'
    run = through(pack, [("same", ["Boston", "Rome"]), ("same", ["Boston", "Boston"])], rules)
    assert run.stand_ins[0] == ["USA", "?"] and run.stand_ins[1] in (["USA"] * 2, ["USA___"] * 2)


def test_a_card_s_check_digit_holds_together_with_the_path(pack, through):
    calls = [("luhn", ["4539578763621486"]), ("luhn", ["1486"])]
    (valid,), invalid = through(pack, calls, '[columns]\n"t.a" = "card"').stand_ins
    assert valid.endswith("1486") and valid != "4539578763621486" and invalid is None


def test_the_custom_rule_in_the_manual(pack, through):
    manual = (ROOT / "docs" / "rules.md").read_text().partition("## Custom rules")[2]
    code, rules, test = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)
    exec(code + test.replace("from postcode import Postcode", "") + "\ntest_postcode()", {})
    values = ["94110", "94999", "SW1A 1AA", "94", "", b"\xff\xc3\xa9\x80"]
    calls = [("less_text", [value, "\xff" * 2], ["customer.postcode", "t.b"]) for value in values]
    run = through(pack, calls, rules, postcode_py=code)
    texts = [plain(Type.TEXT, args[0]) for args in run.stand_ins]
    assert texts[0] == texts[1]
    assert re.fullmatch(rb"(94\d{3},){2}SW\d{6},\d\d,,\xff\xc3\d\d", b",".join(texts))
    assert run.report["columns"][0]["rule_bits"]["most"] == 16


def test_what_a_custom_rule_keeps_counts_in_the_release_check(pack, through):
    code = "from opreplay_rules.custom import CustomRule\nclass High(CustomRule):\n"
    code += "    def keep(self, value): return [value >> 8]"
    rules = '[columns]\n"t.a" = { rule = "custom", python = "high.py:High" }\n"t.b" = "public"'
    run = through(pack, [("less_int4", [300, 400]), ("less_int4", [256, 258])], rules, high_py=code)
    assert 256 <= run.stand_ins[0][0] < 400 and run.stand_ins[1] is None
