"""The value encoding, as Python writes it and as C reads it."""

from decimal import Decimal

import pytest

from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue, decode, encode
from support.native import call

# The type, the value in JSON, its encoding, and the same value as C sees it.
VECTORS = [
    (Type.BOOL, True, "01", "a"),
    (Type.INT1, -128, "80", "a == -128"),
    (Type.INT2, -2, "feff", "a == -2"),
    (Type.INT4, 258, "02010000", "a == 258"),
    (Type.INT8, -(2**63), "0000000000000080", "a == INT64_MIN"),
    (Type.UINT1, 255, "ff", "a == 255"),
    (Type.UINT8, 2**64 - 1, "ff" * 8, "a == UINT64_MAX"),
    (Type.FLOAT4, 0.1, "cdcccc3d", "a == 0.1f"),
    (Type.FLOAT4, "NaN", "0000c07f", "isnan(a)"),
    (Type.FLOAT8, -0.0, "0000000000000080", "a == 0 && signbit(a)"),
    (Type.FLOAT8, "-Infinity", "000000000000f0ff", "a == -INFINITY"),
    (Type.DECIMAL, "-12.50", "1efb" + "ff" * 14 + "02", "a.coefficient == -1250 && a.scale == 2"),
    (Type.TEXT, "é", "c3a9", "a.len == 2 && a.data[0] == 0xC3"),
    (Type.TEXT, {"hex": "ff00"}, "ff00", "a.len == 2 && a.data[1] == 0"),
    (Type.DATE, "1999-12-31", "ffffffff", "a == -1"),
    (Type.DATE, 2**31 - 1, "ffffff7f", "a == INT32_MAX"),
    (Type.TIMESTAMP, "2000-01-01T00:00:01.500000", "60e3160000000000", "a == 1500000"),
    (Type.ORDER, -1, "ffffffff", "a == OP_LESS"),
]


@pytest.fixture(scope="module")
def pack(pack_of):
    checks = (
        f"op_status v{at}({type_.c_type} a, bool *out) {{ *out = {in_c}; return OP_OK; }}"
        for at, (type_, _, _, in_c) in enumerate(VECTORS)
    )
    return pack_of("\n".join(checks))


@pytest.mark.parametrize("at", range(len(VECTORS)))
def test_python_and_c_read_a_vector_alike(pack, at):
    type_, value, encoding, _ = VECTORS[at]
    assert encode(type_, value).hex() == encoding
    assert repr(decode(type_, bytes.fromhex(encoding))) == repr(value)
    assert call(pack, f"v{at}", value).result is True


@pytest.mark.parametrize(
    ("type_", "value"),
    [
        (Type.INT4, 2**31), (Type.INT4, True), (Type.INT4, 7.5), (Type.UINT1, -77), (Type.BOOL, 77), (Type.ORDER, 77),
        (Type.FLOAT4, 7e38), (Type.FLOAT4, 7e-50), (Type.FLOAT8, Decimal("7e400")), (Type.FLOAT8, "nan7"),
        (Type.DECIMAL, "7" * 39), (Type.DECIMAL, 7.5), (Type.DATE, "2023-02-29"), (Type.TEXT, {"hex": "777"}),
        (Type.TIMESTAMP, "2024-01-01T00:00:00+07:00"), (Type.TIMESTAMP, "2024-01-01T00:00:00.0000007"),
    ],
)  # fmt: skip
def test_a_value_that_does_not_fit_is_refused_without_being_quoted(type_, value):
    with pytest.raises(BadValue) as refusal:
        encode(type_, value)
    assert str(value) not in str(refusal.value)
