"""The choices within a table of best costs are no part of the path, and the engine merges them exactly."""

import itertools
import random

import pytest

from opreplay_engines.paths import Paths
from support.agreement import assert_exact, assert_solvers_agree
from support.anonymizing import anonymized
from support.native import call

SOURCE = """
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
static int smaller(int a, int b) {
    if (a < b) return a;
    return b;
}
op_status by_function(op_text a, op_text b, int32_t *out) {
    int *row = malloc((b.len + 1) * sizeof *row);
    for (uint32_t j = 0; j <= b.len; j++) row[j] = j;
    for (uint32_t i = 1; i <= a.len; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (uint32_t j = 1; j <= b.len; j++) {
            int best = smaller(smaller(row[j], row[j - 1]) + 1, diagonal + (a.data[i - 1] != b.data[j - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    *out = row[b.len];
    free(row);
    return OP_OK;
}
op_status with_swaps(op_text a, op_text b, int32_t *out) {
    short d[9][9];
    for (uint32_t i = 0; i < 9; i++) d[i][0] = d[0][i] = i;
    for (uint32_t i = 1; i <= a.len; i++)
        for (uint32_t j = 1; j <= b.len; j++) {
            if (tolower(a.data[i - 1]) == tolower(b.data[j - 1])) {
                d[i][j] = d[i - 1][j - 1];
                continue;
            }
            d[i][j] = MIN(MIN(d[i - 1][j] + 1, d[i][j - 1] + 1), d[i - 1][j - 1] + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
        }
    *out = d[a.len][b.len];
    return OP_OK;
}
static void fill_row(const double *above, double *row, uint8_t letter, op_text b, double *best) {
    for (uint32_t j = 1; j <= b.len; j++) {
        row[j] = MAX(above[j - 1] + (letter == b.data[j - 1] ? 1.5 : -1), MAX(above[j], row[j - 1]) - 0.5);
        if (row[j] > *best) *best = row[j];
    }
}
op_status by_rows(op_text a, op_text b, double *out) {
    double table[9][9] = {0}, best = 0;
    for (uint32_t i = 1; i <= a.len; i++) fill_row(table[i - 1], table[i], a.data[i - 1], b, &best);
    *out = best;
    return OP_OK;
}
/* It overflows if enough letters match, and gives up at a 'c' in b after a match. */
op_status eventful(op_text a, op_text b, int32_t *out) {
    int common[9][9] = {0}, matches = 0;
    for (uint32_t i = 1; i <= a.len; i++)
        for (uint32_t j = 1; j <= b.len; j++) {
            if (a.data[i - 1] == b.data[j - 1]) {
                common[i][j] = common[i - 1][j - 1] + 800000000;
                matches++;
            } else if (matches > 0 && b.data[j - 1] == 'c') {
                return OP_INVALID_ARGUMENT;
            } else {
                common[i][j] = MAX(common[i - 1][j], common[i][j - 1]);
            }
        }
    *out = common[a.len][b.len] / 8 + matches;
    return OP_OK;
}
op_status is_near(op_text a, op_text b, bool *out) {
    int32_t distance;
    by_function(a, b, &distance);
    *out = distance <= 1;
    return OP_OK;
}
op_status sorted(op_text a, op_text b, int32_t *out) {
    uint8_t copy[8];
    memcpy(copy, a.data, a.len);
    for (uint32_t i = 0; i < a.len; i++)
        for (uint32_t j = 0; j + 1 < a.len; j++)
            if (copy[j] > copy[j + 1]) {
                uint8_t larger = copy[j];
                copy[j] = copy[j + 1];
                copy[j + 1] = larger;
                (*out)++;
            }
    return OP_OK;
}
"""
TABLES = ["by_function", "with_swaps", "by_rows"]
WORDS = ["".join(letters) for letters in itertools.product("abc", repeat=3)]


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.fixture(scope="module")
def paths(pack):
    with Paths(pack) as opened:
        yield opened


@pytest.mark.parametrize("name", TABLES)
def test_the_path_of_a_table_tells_only_the_lengths(pack, name):
    pairs = [("kitten", "sitting"), ("aaaaaa", "aaaaaaa"), ("Zurich", "Zuerich")]
    calls = [call(pack, name, *pair) for pair in pairs]
    assert len({each.path for each in calls}) == 1
    assert len({each.result for each in calls}) > 1


def test_the_choices_of_a_sort_stay_in_the_path(pack):
    assert call(pack, "sorted", "abc", "").path != call(pack, "sorted", "cba", "").path


@pytest.mark.parametrize("name", [*TABLES, "eventful", "is_near"])
def test_the_merged_formula_equals_compiled_code(paths, name):
    pairs = random.Random(1).sample(list(itertools.product(WORDS, repeat=2)), 80)
    assert_exact(paths, name, [*pairs, ("aba", "aba"), ("Abc", "bac"), ("", "ab"), ("ab", "")])


def test_a_round_can_fault_or_leave_its_loop(pack):
    pairs = [("aba", "aba"), ("aaa", "abc"), ("aba", "bbb")]
    outcomes = [call(pack, "eventful", *pair).outcome for pair in pairs]
    assert outcomes == ["signed-integer-overflow", "invalid-argument", "ok"]


def test_the_solvers_read_the_merged_formula(paths):
    assert_solvers_agree(paths, "with_swaps", ["form", "from"])


def test_edit_distances_are_released(tmp_path, pack):
    names = [("Margaret Fairweather", "Margret Fairwether"), ("Tobias Okonkwo-Reyes", "Annika Lindqvist")]
    calls = [(name, list(pair)) for name in ("by_function", "is_near") for pair in names]
    result = anonymized(tmp_path, pack, [*calls, ("is_near", ["Fairweather", "Fairwether"])])
    assert (len(result.args), result.reasons) == (5, {})
    assert not {text for args in result.args.values() for text in args} & set(itertools.chain(*names))
