"""Hard paths that native guesses solve, with no SMT query, and inputs at their largest."""

from datetime import date
from pathlib import Path

import pytest

from support.anonymizing import anonymized
from support.native import call

HARD_OPERATORS = Path(__file__).parents[2] / "ci/hard/operators.c"
SOURCE = r"""
static bool is_digit(uint8_t byte) { return (uint8_t)(byte - '0') < 10; }
/* Its one decision is the result, so only guesses at the whole text can find a valid one. */
op_status is_timestamp(op_text t, bool *out) {
    static const char form[] = "0000-00-00 00:00:00";
    uint32_t faults = 0;
    for (uint32_t i = 0; i < 19; i++) faults += form[i] == '0' ? !is_digit(t.data[i]) : t.data[i] != form[i];
    *out = faults * faults == 0;
    return OP_OK;
}
op_status is_uuid(op_text t, bool *out) {
    uint32_t faults = 0;
    for (uint32_t i = 0; i < 36; i++) {
        bool is_hex = is_digit(t.data[i]) | ((uint8_t)(t.data[i] - 'a') < 6);
        faults += i == 8 || i == 13 || i == 18 || i == 23 ? t.data[i] != '-' : !is_hex;
    }
    *out = faults * faults == 0;
    return OP_OK;
}
/* The decision depends on a long copy from a hidden offset. */
op_status has_mark_after(op_text t, uint8_t offset, bool *out) {
    uint8_t window[100];
    memcpy(window, t.data + offset, sizeof window);
    *out = (window[0] == '<') & (window[57] == '=') & (window[99] == '>');
    return OP_OK;
}
"""


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(HARD_OPERATORS.read_text() + SOURCE)


def guessed(tmp_path, pack, op, args, rules=""):
    result = anonymized(tmp_path, pack, [(op, args)], rules)
    assert result.reasons == {}
    assert all("SMT" not in row.solved_by for row in result.report.operators)
    # The release check may ask once for each alphabet whether it spells a candidate.
    assert result.report.totals.solver_queries <= 3
    assert call(pack, op, *result.args[0]).path == call(pack, op, *args).path
    return result.args[0]


def test_a_rare_path_of_a_date_is_found_among_plausible_ones(tmp_path, pack):
    (day,) = guessed(tmp_path, pack, "iso_week", ["2021-01-02"])
    found = date.fromisoformat(day)
    assert (found.month, found.isocalendar().week, 1900 < found.year < 2100) == (1, 53, True)


def test_a_path_that_few_plausible_dates_take_is_withheld(tmp_path, pack):
    """From 1950 to 2049, only 1977, 2005 and 2033 begin in the 53rd week of a leap year."""
    result = anonymized(tmp_path, pack, [("iso_week", ["2005-01-01"])])
    assert (result.reasons, result.report.totals.solver_queries) == ({"too-few-plausible": 1}, 0)


@pytest.mark.parametrize(
    ("op", "text"),
    [("is_timestamp", "2024-06-12 08:30:00"), ("is_uuid", "123e4567-e89b-12d3-a456-426614174000")],
)
def test_a_text_is_guessed_in_a_common_shape(tmp_path, pack, op, text):
    assert guessed(tmp_path, pack, op, [text]) != [text]


@pytest.mark.parametrize("size", [1024, 10240])
def test_a_padded_number_gets_a_stand_in_that_owes_it_nothing(tmp_path, shipped_pack, size):
    secrets = ("8675309".center(size), "-42".rjust(size))
    one, other = (guessed(tmp_path, shipped_pack, "text_to_int8", [secret]) for secret in secrets)
    assert one == other
    assert one[0].strip(" ").isdigit()


def test_many_candidates_need_no_solver(tmp_path, shipped_pack):
    guessed(tmp_path, shipped_pack, "int4_add", [1234, 5678], "[defaults]\nmin_candidates = 20000")


def test_a_substring_at_hidden_positions_is_followed(tmp_path, shipped_pack):
    result = anonymized(tmp_path, shipped_pack, [("text_substring", ["word " * 400, 700, 40])])
    assert (result.reasons, result.report.operators[0].engine) == ({}, "embedded")


@pytest.mark.parametrize("offset", [0, 1, 170, 255])
def test_a_long_copy_from_a_hidden_offset_has_the_right_formula(tmp_path, pack, offset):
    text = ("." * offset + "<" + "." * 56 + "=" + "." * 41 + ">").ljust(355, ".")
    rules = f'[columns."t.offset"]\nmin = {offset}\nmax = {offset}'
    result = anonymized(tmp_path, pack, [("has_mark_after", [text, offset])], rules, search=False)
    found, _ = result.args[0]
    assert found[offset] + found[offset + 57] + found[offset + 99] == "<=>"


@pytest.mark.slow
def test_like_on_the_longest_text_is_released(tmp_path, shipped_pack):
    text = "a harbour lane " * 69_000 + "needle"
    found, _ = guessed(
        tmp_path, shipped_pack, "text_like", [text, "%needle%"], '[columns]\n"t.pattern" = "public"'
    )
    assert found.endswith("needle") and found != text
