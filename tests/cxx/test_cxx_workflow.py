"""C++ operators are recorded, anonymized, diagnosed and debugged as those of C are."""

import json
from pathlib import Path

import pytest

from support.anonymizing import anonymized
from support.cli import opreplay
from support.debugger import debug
from support.diagnosing import diagnosed, stand_ins, symptoms, verdicts
from support.native import call

pytestmark = pytest.mark.slow

CALLS = [
    ("serial_length", ["INVOICE-Lisbon-771234"]),
    ("serial_length", ["INVOICE-Porto771234"]),
    ("after_colon", ["ward:north"]),
    ("after_colon", ["northward:"]),
    ("first_digit", ["patient#99"]),
]


@pytest.fixture(scope="module")
def pack(cxx_pack):
    return cxx_pack(Path(__file__).with_name("programs") / "codes.cpp")


@pytest.fixture(scope="module")
def diagnosis(pack, tmp_path_factory):
    return diagnosed(tmp_path_factory.mktemp("diagnosis"), pack, CALLS)


def test_stand_ins_are_solved_for_and_take_the_same_paths(pack, tmp_path):
    released = anonymized(tmp_path, pack, CALLS).args
    assert len(released) == len(CALLS)
    for position, (name, (secret,)) in enumerate(CALLS):
        (stand_in,) = released[position]
        assert stand_in != secret
        assert call(pack, name, stand_in).path == call(pack, name, secret).path


def test_each_fault_is_found_from_its_symptom_alone(diagnosis):
    assert sorted(symptoms(diagnosis)) == [
        ("after_colon", "index-out-of-bounds", 1, "symptom"),
        ("first_digit", "use-after-free", 1, "symptom"),
        ("serial_length", "uncaught-exception", 1, "symptom"),
    ]
    assert verdicts(diagnosis.bundle) == {"as-recorded": len(stand_ins(diagnosis))}


def test_the_sanitizers_confirm_each_fault_at_its_line(diagnosis):
    done = opreplay("run", diagnosis.bundle, "--sanitize")
    assert "std::out_of_range" in done.stdout and "heap-use-after-free" in done.stdout
    assert "stl_vector.h" not in done.stdout
    for line in (27, 35, 44):
        assert f"codes.cpp:{line}" in done.stdout


def test_gdb_stops_at_the_throwing_line_with_its_variables(diagnosis):
    shown = map(json.loads, opreplay("show", diagnosis.bundle, "--json").stdout.splitlines())
    number = next(each["call"] for each in shown if each["op"] == "serial_length")
    commands = [f"opreplay goto {number}", "continue", "print fields", "opreplay why"]
    _, _, stop, fields, why = debug(diagnosis.bundle, commands)
    assert "uncaught-exception" in stop and "fields.at(2)" in stop
    assert "INV" in fields
    assert "codes.cpp:26" in why and "/include/" not in why
