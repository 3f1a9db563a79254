"""The shipped operators reveal little by their paths: ordinary arguments share a handful."""

from random import Random

import pytest

from opreplay_runtime.types import Type
from support.native import call


def ordinary(random, type_):
    number = random.choice([0, random.randint(-9, 40), random.randint(-30_000, 30_000)])
    return {
        Type.TEXT: "".join(random.choices("aZ09 -", k=6)),
        Type.DECIMAL: f"{number / 100:.2f}",
        Type.FLOAT4: number / 100,
        Type.FLOAT8: number / 100,
        Type.TIMESTAMP: number * 98_765_432_109,
    }.get(type_, number)


@pytest.mark.slow
def test_a_path_shows_little_more_than_the_outcome(shipped_pack):
    random = Random(0)
    many = {}
    for name, operator in shipped_pack.operators.items():
        calls = [
            call(shipped_pack, name, *(ordinary(random, a.type) for a in operator.arguments))
            for _ in range(150)
        ]
        paths = {called.path for called in calls if called.outcome == "ok"}
        if len(paths) > (3 if operator.result.is_plain_result else 2):
            many[name] = len(paths)
    assert many.keys() == {"text_like", "text_not_like"}, many
