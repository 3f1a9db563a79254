"""Operators that spell out their input are withheld, and the report's figures are true."""

import json
import math
import subprocess
import sys
from collections import Counter

import pytest

from support.cli import ROOT

pytestmark = pytest.mark.slow

_MIXED = 48213 * 2654435761 % 2**32
_HASHED = (_MIXED ^ _MIXED >> 15) * 2246822519 % 2**32
# name: (parameters, body, secrets)
SPELLING = {
    "int_constant": ("int32_t a", "*out = a == 48213;", [48213]),
    "text_constant": ("op_text a", '*out = a.len == 9 && !memcmp(a.data, "OSDI-2023", 9);', ["OSDI-2023"]),
    "each_bit": (
        "int32_t a",
        "for (int i = 0; i < 32; i++) if ((uint32_t)a >> i & 1) *out = !*out;",
        [48213],
    ),
    "count_down": ("int32_t a", "while (a > 0) a--; *out = true;", [321]),
    "float_equality": ("double a", "*out = a == 1234.56;", [1234.56]),
    "float_product": ("double a", "*out = a * 2 == 2469.12;", [1234.56]),
    "tolerance": ("double a", "*out = fabs(a - 1234.56) < 1e-9;", [1234.56]),
    "ignoring_case": (
        "op_text a",
        'for (size_t i = 0; i < 8; i++) if (tolower(a.data[i]) != "password"[i]) return OP_OK; *out = true;',
        ["PassWord"],
    ),
    "neighbours": ("int64_t a", "*out = a >> 4 == 77160493827;", [77160493827 * 16 + 5]),
    "invertible_hash": (
        "uint32_t a",
        f"a *= 2654435761u; a ^= a >> 15; *out = a * 2246822519u == {_HASHED}u;",
        [48213],
    ),
    "each_case": (
        "op_text a",
        "for (size_t i = 0; i < a.len; i++) switch (a.data[i]) {"
        + "".join(f"case {byte}: *out ^= {byte % 2}; break;" for byte in range(97, 123))
        + "}",
        ["secretword"],
    ),
    "each_in_table": (
        "op_text a",
        "static const uint8_t rank[256] = {"
        + ",".join(f"[{byte}] = {byte - 96}" for byte in range(97, 123))
        + "}; for (size_t i = 0; i < a.len; i++) for (int n = rank[a.data[i]]; n > 0; n--) *out = !*out;",
        ["secretword"],
    ),
    "all_but_last": ("op_text a", '*out = !memcmp(a.data, "078-05-112", a.len - 1);', ["078-05-1120"]),
}
ORDINARY = {
    "int_less": ("int32_t a, int32_t b", "*out = a < b;", [48213, 50000]),
    "int_equal": ("int32_t a, int32_t b", "*out = a == b;", [48213, 48213]),
    "int_threshold": ("int32_t a", "*out = a >= 18;", [41]),
    "int_other_constant": ("int32_t a", "*out = a == 48213;", [7]),
    "float_less": ("double a, double b", "*out = a < b;", [1234.56, 99.5]),
    "text_equal": (
        "op_text a, op_text b",
        "*out = !memcmp(a.data, b.data, a.len);",
        ["OSDI-2023", "OSDI-2023"],
    ),
    "text_prefix": ("op_text a", "*out = a.data[0] == '+';", ["+15550109999"]),
}


def source_of(operators):
    return "".join(
        f"op_status {name}({parameters}, bool *out) {{ *out = false; {body} return OP_OK; }}\n"
        for name, (parameters, body, *_) in operators.items()
    )


@pytest.fixture(scope="module", params=[(), ("--no-search",)], ids=["search", "no-search"])
def verdicts(request, pack_of, through):
    operators = SPELLING | ORDINARY
    calls = [(name, secrets) for name, (_, _, secrets) in operators.items()]
    run = through(pack_of(source_of(operators)), calls, "", *request.param)
    reasons = {row["name"]: list(row["withheld"]) for row in run.report["operators"]}
    return {name: (args, reasons[name]) for name, args in zip(operators, run.stand_ins, strict=True)}


@pytest.mark.parametrize("name", SPELLING)
def test_an_operator_that_spells_out_its_input_is_withheld(verdicts, name):
    stand_in, reasons = verdicts[name]
    assert stand_in is None
    assert reasons in (["too-few-candidates"], ["span-too-narrow"], ["too-many-pinned"])


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_comparison_is_released(verdicts, name):
    assert verdicts[name][0] not in (None, ORDINARY[name][2])


# name: (parameters, body, its path in Python, secrets)
SMALL = {
    "threshold": ("int8_t a", "*out = a > 100;", lambda a: a > 100, [[120], [-3]]),
    "sevenths": ("uint8_t a", "*out = a % 7 == 3;", lambda a: a % 7 == 3, [[10], [11]]),
    "window": (
        "int16_t a",
        "if (a > -500) *out = a < 9000;",
        lambda a: (a > -500, a < 9000),
        [[77], [20000]],
    ),
    "low_bits": ("uint16_t a", "*out = (a & 0x111) == 0x101;", lambda a: a & 0x111 == 0x101, [[0x303], [4]]),
    "square": ("uint16_t a", "*out = (uint32_t)a * a % 1000 < 30;", lambda a: a * a % 1000 < 30, [[5], [77]]),
    "pair": ("int8_t a, int8_t b", "*out = a + 100 < b;", lambda a, b: a + 100 < b, [[-90, 50], [3, 4]]),
    "product": ("uint8_t a, uint8_t b", "*out = a * b == 720;", lambda a, b: a * b == 720, [[20, 36]]),
    "bytes": (
        "op_text a",
        "*out = a.data[0] > 'w' & a.data[1] < 'd';",
        lambda a: a[0] > 119 and a[1] < 100,
        [[b"ya"], [b"ab"]],
    ),
    "both_bytes": ("op_text a", "*out = a.data[0] < a.data[1];", lambda a: a[0] < a[1], [[b"ab"]]),
}
_VALUES = {
    "int8_t": range(-128, 128),
    "uint8_t": range(256),
    "int16_t": range(-32768, 32768),
    "uint16_t": range(65536),
    "op_text": [number.to_bytes(2) for number in range(65536)],
}
# settings: (whether a value is in the declared domain, what the rule keeps of it)
_NUMBER_RULES = {
    "rule = 'hide'": (lambda a: True, lambda a: 0),
    "rule = 'bucket', size = 64": (lambda a: True, lambda a: a // 64),
    "min = 0, max = 125": (lambda a: 0 <= a <= 125, lambda a: (a < 0, a > 125)),
    "rule = 'substitute', default = 0, table = { 5 = 1, 10 = 1, 77 = 1, 120 = 1 }, fallback = ['hide']": (
        lambda a: True,
        lambda a: a in (5, 10, 77, 120),
    ),
}
_TEXT_RULES = {
    "rule = 'hide'": (lambda a: True, lambda a: 0),
    "alphabet = 'a-z'": (lambda a: a.isalpha() and a.islower(), lambda a: a.isalpha() and a.islower()),
    "rule = 'partial', keep_first = 1": (lambda a: True, lambda a: a[0]),
}


@pytest.mark.parametrize("options", [(), ("--no-search",)], ids=["search", "no-search"])
def test_figures_against_enumeration(pack_of, through, options):
    calls, truths = [], {}
    rules = "[defaults]\nmin_candidates = 1\nmin_span = 0\nmax_pinned = 1\n[columns]\n"
    for name, (parameters, _, path_of, secrets) in SMALL.items():
        values = _VALUES[parameters.split()[0]]
        others = [(b,) for b in values] if "," in parameters else [()]
        for args in secrets:
            wanted = path_of(*args)
            on_path = {a for a in values if any(path_of(a, *b) == wanted for b in others)}
            for settings, (declared, keeps) in (
                _TEXT_RULES if "text" in parameters else _NUMBER_RULES
            ).items():
                label, kept = f"t.c{len(calls)}", keeps(args[0])
                known = {a for a in values if keeps(a) == kept}
                whole = sum(map(declared, values)) if declared(args[0]) else len(values)
                truths[label] = (name, settings, args), whole, len(known), len(known & on_path)
                rules += f'"{label}" = {{ {settings} }}\n'
                calls.append((name, args, [label, "t.b"][: len(args)]))
    run = through(pack_of(source_of(SMALL)), calls, rules, *options)

    accuracies = Counter()
    for row in (row for row in run.report["columns"] if row["label"] in truths and row["released"]):
        case, whole, known, left = truths[row["label"]]
        candidates = row["fewest_candidates_log2"]
        revealed = [
            (row["rule_bits"]["most"], row["rule_bits"]["accuracy"], math.log2(whole / known)),
            (row["path_bits"]["most"], row["path_bits"]["accuracy"], math.log2(known / left)),
            (-candidates["value"], candidates["accuracy"], -math.log2(left)),
        ]
        for stated, accuracy, true in revealed:
            assert accuracy != "exact" or stated == pytest.approx(true, abs=2e-5), case
            assert accuracy != "bound" or stated >= true - 2e-5, case
        accuracies[candidates["accuracy"]] += 1
    print(accuracies, "of", len(calls))
    assert accuracies.total() >= 0.85 * len(calls) and accuracies["exact"] >= 0.6 * len(calls)


def test_the_tpch_rules_release_99_percent(shipped_pack, through, tmp_path):
    subprocess.run([sys.executable, ROOT / "ci" / "tpch.py", "6000", "-o", tmp_path / "calls"], check=True)
    calls = [tuple(json.loads(line).values()) for line in (tmp_path / "calls").read_text().splitlines()]
    report = through(shipped_pack, calls, 'include = ["tpch"]').report
    assert report["totals"]["released"] >= 0.99 * len(calls), report["withheld"]
    assert all(":" in row["label"] for row in report["columns"] if row["rule"] == "public")
