import subprocess
import sys
from collections import Counter

import pytest

from opreplay.calls import read_calls
from opreplay_runtime.errors import BadInput
from opreplay_runtime.values import decode
from support.cli import ROOT

GOOD = '{"op": "decimal_add", "args": [1.10, "2"], "columns": ["t.a"]}\n'


@pytest.fixture
def read(tmp_path, shipped_pack):
    def read(content, **options):
        (tmp_path / "calls").write_bytes(content if isinstance(content, bytes) else content.encode())
        return [
            (
                [
                    decode(a.type, value)
                    for a, value in zip(call.operator.arguments, call.arguments, strict=True)
                ],
                call.labels,
            )
            for call in read_calls(tmp_path / "calls", shipped_pack, **options)
        ]

    return read


@pytest.mark.parametrize(
    "content",
    [GOOD, f"\r\n{GOOD.strip()}\r\n \r\n".encode("utf-16"), GOOD.replace('"op": "dec', '"Op": "DEC')],
)
def test_json_lines(read, content):
    assert read(content) == [(["1.10", "2"], ("t.a", "constant"))]


def test_joined_files_with_byte_order_marks(read):
    assert len(read(f"\ufeff{GOOD}\ufeff\n\ufeff{GOOD}")) == 2
    calls = read("\ufeffa,b\nx,y\n" * 2, op="text_lt")
    assert [arguments for arguments, _ in calls] == [["x", "y"]] * 2


@pytest.mark.parametrize("content", ["a,b\n1.10,2\n", "B;t.price\n2;1,10\n", "Price,b\n1.10,2\n", "1.10,2\n"])
def test_csv(read, content):
    assert read(content, op="decimal_add", labels=["t.price"]) == [(["1.10", "2"], ("t.price", "constant"))]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("s3cret,1", "not one JSON object"),
        ('["s3cret"]', "not a JSON object"),
        ('{"op": "int4_neg", "args": ["s3cret"]}', 'argument "a" of int4_neg is not a whole number'),
        ('{"op": "int4_lt", "args": ["s3cret"]}', r"takes \(a, b\)"),
        ('{"op": "int4_ng", "args": [1]}', "no operator"),
        ('{"op": "int4_neg", "args": [1], "s3cret": []}', "a key is not"),
        ('{"op": "int4_neg", "args": [1], "args": [2]}', "repeated"),
        ('{"op": "int4_neg", "args": [1], "columns": ["s3cret:X"]}', "label of argument"),
        ('{"op": "int4_neg", "args": [1], "columns": ["a", "b"]}', "more labels"),
        ('{"op": "int4_neg", "args": [' + "1" * 5000 + "]}", "too long a number"),
        ("[" * 100_000, "nests too deeply"),
    ],
    ids=range(11),
)
def test_errors_name_the_line_and_never_the_value(read, line, message):
    with pytest.raises(BadInput, match=f"calls:2: .*{message}") as caught:
        read(GOOD + line)
    assert "s3cret" not in caught.value.cause + caught.value.hint


@pytest.mark.slow
def test_tpch_calls_fit_the_shipped_operators(tmp_path, shipped_pack):
    subprocess.run([sys.executable, ROOT / "ci/tpch.py", "601", "-o", tmp_path / "calls"], check=True)
    counts = Counter(
        call.operator.name.split("_")[0] for call in read_calls(tmp_path / "calls", shipped_pack)
    )
    assert counts == {"int4": 85, "int8": 16, "float8": 100, "decimal": 100, "date": 100, "text": 200}
