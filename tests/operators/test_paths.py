"""The shipped operators reveal little by their paths: ordinary arguments share a handful."""

from random import Random
from zoneinfo import ZoneInfo

import pytest

from opreplay_database.zone_tables import zone_table
from opreplay_runtime.types import Type
from support.native import call


def ordinary(random, argument):
    if argument.name == "zone":
        return zone_table("Europe/Berlin", ZoneInfo("Europe/Berlin"))
    number = random.choice([0, random.randint(-9, 40), random.randint(-30_000, 30_000)])
    return {
        Type.TEXT: "".join(random.choices("aZ09 -", k=6)),
        Type.BOOL: number > 0,
        Type.UUID: random.randbytes(16).hex(),
        Type.BYTEA: random.randbytes(6),
        Type.TIMESTAMPTZ: number * 98_765_432_109,
        Type.DECIMAL: f"{number / 100:.2f}",
        Type.FLOAT4: number / 100,
        Type.FLOAT8: number / 100,
        Type.TIMESTAMP: number * 98_765_432_109,
    }.get(argument.type, number)


@pytest.mark.slow
def test_a_path_shows_little_more_than_the_outcome(shipped_pack):
    random = Random(0)
    many = {}
    for name, operator in shipped_pack.operators.items():
        calls = [
            call(shipped_pack, name, *(ordinary(random, a) for a in operator.arguments)) for _ in range(150)
        ]
        paths = {called.path for called in calls if called.outcome == "ok"}
        if len(paths) > (3 if operator.result.is_plain_result else 2):
            many[name] = len(paths)
    assert many.keys() <= {"text_like", "text_not_like", "text_lpad", "text_rpad", "text_repeat"}, many
    # These show which of four sizes their result fits in.
    assert all(many.get(name, 0) <= 4 for name in ("text_lpad", "text_rpad", "text_repeat")), many
