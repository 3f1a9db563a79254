"""A path that ties bytes together must leave a choice in the alphabet that a reader expects."""

import pytest

from support.anonymizing import anonymized

SOURCE = """
op_status has_hash(op_text text, uint32_t wanted, bool *out) {
    uint32_t hash = 0;
    for (uint32_t i = 0; i < text.len; i++) hash = 31 * hash + text.data[i];
    *out = hash == wanted;
    return OP_OK;
}
op_status has_even_sum(op_text text, bool *out) {
    uint32_t sum = 0;
    for (uint32_t i = 0; i < text.len; i++) sum += text.data[i];
    *out = sum % 2 == 0;
    return OP_OK;
}
"""
RULES = '[types.uint4]\nrule = "public"'


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


def hash_of(text):
    return sum(byte * 31**place for place, byte in enumerate(reversed(text.encode())))


@pytest.mark.parametrize(
    ("text", "alphabet"), [("1987", "digits"), ("anna", "small letters"), ("HIV", "capitals")]
)
def test_the_only_text_of_its_alphabet_is_withheld(tmp_path, pack, text, alphabet):
    result = anonymized(tmp_path, pack, [("has_hash", [text, hash_of(text)])], RULES)
    assert result.reasons == {"too-few-candidates": 1}
    details = [each.detail for row in result.report.arguments for each in row.withheld if each.is_cause]
    assert details == [f"read as {alphabet}, the search found 1 of the 10 candidates that are needed"]


def test_tied_bytes_with_many_candidates_are_released(tmp_path, pack):
    calls = [("has_hash", ["1987", 7]), ("has_even_sum", ["1986"]), ("has_even_sum", ["ab"])]
    assert len(anonymized(tmp_path, pack, calls, RULES).args) == 3
