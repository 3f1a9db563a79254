"""The native rules alone: what each keeps, and that `known` states exactly that."""

import math
import random
import statistics
from datetime import date, datetime, timedelta

import pytest

from opreplay_runtime.types import Type
from opreplay_runtime.values import EPOCH, decode, encode
from support.rule_cases import CASES, values_of

TEXT, INT1, INT2, INT4, FLOAT8 = Type.TEXT, Type.INT1, Type.INT2, Type.INT4, Type.FLOAT8


def float_of(rank):
    return decode(FLOAT8, (rank if rank >= 0 else (-rank - 1) | 1 << 63).to_bytes(8, "little"))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_known_holds_the_secret_and_guidance_survives_serialization(probe, case):
    values = values_of(case.type, random.Random(1), 150)
    for value, levels in zip(values, probe.advise(case.type, case.settings, values), strict=True):
        for level in levels:
            assert level.holds_secret and level.canonical, value
            assert level.known.bits <= level.open_bits + 1e-3, value


@pytest.mark.parametrize(
    ("type_", "size", "settings"),
    [
        (INT1, 1, "min = -5\nmax = 100"),
        (INT1, 1, "rule = 'bucket'\nsize = 25"),
        (Type.UINT1, 1, "rule = 'bucket'\nsize = 10\nmin = 1\nmax = 50"),
        (INT2, 2, "rule = 'bucket'\nsize = 1000\nfallback = [{rule = 'bucket', size = 77}]"),
        (INT2, 2, "rule = 'substitute'\ndefault = 0\ntable = {1 = 7, 300 = 7, -9 = 8, 4 = 0}"),
        (INT2, 2, "rule = 'range'\nlow = 1\nhigh = 9"),
        (TEXT, 2, "alphabet = 'a-z'"),
        (TEXT, 2, "rule = 'partial'\nkeep_first = 1"),
        (TEXT, 2, "rule = 'partial'\nkeep_last = 1\nmask_first = 1"),
        (TEXT, 2, "rule = 'partial'\nmask_first = 1\nmask_last = 1"),
        (TEXT, 2, "rule = 'partial'\nkeep_first = 1\nkeep_last = 1\nmask_last = 1"),
        (TEXT, 2, "rule = 'format'"),
        (TEXT, 2, "rule = 'format'\nkeep_last = 1\nalphabet = '0-9a-c-'"),
        (TEXT, 2, "rule = 'phone'\nkeep_first = 1"),
        (TEXT, 2, "rule = 'card'"),
        (TEXT, 2, "rule = 'email'\nkeep_domain = true"),
        (TEXT, 2, "rule = 'email'"),
        (
            TEXT,
            2,
            "rule = 'substitute'\ndefault = '?'\ntable = {MA = 'US', NY = 'US', BC = 'CA', Ohio = 'US'}",
        ),
    ],
)
def test_known_is_exactly_the_values_that_keep_the_same(probe, type_, size, settings):
    groups = probe.enumerate(type_, settings, size)
    assert sum(true for true, _, _ in groups) == 256**size
    assert all(true == held == stated for true, held, stated in groups)


@pytest.mark.parametrize("amount", ["interval = 6", "ratio = 0.25", "ratio = 0.875"])
def test_noise_knows_exactly_the_values_that_some_key_moves_there(probe, amount):
    values, sources, known = range(-128, 128), {}, {}
    ratio = float(amount.split()[-1])
    for value, (first, _) in zip(
        values, probe.advise(INT1, f"rule = 'noise'\n{amount}", values), strict=True
    ):
        reach = 6 if "interval" in amount else max(int(abs(value) * ratio), 5)
        for moved in range(value - reach, value + reach + 1):
            sources.setdefault(moved, []).append(value)
        known[first.masks[0].low] = first.known
    assert len(known) > 50
    for moved, domain in known.items():
        assert list(range(domain.low, domain.high + 1)) == sources[moved]


@pytest.mark.parametrize(
    ("amount", "moves_back"), [("ratio = 0.1", False), ("interval = 9", False), ("interval = 10", True)]
)
def test_noise_moves_back_only_where_enough_candidates_remain(probe, amount, moves_back):
    settings = f"rule = 'noise'\n{amount}\nfallback = ['hide']"
    for first, back, hidden in probe.advise(INT4, settings, range(20, 80)):
        assert all(level.known.high - level.known.low + 1 >= 10 for level in (first, back, hidden))
        assert (not back.masks or back.masks[0].bits >= 0) == moves_back
        assert (back.known.bits < first.known.bits) == moves_back


@pytest.mark.parametrize(
    ("type_", "rule", "fallback", "value", "holds"),
    [
        (INT4, "'bucket'\nsize = 10", "'bucket', size = 15", 12, False),
        (INT4, "'bucket'\nsize = 10", "'bucket', size = 15", 5, True),
        (INT4, "'constant'\nvalue = 0", "'bucket', size = 5", 12, True),
        (Type.TEXT, "'partial'\nkeep_first = 2", "'partial', keep_last = 2", "4711", False),
    ],
)
def test_a_rule_and_its_fallback_together_leave_enough(probe, type_, rule, fallback, value, holds):
    _, second = probe.advise(type_, f"rule = {rule}\nfallback = [{{ rule = {fallback} }}]", [value])[0]
    assert (not second.masks or second.masks[0].bits >= 0) == holds


def test_noise_is_keyed_by_the_key_and_the_value_and_is_even(probe):
    def moved(values, key=b"a", type_=INT4):
        levels = probe.advise(type_, "rule = 'noise'\ninterval = 100", values, key)
        return [first.masks[0].low - value for (first, _), value in zip(levels, values, strict=True)]

    offsets = moved(range(2000))
    assert (min(offsets), max(offsets)) == (-100, 100) and abs(sum(offsets) / 2000) < 5
    assert moved([7, 7, 7]) == [offsets[7]] * 3
    assert moved(range(20), type_=Type.INT8) == offsets[:20] != moved(range(20), b"b")


@pytest.mark.parametrize(
    ("amount", "change"), [("interval = 1000", "min = 0"), ("ratio = 0.01", "min_candidates = 200")]
)
def test_noise_draws_anew_where_a_setting_changes_its_reach(probe, amount, change):
    """One draw over two reaches is two equations, which give the value."""

    def offsets(settings):
        levels = probe.advise(INT4, f"rule = 'noise'\n{amount}\n{settings}", range(400))
        return [first.masks[0].low - value for value, (first, _) in enumerate(levels)]

    assert abs(statistics.correlation(offsets(""), offsets(change))) < 0.2


@pytest.mark.parametrize("value", [0.0, "NaN", "Infinity"])
def test_a_float_that_noise_cannot_move_has_no_mask_unless_it_is_allowed(probe, value):
    settings = "rule = 'noise'\nratio = 0.1\nfallback = ['hide']\n"
    assert all(level.masks[0].bits < 0 for level in probe.advise(FLOAT8, settings, [value])[0])
    assert probe.one(FLOAT8, settings + "allow = ['boundary']", value).masks[0].bits == 0


@pytest.mark.parametrize(
    ("type_", "settings", "value", "ranks"),
    [
        (INT4, "size = 1000", 12345, (12000, 12999)),
        (INT4, "size = 1000", -1, (-1000, -1)),
        (INT4, "size = 10\nmin = 1\nmax = 50", 50, (40, 50)),
        (Type.DECIMAL, "size = 0.5", "12.34", (1200, 1249)),
        (Type.DECIMAL, "size = 2.5", "6", (5, 7)),
        (Type.DECIMAL, "size = 0.01", "12.34", (1 - 10**38, 10**38 - 1)),
    ],
)
def test_bucket(probe, type_, settings, value, ranks):
    known = probe.one(type_, f"rule = 'bucket'\n{settings}", value).known
    assert (known.low, known.high) == ranks


def test_a_float_bucket_never_holds_just_one_value(probe):
    values = [12345.6, 1e30, "NaN", "-Infinity", -1e-320]
    knowns = [levels[0].known for levels in probe.advise(FLOAT8, "rule = 'bucket'\nsize = 1000", values)]
    assert (float_of(knowns[0].low), float_of(knowns[0].high)) == (12000, math.nextafter(13000, 0))
    assert all(known.bits > 40 for known in knowns) and float_of(knowns[4].low) == -1000


@pytest.mark.parametrize("unit", ["year", "month"])
def test_truncate_agrees_with_the_calendar(probe, unit):
    days = [date(2, 1, 1) + timedelta(days=n) for n in range(0, 3_640_000, 2777)] + [date(2000, 2, 29)]
    for day, (level,) in zip(
        days, probe.advise(Type.DATE, f"rule = 'truncate'\nunit = '{unit}'", days), strict=True
    ):
        start = day.replace(day=1, month=1 if unit == "year" else day.month)
        end = (start + timedelta(days=366 if unit == "year" else 31)).replace(day=1)
        assert level.preferred == encode(Type.DATE, start)
        assert (level.known.low, level.known.high + 1) == (
            (start - EPOCH.date()).days,
            (end - EPOCH.date()).days,
        )


def test_truncate_before_the_epoch(probe):
    level = probe.one(Type.TIMESTAMP, "rule = 'truncate'\nunit = 'hour'", datetime(1969, 12, 31, 23, 59, 59))
    assert decode(Type.TIMESTAMP, level.preferred) == "1969-12-31T23:00:00"


@pytest.mark.parametrize(
    ("settings", "value", "masks"),
    [
        ("mask_first = 8", "555-1234[2-7]", ["XXXXXXXX?????"]),
        ("keep_first = 1\nkeep_last = 2\nmask_last = 1", "Zoë-Ñé", ["Z???XÑé"]),
        ("keep_first = 2\nkeep_last = 2", "éééé", ["????????"]),
        ("keep_last = 4\nmask_first = 9", "1234", ["XXXX"]),
        ("mask_first = 2", "ééab", ["XXXX??", "XX??"]),
        ("mask_first = 1\nmask = '•'", "abcd", ["•?", "•???"]),
        ("mask = '•'", "abcd", ["••••", "•?", "????"]),
    ],
)
def test_partial_counts_characters(probe, settings, value, masks):
    assert [
        mask.text.decode() for mask in probe.one(TEXT, f"rule = 'partial'\n{settings}", value).masks
    ] == masks


def test_partial_prefers_its_mask_only_where_no_count_is_stated(probe):
    assert probe.one(TEXT, "rule = 'partial'\nkeep_last = 1", "abc").preferred == b"XXc"
    assert probe.one(TEXT, "rule = 'partial'\nmask_first = 1", "abc").preferred is None


def test_a_fallback_knows_what_was_kept_and_does_not_show_it(probe):
    settings = "rule = 'substitute'\ndefault = '-'\ntable = {Boston = 'USA'}\nfallback = ['hide']"
    first, second = probe.advise(TEXT, settings, ["Boston"])[0]
    assert (first.masks[0].text, second.masks[0].text, second.known.bits) == (b"USA", b"??????", 0)


def test_a_value_outside_its_domain_is_counted_there_and_replaced_inside(probe):
    inside, above = (levels[0] for levels in probe.advise(INT2, "min = 0\nmax = 127", [5, 500]))
    assert (inside.open_bits, inside.known.bits) == (7, 7)
    assert (above.open_bits, above.known.low, above.masks[0].low, above.masks[0].high) == (16, 128, 0, 127)


def test_card_masks_count_only_valid_numbers(probe):
    level = probe.one(TEXT, "rule = 'card'", "4111 1111 1111 1234")
    assert level.masks[0].text == b"???? ???? ???? 1234" and level.masks[0].luhn
    assert (2**level.known.bits, 2 ** level.masks[0].bits) == pytest.approx((1e12, 1e11))


@pytest.mark.parametrize(
    ("type_", "yes", "no"),
    [
        (INT4, [0, 1, -1, -(2**31), 2**31 - 1, 42], [2, 2**31 - 2]),
        (FLOAT8, [0.0, -0.0, -1.0, "NaN", "-Infinity", 1.7976931348623157e308, 42.0], [0.5, 1e300]),
        (Type.DECIMAL, ["0.00", "-1.0", "42.000"], ["0.01", "4.2"]),
        (Type.DATE, [2**31 - 1], [0, 1, 42]),
        (TEXT, ["N/A"], ["0", "boundary"]),
    ],
)
def test_allow(probe, type_, yes, no):
    listed = {TEXT: ", 'N/A'", Type.DATE: ""}.get(type_, ", 42")
    levels = probe.advise(type_, f"allow = ['boundary'{listed}]", yes + no)
    assert [level.allowed for (level,) in levels] == [True] * len(yes) + [False] * len(no)
