"""Ordinary calls of the operators behind SQL's functions get stand-ins, and PostgreSQL finds no fault in them."""

from zoneinfo import ZoneInfo

import pytest

from opreplay_database.spread_twins import SPREAD_TWINS
from opreplay_database.sql_functions import FIELDS, FORM_OF, UNITS
from opreplay_database.sql_types import MOMENTS
from opreplay_database.zone_tables import zone_table
from opreplay_runtime.types import Type
from support.anonymizing import anonymized
from support.diagnosing import diagnosed, symptoms

pytestmark = pytest.mark.slow

ORDINARY = {
    Type.TEXT: ["  Renée O'Neil, 12 High St ", "e", "--"],
    Type.BYTEA: [{"hex": "00c3ff1020"}],
    Type.TIMESTAMPTZ: ["2024-02-29T13:14:15Z"],
    Type.INT2: [12],
    Type.INT4: [30, 3, 2, 1],
    Type.INT8: [123456789012, 30],
    Type.FLOAT4: [0.25],
    Type.FLOAT8: [0.625, 3.5, 1.5],
    Type.DECIMAL: ["1234.56", "-7.5", "2.25"],
    Type.DATE: ["1985-12-10"],
    Type.TIMESTAMP: ["2024-02-29T13:14:15.5"],
}
NAMES = [
    *FORM_OF,
    *(name for name, *_ in SPREAD_TWINS),
    *(f"{type_}_to_text" for type_ in ORDINARY if type_.is_number or type_ in MOMENTS),
    *(f"{type_}_extract_{field}" for type_, fields in FIELDS.items() for field in fields),
    *(f"timestamp_trunc_{unit}" for unit in UNITS),
]


@pytest.fixture
def calls(shipped_pack):
    def arguments(name):
        unused = {type_: iter(values) for type_, values in ORDINARY.items()}
        return [next(unused[each.type]) for each in shipped_pack.operator(name).arguments]

    instant = [ORDINARY[Type.TIMESTAMPTZ][0], zone_table("Europe/Paris", ZoneInfo("Europe/Paris"))]
    return [
        ("timestamptz_spell", instant),
        *((name, arguments(name)) for name in NAMES),
        ("text_to_decimal", ["-1234.56"]),
    ]


def test_each_call_gets_a_stand_in(tmp_path, shipped_pack, calls):
    released = anonymized(tmp_path, shipped_pack, calls).args
    assert [name for at, (name, _) in enumerate(calls) if at not in released] == []


def test_postgres_finds_nothing_wrong(tmp_path, shipped_pack, calls):
    assert symptoms(diagnosed(tmp_path, shipped_pack, calls, "postgres")) == []
