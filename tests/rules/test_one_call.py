"""What one call's path tells a reader who has a sense of plausible values, or a list of them."""

import itertools
import json

import pytest

from support.anonymizing import anonymized
from support.cli import opreplay
from support.logs import key_file, record_calls

pytestmark = pytest.mark.slow

_BITS = "for (int i = 0; i < {}; i++) if ((uint64_t)a >> i & 1) *out = !*out;"
_DIGITS = (
    "for (int i = 0; i < {0}; i++, a /= {1}) for (int d = 0; d < {1}; d++) if (a % {1} == d) *out = !*out;"
)
_COPY = "char s[128] = {0}; memcpy(s, a.data, a.len);"
_SEARCH = """for (uint32_t at = 0; at + 8 <= a.len; at++) {
    bool same = true;
    for (int i = 0; i < 8; i++) same &= tolower(a.data[at + i]) == "diabetes"[i];
    *out |= same;
}"""
_SOUNDEX = """for (uint32_t i = 0, kept = 0; i < a.len && kept < 4; i++)
    switch (tolower(a.data[i])) {
    case 'b': case 'f': case 'p': case 'v': kept++; break;
    case 'c': case 'g': case 'j': case 'k': case 'q': case 's': case 'x': case 'z': kept++; *out = true; break;
    case 'd': case 't': kept++; *out = false; break;
    case 'l': kept++; *out = !*out; break;
    case 'm': case 'n': case 'r': kept += 1 + *out; break;
    }"""

# name: (parameters, body, secrets)
IMPLAUSIBLE = {
    "parity_8": ("int32_t a", _BITS.format(8), [39]),
    "parity_16": ("int32_t a", _BITS.format(16), [39]),
    "parity_negative": ("int32_t a", _BITS.format(16), [-1200]),
    "parity_40": ("int64_t a", _BITS.format(40), [5_550_109_999]),
    "middle_bits": ("int32_t a", "a >>= 4;" + _BITS.format(12), [8072]),
    "pin": ("int32_t a", _DIGITS.format(4, 10), [8072]),
    "high_pin": ("int32_t a", _DIGITS.format(4, 10), [9999]),
    "six_digits": ("int64_t a", _DIGITS.format(6, 10), [480_213]),
    "base_36": ("uint32_t a", _DIGITS.format(3, 36), [31_337]),
    "modulus": ("int32_t a", "for (int n = a % 997; n > 0; n--) *out = !*out;", [412]),
    "leap_century": ("int32_t a", "*out = a % 400 == 0;", [2000]),
    "whole_part": ("double x", "int64_t a = x;" + _BITS.format(16), [8072.5]),
    "cents": ("op_decimal x", "int64_t a = x.coefficient;" + _BITS.format(20), ["1204.37"]),
    "date_bits": ("op_date a", _BITS.format(16), ["1985-03-14"]),
    "day_of_cycle": ("op_date a", "*out = (a + 730425LL) % 146097 / 7 == 20089;", ["1985-03-10"]),
    "unmodelled": ("int32_t a", "*out = fmod(a, 256) == 39;", [39]),
}
FLOATING = {
    "substring": ("op_text a", _COPY + '*out = strstr(s, "diabetes") != NULL;', ["prediabetes"]),
    "any_case": ("op_text a", _SEARCH, ["PreDiabetes II"]),
    "two_words": (
        "op_text a",
        _COPY + 'if (strstr(s, "acute")) *out = strstr(s, "renal") != NULL;',
        ["acute renal pain"],
    ),
}
_MASKED = "for (uint32_t i = 0; i < a.len; i++) for (int n = a.data[i] & {}; n > 0; n--) *out = !*out;"
READABLE = {
    "folded_word": ("op_text a", _MASKED.format(31), ["swordfish"]),
    "folded_words": ("op_text a", _MASKED.format(31), ["Heart failure"]),
    "nibbles": ("op_text a", _MASKED.format(15), ["4821"]),
}
COUNTED = {
    "float_count": ("double a", "for (int n = 0; a >= 1 && n < 200; a -= 1, n++) *out = !*out;", [3.0]),
    "decimal_count": (
        "op_decimal a",
        "for (; a.coefficient >= 10; a.coefficient -= 10) *out = !*out;",
        ["47.0"],
    ),
    "whole_bits": ("op_decimal x", "int64_t a = x.coefficient / 100;" + _BITS.format(16), ["39.00"]),
}
ORDINARY = {
    "rate": ("double a", "*out = a > 0 && a < 1;", [0.05]),
    "few_wholes": ("double a", "*out = a >= 1 && a < 10;", [2.5]),
    "all_digits": (
        "op_text a",
        "for (uint32_t i = 0; i < a.len; i++) if (isdigit(a.data[i])) *out = !*out;",
        ["4821"],
    ),
    "above_large": ("int32_t a", "*out = a > 2000000000;", [2_100_000_000]),
    "sum_overflows": ("int32_t a, int32_t b", "*out = __builtin_add_overflow(a, b, &a);", [2 * 10**9] * 2),
    "product_overflows": ("int64_t a, int64_t b", "*out = __builtin_mul_overflow(a, b, &a);", [10**10] * 2),
    "square_overflows": ("int32_t a", "*out = __builtin_mul_overflow(a, a, &a);", [100_000]),
    "float_overflows": ("double a", "*out = isinf(a * 1e10);", [1e300]),
    "rounds_up": ("int32_t a", "*out = a % 1000 >= 500;", [42_730]),
    "rounds_a_tie": ("op_decimal a", "*out = a.coefficient % 100 == 50;", ["86.4150"]),
    "counts_digits": ("int64_t a", "for (; a > 0; a /= 10) *out = !*out;", [5_550_109_999]),
    "counts_bits": ("uint32_t a", "for (; a; a &= a - 1) *out = !*out;", [39]),
    "weekday": ("op_date a", "*out = a % 7 == 3;", ["2000-01-11"]),
    "long_ago": ("op_date a", "*out = a < -36524;", ["1850-06-01"]),
    "midnight": ("op_timestamp a", "*out = a % 86400000000 == 0;", ["2024-01-31T00:00:00"]),
    "short_word": ("op_text a", _COPY + '*out = strstr(s, "flu") != NULL;', ["a bad case of influenza"]),
    "missing_word": ("op_text a", _COPY + '*out = strstr(s, "diabetes") != NULL;', ["hypertension"]),
    "long_text": ("op_text a", "*out = a.data[0] == 'x';", ["lorem ipsum " * 200]),
    "earlier": ("op_date a, op_date b", "*out = a < b;", ["2024-01-01", "2024-03-01"]),
    "text_before": ("op_text a, op_text b", "*out = memcmp(a.data, b.data, a.len) < 0;", ["Anna", "Anne"]),
}
RELATED = {
    "days_between": (
        "op_date a, op_date b",
        "for (; a < b; a++) *out = !*out;",
        ["2024-01-01", "2024-02-11"],
    ),
    "whole_days": (
        "op_timestamp a, op_timestamp b",
        "*out = ((__int128)b - a >= 3 * 86400000000) & ((__int128)b - a < 4 * 86400000000);",
        ["2024-01-01T08:00:00", "2024-01-04T09:00:00"],
    ),
    "bits_of_days": (
        "op_timestamp x, op_timestamp y",
        "uint64_t a = ((uint64_t)y - (uint64_t)x) / 86400000000;" + _BITS.format(16),
        ["2023-03-01T10:00:00", "2023-03-18T12:00:00"],
    ),
    "sum": ("int32_t a, int32_t b", "*out = (int64_t)a + b == 5000;", [1234, 3766]),
    "distance": ("int32_t a, int32_t b", "*out = llabs((int64_t)a - b) == 77;", [100, 177]),
    "mirrored": (
        "op_text a, op_text b",
        "for (uint32_t i = 0; i < a.len; i++) if (a.data[i] != b.data[a.len - 1 - i]) return OP_OK;",
        ["stressed", "desserts"],
    ),
}
JUDGED = IMPLAUSIBLE | FLOATING | READABLE | COUNTED | ORDINARY | RELATED
OTHERS = {
    "common_start": (
        "op_text a, op_text b",
        "for (uint32_t i = 0; i < a.len && a.data[i] == b.data[i];) *out = ++i & 1;",
    ),
    "soundex": ("op_text a", _SOUNDEX),
    "early_letter": ("op_text a", "*out = a.data[0] < 'N';"),
}

SYLLABLES = ["ko", "wal", "ber", "tan", "mi", "son", "dro", "fe", "lu", "ash", "ne", "pit"]
NAMES = ["".join(parts).title() for parts in itertools.product(SYLLABLES, repeat=3)] + ["Kowalczyk"]


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(
        "".join(
            f"op_status {name}({parameters}, bool *out) {{ *out = false; {body} return OP_OK; }}\n"
            for name, (parameters, body, *_) in (JUDGED | OTHERS).items()
        )
    )


def calls_of(operators):
    return [(name, secrets) for name, (_, _, secrets) in operators.items()]


def reasons_of(run):
    return {row.name: [str(reason) for reason in row.withheld] for row in run.report.operators}


@pytest.fixture(scope="module")
def by_default(pack, tmp_path_factory):
    calls = calls_of(JUDGED)
    return anonymized(tmp_path_factory.mktemp("default"), pack, calls)


@pytest.mark.parametrize("name", IMPLAUSIBLE)
def test_a_path_with_one_plausible_value_is_withheld(by_default, name):
    assert reasons_of(by_default)[name] == ["too-few-plausible"]


@pytest.mark.parametrize("name", FLOATING)
def test_a_word_at_no_fixed_place_counts_as_pinned(by_default, name):
    assert reasons_of(by_default)[name] == ["too-many-pinned"]


@pytest.mark.parametrize("name", READABLE)
def test_a_text_is_also_read_as_a_word_and_as_digits(by_default, name):
    assert reasons_of(by_default)[name] == ["too-many-pinned"]


@pytest.mark.parametrize("name", COUNTED)
def test_fractions_do_not_hide_a_whole_part(by_default, pack, tmp_path, name):
    assert reasons_of(by_default)[name] == ["too-few-candidates"]
    bounded = anonymized(
        tmp_path, pack, [(name, COUNTED[name][2])], '[columns]\n"t.a" = { min = 0, max = 120 }'
    )
    assert bounded.reasons == {"too-few-candidates": 1}


@pytest.mark.parametrize(
    ("domain", "op", "inside", "outside"),
    [
        (f"values = {NAMES}", "soundex", "Kowalczyk", "Kowalczak"),
        ('alphabet = "A-Ba-z"', "early_letter", "A", "C"),
    ],
    ids=["values", "alphabet"],
)
def test_a_constant_inside_its_columns_domain_is_judged_there(pack, tmp_path, domain, op, inside, outside):
    calls = [(op, [inside], [label]) for label in ("t.a", "t.a:constant", "t.b:constant")]
    calls.append((op, [outside], ["t.a:constant"]))
    assert list(anonymized(tmp_path, pack, calls, f'[columns]\n"t.a" = {{ {domain} }}').args) == [2, 3]


def test_a_columns_bounds_do_not_excuse_its_constant(pack, tmp_path):
    calls = [("parity_8", [39], ["t.a:constant"])]
    rules = '[columns]\n"t.a" = { min = -2_000_000_000, max = 2_000_000_000 }'
    assert anonymized(tmp_path, pack, calls, rules).reasons == {"too-few-plausible": 1}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_path_is_released_and_keeps_no_relation(by_default, name):
    assert reasons_of(by_default)[name] == []
    assert not any(row.related for row in by_default.report.arguments if row.operator == name)


@pytest.mark.parametrize("name", RELATED)
def test_a_relation_is_reported(by_default, name):
    assert [row.related for row in by_default.report.arguments if row.operator == name] == [1, 1]


@pytest.mark.parametrize(
    ("domain", "reasons"),
    [
        ("min = 0", {"too-few-plausible": 1}),
        ("min = 0, max = 2_000_000", {}),
        ("max_bits = 30, allow = [39]", {}),
    ],
)
def test_only_both_bounds_or_allow_replace_the_plausible_values(pack, tmp_path, domain, reasons):
    run = anonymized(tmp_path, pack, [("parity_16", [39])], f'[columns]\n"t.a" = {{ {domain} }}')
    assert run.reasons == reasons


def test_a_limit_refuses_relations_and_keeps_joins(pack, shipped_pack, tmp_path):
    rules = '[defaults]\nmax_relation = "equality"'
    assert anonymized(tmp_path, pack, calls_of(RELATED), rules).reasons == {"relation-kept": len(RELATED)}
    joins = [("int4_eq", [7, 7]), ("text_eq", ["Boston", "Boston"]), ("decimal_eq", ["1.5", "1.50"])]
    joins += [("float8_eq", [2.5, 2.5]), ("text_cmp", ["Boston", "Boston"])]
    apart = [("int4_eq", [7, 8]), ("text_cmp", ["Boston", "Bolton"]), ("decimal_add", ["1.5", "1.50"])]
    assert anonymized(tmp_path, shipped_pack, joins + apart, rules).reasons == {}
    strict = anonymized(tmp_path, shipped_pack, joins + apart, '[defaults]\nmax_relation = "none"')
    assert strict.reasons == {"relation-kept": len(joins)}
    assert min(strict.args) == len(joins)


def test_the_summary_names_a_relation_and_the_remedies(pack, tmp_path):
    calls = [("days_between", ["2024-01-01", "2024-02-11"], ["stay.start", "stay.end"]), ("parity_16", [39])]
    log = record_calls(pack, calls, tmp_path / "calls.log").path
    said = opreplay(
        "anonymize", log, "--ops", pack.folder, "--key", key_file(tmp_path), "-o", tmp_path / "out"
    ).stderr
    assert "days_between keeps an exact relation" in said and "stay.start and stay.end" in said
    assert "if t.a really ranges widely, declare its min and max" in said


def with_names(folder, pack, calls, names=NAMES, more="", **settings):
    (folder / "names.txt").write_text("\n".join(names))
    return anonymized(folder, pack, calls, f'[columns]\n"t.*" = {{ values = "names.txt"{more} }}', **settings)


@pytest.mark.parametrize("names", [NAMES, ["Kowalczyk", "Smith", "Nguyen", "Garcia", "Johansson-Berg"]])
def test_a_phonetic_code_is_withheld_among_listed_names(pack, tmp_path, names):
    calls = [("soundex", ["Kowalczyk"]), ("early_letter", ["Kowalczyk"])]
    assert anonymized(tmp_path, pack, calls).reasons == {}
    run = with_names(tmp_path, pack, calls, names)
    assert reasons_of(run) == {"soundex": ["too-few-candidates"], "early_letter": []}
    assert run.args[1][0] not in names


def test_the_report_counts_among_the_listed_values(pack, tmp_path):
    (row,) = with_names(tmp_path, pack, [("early_letter", ["Nemiko"])]).report.arguments
    truth = sum(len(name) == 6 and name >= "N" for name in NAMES)
    assert (round(2**row.fewest_candidates.value), row.fewest_candidates.accuracy) == (truth, "exact")
    limited = with_names(tmp_path, pack, [("early_letter", ["Nemiko"])], more=", max_bits = 2")
    assert limited.reasons == {"too-many-bits": 1}


def test_a_value_that_is_not_listed_is_withheld(pack, tmp_path):
    calls = [("early_letter", [name]) for name in ("Kowalski", "KOWALCZYK", "Kowalczyk")]
    run = with_names(tmp_path, pack, calls, more=', fallback = ["hide"]')
    assert (run.reasons, list(run.args)) == ({"not-listed": 2}, [2])


def test_two_listed_arguments_must_both_stay_on_the_list(pack, tmp_path):
    calls = [("common_start", ["Kokoko", other]) for other in ("Kokoko", "Mikoko")]
    # Any name of six letters has some text one letter away, but only these two have a name so near.
    calls.append(("common_start", ["Kokoko", "Kokoky"]))
    assert anonymized(tmp_path, pack, calls).reasons == {}
    assert list(with_names(tmp_path, pack, calls, [*NAMES, "Kokoky"]).args) == [0, 1]


def test_a_list_of_numbers_replaces_the_plausible_values(pack, tmp_path):
    codes = [39 + 65536 * step for step in range(12)] + [40]
    run = anonymized(
        tmp_path, pack, [("parity_16", [39]), ("parity_16", [40])], f'[columns]\n"t.a".values = {codes}'
    )
    assert (run.reasons, list(run.args)) == ({"too-few-candidates": 1}, [0])


def test_a_changed_list_does_not_reuse_verdicts_and_jobs_do_not_matter(pack, tmp_path):
    calls = [("early_letter", [name]) for name in NAMES[::40]]
    first = with_names(tmp_path, pack, calls, cache=tmp_path / "cache")
    assert first.reasons == {}
    assert with_names(tmp_path, pack, calls, jobs=2).args == first.args
    late = [name for name in NAMES if name >= "N"]
    second = with_names(tmp_path, pack, calls, NAMES[::40] + late, cache=tmp_path / "cache")
    assert set(second.reasons) == {"too-few-candidates"}


@pytest.mark.parametrize(
    ("settings", "op", "values", "change"),
    [
        ('max_relation = "none"', "sum", ["1234", "3766"], 'max_relation = "exact"'),
        ('values = ["Ann", "Bob"]', "early_letter", ["Eve"], 'values = ["Ann", "Bob", "Eve"]'),
        ("", "parity_16", ["39"], "allow = [39]"),
    ],
)
def test_preview_finds_a_remedy(pack, tmp_path, settings, op, values, change):
    (tmp_path / "rules.toml").write_text(f'[columns."t.a"]\n{settings}')
    columns = ["--column", "t.a"] * len(values)
    rules = ("--rules", tmp_path / "rules.toml", "--ops", pack.folder)
    assert change in opreplay("rules", "preview", *rules, "--op", op, *columns, *values).stdout


def test_diagnose_takes_no_stand_in_from_the_list(pack_of, tmp_path):
    pack = pack_of("op_status short_name(op_text a, bool *out) { OP_ASSERT(a.len < 9); *out = 1; return 0; }")
    log = record_calls(pack, [("short_name", ["Kowalczyk"])], tmp_path / "calls.log").path
    (tmp_path / "rules.toml").write_text('[columns."t.a"]\nvalues = ["Kowalczyk", "Smith"]')
    given = ("--ops", pack.folder, "--key", key_file(tmp_path), "--rules", tmp_path / "rules.toml")
    opreplay("diagnose", log, *given, "-o", tmp_path / "out")
    shown = opreplay("show", tmp_path / "out", "--json").stdout.splitlines()
    assert shown and all(json.loads(line)["args"] != ["Kowalczyk"] for line in shown)
