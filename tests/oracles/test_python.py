"""A file of Python functions as an oracle."""

import re
import subprocess

import pytest

from opreplay.oracle import Purpose, judge, open_oracles
from opreplay_runtime.errors import BadInput
from support.judging import FAILED, SILENT, ask, judged

ADD = "def int4_add(a, b):\n    return a + b\n"
TYPES = {
    "bool": "bool",
    "int1": "int8_t",
    "uint8": "uint64_t",
    "float4": "float",
    "float8": "double",
    "decimal": "op_decimal",
    "text": "op_text",
    "date": "op_date",
    "timestamp": "op_timestamp",
}
FORMS = [
    ("bool", True, "True"),
    ("int1", -128, "-128"),
    ("uint8", 2**64 - 1, str(2**64 - 1)),
    ("float4", 0.5, "0.5"),
    ("float8", "NaN", "nan"),
    ("float8", "-Infinity", "-inf"),
    ("decimal", "-1.50", "Decimal('-1.50')"),
    ("decimal", "9" * 38, f"Decimal('{'9' * 38}')"),
    ("decimal", "0." + "0" * 38, "Decimal('0E-38')"),
    ("text", "", "''"),
    ("text", "é\0", "'é\\x00'"),
    ("text", {"hex": "ff"}, "b'\\xff'"),
    ("date", "0001-01-01", "datetime.date(1, 1, 1)"),
    ("date", -730_120, "-730120"),
    ("date", 2**31 - 1, str(2**31 - 1)),
    ("timestamp", "9999-12-31T23:59:59.999999", "datetime.datetime(9999, 12, 31, 23, 59, 59, 999999)"),
    ("timestamp", -(2**63), str(-(2**63))),
]


@pytest.fixture(scope="module")
def pack(pack_of):
    source = "op_status order(op_text a, op_order *out) { return OP_OK; }\n"
    for name, c_type in TYPES.items():
        result = "op_text_buf" if name == "text" else c_type
        source += f"op_status same_{name}({c_type} a, {result} *out) {{ return OP_OK; }}\n"
        source += f"op_status show_{name}({c_type} a, op_text_buf *out) {{ return OP_OK; }}\n"
        source += f"op_status make_{name}(op_text a, {result} *out) {{ return OP_OK; }}\n"
    return pack_of(source + "op_status int4_add(int32_t a, int32_t b, int32_t *out) { return OP_OK; }")


def test_arguments_have_their_forms_and_come_back_unchanged(pack, oracle_file):
    file = oracle_file("".join(f"show_{name} = repr\nsame_{name} = lambda a: a\n" for name in TYPES))
    with open_oracles([file], pack) as oracles, oracles.judge(Purpose.REAL_CALLS) as opinions:
        for name, value, shown in FORMS:
            assert ask(opinions, pack.operator(f"show_{name}"), [[value]]) == [shown]
            assert ask(opinions, pack.operator(f"same_{name}"), [[value]] * 2) == [value] * 2


def test_a_result_takes_either_form_and_must_fit(pack, oracle_file):
    results = {
        "make_bool": {"1": True, "2": FAILED, "None": "!null"},
        "order": {"-1": -1, "2": FAILED},
        "make_int1": {"127": 127, "128": FAILED, "1.0": FAILED, "'1'": FAILED},
        "make_float4": {"0.1": 0.1, "3": 3.0, "1e39": FAILED},
        "make_decimal": {
            "Decimal('1.2E+3')": "1200",
            "Decimal('-0.0')": "0.0",
            "7": "7",
            "Decimal('9' * 37) + Decimal('0.5')": "9" * 37 + ".5",
            "Decimal(10**38)": FAILED,
            "Decimal('NaN')": FAILED,
            "0.5": FAILED,
        },
        "make_text": {"'é'.encode()": "é", "bytearray(b'a')": "a", "'é' * 2**20": FAILED, "1": FAILED},
        "make_date": {"date(2024, 2, 29)": "2024-02-29", "1": "2000-01-02", "2**31": FAILED},
        "make_timestamp": {"1": "2000-01-01T00:00:00.000001", "datetime.now(UTC)": FAILED},
    }
    imports = "from datetime import *\nfrom decimal import Decimal\n"
    file = oracle_file(imports + "".join(f"{op} = lambda a: eval(a)\n" for op in results))
    with open_oracles([file], pack) as oracles, oracles.judge(Purpose.REAL_CALLS) as opinions:
        for op, expected in results.items():
            assert ask(opinions, pack.operator(op), [[each] for each in expected]) == [*expected.values()]


def test_a_call_that_goes_wrong_costs_only_its_own_opinion(pack, oracle_file):
    file = oracle_file("""
        import ctypes, os, sys, time
        from opreplay.oracle import OperatorError
        def int4_add(a, b):
            print("noise"); os.write(1, b"noise")
            if a == 1: raise OperatorError("overflow")
            if a == 2: return NotImplemented
            if a == 3: return 1 // 0
            if a == 4: raise OperatorError("overflown")
            if a == 5: ctypes.string_at(0)
            if a == 6: os._exit(3)
            if a == 7: sys.exit()
            if a == 8: return len(bytearray(2 << 30))
            if a == 9: return 7 ** 2 ** 30
            if a == 10: time.sleep(1000)
            if a == 11: return input()
            return a + b
    """)
    calls = [[a, 1] for a in [*range(20, 320), *range(12), *range(20, 320)]]
    opinions, troubles = judged([file], pack, "int4_add", calls)
    assert opinions == [*range(21, 321), 1, "!overflow", SILENT, *[FAILED] * 9, *range(21, 321)]
    assert troubles == {
        "raised ZeroDivisionError at line 7": 1,
        "raised OperatorError at line 8 with an unknown status": 1,
        "was killed by SIGSEGV": 1,
        "ended its process": 1,
        "raised SystemExit at line 11": 1,
        "raised MemoryError at line 12": 1,
        "hung": 2,
        "raised EOFError at line 15": 1,
    }


def test_an_oracle_that_often_hangs_still_judges_the_rest_until_it_has_cost_too_much(
    pack, oracle_file, monkeypatch
):
    monkeypatch.setitem(judge.SECONDS_TO_LOSE, Purpose.SEARCH, 1)
    file = oracle_file("def int4_add(a, b):\n    while a: pass\n    return b")
    opinions, troubles = judged([file], pack, "int4_add", [[0, 5], [1, 5]] * 100)
    hangs = troubles.pop("hung")
    assert hangs >= 2
    assert opinions == [5, FAILED] * hangs + [FAILED] * (200 - 2 * hangs)
    assert troubles == {"was not asked, having hung or crashed too often": 200 - 2 * hangs}


def test_judges_share_no_memory(pack, oracle_file):
    file = oracle_file("seen = []\ndef int4_add(a, b):\n    seen.append(a)\n    return sum(seen)")
    add = pack.operator("int4_add")
    with open_oracles([file], pack) as oracles, oracles.judge(Purpose.REAL_CALLS) as real:
        assert ask(real, add, [[700, 0], [77, 0]]) == [700, 777]
        with oracles.judge(Purpose.SEARCH) as search:
            assert ask(search, add, [[1, 0]]) == [1]


def test_the_first_oracle_with_an_opinion_decides(pack, oracle_file):
    first = oracle_file("same_text = lambda a: {'a': 'first', 'b': NotImplemented, 'c': NotImplemented}[a]")
    second = oracle_file("same_text = lambda a: NotImplemented if a in 'ce' else 'second'", "second.py")
    opinions, troubles = judged([first, second], pack, "same_text", [[each] for each in "bacde"])
    assert opinions == ["second", "first", SILENT, "second", FAILED]
    assert troubles == {"raised KeyError at line 1": 2}
    assert judged([first], pack, "int4_add", [[1, 2]]) == ([SILENT], {})


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + ADD.replace("\n", "\r\n").encode(),
        b"# coding: latin-1\n# caf\xe9\n" + ADD.encode(),
        (ADD + "if __name__ == '__main__':\n    raise SystemExit").encode(),
        b"from helper import int4_add",
        b"import dataclasses, decimal\n@dataclasses.dataclass\nclass A:\n    b: 'int'\n" + ADD.encode(),
    ],
)
def test_a_file_works_as_people_save_it(pack, tmp_path, monkeypatch, saved):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (tmp_path / "helper.py").write_text(ADD)
    (tmp_path / "my oracle.py").write_bytes(saved)
    assert judged([tmp_path / "my oracle.py"], pack, "int4_add", [[1, 2]]) == ([3], {})
    assert sorted(each.name for each in tmp_path.iterdir()) == ["helper.py", "my oracle.py"]


def test_a_file_may_call_c(pack, oracle_file, tmp_path):
    (tmp_path / "add.c").write_text("int add(int a, int b) { return a ? a + b : *(volatile int *)0; }")
    subprocess.run(["cc", "-shared", "-fPIC", "add.c", "-o", "add.so"], cwd=tmp_path, check=True)
    file = oracle_file("""
        import ctypes, pathlib
        int4_add = ctypes.CDLL(pathlib.Path(__file__).with_name("add.so")).add
    """)
    opinions, troubles = judged([file], pack, "int4_add", [[1, 2], [0, 0]] * 50)
    assert (opinions, troubles) == ([3, FAILED] * 50, {"was killed by SIGSEGV": 50})


def test_a_function_that_names_no_operator_gets_a_note(pack, oracle_file):
    file = oracle_file(ADD + "from os.path import join\ndef _helper(): pass\ndef same_txt(a): pass")
    with open_oracles([file], pack) as oracles:
        assert oracles.operators == {"int4_add"}
        assert oracles.notes == [
            f'In {file}, the function "same_txt" names no operator; did you mean "same_text"?'
        ]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"\ndef int4_add(a, b)\n", r"oracle.py:2: expected ':'"),
        (b"import missing", r"oracle.py:1: ModuleNotFoundError: No module named 'missing'"),
        (b"def int4_add(a): pass", r"oracle.py:1: int4_add must take 2 arguments"),
        (b"def int4_ad(a, b): pass", r'no function that names an operator.*did you mean "int4_add"'),
        (b"", r"no function that names an operator"),
        (b"import os; os.abort()", r"oracle.py was killed by SIGABRT while it was being loaded"),
        (ADD.encode("utf-16"), r"save it as UTF-8"),
        (b"SQL = '$1'", r"SQL must map"),
        (None, r"cannot read .*oracle.py: No such file"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_at_once(pack, tmp_path, saved, message):
    if saved is not None:
        (tmp_path / "oracle.py").write_bytes(saved)
    with pytest.raises(BadInput) as caught, open_oracles([tmp_path / "oracle.py"], pack):
        pass
    assert re.search(message, f"{caught.value.cause}; {caught.value.hint}")


def test_a_misspelled_oracle_gets_a_hint(pack):
    with pytest.raises(BadInput, match="there is no oracle") as caught, open_oracles(["postgresql"], pack):
        pass
    assert caught.value.hint == 'did you mean "postgres"?'
