"""Another pack as an oracle."""

import pytest

from opreplay.oracle import open_oracles
from opreplay_runtime.errors import BadInput
from support import misbehaving
from support.judging import FAILED, judged

TWICE = """
op_status twice(op_text a, op_text_buf *out) {
    memcpy(out->data, a.data, a.len);
    memcpy(out->data + a.len, a.data, a.len);
    out->len = 2 * a.len;
    return OP_OK;
}
"""


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(
        misbehaving.MISBEHAVE + TWICE + "op_status half(int32_t a, int32_t *out) { return OP_OK; }"
    )


def test_it_gives_its_results(pack):
    assert judged([pack.folder], pack, "twice", [["ab"], [""], ["é"]]) == (["abab", "", "éé"], {})


def test_a_call_that_crashes_or_hangs_has_no_opinion(pack):
    ways = [misbehaving.LOOP, misbehaving.SIGNAL, misbehaving.EXIT, misbehaving.KILL, misbehaving.BLOCK_DEAF]
    hows = [misbehaving.OVERFLOW, misbehaving.LEAK, *range(20, 320), *ways, 20]
    opinions, troubles = judged([pack.folder], pack, "misbehave", [[how] for how in hows])
    assert opinions == ["!overflow", misbehaving.LEAK, *range(20, 320), *[FAILED] * len(ways), 20]
    assert troubles == {
        "ended in the fault hang": 1,
        "ended in the fault crash": 2,
        "was killed by SIGKILL": 1,
        "hung": 1,
    }


def test_an_operator_with_other_types_is_not_judged(pack, pack_of):
    other = pack_of(TWICE + "op_status half(int64_t a, int32_t *out) { return OP_OK; }")
    with open_oracles([other.folder], pack) as oracles:
        assert oracles.operators == {"twice"}
        assert oracles.notes == [
            f"{other.folder} does not judge half: there it is (int8) -> int4, and here (int4) -> int4."
        ]


def test_a_folder_that_cannot_judge_is_refused(pack, shipped_pack, tmp_path):
    for folder, message in (
        (tmp_path, "is not a pack"),
        (shipped_pack.folder, "has no operator with the name"),
    ):
        with pytest.raises(BadInput, match=message), open_oracles([folder], pack):
            pass
