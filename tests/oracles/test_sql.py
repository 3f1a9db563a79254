"""SQL expressions that an oracle file gives for a user's operators."""

from pathlib import Path

import pytest

from opreplay.oracle import Purpose, open_oracles
from opreplay_runtime.errors import BadInput
from support.judging import FAILED, SILENT, ask, judged

SOURCE = """
op_status pad(op_text a, int32_t width, op_text_buf *out) { return OP_OK; }
op_status narrow(uint64_t a, int8_t b, bool negate, uint8_t *out) { return OP_OK; }
op_status is_even(uint32_t a, bool *out) { return OP_OK; }
op_status odd(int32_t how, int32_t *out) { return OP_OK; }
op_status both(int32_t a, int32_t *out) { return OP_OK; }
op_status int4_add(int32_t a, int32_t b, int32_t *out) { return OP_OK; }
op_status int4_neg(int64_t a, int64_t *out) { return OP_OK; }
"""
ORACLE = '''
SQL = {
    "pad": "lpad($1, $2, '{') -- a comment",
    "narrow": "CASE WHEN $3 THEN -1 ELSE 1 END * ($1 + $2);",
    "is_even": "$1 % 2 = 0",
    "odd": """CASE $1
        WHEN 1 THEN NULL
        WHEN 2 THEN 1 / ($1 - 2)
        WHEN 3 THEN width_bucket(1.0, 0, 2, -$1)
        WHEN 4 THEN (SELECT count(*) FROM generate_series(1, $1 * 1000000))
        WHEN 5 THEN length(pg_sleep(1000)::text)
        WHEN 6 THEN pg_terminate_backend(pg_backend_pid())::int4
        ELSE $1 END""",
    "both": "$1 + 100",
    "pda": "$1",
}
def both(a):
    return a if a > 0 else NotImplemented
'''


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.fixture(scope="module")
def oracles(pack, tmp_path_factory):
    file = tmp_path_factory.mktemp("sql") / "oracle.py"
    file.write_text(ORACLE)
    with open_oracles([file, "postgres"], pack) as opened:
        yield opened


@pytest.mark.parametrize(
    ("op", "calls", "opinions"),
    [
        ("pad", [["é'\\", 5], [{"hex": "ff"}, 1], ["", 0], ["a", 2**20 + 1]], ["{{é'\\", SILENT, "", SILENT]),
        ("narrow", [[256, -1, False], [256, 0, False], [1, -8, True]], [255, SILENT, 7]),
        ("is_even", [[2**32 - 1], [2]], [False, True]),
        ("both", [[1], [-1]], [1, 99]),
        ("int4_add", [[1, 2], [2**31 - 1, 1]], [3, "!overflow"]),
    ],
)
def test_an_expression_judges_values_of_any_type(oracles, pack, op, calls, opinions):
    with oracles.judge(Purpose.REAL_CALLS) as judge:
        assert ask(judge, pack.operator(op), calls) == opinions
        assert not judge.troubles


def test_a_call_that_goes_wrong_costs_only_its_own_opinion(oracles, pack):
    with oracles.judge(Purpose.SEARCH) as judge:
        opinions = ask(judge, pack.operator("odd"), [[how] for how in range(8)])
    assert opinions == [0, SILENT, "!division-by-zero", FAILED, FAILED, FAILED, FAILED, 7]
    assert {trouble.what: count for trouble, count in judge.troubles.items()} == {
        "failed with SQLSTATE 2201G": 1,
        "failed with SQLSTATE 53400": 1,  # The server may write no temporary file.
        "hung": 1,
        "lost its PostgreSQL process": 1,
    }


def test_what_is_not_judged_gets_a_note(oracles):
    assert oracles.operators == {"pad", "narrow", "is_even", "odd", "both", "int4_add"}
    stray, other_types = oracles.notes
    assert stray.endswith('the SQL for "pda" names no operator; did you mean "pad"?')
    assert other_types.startswith("postgres does not judge int4_neg: its twin is (int4) -> int4")


@pytest.mark.parametrize(
    ("expression", "message"),
    [("lpda($1, $2)", "function lpda.* does not exist"), ("$1); SELECT ($1", "multiple commands")],
)
def test_a_wrong_expression_is_refused_at_once(pack, oracle_file, expression, message):
    with pytest.raises(BadInput, match=f"PostgreSQL refuses the SQL for pad: .*{message}") as caught:
        judged([oracle_file(f"SQL = {{'pad': {expression!r}}}")], pack, "pad", [])
    assert "$1 is text, $2 is int4, and the result is text" in caught.value.hint


def test_the_example_in_the_docs_works(shipped_pack, oracle_file):
    page = (Path(__file__).parents[2] / "docs" / "oracles.md").read_text()
    file = oracle_file(page.partition("file=oracle.py\n")[2].partition("```")[0])
    examples = {
        "decimal_round": ([["0.005", 2], ["150", -2], ["1", 39]], ["0.01", "200", SILENT]),
        "int4_mod": ([[-7, 2], [1, 0]], [-1, "!division-by-zero"]),
        "text_substring_from": ([["abc", 2]], ["bc"]),
    }
    with open_oracles([file], shipped_pack) as oracles, oracles.judge(Purpose.REAL_CALLS) as judge:
        for op, (calls, opinions) in examples.items():
            assert ask(judge, shipped_pack.operator(op), calls) == opinions
