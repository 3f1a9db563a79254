"""Bugs that show only at a change of the clocks, and so only with the table of a real zone."""

import shutil
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from opreplay.build import build_pack
from opreplay_database.zone_tables import name_in, zone_table
from support.diagnosing import diagnosed, stand_ins, symptoms, verdicts

pytestmark = pytest.mark.slow

OPERATORS = Path(__file__).parents[2] / "operator-corpus/operators"
PARIS = {"hex": zone_table(":Europe/Paris", ZoneInfo("Europe/Paris")).hex()}


@pytest.mark.parametrize(
    ("right", "wrong", "seen"),
    [
        ("second >= since", "second > since", "2024-03-31T01:00:00.424242+00:00"),
        ("moved(a, offset_at(a, false,", "moved(a, offset_at(a, true,", "2024-03-31T01:37:11+00:00"),
    ],
)
def test_it_is_reproduced_in_another_zone_and_year(tmp_path, right, wrong, seen):
    sources = shutil.copytree(OPERATORS, tmp_path / "operators")
    (sources / "zone.c").write_text((OPERATORS / "zone.c").read_text().replace(right, wrong))
    pack = build_pack([sources / "zone.c", sources / "timestamp.c"], tmp_path / "pack")
    calls = [("timestamptz_at_zone", [seen, PARIS], ["p.seen", "p.seen:position"])]
    found = diagnosed(tmp_path, pack, calls, "postgres")
    assert symptoms(found) == [("timestamptz_at_zone", "wrong-result", 1, "symptom")]
    assert set(verdicts(found.bundle)) == {"as-recorded"}
    for moment, zone in stand_ins(found):
        assert name_in(bytes.fromhex(zone["hex"])) == "America/New_York" and moment[:10] != seen[:10]
